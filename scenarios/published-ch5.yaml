name: published-ch5
description: "Chapter 5: five classifiers of severity, two of which also give the quarter"
protocol: published
fidelity: spectra
detectors:
  - {name: forest, options: &paired {paired: true}, training: &features {samples: 1498}}
  - {name: ann, options: *paired, training: *features}
  - {name: bayes, options: *paired, training: *features}
  - {name: knn, options: *paired, training: &multi-task {samples: 3516}}
  - {name: cnn, options: *paired, training: *multi-task}
cases:
  - {name: healthy, trials: 15}
  - {name: missing casing, trials: 5, damage: {cell: random, mode: missing_casing}}
  - {name: missing grids, trials: 5, damage: {cell: random, mode: missing_grids}}
  - {name: three missing rods, trials: 5, damage: {cell: random, mode: missing_rods, count: 3}}
  - {name: one missing, trials: 15, damage: {cell: random, mode: missing_assembly}}
  - {name: four missing, trials: 15, damage: {cell: random_block, mode: missing_assembly}}
require: {detection: 0.5, false_calls: 0.3}
