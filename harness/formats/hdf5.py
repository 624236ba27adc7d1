"""MATLAB's version 7.3 files and plain HDF5 files, through h5py."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from harness.formats import rates
from harness.formats.recording import Hints, Recording
from harness.formats.variables import MAX_DEPTH, recording_of
from virtual_rig.errors import InputError

MAX_BYTES = 4 * 2**30
MAX_VARIABLES = 10_000


def read(path: Path, hints: Hints) -> list[Recording]:
    with h5py.File(path, "r") as file:
        return [recording_of(_Loader(file).load(file), hints)]


class _Loader:
    """Turns groups, cells and MATLAB's text into Python's, within the limits of size."""

    def __init__(self, file: h5py.File) -> None:
        self._file = file
        self._bytes = self._variables = 0

    def load(self, node: Any, depth: int = 0) -> Any:
        self._variables += 1
        self._bytes += getattr(node, "nbytes", 0)
        if depth > MAX_DEPTH or self._variables > MAX_VARIABLES or self._bytes > MAX_BYTES:
            raise InputError(
                f"it is past the limit of 4 GB, {MAX_VARIABLES} variables or {MAX_DEPTH} levels"
            )
        if isinstance(node, h5py.Group):
            return self._group(node, depth)
        marks = dict(node.attrs)
        if not isinstance(node, h5py.Dataset) or marks.get("MATLAB_empty"):
            return np.empty(0)
        if "MATLAB_object_decode" in marks:
            return None
        value = np.asarray(node[()])
        if h5py.check_ref_dtype(node.dtype):
            return [self.load(self._file[reference], depth + 1) for reference in value.flat]
        if value.dtype.names == ("real", "imag"):
            value = value["real"] + 1j * value["imag"]
        if marks.get("MATLAB_class") in (b"char", "char"):
            lines = ["".join(map(chr, line)) for line in np.atleast_2d(value.T)]
            return lines[0] if len(lines) == 1 else lines
        return value.T if "MATLAB_class" in marks else value

    def _group(self, group: h5py.Group, depth: int) -> Any:
        members = {k: v for k, v in group.attrs.items() if not k.startswith("MATLAB_")}
        for name in group:
            if name.startswith("#") or not isinstance(group.get(name, getlink=True), h5py.HardLink):
                continue
            node = group[name]
            members[name] = self.load(node, depth + 1)
            attributes = dict(node.attrs)
            for key, value in attributes.items():
                if key.lower() in ("unit", "units"):
                    members[f"{name}_unit"] = value
                elif isinstance(node, h5py.Dataset) and not key.startswith("MATLAB_"):
                    members.setdefault(key, value)
            if isinstance(node, h5py.Dataset) and (rate := rates.from_settings(attributes)):
                members[f"{name}_rate"] = rate
        # MATLAB keeps an array of structures as a structure of cells that have no class.
        if (
            depth
            and members
            and "MATLAB_class" in group.attrs
            and all(
                isinstance(value, list) and "MATLAB_class" not in group[name].attrs
                for name, value in members.items()
            )
        ):
            return [
                dict(zip(members, row, strict=True)) for row in zip(*members.values(), strict=True)
            ]
        return members
