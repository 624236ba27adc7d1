"""From the named arrays, texts and scalars of a MAT, NPZ or HDF5 file to channels."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from harness.formats import rates
from harness.formats.frf_table import part_named
from harness.formats.labels import name_key, names_axis, names_force, parse_label
from harness.formats.recording import Hints, NoMeasurementError, Recording, listed
from harness.formats.table import Column, recording_from, unheaded, with_axis_unit
from virtual_rig.errors import InputError

MAX_DEPTH = 20
MAX_CHANNELS = 5000

_NAMES = re.compile(r"(channel|chan|ch|sensor|signal|column|col)?(names?|labels?)|channels|sensors")
_UNITS = re.compile(r"(channel|chan|ch|sensor|signal|y)?units?")
_AXIS_UNIT = re.compile(r"(x|abscissa|freq|frequency|time)(axis)?units?")
_SETTINGS = re.compile(r"(sensor)?positions?m?|sensitivit(y|ies)|formatversion")
Variables = Mapping[str, Any]


def recording_of(variables: Variables, hints: Hints) -> Recording:
    """Read vectors and matrices, also inside structures, with the names, units and rate beside."""
    found = list(_walk(variables, (), None, hints))
    stacks = [f"{k or 'an array'} {v.shape}" for k, v in variables.items() if _is_stack(v)]
    advice = "which side counts repeats is not stated; save each repeat as a matrix in its own file"
    if not found and not stacks:
        held = f"only {listed(list(variables))}" if variables else "nothing"
        raise NoMeasurementError(f"no time record or FRF: it holds {held}")
    counts = Counter(column.name for _, column in found)
    columns = [
        replace(column, name=".".join([*path, column.name]))
        if counts[column.name] > 1 and not names_axis(column.name)
        else column
        for path, column in found
    ]
    # A rate that is stated once for the whole file does not make every array a time record.
    stated = list({column.rate for column in columns})
    if len(stated) == 1:
        columns = [replace(column, rate=None) for column in columns]
    try:
        recording = recording_from(columns, hints, stated * (len(stated) == 1))
    except NoMeasurementError:
        if not stacks:
            raise
        raise InputError(f"it holds {listed(stacks)}, and {advice}") from None
    recording.notes += [f"{listed(stacks)} was left out: {advice}"] * bool(stacks)
    return recording


def _is_stack(value: Any) -> bool:
    return _is_array(value) and value.squeeze().ndim > 2


def _walk(
    scope: Variables, path: tuple[str, ...], rate: rates.Rate | None, hints: Hints
) -> Iterator[tuple[tuple[str, ...], Column]]:
    if len(path) > MAX_DEPTH:
        raise InputError(f"its structures are nested more than {MAX_DEPTH} deep")
    scope = {name: _simplified(value) for name, value in scope.items()}
    inner = {name: value for name, value in scope.items() if isinstance(value, Mapping)}
    headers = [value for value in inner.values() if not any(map(_is_array, value.values()))]
    for settings in [*headers, scope]:
        rate = rates.from_settings(_settings(settings)) or rate
    yield from ((path, column) for column in _columns(scope, rate, hints))
    for name, value in inner.items():
        yield from _walk(value, (*path, name), rate, hints)


def _settings(scope: Variables) -> dict[str, Any]:
    """Return the values under headings, such as ``fs [kHz]`` where there is an ``fs_unit``."""
    settings = {}
    for name, value in scope.items():
        unit = _simplified(scope.get(f"{name}_unit", scope.get(f"{name}_units")))
        settings[f"{name} [{unit}]" if isinstance(unit, str) else name] = _simplified(value)
    return settings


def _simplified(value: Any) -> Any:
    """Return a scalar, a list of texts, an array without its axes of one, or a mapping."""
    if isinstance(value, np.ndarray):
        value = value.squeeze()
        if value.dtype.names:
            return {name: value[name] for name in value.dtype.names}
        if value.dtype.kind in "OSU" or not value.ndim:
            value = value.tolist()
    if isinstance(value, list):
        items = [
            item.decode(errors="replace") if isinstance(item, bytes) else item for item in value
        ]
        if all(isinstance(item, str) or not np.size(item) for item in items):
            return [item.strip() if isinstance(item, str) else "" for item in items]
        return {str(number): item for number, item in enumerate(items, start=1)}
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "fiuc" and value.size > 1


def _texts(scope: Variables, pattern: re.Pattern[str]) -> list[str]:
    for name, value in scope.items():
        if pattern.fullmatch(name_key(name)) and isinstance(value, str | list):
            return [value] if isinstance(value, str) else value
    return []


def _columns(scope: Variables, rate: rates.Rate | None, hints: Hints) -> list[Column]:
    arrays = {
        variable: value
        for variable, value in scope.items()
        if _is_array(value) and value.ndim <= 2 and not _SETTINGS.fullmatch(name_key(variable))
    }
    axes = [variable for variable in arrays if names_axis(variable) and arrays[variable].ndim == 1]
    lengths = {len(arrays[axis]) for axis in axes}
    names, units = _texts(scope, _NAMES), _texts(scope, _UNITS)
    # A list of names is for the responses: those arrays that are no axis, force or part of an FRF.
    main = [v for v in arrays if v not in axes and not names_force(parse_label(v).name)]
    main = [variable for variable in main if not part_named(variable)]
    columns = []
    for variable, array in arrays.items():
        rows, label = _rows(variable, array, lengths), parse_label(variable)
        part = part_named(label.name)
        is_listed = part or main == [variable] or (variable in main and len(rows) > 1)
        if len(arrays) == 1 and (hints.columns or (len(rows) != len(names) and rows[1:])):
            found = unheaded(rows, hints)
        elif is_listed and len(rows) == len(names):
            found = [Column.headed(f"{n} {part or ''}", rows[i]) for i, n in enumerate(names)]
        elif len(rows) == 1:
            found = [Column.headed(variable or "ch0", rows[0])]
        else:
            found = [Column(f"{label.name} {i}", row) for i, row in enumerate(rows, start=1)]
        own = _own_units(scope, variable) or [label.unit]
        if own == [""] and main == [variable] and len(units) in (1, len(found)):
            own = units
        own *= len(found) // len(own)
        own_rate = scope.get(f"{variable}_rate")  # From an HDF5 data set's attributes.
        own_rate = own_rate if isinstance(own_rate, rates.Rate) else rate
        columns += [
            replace(c, unit=c.unit or u, rate=own_rate)
            for c, u in zip(found, own + [""] * len(found), strict=False)
        ]
    for unit in _texts(scope, _AXIS_UNIT):
        columns = with_axis_unit(columns, unit)
    return [_with_listed_details(column, scope, names, units) for column in columns]


def _own_units(scope: Variables, variable: str) -> list[str]:
    """Return what ``force_unit`` or ``units.force`` says of a variable ``force``."""
    by_variable = scope.get("units")
    if isinstance(by_variable, Mapping) and isinstance(unit := by_variable.get(variable), str):
        return [unit]
    return _texts(scope, re.compile(re.escape(name_key(variable)) + "units?"))


def _with_listed_details(
    column: Column, scope: Variables, names: list[str], units: list[str]
) -> Column:
    """Add the unit and the position that lists give for the column's name."""
    if column.name not in names:
        return column
    index = names.index(column.name)
    if len(units) == len(names):
        column = replace(column, unit=column.unit or units[index])
    places = np.reshape(scope.get("positions_m", ()), -1)
    if len(places) == 2 * len(names) and np.isfinite(place := places[2 * index :][:2]).all():
        column = replace(column, position_m=(float(place[0]), float(place[1])))
    return column


def _rows(variable: str, array: np.ndarray, axis_lengths: set[int]) -> list[np.ndarray]:
    """Return an array's channels. Samples run along the side that fits an axis, or the longer."""
    array = np.atleast_2d(array)
    fits = [length in axis_lengths for length in array.shape]
    if fits == [True, False] or (fits[0] == fits[1] and array.shape[0] >= array.shape[1]):
        array = array.T
    if len(array) > MAX_CHANNELS:
        raise InputError(
            f"{variable or 'it'} has {len(array)} channels; the limit is {MAX_CHANNELS}"
        )
    return list(array)
