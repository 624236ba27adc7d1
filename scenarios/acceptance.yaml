name: acceptance
description: "Rig checks, then three arrangements. Try it with --bench rehearsal"
measurement: {duration_s: 60, repeats: 10}
rig_checks: [noise_floor, tap_test, linearity, repeatability]
cases:
  - name: healthy
  - name: one missing
    damage: [{cell: FA19, mode: missing_assembly}]
  - name: two missing
    damage: [{cell: [FA19, FA50], mode: missing_assembly}]
