"""Play noise through the shaker, triggered by the input, and find the lag of the force."""

import nidaqmx
import numpy as np
from nidaqmx.constants import AOIdleOutputBehavior, TaskMode
from nidaqmx.system import Device
from scipy import signal

RATE_HZ = 5120
drive_v = np.random.default_rng(0).normal(scale=0.3, size=RATE_HZ).clip(-1, 1)
drive_v *= signal.windows.tukey(len(drive_v), 0.1)

Device("cDAQ1").reserve_network_device()
with nidaqmx.Task() as inputs, nidaqmx.Task() as output:
    inputs.ai_channels.add_ai_force_iepe_chan(
        "cDAQ1Mod1/ai0", sensitivity=1.124, current_excit_val=0.002
    )
    inputs.timing.cfg_samp_clk_timing(RATE_HZ, samps_per_chan=len(drive_v) + 256)
    inputs.control(TaskMode.TASK_RESERVE)

    shaker = output.ao_channels.add_ao_voltage_chan("cDAQ1Mod5/ao0", min_val=-1, max_val=1)
    shaker.ao_idle_output_behavior = AOIdleOutputBehavior.ZERO_VOLTS
    output.timing.cfg_samp_clk_timing(RATE_HZ, samps_per_chan=len(drive_v))
    output.triggers.start_trigger.cfg_dig_edge_start_trig(inputs.triggers.start_trigger.term)
    output.write(drive_v)

    output.start()
    inputs.start()
    force_n = np.array(inputs.read(len(drive_v) + 256))
    output.wait_until_done()

# Differences take out the offset of a sensor that is still settling.
lag = signal.correlate(np.diff(force_n), np.diff(drive_v), "valid").argmax()
print(f"The force follows the drive by {lag} samples")
