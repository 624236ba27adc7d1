"""CSV and other delimited text."""

import csv
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from harness.formats import rates
from harness.formats.dialect import AXIS_UNIT, Dialect, headings, sniff, split
from harness.formats.frf_table import part_named
from harness.formats.labels import Label, name_key, names_frequency, names_time, parse_label
from harness.formats.recording import Channel, Hints, Recording, listed, slices
from harness.formats.table import Column, recording_from, unheaded, with_axis_unit
from harness.formats.text import encoding_of, parse_number
from harness.formats.units import quantity_of, si_factor
from virtual_rig.errors import InputError

_SETTING = re.compile(
    r"([^\W\d][\w ]*?(?:[\[(][\w/]+[\])])?)[\s:=,;\"]+"
    r"(\d{1,3}(?:[ '\xa0\u202f]\d{3})+\b|\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)"
    r"(?=[\s,;\"]*([\w/]*)) *[\w/]*",
    re.I,
)
_COMMENT = re.compile("#(?!N|DIV/0!|VALUE!|REF!)|%|//")
_COUNT_NAME = re.compile(r"(n|num|no|numberof|total)?(samples|points|rows|lines)|samplecount")


def read(path: Path, hints: Hints) -> list[Recording]:
    encoding = encoding_of(path)
    with path.open(encoding=encoding, errors="replace") as file:
        dialect = sniff(file)
    notes: list[str] = []
    numbers = _read_plain(path, encoding, dialect)
    if numbers is None:
        with path.open(encoding=encoding, errors="replace") as file:
            numbers = _read_untidy(file, dialect, notes)
    if numbers.shape[1] > max(100, 10 * len(numbers)):
        raise InputError("it seems to have a row for each channel; save a column for each")
    if not notes and _lacks_line_end(path):
        notes.append("the last line has no line end, so the file may be cut short")
    arrays = [values if np.iscomplex(values).any() else values.real for values in numbers.T]
    named = {} if hints.columns else headings(dialect)
    by_place = dict(zip(dialect.numeric, arrays, strict=True))
    columns = [
        Column.headed(heading or f"ch{place}" * (place > 0), by_place.get(place, np.empty(0)), unit)
        for place, (heading, unit) in named.items()
        if place in by_place or place not in dialect.filled
    ]
    if texts := [named[p][0] for p in dialect.filled if p not in by_place and p in named]:
        _refuse_spoilt_frf(texts, columns)
        notes.append(f"columns of text were left out: {listed(texts)}")
    stated = _read_titles(dialect, len(numbers), notes)
    columns = columns or unheaded(arrays, hints)
    for title in filter(None, map(AXIS_UNIT.match, dialect.titles)):
        columns = with_axis_unit(columns, title[1])
    recording = recording_from(columns, hints, stated)
    recording.notes[:0] = notes
    return [recording]


def _read_plain(path: Path, encoding: str, dialect: Dialect) -> np.ndarray | None:
    """Read at NumPy's speed if every row is the same numbers and nothing else."""
    with path.open(encoding=encoding) as file:
        # A point among decimal commas groups thousands, and must not pass for a decimal mark.
        pointed = (line.replace(".", "?").replace(",", ".") for line in file)
        try:
            numbers = np.loadtxt(
                path if dialect.decimal == "." else pointed,
                delimiter=None if dialect.delimiter == "\t" else dialect.delimiter,
                skiprows=len(dialect.titles),
                comments=None,
                encoding=encoding,
                ndmin=2,
            )
        except ValueError:
            return None
    return numbers if numbers.shape[1] == len(dialect.numeric) else None


def _read_untidy(lines: Iterable[str], dialect: Dialect, notes: list[str]) -> np.ndarray:
    """Read row by row. A row that does not fit is an error unless no numbers follow it."""
    real, imaginary = array("d"), array("d")
    misfits: list[str] = []
    for number, line in enumerate(lines, start=1):
        if number <= len(dialect.titles) or line in dialect.titles or _COMMENT.match(line):
            continue
        if not any(cells := split(line, dialect.delimiter)):
            continue
        try:
            values = _parse_row(cells, dialect)
        except InputError as error:
            misfits.append(f"line {number} {error}")
            if len(misfits) > 20:
                raise InputError(misfits[0]) from None
            continue
        if misfits:
            raise InputError(misfits[0])
        real.extend([value.real for value in values])
        imaginary.extend([value.imag for value in values])
    if not real:
        raise InputError(misfits[0])
    if misfits:
        notes.append(f"the table ends early or is cut short: {misfits[0]}, and was left out")
    numbers = np.asarray(real)
    if np.any(imaginary):
        numbers = numbers + 1j * np.asarray(imaginary)
    return numbers.reshape(-1, len(dialect.numeric))


def _parse_row(cells: list[str], dialect: Dialect) -> list[float | complex]:
    present = [cell for cell in cells if cell]
    last = dialect.filled[-1]
    if len(present) == len(dialect.filled) and not (
        len(cells) > last and all(cells[place] for place in dialect.filled)
    ):  # Doubled delimiters have moved the values.
        cells = [""] * (last + 1)
        for place, cell in zip(dialect.filled, present, strict=True):
            cells[place] = cell
    strays = len(cells) > len(dialect.filled) and any(
        cell and place not in dialect.filled and parse_number(cell, dialect.decimal) is not None
        for place, cell in enumerate(cells)
    )
    if strays or len(cells) <= dialect.numeric[-1]:
        raise InputError(f"has {len(present)} values where other rows have {len(dialect.filled)}")
    values = []
    for place in dialect.numeric:
        if (value := parse_number(cells[place] or "nan", dialect.decimal)) is None:
            raise InputError(f"has {cells[place][:40]!r} in column {place + 1}, not a number")
        values.append(value)
    return values


def _refuse_spoilt_frf(texts: Sequence[str], columns: Sequence[Column]) -> None:
    """Without such a column, what is left would pass for something else."""
    names = [column.name for column in columns]
    if any(map(names_time, names)):
        return
    has_lines = any(map(names_frequency, names))
    for heading in texts:
        if names_frequency(parse_label(heading).name) or (has_lines and part_named(heading)):
            raise InputError(f"the column {heading!r} holds text; save it as plain numbers")


def _lacks_line_end(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-1, 2)
        return file.read(1) not in b"\r\n\0"


def _read_titles(dialect: Dialect, rows: int, notes: list[str]) -> list[rates.Rate | None]:
    """Return the rates that title rows state, and check any count of samples."""
    stated: list[rates.Rate | None] = []
    for line in dialect.titles:
        for heading, printed, suffix in _SETTING.findall(line[:500]):
            suffix = "kHz" if suffix == "k" else suffix
            if quantity_of(suffix) in ("time", "frequency") and not parse_label(heading).unit:
                heading += f" [{suffix}]"
            label = parse_label(heading)
            is_grouped = re.fullmatch(r"[1-9]\d{0,2},\d{3}", printed) and si_factor(label.unit) == 1
            printed = re.sub(r"[\s']", "", printed).replace(",", "" if is_grouped else ".")
            value = float(printed)
            stated.append(rates.from_setting(heading, value, rates.rounding_error(printed)))
            if _COUNT_NAME.fullmatch(name_key(label.name)) and value != rows:
                cut = ": the file is cut short" * (rows < value)
                notes.append(f"the header says {value:.0f} samples, but {rows} are there{cut}")
    return stated


def write(path: Path, channels: Sequence[Channel]) -> None:
    """Write one row of headings, then a row for each sample or frequency line."""
    labels, blocks = _as_table(channels)
    with path.open("w", encoding="utf-8", newline="") as file:
        delimiter = "," if path.suffix.lower() == ".csv" else "\t"
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerow(map(str, labels))
        for block in blocks:
            np.savetxt(file, block, ["%.13g"] + ["%.9g"] * (len(labels) - 1), delimiter)


def _as_table(channels: Sequence[Channel]) -> tuple[list[Label], Iterator[np.ndarray]]:
    first = channels[0]
    if first.frequency_hz is None:
        labels = [Label("time", "s"), *(Label(c.name, c.unit, c.position_m) for c in channels)]
        return labels, (
            np.column_stack(
                [np.arange(part.start, part.stop) / first.known_rate_hz]
                + [channel.values[part] for channel in channels]
            )
            for part in slices(len(first.values), len(channels))
        )
    labels, columns = [Label("frequency", "Hz")], [first.frequency_hz]
    for frf in channels:
        labels += [Label(f"{frf.name} real", frf.unit, frf.position_m)]
        labels += [Label(f"{frf.name} imaginary", frf.unit)]
        columns += [frf.values[:].real, frf.values[:].imag]
        if frf.coherence is not None:
            labels.append(Label(f"{frf.name} coherence"))
            columns.append(frf.coherence)
    return labels, iter([np.column_stack(columns)])
