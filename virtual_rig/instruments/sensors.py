"""The force sensor and the accelerometers. Arrays hold the force sensor first."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from virtual_rig.instruments.specs import STANDARD_GRAVITY, Specs


@dataclass(frozen=True)
class Sensors:
    """One set of IEPE sensors. ``calibration`` is their sheet: mV/N, then mV/g for each."""

    specs: Specs
    calibration: np.ndarray

    @classmethod
    def draw(cls, specs: Specs, accelerometers: int, rng: np.random.Generator | None) -> Self:
        """Pick sensors from within their tolerance, or nominal ones if there is no generator."""
        counts = [1, accelerometers]
        sheet = np.repeat([specs.force_mv_per_n, specs.accelerometer_mv_per_g], counts)
        if rng is not None:
            tolerance = np.repeat([specs.force_tolerance, specs.accelerometer_tolerance], counts)
            sheet = sheet * (1 + tolerance * rng.uniform(-1, 1, len(sheet)))
        sheet.setflags(write=False)
        return cls(specs, sheet)

    def __len__(self) -> int:
        return len(self.calibration)

    @property
    def volts_per_si(self) -> np.ndarray:
        return self.volts(1.0, 1 / STANDARD_GRAVITY)

    @property
    def range_v(self) -> np.ndarray:
        return self.volts(self.specs.force_range_n, self.specs.accelerometer_range_g)

    def noise_v(self, rate_hz: float) -> np.ndarray:
        """Return each sensor's own rms noise up to half the sample rate."""
        density = self.volts(
            self.specs.force_noise_n_per_root_hz, self.specs.accelerometer_noise_g_per_root_hz
        )
        return density * np.sqrt(rate_hz / 2)

    def volts(self, force_n: float, acceleration_g: float) -> np.ndarray:
        return self.calibration * 1e-3 * np.repeat([force_n, acceleration_g], [1, len(self) - 1])
