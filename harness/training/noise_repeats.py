"""Scatter from repeated FRFs: each repeat in dB, less the mean of its own sensor's repeats."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

FOLDS = 5
# Rounding a magnitude to single precision moves it by about a hundredth of this.
NO_SCATTER_DB = 1e-4


@dataclass(frozen=True, eq=False)
class Repeats:
    """FRFs in dB, shaped (row, line). Rows of one ``group`` repeat one sensor in one survey."""

    frequency_hz: np.ndarray
    magnitude_db: np.ndarray
    group: np.ndarray

    def __len__(self) -> int:
        return len(self.group)

    @classmethod
    def of(cls, frequency_hz: np.ndarray, groups: Sequence[np.ndarray] | np.ndarray) -> Self:
        """Pool groups that are each shaped (repeat, line), with two or more repeats."""
        group = np.repeat(np.arange(len(groups)), [len(rows) for rows in groups])
        return cls(frequency_hz.astype(float), np.concatenate(groups, dtype=np.float32), group)

    def scatter_db(self) -> np.ndarray:
        """Return every row's scatter. The mean of m repeats hides 1/m of it, which is put back."""
        return self.scatter_around(np.zeros(len(self), bool))

    def scatter_around(self, held: np.ndarray) -> np.ndarray:
        """Return every row's scatter, with the ``held`` rows left out of their group's mean.

        A group that is held whole is centred on itself.
        """
        scatter = np.empty_like(self.magnitude_db)
        for group in np.unique(self.group):
            rows = np.flatnonzero(self.group == group)
            in_mean = ~held[rows] | held[rows].all()
            mean = self.magnitude_db[rows[in_mean]].mean(axis=0, dtype=float)
            variance = 1 + np.where(in_mean, -1, 1) / in_mean.sum()
            scatter[rows] = (self.magnitude_db[rows] - mean) / np.sqrt(variance)[:, None]
        return scatter

    def folds(self, rng: np.random.Generator) -> list[np.ndarray]:
        """Return masks that hold out each row once and leave no lone repeat behind.

        Two repeats of a single sensor cannot be split, and give none.
        """
        units: list[np.ndarray] = []
        for group in rng.permutation(np.unique(self.group)):
            rows = rng.permutation(np.flatnonzero(self.group == group))
            units.extend(rows[:, None] if len(rows) > 2 else [rows])
        if len(units) == 1:
            return []
        count = min(FOLDS, len(units))
        return [
            np.isin(np.arange(len(self)), np.concatenate(units[i::count])) for i in range(count)
        ]

    def without(self, held: np.ndarray) -> Self:
        return replace(self, magnitude_db=self.magnitude_db[~held], group=self.group[~held])
