"""Where the basket's cells lie on the bottom plate: x to the right, y up, FA1 in the top row."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from virtual_rig.errors import InputError

Points = str | Sequence[str | Sequence[float]] | np.ndarray
"""A named sensor set, cell names, or (x, y) pairs in metres."""

SENSOR_SETS = {
    "uniform-14": tuple(f"FA{n}" for n in (2, 4, 9, 13, 16, 21, 25, 30, 34, 39, 46, 51, 56, 65)),
}
OUTLINE_MARGIN_M = 0.01
OBSERVATION_POINTS, _OBSERVATION_RINGS = 1169, 19
_CELL_NAME = re.compile(r"(?:fa)?[\s_-]*0*(\d{1,6})", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Centred rows of square cells, numbered in reading order. The default is the mock-up's."""

    rows: tuple[int, ...] = (2, 6, 8, 8, 10, 10, 8, 8, 6, 2)
    pitch_m: float = 0.101
    plate_radius_m: float = 0.597
    outline_m: tuple[tuple[float, float], ...] = ()
    """Anticlockwise corners of the area that an imported model's nodes span, if there is one."""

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
            points = self._named(points)
        if not (isinstance(points, np.ndarray) and points.shape[1:] == (2,)):
            points = [self._position_m(point) for point in points]
        positions_m = np.array(points, float).reshape(-1, 2)
        for x_mm, y_mm in 1e3 * positions_m[~self.covers(positions_m)]:
            radius_mm = 1e3 * self.plate_radius_m
            cause = (
                "lies outside the nodes of the imported model; stay among them"
                if math.hypot(x_mm, y_mm) <= radius_mm
                else f"is off the plate; stay within {radius_mm:g} mm of its centre"
            )
            raise InputError(f"the point ({x_mm:g}, {y_mm:g}) mm {cause}")
        return positions_m

    def covers(self, points_m: np.ndarray) -> np.ndarray:
        """Return whether the model gives the response at each of the (point, 2) places."""
        covered = np.hypot(*points_m.T) <= self.plate_radius_m + 1e-9
        for start, end in pairwise(np.array([*self.outline_m, *self.outline_m[:1]])):
            x, y = (end - start) / math.dist(start, end)
            covered &= (np.nan_to_num(points_m, posinf=0, neginf=0) - start) @ (
                y,
                -x,
            ) <= OUTLINE_MARGIN_M
        return covered

    def observation_points_m(self) -> np.ndarray:
        """Return 1,169 points spread evenly over the plate in rings, less any not covered."""
        ring = np.arange(_OBSERVATION_RINGS + 1)
        share_within = ring * (ring + 1) / (_OBSERVATION_RINGS * (_OBSERVATION_RINGS + 1))
        counts = 4 * np.diff(np.round(share_within * (OBSERVATION_POINTS // 4))).astype(int)
        angles = np.concatenate([[0], *(2 * np.pi * np.arange(n) / n for n in counts)])
        radii_m = np.repeat(ring, [1, *counts]) * self.plate_radius_m / _OBSERVATION_RINGS
        points_m = radii_m[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        return points_m[self.covers(points_m)]

    def _named(self, name: str) -> Sequence[str]:
        """Return the cells of a sensor set, or the one cell of that name."""
        key = name.strip().lower()
        if not key.startswith("uniform"):
            return [name]
        if key not in SENSOR_SETS:
            raise InputError(f"there is no sensor set {name!r}; choose {', '.join(SENSOR_SETS)}")
        if self.rows != Layout.rows:
            raise InputError(
                f"the sensor set {key} is for the mock-up's basket of 68 cells; "
                "list the sensors for this one, as in sensors: [FA1, FA2]"
            )
        return SENSOR_SETS[key]

    def _position_m(self, point: str | Sequence[float]) -> tuple[float, float]:
        if isinstance(point, str):
            return self.cells[self.find_cell(point)]
        if np.shape(point) != (2,):
            raise InputError(f"{point!r} is no point; give a cell's name or (x, y) in metres")
        x, y = point
        return x, y


def quarter_of(x_m: float, y_m: float) -> int:
    """Return 1 to 4, anticlockwise from the upper right."""
    if y_m >= 0:
        return 1 if x_m >= 0 else 2
    return 4 if x_m >= 0 else 3
