"""Universal files, through pyuff: data sets 58 and 58b, with their nodes and units."""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyuff

from harness.formats import rates
from harness.formats.labels import names_axis, parse_label
from harness.formats.recording import Channel, Hints, NoMeasurementError, Recording, listed
from harness.formats.table import Column, recording_from
from harness.formats.units import is_stated, is_unit, quantity_of, si_factor, split_decibels
from virtual_rig.errors import InputError

DataSet = dict[str, Any]

_TIME_RECORD, _FRF, _COHERENCE = 1, 4, 6
_ACCELERATION, _FORCE, _REACTION, _TIME_AXIS, _FREQUENCY_AXIS = 12, 13, 9, 17, 18
_SI = {8: "m", 11: "m/s", _ACCELERATION: "m/s^2", _FORCE: "N", _REACTION: "N"}
_OTHER_AXES = {19: "rpm", 20: "orders"}
_DIRECTIONS = ("", "X", "Y", "Z", "RX", "RY", "RZ")
_SETS = {15: "nodes", 2411: "nodes", 82: "trace lines", 2412: "elements"}
_SETS |= {55: "mode shapes", 2414: "mode shapes or other analysis results"}
_FUNCTIONS = {2: "auto spectra", 3: "cross spectra", 5: "transmissibilities", 6: "coherences"}
_FUNCTIONS |= {7: "correlations", 8: "correlations", 9: "spectral densities", 12: "spectra"}


def read(path: Path, hints: Hints) -> list[Recording]:
    """Return one recording, or several if the same points were measured several times."""
    file = pyuff.UFF(str(path))
    kinds = [int(kind) for kind in file.get_set_types()]
    notes = [] if _is_whole(path) else ["the file is cut short; its last data set was left out"]
    functions = [_read_set(file, index) for index, kind in enumerate(kinds) if kind == 58]
    others = [_FUNCTIONS.get(f["func_type"], "other functions") for f in functions if not _kind(f)]
    measured = [function for function in functions if _kind(function) in (_TIME_RECORD, _FRF)]
    if not measured:
        if notes:
            raise InputError("the file is cut short before the end of its first measurement")
        if not kinds:
            raise InputError("no data set begins and ends with the line that UFF prescribes")
        held = [f"{_SETS[kind]} (data set {kind})" for kind in kinds if kind in _SETS] + others
        what = listed(list(dict.fromkeys(held))) or f"data sets {listed(sorted(set(kinds)))}"
        only = "geometry only: " * (bool(held) and not others and not {55, 2414} & set(kinds))
        raise NoMeasurementError(f"no time record or FRF: it holds {only}{what}")
    if others:
        notes.append(f"left out: {listed(list(dict.fromkeys(others)))}")
    system = _read_set(file, kinds.index(164)) if 164 in kinds else {}
    nodes = _nodes_m(file, kinds, system)
    coherences = [function for function in functions if _kind(function) == _COHERENCE]
    recordings: list[Recording] = []
    seen: Counter[tuple[str, int | None]] = Counter()
    for function, name in zip(measured, _names(measured), strict=True):
        repeat = seen[name, _kind(function)]
        seen[name, _kind(function)] += 1
        if repeat == len(recordings):
            recordings.append(Recording([], name=f"repeat-{repeat + 1}"))
        channel = _channel(function, name, system, hints, notes)
        coherence = _coherence(function, coherences) if _kind(function) == _FRF else None
        position_m = nodes.get(function["rsp_node"])
        recordings[repeat].channels += [
            replace(channel, coherence=coherence, position_m=position_m)
        ]
    recordings[0].notes += dict.fromkeys(notes)
    return recordings


def _is_whole(path: Path) -> bool:
    """pyuff passes over a data set that has no closing line."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 400, 0))
        return file.read().rstrip(b" \r\n\x1a\0").endswith(b"  -1")


def _read_set(file: pyuff.UFF, index: int) -> DataSet:
    try:
        return file.read_sets(index)
    except Exception:  # pyuff raises nothing narrower, and does not say more.
        raise InputError(
            f"data set {index + 1} of the file does not keep to the columns that UFF prescribes"
        ) from None


def _kind(function: DataSet) -> int | None:
    kind, axis = function["func_type"], function["abscissa_spec_data_type"]
    if kind == 0 and np.iscomplexobj(function["data"]):
        return _FRF if function["orddenom_spec_data_type"] else None
    if kind == 0:
        return _TIME_RECORD if axis != _FREQUENCY_AXIS else None
    return kind if kind in (_TIME_RECORD, _FRF, _COHERENCE) else None


def _point(function: DataSet, end: str) -> str:
    """Return a point such as ``plate:5+Z``, for the response end or the reference end."""
    entity, direction = function[f"{end}_ent_name"], function[f"{end}_dir"]
    axis = _DIRECTIONS[abs(direction)] if abs(direction) < len(_DIRECTIONS) else ""
    sign = ("-" if direction < 0 else "+") * bool(axis)
    return f"{entity + ':' if is_stated(entity) else ''}{function[f'{end}_node']}{sign}{axis}"


def _names(functions: Sequence[DataSet]) -> list[str]:
    """Return the plainest names that tell the measured points apart."""
    points = [_point(function, "rsp") for function in functions]
    if len({_point(f, "ref") for f in functions if _kind(f) == _FRF}) > 1:
        points = [f"{_point(f, 'rsp')}/{_point(f, 'ref')}" for f in functions]
    titles = [function["id1"] for function in functions]
    entities = [  # The field holds ten letters, and the title may hold the rest.
        title if len(entity := function["rsp_ent_name"]) == 10 and title[:10] == entity else entity
        for function, title in zip(functions, titles, strict=True)
    ]
    if len(set(points)) == 1 and len(set(titles)) > 1 and all(map(is_stated, titles)):
        return titles
    # A long title describes the run, so would not match in the next file.
    has_nodes = all(function["rsp_node"] > 0 for function in functions)
    short_titles = [title if len(title) <= 20 or not has_nodes else "" for title in titles]
    for names in (entities, short_titles):
        pairs = set(zip(names, points, strict=True))
        if all(map(is_stated, names)) and len(pairs) == len(set(names)) == len(set(points)):
            return names
    if len(set(points)) == 1 and not has_nodes:
        return [f"ch{index}" for index in range(len(functions))]
    return points


def _unit(function: DataSet, axis: str, system: DataSet) -> str:
    """Return an axis's own unit, or the one that follows from the file's system of units."""
    if is_stated(label := function[f"{axis}_axis_units_lab"]):
        return label.replace("/s\ufffd", "/s²")
    kind = function[f"{axis}_spec_data_type"]
    if system and kind in (_ACCELERATION, _FORCE, _REACTION):
        per_si = system["length" if kind == _ACCELERATION else "force"]
        choices = ["m/s^2", "cm/s^2", "mm/s^2", "in/s^2", "ft/s^2"]
        for unit in choices if kind == _ACCELERATION else ["N", "mN", "lbf", "kgf"]:
            if math.isclose(si_factor(unit) * per_si, 1, rel_tol=1e-3):
                return unit
    return ""


def _other_than_accelerance(frf: DataSet) -> tuple[str, str] | None:
    """Return the SI units of a mobility, a receptance or the like."""
    above, below = (_SI.get(frf[f"{axis}_spec_data_type"]) for axis in ("ordinate", "orddenom"))
    return (above, below) if above and below and (above, below) != ("m/s^2", "N") else None


def _channel(
    function: DataSet, name: str, system: DataSet, hints: Hints, notes: list[str]
) -> Channel:
    stated, values = function["num_pts"], function["data"]
    if function["binary"] and len(values) == stated + 1:  # Padding before the closing line.
        values = values[:stated]
    if len(values) != stated:
        cut = ": the file is cut short" * (len(values) < stated)
        notes.append(f"the header of {name} says {stated} points, but {len(values)} are there{cut}")
    if len(values) < 2:
        raise InputError(f"{name} holds {len(values)} of its {stated} points")
    axis, axis_unit = function["x"][: len(values)], function["abscissa_axis_units_lab"]
    if names_axis(axis_unit) and not is_unit(axis_unit):  # A whole heading, such as "Time (ms)".
        axis_unit = parse_label(axis_unit).unit
    unit = _unit(function, "ordinate", system)
    if _kind(function) == _FRF:
        per = _unit(function, "orddenom", system)
        if not unit and (kinds := _other_than_accelerance(function)):
            unit, per = kinds[0], per or kinds[1]
            notes.append(f"FRFs that state no unit were taken as {unit} per {per}, by their kind")
        if unit and per and "/" not in quantity_of(split_decibels(unit)[1]):
            unit = f"({unit})/{per}" if "/" in unit else f"{unit}/{per}"
        if quantity_of(axis_unit) in ("", "time"):  # Writers leave s as a default.
            axis_unit = _OTHER_AXES.get(function["abscissa_spec_data_type"], "Hz")
        columns = [
            Column("frequency", axis, axis_unit),
            Column("H", values, unit),
        ]
        return replace(recording_from(columns, hints).channels[0], name=name)
    step = function["abscissa_inc"]
    rate = rates.from_interval(step, "the header's interval", 3e-5 * step, axis_unit)
    if not function["abscissa_spacing"]:
        rate = rates.from_times(axis, axis_unit)
    rate_hz, remark = rates.settle([rate])
    notes += [remark] * bool(remark)
    is_force = function["ordinate_spec_data_type"] in (_FORCE, _REACTION)
    return Channel(name, values.real, unit, rate_hz, "" if rate_hz else remark, is_force=is_force)


def _coherence(frf: DataSet, unused: list[DataSet]) -> np.ndarray | None:
    for index, function in enumerate(unused):
        if _point(function, "rsp") == _point(frf, "rsp") and np.array_equal(
            function["x"], frf["x"]
        ):
            return np.clip(unused.pop(index)["data"].real[frf["x"] >= 0], 0, 1)
    return None


def _nodes_m(file: pyuff.UFF, kinds: list[int], system: DataSet) -> dict[int, tuple[float, float]]:
    """Return the nodes' x and y, if they lie in one horizontal plane as a plate's do."""
    sets = [_read_set(file, index) for index, kind in enumerate(kinds) if kind in (15, 2411)]
    if len({round(z, 6) for nodes in sets for z in nodes["z"]}) != 1:
        return {}
    per_m = system.get("length") or 1.0
    return {
        int(number): (x / per_m, y / per_m)
        for nodes in sets
        for number, x, y in zip(nodes["node_nums"], nodes["x"], nodes["y"], strict=True)
    }


def write(path: Path, channels: Sequence[Channel]) -> None:
    """Write a node for each channel, time records as 58b and FRFs as 58."""
    path.touch()
    file = pyuff.UFF(str(path))
    places = {n: c.position_m for n, c in enumerate(channels, start=1) if c.position_m is not None}
    if places:
        x, y = np.transpose(list(places.values()))
        file.write_sets({"type": 15, "node_nums": list(places), "x": x, "y": y, "z": 0 * x})
    for node, channel in enumerate(channels, start=1):
        for function in _functions(channel, node):
            if not np.isfinite(function["data"]).all():  # pyuff would write zeros in their place.
                raise InputError(f"{channel.name} has missing values, which UFF cannot hold")
            with warnings.catch_warnings():  # pyuff leaves its handle for Python to close.
                warnings.simplefilter("ignore", ResourceWarning)
                file.write_sets(function)


def _functions(channel: Channel, node: int) -> list[DataSet]:
    def ascii_only(text: str) -> str:
        return " ".join(text.replace("²", "^2").encode("ascii", "replace").decode().split())

    name, values = ascii_only(channel.name), channel.values[:]
    quantity = "force" if channel.is_force else quantity_of(channel.unit).split("/")[0]
    function = {
        **{"type": 58, "id1": name[:80], "rsp_ent_name": name[:10], "rsp_node": node, "rsp_dir": 3},
        **{"ref_node": 0, "ref_dir": 3, "orddenom_spec_data_type": 0, "abscissa_spacing": 1},
        "ordinate_spec_data_type": {"force": _FORCE, "acceleration": _ACCELERATION}.get(
            quantity, 0
        ),
        "ordinate_axis_units_lab": ascii_only(channel.unit)[:20] or "NONE",
    }
    if channel.frequency_hz is None:
        function |= {"func_type": _TIME_RECORD, "binary": 1, "data": values.astype(float)}
        function |= {"abscissa_spec_data_type": _TIME_AXIS, "abscissa_axis_units_lab": "s"}
        return [function | {"x": np.arange(2) / channel.known_rate_hz}]
    hz = channel.frequency_hz
    is_even = np.allclose(np.diff(hz), hz[1] - hz[0], rtol=1e-6, atol=0)
    function |= {"x": hz, "abscissa_spacing": int(is_even), "abscissa_axis_units_lab": "Hz"}
    function |= {"abscissa_spec_data_type": _FREQUENCY_AXIS}
    frf = {"func_type": _FRF, "data": values.astype(complex), "orddenom_spec_data_type": _FORCE}
    if channel.coherence is None:
        return [function | frf]
    coherence = {"func_type": _COHERENCE, "data": np.nan_to_num(channel.coherence.astype(float))}
    coherence |= {"ordinate_spec_data_type": 0, "ordinate_axis_units_lab": "NONE"}
    return [function | frf, function | coherence]
