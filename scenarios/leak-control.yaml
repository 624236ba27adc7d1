name: leak-control
description: "The blind protocol with the damage taken out: detectors must be at chance"
protocol: blind
fidelity: spectra
leak_control: true
detectors: [bayes, rmse]
cases:
  - {name: healthy, trials: 40}
  - {name: missing casing, trials: 20, damage: {cell: random, mode: missing_casing}}
  - {name: one missing, trials: 20, damage: {cell: random, mode: missing_assembly}}
  - {name: two missing, trials: 20, damage: {cell: random, mode: missing_assembly, count: 2}}
require: {false_calls: 0.2}
