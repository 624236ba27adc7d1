name: published-ch2
description: "Chapter 2: RMSE without scatter, under two, three and four missing assemblies"
protocol: published
noise_scale: 0
fidelity: spectra
measurement: {repeats: 1}
detectors: [rmse]
cases:
  - name: healthy
    sensors: &under-four [FA17, FA18, FA26, FA27, FA14, FA43, FA57]
  - name: two missing
    sensors: &under-three [FA13, FA14, FA15, FA48, FA49, FA25, FA67]
    damage: {cell: [FA48, FA49], mode: missing_assembly}
  - name: three missing
    sensors: *under-three
    damage: {cell: [FA13, FA14, FA15], mode: missing_assembly}
  - name: four missing
    sensors: *under-four
    damage: {cell: [FA17, FA18, FA26, FA27], mode: missing_assembly}
  - name: two missing apart
    sensors: *under-four
    damage: {cell: [FA14, FA57], mode: missing_assembly}
