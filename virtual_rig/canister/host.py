"""The reduced host: the modes of the empty canister, as they are stored."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from virtual_rig.canister.files import load_record, save_record
from virtual_rig.canister.surface import Surface
from virtual_rig.errors import InputError


@dataclass(frozen=True, eq=False)
class Host:
    """Mass-normalised vertical motion of the plate in each mode, for one quarter of it."""

    stamp: str
    """The hash of the inputs that it was built from."""
    dofs: int
    """The size of the unreduced model."""
    eigenvalues: np.ndarray
    """ω², shaped (mode,)."""
    parity: np.ndarray
    """(2, mode): 1 where the shape is even in x, or in y, else -1. Like modes lie together."""
    at_noses: np.ndarray
    """(cell, mode), for the whole basket."""
    nodes_m: np.ndarray
    """(node, 2), with x and y not negative."""
    at_nodes: np.ndarray
    """(node, mode)."""

    @cached_property
    def at_shaker(self) -> np.ndarray:
        return self.at_nodes[np.argmin(np.hypot(*self.nodes_m.T))]

    def at_points(self, points_m: np.ndarray) -> np.ndarray:
        """Return (point, mode) shapes anywhere on the plate."""
        return self._surface.at(points_m)

    def whole_plate(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the nodes and their shapes in all four quarters."""
        nodes_m, shapes = self.nodes_m, self.at_nodes
        for axis, mirror in enumerate([(-1, 1), (1, -1)]):
            off_axis = nodes_m[:, axis] > 0
            nodes_m = np.vstack([nodes_m, nodes_m[off_axis] * mirror])
            shapes = np.vstack([shapes, shapes[off_axis] * self.parity[axis]])
        return nodes_m, shapes

    @cached_property
    def _surface(self) -> Surface:
        return Surface(*self.whole_plate())

    def save(self, path: Path) -> None:
        save_record(path, self)

    @classmethod
    def load(cls, path: Path, stamp: str) -> "Host":
        """Read a file, refusing one that is damaged or was built from other inputs."""
        remedy = "make it again with `canister-hil model build`"
        host = load_record(path, cls, remedy)
        if host.stamp != stamp:
            raise InputError(f"{path}: it was built from other inputs; {remedy}")
        return host
