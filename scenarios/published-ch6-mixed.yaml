name: published-ch6-mixed
description: "Section 6.5.1: clean, noisy and mixed training. An as-built rig stands in for the measurements"
protocol: published
fidelity: spectra
# The blind protocol's canisters and drift, with the published scatter.
as_built: {fine_mesh: true, modulus: 0.01, damping: 0.2, nose: 0.2, each_nose: 0.2}
drift: {modulus: 0.002, each_nose: 0.05, sensor_mm: 2, gain_db: 0.1}
detectors:
  - name: xgboost
    label: noisy model and as-built rig
    options: &published {paired: true, patience: null, trees: 60}  # The published 800 take ten minutes.
    training: {data: [noisy, rig], canisters: 27, samples: 27160}
  - name: xgboost
    label: noisy model
    options: *published
    training: {data: noisy, samples: 23380}
  - name: xgboost
    label: clean model
    options: *published
    training: {data: clean, samples: 23380}
cases:
  - {name: healthy, trials: 15}
  - {name: three missing rods, trials: 15, damage: {cell: under_sensor, mode: missing_rods, count: 3}}
  - {name: one missing, trials: 15, damage: {cell: under_sensor, mode: missing_assembly}}
  - {name: two missing, trials: 15, damage: {cell: under_sensor, mode: missing_assembly, count: 2}}
require: {detection: 0.5, false_calls: 0.3}
