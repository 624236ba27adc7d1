from contextlib import ExitStack

import nidaqmx
import numpy as np
import pytest
from nidaqmx import constants as ni
from nidaqmx.stream_readers import AnalogMultiChannelReader

from virtual_rig import VirtualRig


class Lab:
    """A rig with two sensors, and the nidaqmx calls that most tests need."""

    def __init__(self, **options):
        self.rig = VirtualRig(**{"protocol": "ideal", "sensors": ["FA5", "FA31"]} | options)
        self._stack = ExitStack()

    def __enter__(self):
        self._stack.enter_context(self.rig)
        return self

    def __exit__(self, *_):
        self._stack.close()

    def task(self):
        return self._stack.enter_context(nidaqmx.Task())

    def inputs(self, rate_hz=5120):
        """Return a continuous task that reads every sensor in SI units."""
        task, (mv_per_n, *mv_per_g) = self.task(), self.rig.calibration
        task.ai_channels.add_ai_force_iepe_chan("cDAQ1Mod1/ai0", sensitivity=mv_per_n)
        for socket, sensitivity in enumerate(mv_per_g, start=1):
            task.ai_channels.add_ai_accel_chan(
                f"cDAQ1Mod{socket // 4 + 1}/ai{socket % 4}",
                units=ni.AccelUnits.METERS_PER_SECOND_SQUARED,
                sensitivity=sensitivity,
            )
        task.timing.cfg_samp_clk_timing(rate_hz, sample_mode=ni.AcquisitionType.CONTINUOUS)
        return task

    def output(self, samples=None, rate_hz=5120, *, regenerate=True):
        task = self.task()
        task.ao_channels.add_ao_voltage_chan("cDAQ1Mod5/ao0", min_val=-4.2, max_val=4.2)
        mode = ni.AcquisitionType.FINITE if samples else ni.AcquisitionType.CONTINUOUS
        task.timing.cfg_samp_clk_timing(rate_hz, sample_mode=mode, samps_per_chan=samples or 1000)
        if not regenerate:
            task.out_stream.regen_mode = ni.RegenerationMode.DONT_ALLOW_REGENERATION
        return task

    def settle(self):
        inputs = self.inputs()
        inputs.control(ni.TaskMode.TASK_COMMIT)
        inputs.control(ni.TaskMode.TASK_UNRESERVE)
        self.rig.wait(10)
        return self

    @staticmethod
    def start(inputs, output, first_block, *, lock=False):
        inputs.control(ni.TaskMode.TASK_RESERVE)
        output.triggers.start_trigger.cfg_dig_edge_start_trig(inputs.triggers.start_trigger.term)
        if lock:
            output.timing.samp_clk_timebase_src = inputs.timing.samp_clk_timebase_term
        output.write(first_block, auto_start=True)
        inputs.start()

    @staticmethod
    def read(inputs, samples):
        block = np.empty((inputs.number_of_channels, samples))
        AnalogMultiChannelReader(inputs.in_stream).read_many_sample(block, samples, timeout=-1)
        return block

    def play(self, drive_v, *, input_hz=5120, output_hz=5120, lock=False):
        """Return (channel, sample) for as long as the drive lasts."""
        inputs, output = self.inputs(input_hz), self.output(len(drive_v), output_hz)
        output.ao_channels[0].ao_idle_output_behavior = ni.AOIdleOutputBehavior.ZERO_VOLTS
        self.start(inputs, output, drive_v, lock=lock)
        try:
            samples = len(drive_v) * inputs.timing.samp_clk_rate / output.timing.samp_clk_rate
            return self.read(inputs, round(samples))
        finally:
            for task in (output, inputs):
                task.control(ni.TaskMode.TASK_ABORT)

    @staticmethod
    def noise(seconds, rms_v=1.0):
        return rms_v * np.random.default_rng(0).normal(size=round(seconds * 5120)).clip(-4.2, 4.2)


@pytest.fixture(scope="session")
def make_lab():
    return Lab


@pytest.fixture
def lab():
    with Lab() as lab:
        yield lab.settle()


@pytest.fixture
def refused(monkeypatch):
    monkeypatch.setattr("virtual_rig.chassis.clock.GRACE_S", 0.05)
    return lambda code: pytest.raises(nidaqmx.DaqError, check=lambda e: e.error_code == code)
