name: published-ch3
description: "Chapter 3: RMSE and mean shift from time records, for one, two and four missing assemblies"
protocol: published
sensors: [FA17, FA18, FA26, FA27, FA14, FA43, FA57]
measurement: {duration_s: 60, repeats: 10}
detectors: [rmse, mean-shift]
cases:
  - name: healthy
  - name: two missing
    damage: {cell: [FA17, FA18], mode: missing_assembly}
  - name: four missing
    damage: {cell: [FA17, FA18, FA26, FA27], mode: missing_assembly}
  - name: one missing
    sensors: uniform-14
    damage: {cell: FA13, mode: missing_assembly}
