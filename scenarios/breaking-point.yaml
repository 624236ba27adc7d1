name: breaking-point
description: "Sweeps of damage size, drift and temperature, with probability-of-detection curves"
fidelity: spectra
cases:
  - {name: healthy, trials: 30}
  - name: missing assemblies
    trials: 20
    damage: {cell: random, mode: missing_assembly}
    sweep: {count: [1, 2, 4, 8]}
  - name: missing rods
    trials: 30
    damage: {cell: random, mode: missing_rods}
    sweep: {count: [1, 2, 3, 4]}
  - name: healthy but drifting
    trials: 20
    sweep: {drift_scale: [1.5, 2, 3]}
  - name: healthy but warmer
    trials: 20
    sweep: {temperature_c: [25, 35, 50]}
require: {detection: 0.5}
