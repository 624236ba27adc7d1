"""The one acquisition driver, on the official nidaqmx package. It has not met real hardware."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import nidaqmx
import numpy as np
from nidaqmx import constants as ni
from nidaqmx.errors import DaqError
from nidaqmx.stream_readers import AnalogMultiChannelReader
from nidaqmx.stream_writers import AnalogSingleChannelWriter
from nidaqmx.system import Device

from harness.bench.ni_errors import SpoiledMeasurement, explained, spoiled_by_transfer_errors
from harness.bench.signals import deferred_stop
from harness.bench.wiring import INPUT_RANGE_V, STANDARD_GRAVITY, BenchFile
from harness.measurement import Problem
from harness.signal.excitation import Drive
from harness.validity import why_at_rail
from virtual_rig.activity import is_rig_active
from virtual_rig.errors import RigError

BLOCK_S = 0.15
"""Limits are checked once a block, so this bounds the time to an abort."""
QUEUED_BLOCKS = 6
"""All that a killed process can leave the shaker to play."""
INPUT_BUFFER_S = 10.0
IEPE_CURRENT_A = 0.002
TIMEOUT_S = 2.0

Sink = Callable[[np.ndarray], None]
"""Takes each (channel, sample) block, force first, in SI units. The array is used again."""


class Daq:
    """A chassis, wired as a bench file says, with its first ``sensors`` accelerometers in use."""

    def __init__(self, bench: BenchFile, sensors: int, rate_hz: float) -> None:
        self.bench, self.rate_hz = bench, rate_hz
        self.guards: list[Callable[[], None]] = []
        """Further reasons to refuse the chassis. Each is called before every use, and may raise."""
        self.channels = tuple(bench.inputs(sensors))
        self._accelerometers = bench.accelerometers[:sensors]
        self._block = round(BLOCK_S * rate_hz)
        limits = bench.limits
        self.limits = np.array(
            [limits.force_n, *[limits.acceleration_g * STANDARD_GRAVITY] * sensors]
        )
        volts_per_unit = [bench.force.mv_per_n / 1e3]
        volts_per_unit += [a.mv_per_g / 1e3 / STANDARD_GRAVITY for a in self._accelerometers]
        self.full_scale = INPUT_RANGE_V / np.array(volts_per_unit)

    def check_permitted(self) -> None:
        """Keep a simulation from passing for hardware, and a rehearsal's limits off hardware."""
        if is_rig_active() and not self.bench.simulated:
            raise RigError(
                "a virtual rig is active, so a physical bench would record a simulation as "
                "measured; leave the virtual rig first"
            )
        if self.bench.simulated and not is_rig_active():
            raise RigError(
                f"the bench {self.bench.name!r} is simulated and its virtual rig is not active, "
                "so it would drive real hardware; use it only while it is open"
            )
        for guard in self.guards:
            guard()

    def connect(self) -> None:
        """Reserve the chassis and verify both tasks, without moving the shaker."""
        self.check_permitted()
        with explained():
            chassis = Device(self.bench.chassis)
            if chassis.bus_type == ni.BusType.TCPIP:
                chassis.reserve_network_device(self.bench.take_over)
            with self._input_task() as inputs, self._output_task() as output:
                self._follow(output, inputs)
                self._check_sensor_power(inputs)
                for device in (*inputs.devices, *output.devices):
                    if device.is_simulated and not self.bench.simulated:
                        raise RigError(f"{device.name} is simulated in NI MAX, so cannot measure")

    def silence(self) -> None:
        self.check_permitted()
        with explained(), spoiled_by_transfer_errors():
            self._write_zeros()

    def listen(self, samples: int, sink: Sink) -> None:
        """Record with the shaker at rest."""
        self.check_permitted()
        with explained(), spoiled_by_transfer_errors(), self._input_task() as inputs:
            inputs.start()
            for block in self._read(inputs, samples):
                sink(block)

    def play(self, drive: Drive, sink: Sink) -> None:
        """Drive the shaker and record. The output ends at 0 V on every way out."""
        self.check_permitted()
        with (
            deferred_stop() as stop_if_requested,
            explained(),
            spoiled_by_transfer_errors(),
            self._input_task() as inputs,
            self._silenced_afterwards(),
            self._output_task() as output,
        ):
            self._follow(output, inputs)
            write_next = self._writer(output, drive)
            write_next(QUEUED_BLOCKS)
            output.start()
            inputs.start()
            for block in self._read(inputs, drive.settings.samples):
                self._abort_if_over_limit(block)
                stop_if_requested()
                write_next(1)
                sink(block)

    @contextmanager
    def _input_task(self) -> Iterator[nidaqmx.Task]:
        bench = self.bench
        iepe = {
            "current_excit_source": ni.ExcitationSource.INTERNAL,
            "current_excit_val": IEPE_CURRENT_A,
        }
        # Rounding must not ask for more than the module's range.
        force_range, *ranges = self.full_scale * (1 - 1e-9)
        with nidaqmx.Task() as task:
            task.ai_channels.add_ai_force_iepe_chan(
                bench.physical_name(bench.force.channel),
                min_val=-force_range,
                max_val=force_range,
                units=ni.ForceUnits.NEWTONS,
                sensitivity=bench.force.mv_per_n,
                sensitivity_units=ni.ForceIEPESensorSensitivityUnits.MILLIVOLTS_PER_NEWTON,
                **iepe,
            )
            for sensor, limit in zip(self._accelerometers, ranges, strict=True):
                task.ai_channels.add_ai_accel_chan(
                    bench.physical_name(sensor.channel),
                    min_val=-limit,
                    max_val=limit,
                    units=ni.AccelUnits.METERS_PER_SECOND_SQUARED,
                    sensitivity=sensor.mv_per_g,
                    sensitivity_units=ni.AccelSensitivityUnits.MILLIVOLTS_PER_G,
                    **iepe,
                )
            # Timing comes before any read-back, which would verify a task without a clock.
            task.timing.cfg_samp_clk_timing(self.rate_hz, sample_mode=ni.AcquisitionType.CONTINUOUS)
            task.in_stream.input_buf_size = self._block * math.ceil(INPUT_BUFFER_S / BLOCK_S)
            self._reserve(task)
            yield task

    @contextmanager
    def _output_task(self) -> Iterator[nidaqmx.Task]:
        limit_v = self.bench.limits.drive_v
        with nidaqmx.Task() as task:
            channel = task.ao_channels.add_ao_voltage_chan(
                self.bench.physical_name(self.bench.shaker.channel),
                min_val=-limit_v,
                max_val=limit_v,
            )
            channel.ao_idle_output_behavior = ni.AOIdleOutputBehavior.ZERO_VOLTS
            yield task

    def _follow(self, output: nidaqmx.Task, inputs: nidaqmx.Task) -> None:
        """Set the output to stream each sample once, starting when the input does."""
        output.timing.cfg_samp_clk_timing(self.rate_hz, sample_mode=ni.AcquisitionType.CONTINUOUS)
        output.out_stream.regen_mode = ni.RegenerationMode.DONT_ALLOW_REGENERATION
        output.out_stream.output_buf_size = self._block * (QUEUED_BLOCKS + 1)
        output.triggers.start_trigger.cfg_dig_edge_start_trig(inputs.triggers.start_trigger.term)
        if self.bench.lock_clocks:
            output.timing.samp_clk_timebase_src = inputs.timing.samp_clk_timebase_term
        self._reserve(output)

    def _reserve(self, task: nidaqmx.Task) -> None:
        task.control(ni.TaskMode.TASK_VERIFY)
        task.control(ni.TaskMode.TASK_RESERVE)
        if not math.isclose(rate_hz := task.timing.samp_clk_rate, self.rate_hz, rel_tol=1e-6):
            raise RigError(
                f"the module runs at {rate_hz:g} S/s, not the {self.rate_hz:g} asked for"
            )

    def _check_sensor_power(self, inputs: nidaqmx.Task) -> None:
        for name, channel in zip(self.channels, inputs.ai_channels, strict=True):
            if channel.ai_coupling != ni.Coupling.AC or not channel.ai_excit_val > 0:
                raise RigError(f"{name} reads back without IEPE current or AC coupling")

    def _writer(self, output: nidaqmx.Task, drive: Drive) -> Callable[[int], None]:
        writer = AnalogSingleChannelWriter(output.out_stream, auto_start=False)
        blocks, limit_v = drive.blocks(self._block), self.bench.limits.drive_v

        def write_next(count: int) -> None:
            volts = np.concatenate([next(blocks) for _ in range(count)])
            writer.write_many_sample(volts.clip(-limit_v, limit_v), timeout=TIMEOUT_S)

        return write_next

    def _read(self, inputs: nidaqmx.Task, samples: int) -> Iterator[np.ndarray]:
        """Read whole blocks only: a short read comes back with its channels mixed up."""
        reader = AnalogMultiChannelReader(inputs.in_stream)
        reader.verify_array_shape = False  # It would ask the driver for the shape at every read.
        block = np.empty((len(self.channels), self._block))
        for start in range(0, samples, self._block):
            if reader.read_many_sample(block, self._block, timeout=TIMEOUT_S) != self._block:
                raise SpoiledMeasurement(Problem("dropout", None, "a read came back short"))
            yield block[:, : samples - start]

    def _abort_if_over_limit(self, block: np.ndarray) -> None:
        peaks = np.abs(block).max(axis=1)
        if (peaks <= self.limits).all():  # Written so that NaN aborts too.
            return
        worst = int(np.argmax(peaks / self.limits))
        peak, limit, unit = peaks[worst], self.limits[worst], "m/s²" if worst else "N"
        if not np.isfinite(peak):
            kind, cause = "non_finite", "it gave samples that are not numbers"
        elif peak >= self.full_scale[worst]:
            seen = why_at_rail(self.channels[worst], block[worst])
            kind, cause = seen.kind, seen.message
        else:
            kind, cause = "over_limit", f"{peak:.3g} {unit} passed the limit of {limit:.3g} {unit}"
        raise SpoiledMeasurement(Problem(kind, self.channels[worst], f"drive aborted: {cause}"))

    @contextmanager
    def _silenced_afterwards(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            with suppress(DaqError):  # The first error is the one that explains.
                self._write_zeros()
            raise
        self._write_zeros()

    def _write_zeros(self) -> None:
        """Back up the idle setting, whose effect on this module is not confirmed."""
        zeros = np.zeros(self._block)
        with self._output_task() as task:
            task.timing.cfg_samp_clk_timing(self.rate_hz, samps_per_chan=len(zeros))
            AnalogSingleChannelWriter(task.out_stream, auto_start=False).write_many_sample(zeros)
            task.start()
            task.wait_until_done(TIMEOUT_S)
