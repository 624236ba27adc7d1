"""Poll a continuous task for whatever has arrived."""

import time

import nidaqmx
from nidaqmx.constants import READ_ALL_AVAILABLE, AcquisitionType

with nidaqmx.Task() as task:
    task.ai_channels.add_ai_accel_chan("cDAQ1Mod2/ai0:3", current_excit_val=0.002)
    task.timing.cfg_samp_clk_timing(5120, sample_mode=AcquisitionType.CONTINUOUS)
    task.start()
    total = 0
    while total < 2560:
        time.sleep(0.02)
        total += len(task.read(READ_ALL_AVAILABLE)[0])
    task.stop()

print(f"Read {total} samples of each of 4 channels")
