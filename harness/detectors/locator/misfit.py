"""How far a model's FRF lies from a measured one, beyond the measurement's own noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.ndimage import gaussian_filter1d

from harness.detectors.locator.reduction import Spectrum

LEAST = 0.01
MODEL_LIMIT = 0.2
SENSOR_LIMIT = 0.35


@dataclass(frozen=True, eq=False)
class Misfit:
    """Shares of the FRF's size. Unrelated curves differ by about 1.4."""

    by_line: np.ndarray
    by_sensor: np.ndarray

    @classmethod
    def of(cls, measured: Spectrum, h: np.ndarray) -> "Misfit":
        power = (abs(measured.h) ** 2 + abs(h) ** 2) / 2
        squares = (abs(measured.h - h) ** 2 - measured.variance) / power
        by_line = gaussian_filter1d(squares.mean(axis=1), 1.0)
        by_sensor = np.median(squares, axis=0)
        return cls(*(np.sqrt(np.maximum(part, LEAST**2)) for part in (by_line, by_sensor)))

    @property
    def typical(self) -> float:
        return float(np.median(self.by_line))

    @property
    def is_acceptable(self) -> bool:
        return self.typical <= MODEL_LIMIT and bool(self.by_sensor.max() <= SENSOR_LIMIT)

    def describe(self, sensors: Sequence[str]) -> str:
        """Blame single sensors where most of the others fit."""
        astray = list(compress(sensors, self.by_sensor > SENSOR_LIMIT))
        if 0 < len(astray) <= len(sensors) / 3:
            return f"the model does not fit the baseline at {', '.join(astray)}"
        return f"the model misses the baseline by {100 * self.typical:.0f} %"


def level_of(measured: Spectrum, h: np.ndarray) -> np.float32:
    """Return the real factor from the model to the measurement: a force sensor's scale and sign."""
    ratio = measured.h / h
    return np.float32(np.copysign(np.median(abs(ratio)), np.median(ratio.real)))
