"""Modes as named arrays, in NumPy's NPZ files and MATLAB's MAT files up to version 7."""

import re
import zipfile
from pathlib import Path
from typing import Any, BinaryIO, get_args

import numpy as np
import scipy.io

from virtual_rig.canister.exchange.contents import Modes, Nodes
from virtual_rig.canister.exchange.units import find_units
from virtual_rig.canister.files import FORMAT, NPZ_ERRORS
from virtual_rig.canister.modal import DampingLaw, ModalData
from virtual_rig.errors import InputError

SUFFIXES = (".npz", ".mat")
MAX_BYTES = 2**31

_NAMES = {
    "natural_hz": r"natural(hz|frequenc(y|ies)(hz)?)|freq(s|uency|uencies)?(hz)?|fn(hz)?",
    "frequency_unit": r"(f|fn|(natural)?freq(s|uency|uencies)?)units?",
    "shapes": r"(mode)?shapes?|phi",
    "damping_ratio": r"damping(ratios?)?|zeta",
    "modal_mass": r"modalmass(es)?",
    "coordinates": r"(node)?coord(s|inates)|nodes|xyz?",
    "node_numbers": r"node(numbers|ids?|nums)",
    "units": r"units?",
    "damping_law": r"dampinglaw",
    "format": r"format",
}


def read_modes(path: Path) -> Modes:
    stored = _read_npz(path) if path.suffix.lower() == ".npz" else _read_mat(path)
    named = _by_role(stored)
    if named.get("format", FORMAT) != FORMAT:
        raise InputError(f"it has format {named['format']}, and this version reads {FORMAT}")
    for role in ("natural_hz", "shapes"):
        if role not in named:
            raise InputError(
                f"it has no array {role!r}, only {', '.join(stored) or 'nothing':.200}"
            )
    if (unit := str(named.get("frequency_unit", "Hz"))).strip().lower() not in ("hz", "hertz"):
        raise InputError(f"its frequencies are in {unit!r:.40}; save them in Hz")
    natural_hz = _numbers(named, "natural_hz").ravel()
    count = len(natural_hz)
    coordinates = _coordinates(named) if "coordinates" in named else None
    shapes = _shapes(_numbers(named, "shapes", "fiuc"), count, coordinates)
    numbers = _each(named, "node_numbers", len(shapes), np.arange(1, len(shapes) + 1)).astype(int)
    law = str(named.get("damping_law", "viscous"))
    if law not in get_args(DampingLaw):
        raise InputError(f"damping_law is {law!r:.40}; choose viscous or constant-loss")
    return Modes(
        natural_hz=natural_hz,
        damping_ratio=_each(named, "damping_ratio", count, np.zeros(count)),
        modal_mass=_each(named, "modal_mass", count, np.zeros(count)),
        node_numbers=numbers,
        shapes=shapes,
        damping_law="viscous" if law == "viscous" else "constant-loss",
        nodes=None if coordinates is None else Nodes(numbers, coordinates),
        units=find_units(str(named["units"])) if "units" in named else None,
    )


def write_modes(file: BinaryIO, data: ModalData, suffix: str) -> None:
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "units": "SI",
        "natural_hz": data.natural_hz,
        "damping_ratio": data.damping_ratio,
        "damping_law": data.damping_law,
        "modal_mass": np.ones(len(data.natural_hz)),
        "coordinates": data.nodes_m,
        "shapes": data.shapes,
    }
    if suffix == ".npz":
        np.savez(file, **arrays)
    else:
        scipy.io.savemat(file, arrays, oned_as="column")


def _read_npz(path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size <= MAX_BYTES:
            with np.load(path) as stored:
                return dict(stored)
    except (*NPZ_ERRORS, MemoryError):
        raise InputError("it is damaged, or is no NPZ file of plain arrays") from None
    raise InputError("it unpacks to more than the limit of 2 GB")


def _read_mat(path: Path) -> dict[str, Any]:
    """The fields of a structure count as variables."""
    try:
        with path.open("rb") as file:
            stored = scipy.io.loadmat(file, simplify_cells=True)
    except NotImplementedError:
        raise InputError("it is a MAT file of version 7.3; save it with -v7") from None
    except Exception:  # SciPy's reader fails in many ways on a damaged file.
        raise InputError("it is damaged, or is no MAT file") from None
    variables: dict[str, Any] = {}
    for name, value in stored.items():
        if isinstance(value, dict):
            variables |= {f"{name}.{field}": item for field, item in value.items()}
        elif not name.startswith("__"):
            variables[name] = value
    return variables


def _by_role(stored: dict[str, Any]) -> dict[str, Any]:
    named = {}
    for role, pattern in _NAMES.items():
        found = [
            name
            for name in stored
            if re.fullmatch(rf"(.*\.)?({pattern})", name.lower().replace("_", ""))
        ]
        if len(found) > 1:
            raise InputError(f"both {found[0]!r} and {found[1]!r} could be {role}; keep one")
        if found:
            named[role] = stored[found[0]]
    return named


def _numbers(named: dict[str, Any], role: str, kinds: str = "fiu") -> np.ndarray:
    values = np.asarray(named[role])
    if values.dtype.kind not in kinds or not values.size:
        raise InputError(f"{role} must be an array of {'' if 'c' in kinds else 'real '}numbers")
    return values.astype(np.result_type(values, float))


def _each(named: dict[str, Any], role: str, count: int, default: np.ndarray) -> np.ndarray:
    if role not in named:
        return default
    values = _numbers(named, role).ravel()
    if len(values) not in (1, count):
        raise InputError(f"{role} has {len(values)} values, but {count} are needed")
    return np.resize(values, count)


def _coordinates(named: dict[str, Any]) -> np.ndarray:
    values = np.atleast_2d(_numbers(named, "coordinates"))
    if values.shape[-1] > 3:
        values = values.T
    if values.ndim != 2 or values.shape[1] not in (2, 3):
        raise InputError(f"coordinates is shaped {values.shape}; give x, y and z for each node")
    return np.pad(values, ((0, 0), (0, 3 - values.shape[1])))


def _shapes(values: np.ndarray, modes: int, coordinates: np.ndarray | None) -> np.ndarray:
    """Return (node, component, mode) from one column for each mode, or else one row."""
    given = values.shape
    if values.ndim < 2:
        values = values.reshape(-1, 1) if modes == 1 else values.reshape(1, -1)
    if values.shape[-1] != modes:
        values = np.moveaxis(values, 0, -1)
    nodes = len(values) if coordinates is None else len(coordinates)
    if values.shape[-1] != modes or values.size / modes / nodes not in (1, 3, 6):
        raise InputError(
            f"shapes is shaped {given}, which does not fit {modes} frequencies and {nodes} nodes; "
            "give a column for each mode and 1, 3 or 6 rows for each node"
        )
    if values.ndim > 2 and len(values) != nodes:
        raise InputError(f"shapes is shaped {given}; give it as (node, component, mode)")
    return values.reshape(nodes, -1, modes)
