"""How a text table is laid out: its delimiter, decimal mark, title rows and headings."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TextIO

from harness.formats.labels import names_axis, names_frequency
from harness.formats.recording import NoMeasurementError
from harness.formats.text import decimal_mark, parse_number
from harness.formats.units import is_unit, parse_unit, quantity_of
from virtual_rig.errors import InputError

MAX_TITLE_LINES = 1000
MAX_LINE_LENGTH = 2_000_000
AXIS_UNIT = re.compile(
    r"\W*(?:x|abscissa|freq(?:uency)?|time)[-_ ]?(?:axis)?[_ ]?units?[\s:=,;\"]+([\w/]+)", re.I
)
"""A title line such as ``X-axis unit: kHz``."""
_SAMPLED_ROWS = 30
_NUMERIC = re.compile(r"[-+−(]*\.?\d[-+−\d.:/'eEdDTZji)]*|[-+]?(?:nan|inf)", re.I)
_WORD_WITH_UNIT = re.compile(r'"[^"]*"|\S+(?:\s+[\[(]\S*(?:[^\[(\])]*[\])])?)?')


@dataclass(frozen=True)
class Dialect:
    """``delimiter`` None means white space.

    ``filled`` is the places in a row that hold something, and ``numeric`` those that hold numbers.
    ``titles`` is every line above the first row of numbers.
    """

    delimiter: str | None
    decimal: str
    filled: tuple[int, ...]
    numeric: tuple[int, ...]
    titles: tuple[str, ...]


def split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return [cell.strip('"') for cell in line.split()]
    if '"' in line:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = line.split(delimiter)
    return [cell.strip() for cell in cells]


def sniff(file: TextIO) -> Dialect:
    lines, sample = _read_start(file)
    if not sample:
        raise NoMeasurementError("no time record or FRF: it holds text, but no table of numbers")
    delimiter = _delimiter(sample)
    rows = [split(line, delimiter) for line in sample]
    decimal = decimal_mark([cell for row in rows for cell in row])
    patterns = Counter(tuple(place for place, cell in enumerate(row) if cell) for row in rows)
    filled = max(patterns, key=lambda pattern: (patterns[pattern], len(pattern)))
    rows = [row for row in rows if len(row) > filled[-1] and all(row[place] for place in filled)]
    numeric = tuple(
        place
        for place in filled
        if 2 * sum(parse_number(row[place], decimal) is not None for row in rows) >= len(rows)
    )
    dialect = Dialect(delimiter, decimal, filled, numeric, ())
    if not numeric or (first := _first_row(lines, dialect)) is None:
        raise InputError(f"the numbers in {sample[-1].strip()[:60]!r} could not be told apart")
    return replace(dialect, titles=tuple(lines[:first]))


def _first_row(lines: Sequence[str], dialect: Dialect) -> int | None:
    """Return the first line that is a row of the table, even a spoilt one."""
    first, is_headed = None, False
    for number, line in enumerate(lines):
        if not (cells := [cell for cell in split(line, dialect.delimiter) if cell]):
            continue
        is_number = [c != "-" and parse_number(c, dialect.decimal) is not None for c in cells]
        leads = is_number[dialect.filled.index(dialect.numeric[0]) :][:1] == [True]
        is_numbering = len(cells) > 2 and cells == [str(n) for n in range(len(cells))]
        if (leads or is_headed) and 2 * sum(is_number) > len(dialect.numeric) and not is_numbering:
            first = number if first is None else first
            if sum(is_number) >= len(dialect.numeric):
                break
        elif is_headed := len(cells) >= len(dialect.filled) and any(map(names_axis, cells)):
            first = None  # What came before was another table, such as a list of events.
    return first


def _read_start(file: TextIO) -> tuple[list[str], list[str]]:
    """Return the first lines, and some of those that are mostly numbers."""
    lines: list[str] = []
    sample: list[str] = []
    run = length = 0
    while run < _SAMPLED_ROWS and len(lines) < MAX_TITLE_LINES and length < MAX_LINE_LENGTH:
        if not (line := file.readline(MAX_LINE_LENGTH)):
            break
        if len(line) == MAX_LINE_LENGTH:
            raise InputError(f"line {len(lines) + 1} is too long; save one row for each sample")
        lines.append(line)
        length += len(line)
        if words := re.findall(r'[^\s,;|"]+', line[:2000]):
            count = sum(bool(_NUMERIC.fullmatch(word)) for word in words)
            is_numbers = 2 * count > len(words) or count >= 3
            run = run + 1 if is_numbers and line[0] not in "#%" else 0
            sample += [line] * (run > 0)
    return lines, sample[-_SAMPLED_ROWS:]


def _delimiter(sample: Sequence[str]) -> str | None:
    def in_most(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line.strip())) for line in sample) > len(sample)

    for delimiter in ";|\t":
        if in_most(re.escape(delimiter)):
            return delimiter
    is_spaced = in_most(r"[\d)] +[-+−(]?[.,]?\d") and not in_most(r'\d:\d\d.*,|, |",|\.\d+,')
    return None if is_spaced else ","


def headings(dialect: Dialect) -> dict[int, tuple[str, str]]:
    """Return the heading and the unit at each place of a row, empty channels included."""
    rows = [row for line in dialect.titles if (row := _aligned(line, dialect))]
    with_axis = [index for index, row in enumerate(rows) if _names_an_axis(row)]
    of_names = [
        index
        for index, row in enumerate(rows)
        if not _is_units(row) and not (index and _gives_axis_unit(row, rows[index - 1]))
    ]
    candidates = [index for index in with_axis if index in of_names] or of_names
    if rows and not candidates:  # Units alone, as in "Hz, dB, deg".
        return {
            place: ("phase" if quantity_of(unit) == "angle" else unit, unit * is_unit(unit))
            for place, unit in rows[-1].items()
        }
    if not candidates:
        last = next((line for line in reversed(dialect.titles) if line.strip()), "")
        if any(map(names_axis, re.split(r"[\s,;]+", last[:300]))) and not re.search(r"\d:\d", last):
            raise InputError(
                f"the headings {last.strip()[:60]!r} do not fit the {len(dialect.filled)} columns "
                "of the rows; correct them, or give --columns"
            )
        return {}
    index = candidates[-1]
    names, below = rows[index], rows[index + 1 :]
    nearby = [*range(index + 1, len(rows)), max(index - 1, 0)]
    units = next((rows[other] for other in nearby if other not in of_names), {})
    if len(set(names.values())) < len(names) or any(p not in names for p in dialect.numeric[1:]):
        # Two rows share the work: a sensor's name above "Real" and "Imaginary".
        if below and below[0] is not units:
            names = _joined(names, below[0])
        elif index and len(rows[index - 1]) > 1:
            names = _joined(rows[index - 1], names)
    first = units.get(0, "")
    if not is_unit(first) and (_labels_units(first) or not names_frequency(names.get(0, ""))):
        units = units | {0: ""}  # The row's own label, or a clock's format.
    return {
        place: (names.get(place, ""), re.sub(r"^\[(.*)\]$|^\(([^()]*)\)$", r"\1\2", unit))
        for place in sorted({*names, *dialect.numeric})
        for unit in [units.get(place, "")]
    }


def _aligned(line: str, dialect: Dialect) -> dict[int, str]:
    """Return a title line's cells by their place in a row, if it has the table's shape."""
    line = re.sub(r"^(#+|%|//) *(?=[^\s,;])", "", line.rstrip("\r\n"))
    if re.search(r"[:=]\s*[-+]?\d+[\d.,]*\s*\w*[\s,;]*$", line[-60:]) and "@ x=" not in line:
        return {}
    cells = split(line, dialect.delimiter)
    words = [word.strip('"') for word in _WORD_WITH_UNIT.findall(line)]
    others = [split(line, delimiter) for delimiter in ",;\t"]
    others += [re.split(gap, line.strip()) for gap in (r"\s{2,}", r"(?<=[\])])\s+")]
    for attempt in [cells] if dialect.delimiter else [*others, words]:
        if len(named := [cell for cell in attempt if cell]) == len(dialect.filled):
            return dict(zip(dialect.filled, named, strict=True))
    by_place = {place: cell for place, cell in enumerate(cells) if cell}
    is_setting = len(by_place) == 2 and parse_number(cells[max(by_place)], dialect.decimal)
    if is_setting or AXIS_UNIT.match(line):
        return {}
    if dialect.delimiter and len(cells) >= dialect.filled[-1]:
        return by_place if len(by_place) > 1 or any(map(_is_axis_unit, cells)) else {}
    return {}


def _names_an_axis(row: dict[int, str]) -> bool:
    return any(map(names_axis, row.values()))


def _is_units(row: dict[int, str]) -> bool:
    return _labels_units(row.get(0, "")) or 2 * sum(map(is_unit, row.values())) > len(row)


def _labels_units(cell: str) -> bool:
    return cell.lower().rstrip(":") in ("unit", "units")


def _is_axis_unit(cell: str) -> bool:
    return bool(parse_unit(cell)) and quantity_of(cell) in ("time", "frequency")


def _gives_axis_unit(row: dict[int, str], above: dict[int, str]) -> bool:
    """``kHz`` under ``Frequency`` marks a row of units, even if its others are unknown."""
    return any(names_axis(above.get(p, "")) and _is_axis_unit(cell) for p, cell in row.items())


def _joined(upper: dict[int, str], lower: dict[int, str]) -> dict[int, str]:
    joined, above = {}, ""
    for place in sorted({*upper, *lower}):
        above, below = upper.get(place, above), lower.get(place, "")
        joined[place] = below if names_axis(below) else f"{above} {below}".strip()
    return joined
