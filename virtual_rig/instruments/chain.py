"""One measurement's signal path, from the output's voltage to the input converters' counts."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import numpy as np
from scipy import fft

from virtual_rig.faults import Fault
from virtual_rig.instruments.converters import tap_count
from virtual_rig.instruments.convolver import LONG_HOP, SHORT_HOP, Convolver
from virtual_rig.instruments.effects import EFFECTS, Effect, Stretch, Surroundings, Tap
from virtual_rig.instruments.sensors import Sensors
from virtual_rig.instruments.shaker import Amplifier
from virtual_rig.instruments.tape import Tape
from virtual_rig.instruments.white_noise import BLOCK, WhiteNoise

_FULL_SCALE = 2**23
_TAP_N, _TAP_G, _TAP_ELSEWHERE = 10.0, 0.1, 0.03


@dataclass(frozen=True)
class Input:
    """One of the chassis' inputs as a task has set it up. Socket 0 holds the force sensor."""

    socket: int
    powered_s: float | None
    """How long the IEPE current had been on at the first sample, or None if it is off."""
    ac_coupled: bool = True


class Drive(Protocol):
    """The output's voltage at the input's sample times."""

    def voltage(self, start: int, stop: int) -> np.ndarray: ...

    def known_until(self) -> float:
        """Return the first sample that depends on data not yet written."""


@dataclass(frozen=True)
class Setup:
    """All that lies between the chassis' output and its inputs during one measurement."""

    seed: int
    sensors: Sensors
    amplifier: Amplifier
    response: Callable[[float], np.ndarray]
    """For a sample rate, each sensor's sampled response in volts per newton asked of the coil."""
    faults: Sequence[Fault] = ()
    taps: Sequence[tuple[int, float]] = ()
    """Each tap's sensor and time."""


class SignalChain:
    """Computes the linear response ahead of time in long hops, and all else as time passes."""

    def __init__(self, setup: Setup, inputs: Sequence[Input], rate_hz: float, drive: Drive) -> None:
        self._setup, self._rate_hz, self._drive = setup, rate_hz, drive
        self._specs = setup.sensors.specs
        self._inputs = [*inputs, *self._swapped_in(inputs)]
        self._live = np.array(
            [i.powered_s is not None and i.socket < len(setup.sensors) for i in self._inputs]
        )
        self._range = self._in_steps(setup.sensors.range_v).astype(np.float32)[:, None]
        converter_noise = self._specs.converter_noise_v(rate_hz) / self._specs.step_v
        noise = np.hypot(self._in_steps(setup.sensors.noise_v(rate_hz)), converter_noise)
        self._noise = WhiteNoise(setup.seed, "noise", noise)
        share = np.divide(converter_noise, noise, out=np.zeros_like(noise), where=noise > 0)
        around = Surroundings(self._specs, rate_hz, setup.seed, lambda: self._usual_rms, share)
        self._effects = [*self._taps(around), *self._fault_effects(around)]
        self._bias, self._cold_offset = self._offsets()
        half_steps = 2 * self._cold_offset.max()
        self._settled = math.log(max(half_steps, 1)) * self._specs.settling_s * rate_hz
        self._disturbed_until = math.inf if self._effects or self._bias.any() else self._settled
        self._safe_level = self._range[self._live].min(initial=0.9 * _FULL_SCALE)
        self._may_clip = False
        self._memory = tap_count(rate_hz)
        self._coil_force = Tape(-self._memory)
        self._prepared: dict[int, Future[np.ndarray]] = {}
        self._ahead_start, self._ahead = 0, np.empty((0, 0), np.float32)

    def forget_from(self, index: int) -> None:
        """Drop what was computed ahead, because the drive from this sample on has changed."""
        self._coil_force.forget_from(index)
        self._ahead = self._ahead[:, :0]
        self._prepared.clear()

    def digitise(self, start: int, out: np.ndarray) -> np.ndarray:
        """Fill some or all of (channel, sample) with the next counts, and return that part."""
        stop = start + out.shape[1]
        if not 0 <= start - self._ahead_start < self._ahead.shape[1]:
            self._ahead_start, self._ahead = start, self._look_ahead(start, stop)
        stop = min(stop, start - start % BLOCK + BLOCK)
        signal = self._ahead[:, start - self._ahead_start : stop - self._ahead_start]
        noise = self._noise.samples(start, start + signal.shape[1])
        is_disturbed = start < self._disturbed_until
        if is_disturbed:
            signal, noise = self._disturb(Stretch(start, signal.copy(), noise.copy()))
        counts = out[:, : signal.shape[1]]
        np.rint(np.add(signal[: len(out)], noise[: len(out)], out=counts), out=counts)
        if is_disturbed or self._may_clip:
            counts.clip(-_FULL_SCALE, _FULL_SCALE - 1, out=counts)
        return counts

    def _look_ahead(self, start: int, needed: int) -> np.ndarray:
        """Return the next hop's response, and start the one after it on another core."""
        known_until = self._drive.known_until()
        self._coil_force.forget_before(start - self._memory)
        respond: Callable[[], np.ndarray] | None
        if prepared := self._prepared.pop(start, None):
            respond, stop = prepared.result, start + LONG_HOP
        else:
            known = max(needed, known_until) - start
            stop = start + int(min(known, LONG_HOP if known > 2 * SHORT_HOP else SHORT_HOP))
            respond = self._job(start, stop)
        if known_until < stop:  # A faster output is filtered with samples not yet written.
            self._coil_force.forget_from(int(known_until))
        if respond is None:
            return np.zeros((len(self._inputs), stop - start), np.float32)
        if known_until >= stop + LONG_HOP and (job := self._job(stop, stop + LONG_HOP)):
            worker = ThreadPoolExecutor(1)
            self._prepared[stop] = worker.submit(job)
            worker.shutdown(wait=False)
        signal = respond()
        self._may_clip = max(signal.max(), -signal.min()) > self._safe_level
        return signal.clip(-self._range, self._range, out=signal) if self._may_clip else signal

    def _job(self, start: int, stop: int) -> Callable[[], np.ndarray] | None:
        """Return the convolution for these samples, or None if the shaker is at rest."""
        if self._coil_force.stop < start - self._memory:
            self._coil_force = Tape(start - self._memory)
        if self._coil_force.stop < stop:
            drive_v = self._drive.voltage(self._coil_force.stop, stop)
            self._coil_force.append(self._setup.amplifier.coil_force_n(drive_v))
        force_n = self._coil_force.read(start - self._memory, stop).copy()
        return None if force_n.min() == force_n.max() else partial(self._convolver.filter, force_n)

    def _disturb(self, stretch: Stretch) -> tuple[np.ndarray, np.ndarray]:
        signal = stretch.signal
        for effect in self._effects:
            effect.apply(stretch)
        signal += self._bias
        if stretch.start < self._settled:
            index = np.arange(stretch.start, stretch.start + signal.shape[1])
            decay = np.exp(-index / (self._specs.settling_s * self._rate_hz))
            signal += self._cold_offset * (decay * (index < self._settled)).astype(np.float32)
        return signal, stretch.noise

    @cached_property
    def _impulse_responses(self) -> np.ndarray:
        response = self._of_inputs(self._setup.response(self._rate_hz))
        return fft.irfft(response / np.float32(self._specs.step_v))

    @cached_property
    def _convolver(self) -> Convolver:
        return Convolver(self._impulse_responses)

    @cached_property
    def _usual_rms(self) -> np.ndarray:
        return np.linalg.norm(self._impulse_responses, axis=1) * self._specs.amplifier_n_per_v

    def _of_inputs(self, of_sensors: np.ndarray) -> np.ndarray:
        """Put rows in the task's order, with zeros where no powered sensor is plugged in."""
        rows = of_sensors.take([i.socket for i in self._inputs], axis=0, mode="clip")
        rows[~self._live] = 0
        return rows

    def _in_steps(self, sensor_volts: np.ndarray) -> np.ndarray:
        return self._of_inputs(sensor_volts) / self._specs.step_v

    def _offsets(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's lasting offset, and the one that dies away after IEPE is turned on."""
        specs = self._specs
        offsets = np.zeros((2, len(self._inputs), 1), np.float32)
        for row, channel in enumerate(self._inputs):
            if channel.powered_s is not None and channel.ac_coupled:
                offsets[1, row] = specs.cold_offset_v * math.exp(
                    -channel.powered_s / specs.settling_s
                )
            elif channel.powered_s is not None:
                offsets[0, row] = specs.bias_v
        return offsets[0] / specs.step_v, offsets[1] / specs.step_v

    def _swapped_in(self, inputs: Sequence[Input]) -> list[Input]:
        """Return the sensors outside the task whose cables may have ended up in it."""
        swapped = {
            socket
            for fault in self._setup.faults
            if fault.kind == "swapped"
            for socket in fault.channel_indices(len(self._setup.sensors) - 1)
        }
        return [Input(socket, math.inf) for socket in sorted(swapped - {i.socket for i in inputs})]

    def _taps(self, around: Surroundings) -> list[Effect]:
        effects: list[Effect] = []
        for socket, at_s in self._setup.taps:
            peaks_v = self._setup.sensors.volts(_TAP_N, _TAP_G)
            peaks_v[np.arange(len(peaks_v)) != socket] *= _TAP_ELSEWHERE
            effects.append(Tap(self._in_steps(peaks_v), around, at_s))
        return effects

    def _fault_effects(self, around: Surroundings) -> list[Effect]:
        effects: list[Effect] = []
        sensors = len(self._setup.sensors)
        for kind, effect in EFFECTS.items():
            for fault in (fault for fault in self._setup.faults if fault.kind == kind):
                named = [0] if kind == "rattling_stinger" else fault.channel_indices(sensors - 1)
                sockets = named or range(sensors)
                if rows := [row for row, i in enumerate(self._inputs) if i.socket in sockets]:
                    effects.append(effect(fault, rows, around))
        return effects
