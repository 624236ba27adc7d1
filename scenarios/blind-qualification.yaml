name: blind-qualification
description: "What each detector finds and places, blind, for each damage mode. Under an hour on two cores"
# arma is left out, as it needs time records. To run one detector alone: --detector locator
protocol: blind
fidelity: spectra
sensors: uniform-14
detectors: [locator, rmse, mean-shift, forest, ann, bayes, knn, cnn, xgboost, novelty, vae]
cases:
  - {name: healthy, trials: 1000}
  - {name: one missing, trials: 1000, damage: [{cell: random, mode: missing_assembly}]}
  - {name: two missing, trials: 330, damage: [{cell: random, mode: missing_assembly, count: 2}]}
  - {name: three missing, trials: 330, damage: [{cell: random, mode: missing_assembly, count: 3}]}
  - {name: four missing, trials: 340, damage: [{cell: random, mode: missing_assembly, count: 4}]}
  - {name: missing casing, trials: 1000, damage: [{cell: random, mode: missing_casing}]}
  - {name: three missing rods, trials: 1000, damage: [{cell: random, mode: missing_rods, count: 3}]}
  - {name: one fractured rod, trials: 1000, damage: [{cell: random, mode: fractured_rods}]}
  - {name: one missing rod, trials: 1000, damage: [{cell: random, mode: missing_rods}]}
  - {name: missing grids, trials: 1000, damage: [{cell: random, mode: missing_grids}]}
# These are over all rows, the two that the locator mostly misses included. Read each row's own.
require: {false_calls: 0.02, detection: 0.8, exact_cell: 0.75}
