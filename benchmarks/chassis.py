"""Speed and memory of the virtual chassis, through the official nidaqmx package.

Run ``python benchmarks/chassis.py``; add ``--grpc`` and ``--hour`` for the longer parts.
"""

import argparse
import subprocess
import sys
import time
import tracemalloc
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec

import nidaqmx
import numpy as np
from nidaqmx.constants import AcquisitionType, RegenerationMode, TaskMode
from nidaqmx.stream_readers import AnalogMultiChannelReader
from nidaqmx.stream_writers import AnalogSingleChannelWriter
from scipy.signal import oaconvolve, welch
from timing import best_seconds

from virtual_rig import VirtualRig
from virtual_rig.canister.layout import SENSOR_SETS
from virtual_rig.instruments.specs import STANDARD_GRAVITY, Specs

RATE_HZ = 5120
RECORD = 60 * RATE_HZ
QUEUED = 4096
FIFTEEN_SENSORS = [*SENSOR_SETS["uniform-14"], "FA68"]
DRIVE_V = np.clip(np.random.default_rng(0).normal(size=RECORD + QUEUED), -4, 4)


@contextmanager
def tasks(channels, mode, *, lock=True, **options):
    with nidaqmx.Task(**options) as ai, nidaqmx.Task(**options) as ao:
        ai.ai_channels.add_ai_force_iepe_chan("cDAQ1Mod1/ai0", sensitivity=1.124)
        for socket in range(1, channels):
            ai.ai_channels.add_ai_accel_chan(f"cDAQ1Mod{socket // 4 + 1}/ai{socket % 4}")
        ao.ao_channels.add_ao_voltage_chan("cDAQ1Mod5/ao0", min_val=-4, max_val=4)
        ai.timing.cfg_samp_clk_timing(RATE_HZ, sample_mode=AcquisitionType.CONTINUOUS)
        ao.timing.cfg_samp_clk_timing(RATE_HZ, sample_mode=mode, samps_per_chan=RECORD)
        ai.control(TaskMode.TASK_RESERVE)
        ao.triggers.start_trigger.cfg_dig_edge_start_trig(ai.triggers.start_trigger.term)
        if lock:
            ao.timing.samp_clk_timebase_src = ai.timing.samp_clk_timebase_term
        yield ai, ao


def in_one_call(record, *, lock=True):
    with tasks(len(record), AcquisitionType.FINITE, lock=lock) as (ai, ao):
        AnalogSingleChannelWriter(ao.out_stream, auto_start=True).write_many_sample(
            DRIVE_V[:RECORD]
        )
        AnalogMultiChannelReader(ai.in_stream).read_many_sample(record, RECORD, timeout=70)


def streamed(channels, block, *, minutes=1, each_minute=lambda: None, **options):
    with tasks(channels, AcquisitionType.CONTINUOUS, **options) as (ai, ao):
        ao.out_stream.regen_mode = RegenerationMode.DONT_ALLOW_REGENERATION
        reader = AnalogMultiChannelReader(ai.in_stream)
        writer = AnalogSingleChannelWriter(ao.out_stream)
        samples = np.empty((channels, block))
        writer.write_many_sample(DRIVE_V[:QUEUED])
        ao.start()
        ai.start()
        for _ in range(minutes):
            for start in range(QUEUED, QUEUED + RECORD, block):
                reader.read_many_sample(samples, block)
                writer.write_many_sample(DRIVE_V[start : start + block])
            each_minute()


def only_reading(channels, block, **options):
    """The output repeats ten seconds of drive by itself."""
    with tasks(channels, AcquisitionType.CONTINUOUS, **options) as (ai, ao):
        reader, samples = AnalogMultiChannelReader(ai.in_stream), np.empty((channels, block))
        ao.write(DRIVE_V[: 10 * RATE_HZ], auto_start=True)
        for _ in range(RECORD // block):
            reader.read_many_sample(samples, block)


def report(label, seconds, peers=None):
    ratios = "".join(f"  {s / seconds:.2f} x {name}'s speed" for name, s in (peers or {}).items())
    print(f"{label:52}{seconds:7.3f} s {60 / seconds:6.0f} x real time{ratios}")


def sdynpy_seconds():
    """Time SDynPy's bare convolution, and check a record without noise against its result."""
    import sdynpy

    silent = {"force_noise_n_per_root_hz": 0, "accelerometer_noise_g_per_root_hz": 0}
    specs = Specs(input_noise_v=(0, 0), cold_offset_v=0, **silent)
    record, frequency_hz = np.empty((15, RECORD)), np.fft.rfftfreq(8192, 1 / RATE_HZ)
    with VirtualRig(protocol="ideal", specs=specs) as rig:
        in_one_call(record)
        record[1:] *= STANDARD_GRAVITY
        samples = specs.input_delay_samples + specs.output_delay_samples
        delay = np.exp(-2j * np.pi * frequency_hz * (samples / RATE_HZ + specs.fixed_delay_s))
        taper = np.sin(np.pi / 2 * np.interp(frequency_hz, [2100, 2560], [1, 0])) ** 2
        transfer = rig.transfer(frequency_hz) * delay * taper

    dofs, kinds = sdynpy.coordinate_array(np.arange(15) + 1, "Z+"), sdynpy.data.FunctionTypes
    pairs = sdynpy.coordinate.outer_product(dofs, dofs[:1])
    frf = sdynpy.data_array(
        kinds.FREQUENCY_RESPONSE_FUNCTION, frequency_hz, transfer[:, None], pairs
    )
    times_s = np.arange(RECORD) / RATE_HZ
    drive = sdynpy.data_array(kinds.TIME_RESPONSE, times_s, DRIVE_V[None, :RECORD], dofs[:1, None])
    theirs = drive.mimo_forward(frf).ordinate
    lines_hz, power = welch(np.stack([record - theirs, theirs]), RATE_HZ, nperseg=1024)
    error, level = power[..., lines_hz < 2000].sum(axis=-1)
    print(f"Below 2 kHz the worst channel is {np.sqrt(error / level).max():.1e} from SDynPy's")
    return best_seconds(lambda: drive.mimo_forward(frf), 10)


def in_process():
    filters = np.random.default_rng(1).normal(size=(15, 8192))
    peers = {"SciPy": best_seconds(lambda: oaconvolve(DRIVE_V[None, :RECORD], filters, axes=1), 10)}
    report("SciPy's oaconvolve, 15 x 8,192 taps", peers["SciPy"])
    if find_spec("sdynpy"):
        peers["SDynPy"] = sdynpy_seconds()
        report("SDynPy's mimo_forward", peers["SDynPy"])
    else:
        print("SDynPy is not installed, so it was not timed")
    record = np.empty((15, RECORD))
    with VirtualRig(protocol="blind"):
        for label, job in {
            "15 channels, one read": lambda: in_one_call(record),
            "15 channels, one read, drifting clocks": lambda: in_one_call(record, lock=False),
            "15 channels, streamed in 1,024": lambda: streamed(15, 1024),
        }.items():
            report(label, best_seconds(job, 10), peers)
    with VirtualRig(sensors=FIFTEEN_SENSORS):
        in_small_blocks("")


def in_small_blocks(route, **options):
    for label, job in (("reads", only_reading), ("reads and writes", streamed)):
        seconds = best_seconds(partial(job, 16, 512, **options), 3)
        report(f"16 channels, {label} of 512{route}", seconds)


def over_grpc():
    import grpc

    command = [sys.executable, "-m", "harness", "serve", "--port", "0", "--clock", "fast"]
    command += ["--sensors", ",".join(FIFTEEN_SENSORS)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            with grpc.insecure_channel(server.stdout.readline().split()[-1].decode()) as channel:
                options = nidaqmx.GrpcSessionOptions(channel, "")
                in_small_blocks(", over gRPC", grpc_options=options)
        finally:
            server.terminate()


def one_hour():
    held = []
    with VirtualRig(sensors=FIFTEEN_SENSORS):
        streamed(16, 512)
        tracemalloc.start()
        began = time.perf_counter()
        streamed(
            16, 512, minutes=60, each_minute=lambda: held.append(tracemalloc.get_traced_memory()[1])
        )
    print(
        f"One hour of 16 channels in {time.perf_counter() - began:.0f} s; peak memory "
        f"{held[0] / 1e6:.2f} MB after a minute and {held[-1] / 1e6:.2f} MB after the hour"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grpc", action="store_true")
    parser.add_argument("--hour", action="store_true")
    arguments = parser.parse_args()
    in_process()
    if arguments.grpc:
        over_grpc()
    if arguments.hour:
        one_hour()
