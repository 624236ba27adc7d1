"""Where the basket's cells lie on the bottom plate: x to the right, y up, FA1 in the top row."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from virtual_rig.errors import InputError

Points = str | Sequence[str | Sequence[float]] | np.ndarray
"""A named sensor set, cell names, or (x, y) pairs in metres."""

SENSOR_SETS = {
    "uniform-14": tuple(f"FA{n}" for n in (2, 4, 9, 13, 16, 21, 25, 30, 34, 39, 46, 51, 56, 65)),
}
_CELL_NAME = re.compile(r"(?:fa)?[\s_-]*0*(\d{1,6})", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Centred rows of square cells, numbered in reading order. The default is the mock-up's."""

    rows: tuple[int, ...] = (2, 6, 8, 8, 10, 10, 8, 8, 6, 2)
    pitch_m: float = 0.101
    plate_radius_m: float = 0.597

    @cached_property
    def cells(self) -> dict[str, tuple[float, float]]:
        """Each cell's centre in metres."""
        top = (len(self.rows) - 1) / 2
        centres = [
            ((column - (width - 1) / 2) * self.pitch_m, (top - row) * self.pitch_m)
            for row, width in enumerate(self.rows)
            for column in range(width)
        ]
        return {f"FA{number}": centre for number, centre in enumerate(centres, start=1)}

    def find_cell(self, name: str) -> str:
        """Return the proper name of a cell typed as ``FA5``, ``fa 5``, ``FA05`` or ``5``."""
        typed = _CELL_NAME.fullmatch(str(name).strip())
        if typed and (cell := f"FA{typed[1]}") in self.cells:
            return cell
        raise InputError(
            f"this basket has no cell {name!r}; choose from FA1 to FA{len(self.cells)}"
        )

    def index(self, name: str) -> int:
        return int(self.find_cell(name).removeprefix("FA")) - 1

    def cell_at(self, x_m: float, y_m: float) -> str | None:
        """Return the cell above a point, or None outside the basket."""
        for name, (x, y) in self.cells.items():
            if max(abs(x - x_m), abs(y - y_m)) < self.pitch_m / 2:
                return name
        return None

    def positions_m(self, points: Points) -> np.ndarray:
        """Return (point, 2) coordinates, refusing any that lie off the plate."""
        if isinstance(points, str):
            points = SENSOR_SETS.get(points.strip().lower(), [points])
        return np.array([self._position_m(point) for point in points], float).reshape(-1, 2)

    def _position_m(self, point: str | Sequence[float]) -> tuple[float, float]:
        if isinstance(point, str):
            return self.cells[self.find_cell(point)]
        if np.shape(point) != (2,):
            raise InputError(f"{point!r} is no point; give a cell's name or (x, y) in metres")
        x, y = point
        if not math.hypot(x, y) <= self.plate_radius_m + 1e-9:
            raise InputError(
                f"the point ({x * 1e3:g}, {y * 1e3:g}) mm is off the plate; "
                f"stay within {self.plate_radius_m * 1e3:g} mm of its centre"
            )
        return x, y


def quarter_of(x_m: float, y_m: float) -> int:
    """Return 1 to 4, anticlockwise from the upper right."""
    if y_m >= 0:
        return 1 if x_m >= 0 else 2
    return 4 if x_m >= 0 else 3
