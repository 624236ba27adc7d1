"""From a table's columns to channels: which is the axis, and what the others are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.formats import rates
from harness.formats.frf_table import frfs_from
from harness.formats.labels import name_key, names_frequency, names_time, parse_label
from harness.formats.recording import Channel, Hints, NoMeasurementError, Recording, Values, listed
from harness.formats.units import is_stated, parse_unit, quantity_of
from virtual_rig.errors import InputError

_INDEX = re.compile(r"|#|n|i|id|no\.?|nr\.?|idx|index|row|line|sample(no|number|index)?|unnamed:0")
_LONGEST_TIME_STEP = 0.02


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers under a heading. ``rate`` is what the file states for this column alone."""

    name: str
    values: Values
    unit: str = ""
    rate: rates.Rate | None = None
    position_m: tuple[float, float] | None = None

    @classmethod
    def headed(cls, heading: str, values: Values, unit: str = "") -> "Column":
        label = parse_label(heading)
        return cls(
            label.name,
            values,
            unit.strip() if is_stated(unit) else label.unit,
            position_m=label.position_m,
        )

    @property
    def head(self) -> np.ndarray:
        return self.values[0 : min(len(self.values), 64)]

    @property
    def is_complex(self) -> bool:
        return np.iscomplexobj(self.values[0:1])


def unheaded(arrays: Sequence[Values], hints: Hints) -> list[Column]:
    """Name columns as the user did, or else ch0, ch1 ..., of which the first may be the axis."""
    if hints.columns:
        if len(hints.columns) != len(arrays):
            raise InputError(f"--columns names {len(hints.columns)} columns of {len(arrays)}")
        return [Column.headed(*pair) for pair in zip(hints.columns, arrays, strict=True)]
    columns = [Column(f"ch{index}", values) for index, values in enumerate(arrays)]
    first = columns[0]
    steps = np.diff(first.head.real)
    if len(columns) == 1 or len(steps) < 3 or not _rises(first.head.real):
        return columns
    if any(column.is_complex for column in columns[1:]):
        return [replace(first, name="frequency"), *columns[1:]]
    if steps.mean() <= _LONGEST_TIME_STEP:
        is_axis = (rate := rates.from_times(first.values)) and np.isfinite(rate.hz)
        if is_axis or steps.std() < 1e-3 * steps.mean():
            return [replace(first, name="time"), *columns[1:]]
    elif steps.std() < 0.1 * steps.mean():
        raise InputError(
            "the columns have no headings, and the first may be time, frequency or a count; name "
            'them, as in --columns "frequency,magnitude,phase" or --columns "time [ms],force,S1"'
        )
    return columns


def with_axis_unit(columns: Sequence[Column], unit: str) -> list[Column]:
    """Give a unit that is stated apart, as in ``xunit``, to the bare axes that it may suit."""
    others = {"time": "frequency", "frequency": "time"}
    return [
        replace(column, unit=unit)
        if not column.unit
        and any(_is_axis(column, axis) and quantity_of(unit) != others[axis] for axis in others)
        else column
        for column in columns
    ]


def recording_from(
    columns: Sequence[Column], hints: Hints, stated: Sequence[rates.Rate | None] = ()
) -> Recording:
    """Return time records and FRFs. ``stated`` is what the file says of all columns' rate."""
    recording = Recording([])
    if empty := [column.name for column in columns if not len(column.values)]:
        recording.notes.append(f"empty channels were left out: {listed(empty)}")
    columns = [column for column in columns if len(column.values) and not _is_index(column)]
    times = [column for column in columns if _is_axis(column, "time")]
    timed_lengths = {len(column.values) for column in times}
    frequencies = [
        column
        for column in columns
        if _is_axis(column, "frequency") and len(column.values) not in timed_lengths
    ]
    rest = [column for column in columns if column not in times + frequencies]
    if frequencies:
        lines = len(frequencies[0].values)
        spectra = [column for column in rest if len(column.values) == lines]
        rest = [column for column in rest if column not in spectra]
        recording.channels += frfs_from(frequencies, spectra, hints, recording.notes)
    longest = max((len(column.values) for column in rest), default=0)
    samples = [
        column
        for column in rest
        if not column.is_complex
        and (
            column.rate
            or len(column.values) in timed_lengths
            or (not times and (any(stated) or not frequencies) and len(column.values) > longest / 2)
        )
    ]
    if others := [column.name for column in rest if column not in samples]:
        recording.notes.append(f"left out, for want of a time or frequency axis: {listed(others)}")
    recording.channels[:0] = _signals_from(samples, times, stated, recording.notes)
    if not recording.channels:
        held = "; ".join(recording.notes) or f"it holds only {listed([c.name for c in columns])}"
        raise NoMeasurementError(f"no time record or FRF: {held}")
    return recording


def _signals_from(
    columns: Sequence[Column],
    times: Sequence[Column],
    stated: Sequence[rates.Rate | None],
    notes: list[str],
) -> list[Channel]:
    measured = [(len(axis.values), _rate_of(axis)) for axis in times]
    signals = []
    for column in columns:
        by_axes = [rate for length, rate in measured if length == len(column.values)]
        rate_hz, remark = rates.settle([column.rate, *stated, *by_axes])
        if remark and remark not in notes:
            notes.append(remark)
        doubt = "" if rate_hz else remark
        signals.append(
            Channel(
                column.name,
                column.values,
                column.unit,
                rate_hz,
                doubt,
                position_m=column.position_m,
            )
        )
    return signals


def _rate_of(axis: Column) -> rates.Rate | None:
    rate = rates.from_times(axis.values, axis.unit)
    slowest_hz, fastest_hz = rates.LIKELY_HZ
    if rate and not axis.unit and (rate.hz < slowest_hz or rate.hz > fastest_hz):
        return rates.Rate(np.nan, "the time column has no unit, and may be in days, s or ms")
    return rate


def _is_axis(column: Column, quantity: str) -> bool:
    is_named = (names_time if quantity == "time" else names_frequency)(column.name)
    if is_named and len(column.name) > 1:
        return True
    unit = parse_unit(column.unit)
    # These must also rise: F is often a force, T a temperature, and Time_chan_1 a signal.
    is_hinted = is_named or quantity[:4] in name_key(column.name)
    if unit.quantity == quantity if unit else is_hinted:
        return _rises(column.values[0 : min(len(column.values), 5000)].real)
    return False


def _rises(values: np.ndarray) -> bool:
    return bool((values[1:] >= values[:-1]).all() and values[-1] > values[0])


def _is_index(column: Column) -> bool:
    if not _INDEX.fullmatch(name_key(column.name)):
        return False
    return len(column.values) > 1 and bool((np.diff(column.head) == 1).all())
