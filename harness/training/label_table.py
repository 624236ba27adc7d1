"""A user's table of measurement files, with what is known to be wrong in each."""

import csv
import re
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
        text = path.read_text(encoding_of(path))
        lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip(" \t,;")]
        lines = [(n, line) for n, line in lines if not line.lower().startswith(("#", "sep="))]
        delimiter = max(",;\t", key=(lines[0][1] if lines else "").count)
        rows = [
            (n, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
            for n, line in lines
        ]
    except (InputError, UnicodeError, csv.Error):
        raise InputError(f"{path} is not a text table; {_ADVICE}") from None
    header = [title.strip().lower() for title in rows[0][1]] if rows else []
    for column in COLUMNS:
        if header.count(column) > 1:
            raise InputError(f"{path} has two columns named {column}; keep one")
        if column in _REQUIRED and column not in header:
            raise InputError(f"{path} has no column named {column}; {_ADVICE}")
    if len(rows) < 2:
        raise InputError(f"{path} lists no files")
    table = []
    for number, values in rows[1:]:
        where = f"{path}, line {number}"
        try:
            table.append(_row(where, header, values, path.parent, layout))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    return table


_ADVICE = (
    "give a CSV file with the columns file, severity and canister. Rows of one canister are "
    "kept together, so that it is never both learned from and tested on"
)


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
        given["canister"].casefold(),
        cells if cells or severity == "none" else None,
        str(folder / baseline) if baseline else None,
    )
