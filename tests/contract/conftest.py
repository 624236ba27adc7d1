"""One suite for three backends: the rig in process, the rig over gRPC, and ``--bench FILE``."""

import time
from contextlib import ExitStack

import nidaqmx
import numpy as np
import pytest
from nidaqmx import constants as ni
from nidaqmx.system import Device, System

from harness.bench import load_bench
from virtual_rig import VirtualRig
from virtual_rig.activity import is_rig_active

RATE_HZ = 5120
SHARE_OF_DRIVE = 0.1
LONGEST_DRIVE = 2 * RATE_HZ


def pytest_generate_tests(metafunc):
    if "daq" in metafunc.fixturenames:
        has_bench = metafunc.config.getoption("--bench") not in (None, "virtual")
        metafunc.parametrize("daq", ["bench"] if has_bench else ["process", "grpc"], indirect=True)


class Daq:
    """Makes tasks on a bench's channels. Its outputs take a tenth of the bench's drive at most."""

    def __init__(self, bench, wait, options):
        self.bench, self.wait, self.options = bench, wait, options
        self.chassis = bench.chassis
        self.force = bench.physical_name(bench.force.channel)
        self.accelerometer = bench.physical_name(bench.accelerometers[0].channel)
        self.shaker = bench.physical_name(bench.shaker.channel)
        self.peak_v = min(3 * SHARE_OF_DRIVE * bench.shaker.drive_rms_v, bench.limits.drive_v)
        self._tasks = []

    def system(self):
        return System.remote(**self.options) if self.options else System.local()

    def device(self, name):
        return Device(name.partition("/")[0], **self.options)

    def task(self, name=""):
        self._tasks.append(nidaqmx.Task(name, **self.options))
        return self._tasks[-1]

    def close(self, task):
        self._tasks = [other for other in self._tasks if other is not task]
        task.close()

    def close_all(self):
        with ExitStack() as stack:
            for task in self._tasks:
                stack.callback(task.close)
            self._tasks = []

    def inputs(self, samples=None, *, rate_hz=RATE_HZ):
        """Return a task of the force sensor and one accelerometer; continuous without a count."""
        task = self.task()
        newtons, g = self.bench.limits.force_n, self.bench.limits.acceleration_g
        task.ai_channels.add_ai_force_iepe_chan(
            self.force,
            min_val=-newtons,
            max_val=newtons,
            sensitivity=self.bench.force.mv_per_n,
            current_excit_val=0.002,
        )
        task.ai_channels.add_ai_accel_chan(
            self.accelerometer,
            min_val=-g,
            max_val=g,
            sensitivity=self.bench.accelerometers[0].mv_per_g,
            current_excit_val=0.002,
        )
        return self.timed(task, samples, rate_hz=rate_hz)

    def output(self, samples=None, *, regenerate=True):
        task = self.task()
        channel = task.ao_channels.add_ao_voltage_chan(
            self.shaker, min_val=-self.peak_v, max_val=self.peak_v
        )
        channel.ao_idle_output_behavior = ni.AOIdleOutputBehavior.ZERO_VOLTS
        self.timed(task, samples)
        if not regenerate:
            task.out_stream.regen_mode = ni.RegenerationMode.DONT_ALLOW_REGENERATION
        return task

    def timed(self, task, samples=None, *, rate_hz=RATE_HZ):
        mode = ni.AcquisitionType.FINITE if samples else ni.AcquisitionType.CONTINUOUS
        task.timing.cfg_samp_clk_timing(rate_hz, sample_mode=mode, samps_per_chan=samples or 1000)
        return task

    def settle(self):
        task = self.inputs()
        task.control(ni.TaskMode.TASK_COMMIT)
        self.wait(self.bench.settle_s)
        self.close(task)

    def play(self, drive_v):
        """Return force and acceleration under a triggered drive. The only way anything moves."""
        assert len(drive_v) <= LONGEST_DRIVE
        inputs, output = self.inputs(), self.output(len(drive_v))
        inputs.control(ni.TaskMode.TASK_RESERVE)
        output.triggers.start_trigger.cfg_dig_edge_start_trig(inputs.triggers.start_trigger.term)
        output.write(drive_v)
        output.start()
        inputs.start()
        limits, blocks = [self.bench.limits.force_n, self.bench.limits.acceleration_g], []
        for _ in range(len(drive_v) // 512 + 1):
            blocks.append(np.array(inputs.read(512)))
            if not (np.abs(blocks[-1]).max(axis=1) <= limits).all():
                self.silence()
                pytest.exit("a force or acceleration limit of the bench was passed", returncode=3)
        self.close(output)
        self.close(inputs)
        return np.hstack(blocks)

    def silence(self):
        try:
            self.close_all()
        finally:
            zeros = self.output(512)
            zeros.write(np.zeros(512), auto_start=True)
            zeros.wait_until_done()
            self.close(zeros)


@pytest.fixture(scope="session")
def contract_bench(bench_file):
    return bench_file or load_bench("rehearsal")


@pytest.fixture
def daq(request, contract_bench, monkeypatch):
    bench, options = contract_bench, {}
    with ExitStack() as stack:
        if bench.simulated:
            monkeypatch.setattr("virtual_rig.chassis.clock.GRACE_S", 0.1)
            aliases = {} if bench.chassis == "cDAQ1" else {bench.chassis: "cDAQ1"}
            rig = VirtualRig(protocol="ideal", aliases=aliases)
            wait = rig.wait
            if request.param == "grpc":
                grpc = pytest.importorskip("grpc")
                channel = grpc.insecure_channel(stack.enter_context(rig.serve()))
                options["grpc_options"] = nidaqmx.GrpcSessionOptions(
                    stack.enter_context(channel), ""
                )
            else:
                stack.enter_context(rig)
        elif is_rig_active():
            pytest.fail("a virtual rig is active, so nothing would reach the bench", pytrace=False)
        else:
            wait = time.sleep
        daq = Daq(bench, wait, options)
        if daq.device(daq.chassis).bus_type == ni.BusType.TCPIP:
            daq.device(daq.chassis).reserve_network_device(bench.take_over)
        stack.callback(daq.silence)
        yield daq


@pytest.fixture
def refused():
    """``with refused(code):`` expects a DaqError with NI's code."""

    def expect(*codes):
        return pytest.raises(nidaqmx.DaqError, check=lambda error: error.error_code in codes)

    return expect
