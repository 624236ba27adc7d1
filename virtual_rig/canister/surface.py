"""Mode shapes between the nodes of the plate."""

from functools import lru_cache

import numpy as np
from scipy.interpolate import RBFInterpolator

ONE_SPLINE_UP_TO = 3000
"""Nodes. One spline through all costs their number cubed; beyond this each point has its own."""
NEIGHBOURS = 40
POINT_SETS_KEPT = 4


class Surface:
    """A thin-plate spline through (node, mode) shapes.

    It has no kinks, so a sensor that slips a little off a node reads a little differently.
    """

    def __init__(self, nodes_m: np.ndarray, shapes: np.ndarray) -> None:
        neighbours = None if len(nodes_m) <= ONE_SPLINE_UP_TO else NEIGHBOURS
        self._spline = RBFInterpolator(nodes_m, shapes, neighbors=neighbours)
        self._dtype = np.complex64 if np.iscomplexobj(shapes) else np.float32
        self._at = lru_cache(POINT_SETS_KEPT)(self._evaluate)

    def at(self, points_m: np.ndarray) -> np.ndarray:
        """Return (point, mode) shapes in single precision, which the caller must not change."""
        return self._at(points_m.tobytes())

    def _evaluate(self, points_m: bytes) -> np.ndarray:
        return self._spline(np.frombuffer(points_m).reshape(-1, 2)).astype(self._dtype)
