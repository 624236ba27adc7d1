name: published-ch6
description: "Chapter 6: XGBoost trained on 23,380 noisy samples of the model, with a sensor on the damage"
protocol: published
fidelity: spectra
detectors:
  - name: xgboost
    options: {paired: true, patience: null}
    training: {data: noisy, samples: 23380}
cases:
  - {name: healthy, trials: 15}
  - {name: missing casing, trials: 5, damage: {cell: under_sensor, mode: missing_casing}}
  - {name: three missing rods, trials: 5, damage: {cell: under_sensor, mode: missing_rods, count: 3}}
  - {name: one fractured rod, trials: 5, damage: {cell: under_sensor, mode: fractured_rods}}
  - {name: one missing, trials: 15, damage: {cell: under_sensor, mode: missing_assembly}}
  - {name: two missing, trials: 15, damage: {cell: under_sensor, mode: missing_assembly, count: 2}}
require: {detection: 0.5, false_calls: 0.3}
