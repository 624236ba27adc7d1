# The 2/3-scale mock-up of Arcaro (2025). Copy this file to describe another canister:
# any key that is left out keeps the value shown here. Lengths are in mm.
format: 1
name: mock-up
basis: >-
  published dimensions, with contact and damping assumed so as to match the published
  measured RMSE figures; not validated against the mock-up's own FRFs

steel:
  modulus_gpa: 207
  density_kg_m3: 7830
  poisson: 0.3              # assumed
  modulus_factor: 1         # tunes the stiffness without a new build

shell:
  diameter_mm: 1194
  height_mm: 3137
  wall_mm: 12.7
  plate_mm: 44.5
  lid_mm: 44.5              # assumed

basket:
  rows: [2, 6, 8, 8, 10, 10, 8, 8, 6, 2]   # the same from both ends; all odd or all even
  pitch_mm: 101
  height_mm: 2972
  inner_wall_mm: 9.52       # assumed: two tubes back to back
  outer_wall_mm: 4.76

assembly:
  rods: 4
  rod_diameter_mm: 19
  rod_length_mm: 2840
  casing_side_mm: 89
  casing_wall_mm: 3.05
  casing_length_mm: 2870
  grids: 5
  grid_spacing_mm: 700
  grid_mm: 9.5              # assumed

detailed:                   # cells whose assemblies have another bundle, such as [FA30, FA39]
  cells: []
  rods: 36
  rod_diameter_mm: 6.45

contact:                    # all assumed
  nose_n_per_m: 1e9
  nose_factors: {}          # single noses that differ, such as {FA5: 0.8}
  patch_sigma_mm: 20
  frame_n_per_m: 2.1e8      # the loaded canister bounces at 25 Hz

damping_ratio: 0.01         # assumed

mesh:
  divisions: 2              # elements across a cell; the blind protocol's canister has twice as many
  layer_mm: 100
  max_frequency_hz: 2000
