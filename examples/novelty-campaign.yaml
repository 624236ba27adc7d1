name: novelty-campaign
description: Detectors that have seen only healthy canisters, beside plain RMSE
fidelity: spectra
detectors: [novelty, vae, rmse]
cases:
  - {name: healthy, trials: 200}
  - {name: one missing, trials: 100, damage: [{cell: random, mode: missing_assembly}]}
  - {name: missing casing, trials: 50, damage: [{cell: random, mode: missing_casing}]}
require: {false_calls: 0.05}
