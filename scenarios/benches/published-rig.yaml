# The published rig: a cDAQ-9188 with four NI-9234 and one NI-9260, a PCB 208C04 force sensor and
# PCB 355B04 accelerometers. Copy this file and fill in every blank. Nothing runs until you have.
format: 1
name: published rig
chassis:                  # as NI MAX names it, such as cDAQ9188-1A2B3C4
take_over: false          # true takes the chassis from another computer that has reserved it
lock_clocks: false        # true clocks the output from the input; not confirmed on hardware
settle_s: 12              # wait for the IEPE sensors before each survey
calibration_mass_kg:      # the rigid mass with the sensors on it, for the rigid_mass check

# Peak values that your shaker, stinger and sensors can bear at your amplifier's gain.
limits:
  drive_v:                # the output is clipped here; at most 4.24
  force_n:                # passing this aborts the measurement
  acceleration_g:         # so does this; below 5000 / mv_per_g, where the input clips

shaker:
  channel: Mod5/ao0
  drive_rms_v:            # at most a third of drive_v

# Take each sensitivity and due date (2030-01-31) from the sensor's calibration sheet.
force: {channel: Mod1/ai0, serial: "", mv_per_n: 1.124, calibration_due: }

# S1, S2 ... in the order of the scenario's sensors. Delete those that you do not have. Add
# "cell: FA5", or x_mm and y_mm, to have a sensor's place checked against the scenario.
accelerometers:
  - {channel: Mod1/ai1, serial: "", mv_per_g: 1000, calibration_due: }
  - {channel: Mod1/ai2, serial: "", mv_per_g: 1000, calibration_due: }
  - {channel: Mod1/ai3, serial: "", mv_per_g: 1000, calibration_due: }
  - {channel: Mod2/ai0, serial: "", mv_per_g: 1000, calibration_due: }
  - {channel: Mod2/ai1, serial: "", mv_per_g: 1000, calibration_due: }
  - {channel: Mod2/ai2, serial: "", mv_per_g: 1000, calibration_due: }
  - {channel: Mod2/ai3, serial: "", mv_per_g: 1000, calibration_due: }
  - {channel: Mod3/ai0, serial: "", mv_per_g: 1000, calibration_due: }
  - {channel: Mod3/ai1, serial: "", mv_per_g: 1000, calibration_due: }
  - {channel: Mod3/ai2, serial: "", mv_per_g: 1000, calibration_due: }
  - {channel: Mod3/ai3, serial: "", mv_per_g: 1000, calibration_due: }
  - {channel: Mod4/ai0, serial: "", mv_per_g: 1000, calibration_due: }
  - {channel: Mod4/ai1, serial: "", mv_per_g: 1000, calibration_due: }
  - {channel: Mod4/ai2, serial: "", mv_per_g: 1000, calibration_due: }
