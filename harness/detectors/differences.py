"""The classifiers' samples. One is the change in one sensor's FRF in one repeat."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness.detection import Example, Survey, Truth
from harness.detectors.learning import find_lines
from virtual_rig.canister.damage import SEVERITIES
from virtual_rig.canister.layout import Layout, quarter_of

Place = Literal["quarter", "cell"]
UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Samples:
    """Rows of ``change_db`` with their labels.

    ``severity`` indexes SEVERITIES. ``quarter`` and ``cell`` are 1 where the sensor's own holds
    damage, 0 where not, or UNKNOWN. Rows with one ``canister`` number are never split up.
    """

    frequency_hz: np.ndarray
    change_db: np.ndarray
    severity: np.ndarray
    quarter: np.ndarray
    cell: np.ndarray
    canister: np.ndarray

    def __len__(self) -> int:
        return len(self.change_db)

    def __getitem__(self, rows: np.ndarray) -> "Samples":
        return Samples(self.frequency_hz, *(column[rows] for column in self._columns))

    @property
    def _columns(self) -> tuple[np.ndarray, ...]:
        return self.change_db, self.severity, self.quarter, self.cell, self.canister

    @classmethod
    def join(cls, parts: Sequence["Samples"]) -> "Samples":
        for part in parts:
            find_lines(parts[0].frequency_hz, part.frequency_hz)
        columns = zip(*(part._columns for part in parts), strict=True)
        return cls(parts[0].frequency_hz, *map(np.concatenate, columns))

    def at_most(self, count: int, rng: np.random.Generator) -> "Samples":
        return self if len(self) <= count else self[np.sort(rng.permutation(len(self))[:count])]

    def split(self, share: float) -> tuple["Samples", "Samples"]:
        """Hold out this share of each severity's canisters, rounded down."""
        held = []
        for severity in np.unique(self.severity):
            canisters = np.unique(self.canister[self.severity == severity])
            held += list(canisters[len(canisters) - int(share * len(canisters)) :])
        is_held = np.isin(self.canister, held)
        return self[~is_held], self[is_held]


def differences_db(baseline: Survey, inspection: Survey, *, paired: bool) -> np.ndarray:
    """Return healthy minus inspected, shaped (repeat, sensor, frequency).

    Each repeat is set against the baseline's mean or, if ``paired``, against one of its repeats.
    """
    if paired:
        before_db = baseline.repeats_db[np.arange(inspection.repeats) % baseline.repeats]
    else:
        before_db = baseline.magnitude_db
    with np.errstate(invalid="ignore"):
        return np.subtract(before_db, inspection.repeats_db, dtype=np.float32)


def samples_of(
    example: Example, band_hz: tuple[float, float], *, paired: bool, canister: int
) -> Samples:
    baseline, inspection = example.baseline.within(*band_hz), example.inspection.within(*band_hz)
    return label(
        inspection.frequency_hz,
        differences_db(baseline, inspection, paired=paired),
        SEVERITIES.index(example.truth.severity),
        places_of(example.truth, inspection.layout, inspection.positions_m),
        canister,
    )


def label(
    frequency_hz: np.ndarray,
    change_db: np.ndarray,
    severity: int,
    places: np.ndarray | int,
    canister: int,
) -> Samples:
    """Label changes shaped (repeat, sensor, frequency); ``places`` is from ``places_of``."""
    repeats, sensors, lines = change_db.shape
    rows = repeats * sensors
    quarter, cell = np.tile(np.broadcast_to(places, (2, sensors)), repeats)
    return Samples(
        frequency_hz,
        change_db.reshape(rows, lines),
        np.full(rows, severity),
        quarter,
        cell,
        np.full(rows, canister),
    )


def places_of(
    damaged: Truth | Iterable[str], layout: Layout | None, positions_m: np.ndarray | None
) -> np.ndarray | int:
    """Return whether each sensor's quarter, and its cell, hold damage: shaped (2, sensor)."""
    if layout is None or positions_m is None:
        return UNKNOWN
    cells = damaged.cells if isinstance(damaged, Truth) else damaged
    centres_m = np.array([layout.cells[cell] for cell in cells]).reshape(-1, 2)
    quarters = {quarter_of(x, y) for x, y in centres_m}
    in_quarter = [quarter_of(x, y) in quarters for x, y in positions_m]
    apart_m = np.abs(positions_m[:, None] - centres_m).max(axis=-1)
    return np.array([in_quarter, (apart_m < layout.pitch_m / 2).any(axis=1)], int)
