"""The reduced host: the modes of the empty canister, as they are stored."""

import zipfile
import zlib
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.interpolate import RBFInterpolator

from virtual_rig.errors import InputError

FORMAT = 1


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
        """Return (point, mode) shapes, from a thin-plate spline through the nodes."""
        return self._spline(points_m).astype(np.float32)

    @cached_property
    def _spline(self) -> RBFInterpolator:
        nodes_m, shapes = self.nodes_m, self.at_nodes
        for axis, mirror in enumerate([(-1, 1), (1, -1)]):
            off_axis = nodes_m[:, axis] > 0
            nodes_m = np.vstack([nodes_m, nodes_m[off_axis] * mirror])
            shapes = np.vstack([shapes, shapes[off_axis] * self.parity[axis]])
        return RBFInterpolator(nodes_m, shapes)

    def save(self, path: Path) -> None:
        """Write the file whole or not at all, so that a killed build leaves no broken one."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        with TemporaryDirectory(dir=path.parent, prefix="unfinished-") as folder:
            draft = Path(folder) / path.name
            np.savez_compressed(draft, format=FORMAT, **arrays)
            draft.replace(path)

    @classmethod
    def load(cls, path: Path, stamp: str) -> "Host":
        """Read a file, refusing one that is damaged or was built from other inputs."""
        try:
            with path.open("rb") as file, np.load(file) as stored:
                arrays = dict(stored)
            if arrays.pop("format") == FORMAT and str(arrays.pop("stamp")) == stamp:
                return cls(stamp, int(arrays.pop("dofs")), **arrays)
            cause = "it was built from other inputs or by another version"
        except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error):
            cause = "it is damaged"
        raise InputError(f"{path}: {cause}; make it again with `canister-hil model build`")
