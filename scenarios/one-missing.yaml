name: one-missing
description: "Find one missing assembly in a random cell, blind, from 14 fixed sensors"
protocol: blind
fidelity: spectra
sensors: uniform-14
measurement: {duration_s: 60, repeats: 10}
detectors: [locator, rmse]
cases:
  - {name: healthy, trials: 300}
  - name: one missing
    trials: 100
    damage: [{cell: random, mode: missing_assembly}]
require: {detection: 0.9, false_calls: 0.05, exact_cell: 0.9}
