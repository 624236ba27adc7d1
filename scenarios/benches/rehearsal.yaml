# The acceptance test as it goes in the lab, on the virtual rig: one canister, one shared baseline
# and a prompt for each step. Copy this file to change it.
format: 1
name: rehearsal
simulated: true
operator: person      # "virtual" answers every prompt itself
clock: fast           # "wall" takes as long as the real thing
chassis: cDAQ1
lock_clocks: true
settle_s: 8
calibration_mass_kg: 10

limits: {drive_v: 4.0, force_n: 500, acceleration_g: 4.0}
shaker: {channel: Mod5/ao0, drive_rms_v: 1.0}

# The virtual sensors bring their own calibration sheet, which replaces these sensitivities.
force: {channel: Mod1/ai0, mv_per_n: 1.124}
accelerometers:
  - {channel: Mod1/ai1, mv_per_g: 1000}
  - {channel: Mod1/ai2, mv_per_g: 1000}
  - {channel: Mod1/ai3, mv_per_g: 1000}
  - {channel: Mod2/ai0, mv_per_g: 1000}
  - {channel: Mod2/ai1, mv_per_g: 1000}
  - {channel: Mod2/ai2, mv_per_g: 1000}
  - {channel: Mod2/ai3, mv_per_g: 1000}
  - {channel: Mod3/ai0, mv_per_g: 1000}
  - {channel: Mod3/ai1, mv_per_g: 1000}
  - {channel: Mod3/ai2, mv_per_g: 1000}
  - {channel: Mod3/ai3, mv_per_g: 1000}
  - {channel: Mod4/ai0, mv_per_g: 1000}
  - {channel: Mod4/ai1, mv_per_g: 1000}
  - {channel: Mod4/ai2, mv_per_g: 1000}
  - {channel: Mod4/ai3, mv_per_g: 1000}
