"""Modes in universal files: data sets 55 and 2414, with nodes (15, 2411) and units (164)."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
import pyuff

from virtual_rig.canister.exchange.contents import Modes, Nodes
from virtual_rig.canister.exchange.units import Units
from virtual_rig.canister.modal import ModalData
from virtual_rig.errors import InputError

DataSet = dict[str, Any]
SUFFIXES = (".uff", ".unv", ".ufa")

_NORMAL_MODE, _COMPLEX_MODES = 2, (3, 7)
_MOTION = (0, 1, 8, 11, 12)
"""Unknown, general, displacement, velocity and acceleration, as against stress and the like."""
_CONSTANT_LOSS = "damping law: constant-loss"


@dataclass(frozen=True)
class _Mode:
    natural_hz: float
    damping_ratio: float
    modal_mass: complex
    node_numbers: np.ndarray
    shape: np.ndarray


def read_modes(path: Path) -> Modes:
    sets = _read_sets(path, (15, 55, 164, 2411, 2414))
    modes = list(_modes_in(sets))
    if not modes:
        raise InputError("it holds no mode shapes at nodes (data set 55 or 2414)")
    numbers = np.sort(modes[0].node_numbers)
    for count, mode in enumerate(modes, start=1):
        is_alike = np.array_equal(np.sort(mode.node_numbers), numbers)
        if not is_alike or mode.shape.shape != (len(numbers), modes[0].shape.shape[1]):
            raise InputError(f"mode {count} is not given at the same nodes and axes as mode 1")
    is_ours = any(data.get("id3") == _CONSTANT_LOSS for data in sets)
    return Modes(
        natural_hz=np.array([mode.natural_hz for mode in modes]),
        damping_ratio=np.array([mode.damping_ratio for mode in modes]),
        modal_mass=np.array([mode.modal_mass for mode in modes]),
        node_numbers=numbers,
        shapes=np.stack([mode.shape[np.argsort(mode.node_numbers)] for mode in modes], axis=-1),
        damping_law="constant-loss" if is_ours else "viscous",
        nodes=_nodes_in(sets),
        units=_units_in(sets),
    )


def read_nodes(path: Path) -> Nodes:
    if nodes := _nodes_in(_read_sets(path, (15, 2411))):
        return nodes
    raise InputError("it holds no nodes (data set 15 or 2411)")


def _read_sets(path: Path, kinds: tuple[int, ...]) -> list[DataSet]:
    content = path.read_bytes()
    # pyuff would pass over a last set that has no closing line.
    if not content.rstrip(b" \r\n\x1a\0").endswith(b"  -1"):
        raise InputError("it is cut short, or is no universal file: it does not end in -1")
    with TemporaryDirectory() as folder:
        tidy = Path(folder) / "tidy.uff"  # pyuff misses a -1 that has a few blanks after it.
        tidy.write_bytes(re.sub(rb"    -1[ \t]+(?=[\r\n]|$)", b"    -1", content))
        file = pyuff.UFF(str(tidy))
        if np.any(np.asarray(file.get_set_types()) <= 0):
            raise InputError("its data sets do not each begin and end with a line of -1")
        wanted = np.flatnonzero(np.isin(file.get_set_types(), kinds))
        return [_read_set(file, index) for index in wanted.tolist()]


def _read_set(file: pyuff.UFF, index: int) -> DataSet:
    try:
        return file.read_sets(index)
    except Exception:  # pyuff raises nothing narrower, and does not say more.
        raise InputError(
            f"data set {index + 1} of the file does not keep to the columns that UFF prescribes"
        ) from None


def _modes_in(sets: Iterable[DataSet]) -> Iterator[_Mode]:
    for data in sets:
        try:
            if data["type"] == 55 and data["spec_data_type"] in _MOTION:
                yield from _mode_in_55(data)
            elif data["type"] == 2414 and data["result_type"] in _MOTION:
                yield from _mode_in_2414(data)
        except (KeyError, ValueError):
            raise InputError(f"a data set {data['type']} lacks some of its values") from None


def _mode_in_55(data: DataSet) -> Iterator[_Mode]:
    shape = np.column_stack([data[f"r{axis}"] for axis in range(1, 7) if f"r{axis}" in data])
    if data["analysis_type"] == _NORMAL_MODE:
        ratio = data["modal_damp_vis"] or data["modal_damp_his"] / 2
        yield _Mode(data["freq"], ratio, data["modal_m"], data["node_nums"], shape)
    elif data["analysis_type"] in _COMPLEX_MODES:
        yield from _complex_mode(data["eig"], data["modal_a"], data["node_nums"], shape)


def _mode_in_2414(data: DataSet) -> Iterator[_Mode]:
    if data["dataset_location"] != 1 or data["analysis_type"] not in (
        _NORMAL_MODE,
        *_COMPLEX_MODES,
    ):
        return
    shape = np.array(data["data_at_node"])
    if data["data_type"] in (5, 6):
        shape = shape.view(complex)
    real, poles = ([data.get(f"record{r}_field{n}", 0) for n in range(1, 7)] for r in (12, 13))
    if data["analysis_type"] == _NORMAL_MODE:
        _, natural_hz, _, modal_mass, viscous, hysteretic = real
        yield _Mode(natural_hz, viscous or hysteretic / 2, modal_mass, data["node_nums"], shape)
    else:
        yield from _complex_mode(
            complex(*poles[:2]), complex(*poles[2:4]), data["node_nums"], shape
        )


def _complex_mode(
    pole: complex, modal_a: complex, node_numbers: np.ndarray, shape: np.ndarray
) -> Iterator[_Mode]:
    """The pole is in rad/s. Its conjugate, which some files list too, is implied."""
    if pole.imag > 0:
        modal_mass = (modal_a or 1) / (2j * pole.imag)  # Unit modal A is the usual scaling.
        ratio = -pole.real / abs(pole)
        yield _Mode(abs(pole) / (2 * np.pi), ratio, modal_mass, node_numbers, shape)


def _nodes_in(sets: list[DataSet]) -> Nodes | None:
    lists = [data for data in sets if data["type"] in (15, 2411)]
    if not lists:
        return None
    fields = ("node_nums", "def_cs", "disp_cs", "x", "y", "z")
    columns = [np.concatenate([data[field] for data in lists]) for field in fields]
    if len(set(map(len, columns))) > 1:
        raise InputError("its list of nodes lacks some values")
    numbers, placed_in, measured_in, *axes = columns
    if len(set(placed_in)) > 1 or len(set(measured_in)) > 1:
        raise InputError("its nodes have local axes; export nodes and shapes in global axes")
    return Nodes(numbers.astype(int), np.column_stack(axes))


def _units_in(sets: list[DataSet]) -> Units | None:
    """The file's values divided by its factors are SI."""
    for data in sets:
        if data["type"] == 164:
            if not (data["length"] > 0 and data["force"] > 0):
                raise InputError(
                    "its units (data set 164) are unknown: the factors must be above 0"
                )
            return Units(1 / data["length"], data["length"] / data["force"])
    return None


def write_modes(file: BinaryIO, data: ModalData, title: str) -> None:
    """Write units, nodes and one data set 55 for each mode.

    pyuff reads the whole file again after each set that it adds, which thousands cannot afford.
    """

    def write_set(kind: int, *records: str) -> None:
        text = "\n".join([f"{-1:6d}", f"{kind:6d}", *records, f"{-1:6d}\n"])
        file.write(text.encode("ascii", "replace"))

    one, offset = (f"{value:25.17E}".replace("E", "D") for value in (1, 273.15))
    write_set(164, f"{1:10d}{'SI':20}{2:10d}", 3 * one, offset)
    write_set(
        2411,
        *(
            f"{number:10d}{0:10d}{0:10d}{11:10d}\n{x:25.16E}{y:25.16E}{0:25.16E}"
            for number, (x, y) in enumerate(data.nodes_m, start=1)
        ),
    )
    labels = [
        " ".join(title.split())[:80],
        "vertical motion only",
        f"damping law: {data.damping_law}",
    ]
    is_complex = np.iscomplexobj(data.shapes)
    values = 2 if is_complex else 1
    node = f"{0:13.5E}" * 2 * values + "%13.5E" * values
    body = "\n".join(f"{number:10d}\n{node}" for number in range(1, len(data.nodes_m) + 1))
    for mode, shape in enumerate(data.shapes.T):
        write_set(
            55,
            *labels,
            "NONE",
            "NONE",
            "".join(f"{n:10d}" for n in (1, _NORMAL_MODE, 2, 8, 5 if is_complex else 2, 3)),
            "".join(f"{n:10d}" for n in (2, 4, 1, mode + 1)),
            "".join(f"{v:13.6E}" for v in (data.natural_hz[mode], 1, data.damping_ratio[mode], 0)),
            body % tuple(shape.copy().view(float)),
        )
