"""Watch an accelerometer's offset die away after its IEPE current is turned on."""

import nidaqmx
import numpy as np
from nidaqmx.constants import READ_ALL_AVAILABLE

with nidaqmx.Task() as task:
    task.ai_channels.add_ai_accel_chan("cDAQ1Mod1/ai1", current_excit_val=0.002)
    task.timing.cfg_samp_clk_timing(5000, samps_per_chan=5120)
    print(f"Asked for 5000 S/s and got {task.timing.samp_clk_rate:g}")
    acceleration_g = np.array(task.read(READ_ALL_AVAILABLE))

print(f"Offset: {acceleration_g[0]:.1f} g at first, {acceleration_g[-1]:.1f} g a second later")
