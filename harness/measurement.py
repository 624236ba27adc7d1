"""What an instrument delivers: time records and frequency responses, in SI units."""

from dataclasses import dataclass

import numpy as np

FORCE_CHANNEL = "force"


def sensor_names(count: int) -> tuple[str, ...]:
    return tuple(f"S{number}" for number in range(1, count + 1))


def to_db(h: np.ndarray) -> np.ndarray:
    """Return the magnitude in dB. Zero gives minus infinity, for validity checks to refuse."""
    with np.errstate(divide="ignore"):
        return 20 * np.log10(np.abs(h))


@dataclass(frozen=True, eq=False)
class Measurement:
    """One start of the input task: force in N (sample), responses in m/s² (sensor, sample)."""

    force: np.ndarray
    responses: np.ndarray
    rate_hz: float


@dataclass(frozen=True, eq=False)
class Frf:
    """Accelerance in (m/s²)/N, shaped (sensor, frequency), with what is known of its quality."""

    frequency_hz: np.ndarray
    h: np.ndarray
    coherence: np.ndarray | None = None
    averages: int | None = None

    @property
    def magnitude_db(self) -> np.ndarray:
        return to_db(self.h)


@dataclass(frozen=True, eq=False)
class Repeat:
    """One measurement of a survey, from a rig or a file. A table of FRFs has no samples."""

    sensors: tuple[str, ...]
    frf: Frf
    measurement: Measurement | None = None
    positions_m: np.ndarray | None = None
