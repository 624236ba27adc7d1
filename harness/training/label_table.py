"""A user's table of measurement files, with what is known to be wrong in each."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.formats.text import encoding_of
from virtual_rig.canister.damage import SEVERITIES, Severity
from virtual_rig.canister.layout import Layout
from virtual_rig.errors import InputError

COLUMNS = ("file", "severity", "canister", "cells", "baseline")
MAX_BYTES = 2_000_000
_REQUIRED = COLUMNS[:3]
_SEVERITY_OF: dict[str, Severity] = {"healthy": "none", **{name: name for name in SEVERITIES}}


@dataclass(frozen=True)
class Row:
    """One inspection. ``file`` and ``baseline`` may be folders or patterns, for several repeats.

    ``cells`` is None where the place of the damage is not given.
    """

    where: str
    file: str
    severity: Severity
    canister: str
    cells: tuple[str, ...] | None
    baseline: str | None


def read_table(path: Path, layout: Layout) -> list[Row]:
    """Paths in the table start from its own folder. Other columns are ignored."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such scenario or table of labels")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is too large for a table of labels; {_ADVICE}")
    try:
        with path.open(encoding=encoding_of(path)) as file:
            lines = file.readlines() or [""]
    except (InputError, UnicodeError):
        raise InputError(f"{path} is not a text table; {_ADVICE}") from None
    rows = list(_rows(path, lines))
    header = [_column(title) for title in rows[0][1]] if rows else []
    for column in COLUMNS:
        if header.count(column) > 1:
            raise InputError(f"{path} has two columns named {column}; keep one")
        if column in _REQUIRED and column not in header:
            raise InputError(f"{path} has no column named {column}; {_ADVICE}")
    table = []
    for number, values in rows[1:]:
        where = f"{path}, line {number}"
        try:
            if not _is_comment(values):
                table.append(_row(where, header, values, path.parent, layout))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    if not table:
        raise InputError(f"{path} lists no files")
    return table


_ADVICE = (
    "give a CSV file with the columns file, severity and canister. Rows of one canister are "
    "kept together, so that it is never both learned from and tested on"
)


def _column(title: str) -> str:
    """Return the column that a heading names, in the singular or the plural."""
    word = title.strip().lower()
    return next((name for name in COLUMNS if name.rstrip("s") == word.rstrip("s")), word)


def _rows(path: Path, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield the filled rows with their line numbers, from the one most like the headings on."""
    named = [len({*map(_column, re.split('[,;\t"]', line))} & {*_REQUIRED}) for line in lines]
    first = named.index(max(named))
    delimiter = max(",;\t", key=lines[first].count)
    reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True, strict=True)
    number = first + 1
    try:
        for values in reader:
            if any(value.strip(" \t,;") for value in values):
                yield number, values
            number = first + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}, line {number}: a quotation mark is not closed at the end of its value"
        ) from None


def _is_comment(values: list[str]) -> bool:
    """Canisters and files are also called ``#2``."""
    if re.match(r"#\S", values[0]) and any(v.strip().lower() in _SEVERITY_OF for v in values[1:]):
        raise InputError("it may be a comment or a row; put a space after the #, or remove the #")
    return values[0].startswith("#")


def _row(where: str, header: list[str], values: list[str], folder: Path, layout: Layout) -> Row:
    if any(value.strip() for value in values[len(header) :]):
        raise InputError("there are more values than columns; put spaces between cells")
    given = {title: value.strip() for title, value in zip(header, values, strict=False)}
    for column in _REQUIRED:
        if not given.get(column):
            raise InputError(f"{column} is empty")
    if (severity := _SEVERITY_OF.get(given["severity"].lower())) is None:
        raise InputError(f"severity is {given['severity']!r}; choose from {', '.join(SEVERITIES)}")
    typed = re.split(r"(?<=\d)[\s,;+]+", given.get("cells", ""))
    cells = tuple(layout.find_cell(cell) for cell in typed if cell)
    if cells and severity == "none":
        raise InputError("the severity is none, but damaged cells are listed")
    file, baseline = (given.get(column, "").replace("\\", "/") for column in ("file", "baseline"))
    return Row(
        where,
        str(folder / file),
        severity,
        " ".join(given["canister"].casefold().split()),
        cells if cells or severity == "none" else None,
        str(folder / baseline) if baseline else None,
    )
