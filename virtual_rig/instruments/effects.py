"""What each fault, and a tap of the finger, does to the sensors' signals."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from virtual_rig.faults import Fault
from virtual_rig.instruments.specs import Specs
from virtual_rig.instruments.white_noise import WhiteNoise

_MOUNT_DAMPING = 0.05
_HUM_HARMONICS = {1: 0.9, 3: 0.39, 5: 0.19}
_BIAS_WANDER_S = 7.0
_TAP_HZ, _TAP_DECAY_S, _TAP_LENGTH_S = 700.0, 0.015, 0.3


@dataclass(frozen=True)
class Stretch:
    """Consecutive samples in converter steps, (row, sample), to be changed in place."""

    start: int
    signal: np.ndarray
    noise: np.ndarray


@dataclass(frozen=True)
class Surroundings:
    """What an effect may need to know of the measurement. Arrays have an entry for each row."""

    specs: Specs
    rate_hz: float
    seed: int
    usual_rms: Callable[[], np.ndarray]
    converter_share: np.ndarray
    """The part of a row's noise that remains without its sensor."""


class Effect:
    """A change to some rows from one sample on. Stretches must arrive in order."""

    def __init__(
        self, rows: Sequence[int], around: Surroundings, start_s: float, duration_s: float | None
    ) -> None:
        self.rows, self.around = list(rows), around
        self.first = math.ceil(start_s * around.rate_hz)
        self.last = self.first + math.ceil(duration_s * around.rate_hz) if duration_s else math.inf

    def apply(self, stretch: Stretch) -> None:
        low = max(self.first, stretch.start)
        high = int(min(self.last, stretch.start + stretch.signal.shape[1]))
        if low < high:
            part = np.s_[:, low - stretch.start : high - stretch.start]
            elapsed_s = (np.arange(low, high) - self.first) / self.around.rate_hz
            self.change(Stretch(low, stretch.signal[part], stretch.noise[part]), elapsed_s)

    def change(self, stretch: Stretch, elapsed_s: np.ndarray) -> None:
        raise NotImplementedError


class Tap(Effect):
    def __init__(self, peaks: np.ndarray, around: Surroundings, at_s: float) -> None:
        super().__init__(range(len(peaks)), around, at_s, _TAP_LENGTH_S)
        self.peaks = peaks[:, None]

    def change(self, stretch: Stretch, elapsed_s: np.ndarray) -> None:
        ring = np.sin(2 * np.pi * _TAP_HZ * elapsed_s) * np.exp(-elapsed_s / _TAP_DECAY_S)
        stretch.signal[:] += self.peaks * ring


class FaultEffect(Effect):
    def __init__(self, fault: Fault, rows: Sequence[int], around: Surroundings) -> None:
        super().__init__(rows, around, fault.start_s, fault.duration_s)
        self.size, self.frequency_hz = fault.size or 0.0, fault.frequency_hz or 0.0
        self.factor = fault.factor or 0.0
        self._chatter = WhiteNoise(around.seed, f"{fault.kind} {fault.channel}", np.ones(1))

    def level(self) -> np.ndarray:
        return self.size * self.around.usual_rms()[self.rows, None]

    def chatter(self, stretch: Stretch) -> np.ndarray:
        """Return spiky noise with no mean and an rms of ``size``."""
        normal = self._chatter.samples(stretch.start, stretch.start + stretch.signal.shape[1])
        return self.size / math.sqrt(15) * normal**3


class Dropout(FaultEffect):
    def change(self, stretch: Stretch, elapsed_s: np.ndarray) -> None:
        stretch.signal[self.rows] = 0
        stretch.noise[self.rows] *= self.around.converter_share[self.rows, None]


class Unplugged(Dropout):
    """Pulled while running, the input jumps to the compliance voltage behind the AC coupling."""

    def change(self, stretch: Stretch, elapsed_s: np.ndarray) -> None:
        super().change(stretch, elapsed_s)
        if self.first > 0:
            specs = self.around.specs
            jump = (specs.compliance_v - specs.bias_v) / specs.step_v
            stretch.signal[self.rows] = jump * np.exp(-2 * np.pi * specs.coupling_hz * elapsed_s)


class Clipping(FaultEffect):
    def change(self, stretch: Stretch, elapsed_s: np.ndarray) -> None:
        total, level = stretch.signal[self.rows] + stretch.noise[self.rows], self.level()
        stretch.signal[self.rows] = np.clip(total, -level, level)
        stretch.noise[self.rows] = 0


class Reversed(FaultEffect):
    def change(self, stretch: Stretch, elapsed_s: np.ndarray) -> None:
        stretch.signal[self.rows] *= -1


class Gain(FaultEffect):
    def change(self, stretch: Stretch, elapsed_s: np.ndarray) -> None:
        stretch.signal[self.rows] *= self.factor


class Swapped(FaultEffect):
    def change(self, stretch: Stretch, elapsed_s: np.ndarray) -> None:
        stretch.signal[self.rows] = stretch.signal[self.rows[::-1]]


class MainsHum(FaultEffect):
    def change(self, stretch: Stretch, elapsed_s: np.ndarray) -> None:
        phase = 2 * np.pi * self.frequency_hz * elapsed_s
        hum = sum(
            share * math.sqrt(2) * np.sin(order * phase)
            for order, share in _HUM_HARMONICS.items()
            if order * self.frequency_hz < self.around.rate_hz / 2
        )
        stretch.signal[self.rows] += self.level() * hum


class BiasDrift(FaultEffect):
    """What the AC coupling leaves of a bias that keeps wandering."""

    def change(self, stretch: Stretch, elapsed_s: np.ndarray) -> None:
        stretch.signal[self.rows] += self.level() * np.sin(2 * np.pi * elapsed_s / _BIAS_WANDER_S)


class RattlingStinger(FaultEffect):
    """The force sensor feels impacts that do not drive the plate, so all coherence falls."""

    def change(self, stretch: Stretch, elapsed_s: np.ndarray) -> None:
        stretch.signal[self.rows] *= 1 + self.chatter(stretch)


class LooseMount(FaultEffect):
    """The sensor rides on a soft spring, and chatters."""

    def __init__(self, fault: Fault, rows: Sequence[int], around: Surroundings) -> None:
        from scipy.signal import lfilter  # Slow to import, and no other path needs it.

        super().__init__(fault, rows, around)
        angle = 2 * np.pi * min(self.frequency_hz / around.rate_hz, 0.45)
        poles = np.poly(np.exp(angle * (-_MOUNT_DAMPING + np.array([1j, -1j])))).real
        self._ride, self._state = partial(lfilter, [0, poles.sum()], poles), np.zeros((1, 2))

    def change(self, stretch: Stretch, elapsed_s: np.ndarray) -> None:
        riding, self._state = self._ride(stretch.signal[self.rows], zi=self._state)
        stretch.signal[self.rows] = riding * (1 + self.chatter(stretch))


EFFECTS: dict[str, type[FaultEffect]] = {
    "loose_mount": LooseMount,
    "rattling_stinger": RattlingStinger,
    "reversed": Reversed,
    "gain": Gain,
    "bias_drift": BiasDrift,
    "swapped": Swapped,
    "dropout": Dropout,
    "unplugged": Unplugged,
    "mains_hum": MainsHum,
    "clipping": Clipping,
}
"""In the order that a signal meets them: at the sensor, along the cable, at the input."""
