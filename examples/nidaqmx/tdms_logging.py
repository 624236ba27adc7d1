"""Have the driver log to a TDMS file, and read the file back."""

import sys

import nidaqmx
from nidaqmx.constants import READ_ALL_AVAILABLE, LoggingMode, LoggingOperation
from nptdms import TdmsFile

path = sys.argv[1] if len(sys.argv) > 1 else "acceleration.tdms"

with nidaqmx.Task() as task:
    task.ai_channels.add_ai_accel_chan("cDAQ1Mod1/ai1:2", "S1, S2", current_excit_val=0.002)
    task.timing.cfg_samp_clk_timing(5120, samps_per_chan=1024)
    task.in_stream.configure_logging(
        path, LoggingMode.LOG_AND_READ, "rest", LoggingOperation.OPEN_OR_CREATE
    )
    task.read(READ_ALL_AVAILABLE)

for channel in TdmsFile.read(path).groups()[-1].channels():
    print(f"{channel.name}: {len(channel)} samples in {channel.properties['unit_string']}")
