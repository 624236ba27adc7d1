"""The modes of a user's stiffness and mass matrices."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from virtual_rig.canister.exchange.matrix_files import read_pair
from virtual_rig.canister.exchange.units import Units
from virtual_rig.canister.reduction import (
    craig_bampton,
    eigenvalue_at,
    factorise,
    modes_below,
    negative_pivots,
)
from virtual_rig.errors import InputError

HELD = 1e30
"""Abaqus marks a held DOF with a stiffness of 1e36."""
EXACT_AT = (0.4, 0.65, 0.82, 0.93, 1.0, 1.07)
"""With one boundary DOF each frequency adds one vector only, so the host's few are too few."""


@dataclass(frozen=True)
class MatrixModel:
    """K and M, scaled to SI as though every DOF were a translation, which leaves those right."""

    name: str
    stiffness: sparse.csr_array
    mass: sparse.csr_array
    rows: np.ndarray
    """The files' rows that these are: the others are held, or empty."""
    size: int
    dofs: np.ndarray | None

    @classmethod
    def read(cls, stiffness_file: Path, mass_file: Path, units: Units) -> "MatrixModel":
        stiffness, mass = read_pair(stiffness_file, mass_file)
        name = " and ".join(dict.fromkeys(map(str, (stiffness_file, mass_file))))
        springs, masses = stiffness.values.diagonal(), mass.values.diagonal()
        rows = np.flatnonzero((springs < HELD) & (springs + masses > 0))
        if springs[rows].sum() <= masses[rows].sum() * units.time_s**2:
            raise InputError(
                f"{name}: the mass outweighs the stiffness; are they swapped, or the same?"
            )
        if not masses[rows].any():
            raise InputError(f"{mass_file}: it holds no mass")
        return cls(
            name,
            stiffness.values[rows][:, rows] * units.mass_kg / units.time_s**2,
            mass.values[rows][:, rows] * units.mass_kg,
            rows,
            len(springs),
            stiffness.dofs,
        )

    def natural_hz(self, limit_hz: float) -> np.ndarray:
        with self._solving(limit_hz):
            return np.sqrt(modes_below(self.stiffness, self.mass, limit_hz)[0]) / (2 * np.pi)

    def reduced_modes(self, loaded_row: int, limit_hz: float) -> tuple[np.ndarray, np.ndarray]:
        """Return frequencies and (row, mode) shapes that add up to the response to one force."""
        boundary = np.flatnonzero(self.rows == loaded_row)
        if not boundary.size:
            raise InputError(f"{self.name}: the shaker's node is held, so it cannot move")
        with self._solving(limit_hz) as shift:  # The shift stops rigid motion, and is then undone.
            shifted = self.stiffness + shift * self.mass
            reduced = craig_bampton(shifted, self.mass, boundary, limit_hz, EXACT_AT)
            eigenvalues, moving = reduced.modes()
        shapes = np.zeros((self.size, len(eigenvalues)))
        shapes[self.rows] = moving
        return np.sqrt(np.maximum(eigenvalues - shift, 0)) / (2 * np.pi), shapes

    @contextmanager
    def _solving(self, limit_hz: float) -> Iterator[float]:
        """Yield a small shift that makes K + shift M positive definite, or refuse the matrices."""
        shift = eigenvalue_at(limit_hz / 1000)
        try:
            if negative_pivots(factorise(self.stiffness + shift * self.mass)):
                raise np.linalg.LinAlgError
            yield shift
        except (np.linalg.LinAlgError, RuntimeError):  # SuperLU and ARPACK raise the latter.
            raise InputError(
                f"{self.name}: no stable structure has these matrices; look for a negative "
                "stiffness or mass, a file that is cut short, or a loose part without mass"
            ) from None
