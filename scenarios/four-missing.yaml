name: four-missing
description: "The published experiment: seven sensors, four of them under a block of missing assemblies"
protocol: published
sensors: [FA17, FA18, FA26, FA27, FA14, FA43, FA57]
measurement: {duration_s: 60, repeats: 5}
detectors: [rmse, mean-shift]
cases:
  - name: healthy
  - name: four missing
    damage:
      - {cell: [FA17, FA18, FA26, FA27], mode: missing_assembly}
