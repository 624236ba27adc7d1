"""What an instrument delivers: time records and frequency responses, in SI units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import overload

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


@dataclass(frozen=True)
class Problem:
    """Why a measurement cannot be trusted. ``channel`` is None when the whole rig is at fault."""

    kind: str
    channel: str | None
    message: str

    def __str__(self) -> str:
        return f"{self.channel}: {self.message}" if self.channel else self.message


@dataclass(frozen=True, eq=False)
class Repeat:
    """One measurement of a survey, from a rig or a file. A table of FRFs has no samples."""

    sensors: tuple[str, ...]
    frf: Frf
    positions_m: np.ndarray | None = None
    load_samples: Callable[[], Measurement] | None = None
    problems: tuple[Problem, ...] = ()


class StoredMeasurements(Sequence[Measurement]):
    """Time records that stay on disk until they are asked for, one at a time."""

    def __init__(self, loaders: Sequence[Callable[[], Measurement]]) -> None:
        self._loaders = loaders

    def __len__(self) -> int:
        return len(self._loaders)

    @overload
    def __getitem__(self, index: int) -> Measurement: ...
    @overload
    def __getitem__(self, index: slice) -> "StoredMeasurements": ...
    def __getitem__(self, index: int | slice) -> "Measurement | StoredMeasurements":
        if isinstance(index, slice):
            return StoredMeasurements(self._loaders[index])
        return self._loaders[index]()
