# The mock-up as an idealised finite-element model has it: stiffer contact, less damping and
# single basket walls. Damage shows more strongly than it did in the measurements.
format: 1
name: published-fe
basis: >-
  published dimensions, with contact, damping and walls chosen to come near the published
  finite-element RMSE figures, which are higher than the measured ones

basket:
  inner_wall_mm: 4.76

contact:
  nose_n_per_m: 1e13        # rigid
  patch_sigma_mm: 0

damping_ratio: 0.005
