name: published-ch4
description: "Chapter 4: a t-test on 420 ARMA(100, 30) models, for four missing assemblies"
# The published test often flags sensors away from the damage too, and the run then fails.
protocol: published
sensors: [FA17, FA18, FA26, FA27, FA14, FA43, FA57]
measurement: {duration_s: 60, repeats: 1}
detectors:
  - {name: arma, options: {test: published}}
cases:
  - name: four missing
    damage: {cell: [FA17, FA18, FA26, FA27], mode: missing_assembly}
