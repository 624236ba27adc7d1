name: leak-control-published
description: "The same under the published protocol. It should FAIL: the noise carries the label"
protocol: published
fidelity: spectra
leak_control: true
detectors: [bayes, rmse]
cases:
  - {name: healthy, trials: 40}
  - {name: missing casing, trials: 20, damage: {cell: random, mode: missing_casing}}
  - {name: one missing, trials: 20, damage: {cell: random, mode: missing_assembly}}
  - {name: two missing, trials: 20, damage: {cell: random, mode: missing_assembly, count: 2}}
require: {false_calls: 0.2}
