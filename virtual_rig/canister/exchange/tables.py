"""Tables of numbers in text, as finite-element programs and spreadsheets save them."""

import re
from itertools import dropwhile, takewhile
from pathlib import Path

import numpy as np

from virtual_rig.canister.exchange import nastran, uff
from virtual_rig.canister.exchange.contents import Nodes, read_lines, reading
from virtual_rig.errors import InputError

_STARTS_WITH_NUMBER = re.compile(r"""[\s"]*[-+−]?\.?\d""")
_NOT_A_ROW = re.compile(r"""[\s,;"]*($|[#%*!$])""")
_NODE_HEADINGS = {"node", "nodes", "id", "nid", "grid", "label", "number", "no"}


def read_nodes(path: Path) -> Nodes:
    """Read a table of node, x, y and z; a universal file; an Abaqus deck; or Nastran GRID cards."""
    with reading(path):
        if path.suffix.lower() in uff.SUFFIXES:
            return uff.read_nodes(path)
        lines = read_lines(path)
        if nastran.has_cards(lines, "GRID"):
            return nastran.read_grids(lines)
        if path.suffix.lower() == ".inp":
            lines = _node_blocks(lines)
        table = read_table(lines, _named_columns(lines))
        if table.shape[1] not in (3, 4) or np.any(table[:, 0] != table[:, 0].round()):
            raise InputError("each row must be a node's whole number, then its x, y and z")
        coordinates = np.pad(table[:, 1:], ((0, 0), (0, 4 - table.shape[1])))
        return Nodes(table[:, 0].astype(int), coordinates)


def read_table(lines: list[str], columns: list[int] | None = None) -> np.ndarray:
    """Return the rows of numbers below any heading. Commas are decimal beside ; or a tab."""
    body = _body(lines)
    delimiter = _delimiter(lines[body[0]])
    plain = str.maketrans({",": "," if delimiter == "," else ".", "D": "E", "−": "-", '"': ""})
    rows = [lines[index].translate(plain).rstrip(f" {delimiter or ''}") for index in body]
    width = len(columns or rows[0].split(delimiter))

    def parse(rows: list[str]) -> np.ndarray | None:
        try:
            table = np.loadtxt(rows, delimiter=delimiter, usecols=columns, ndmin=2, comments=None)
        except ValueError:
            return None
        return table if table.shape[1] == width and np.all(abs(table) < np.inf) else None

    if (table := parse(rows)) is not None:
        return table
    index = next(index for index, row in zip(body, rows, strict=True) if parse([row]) is None)
    raise InputError(f"line {index + 1} is {lines[index]!r:.70}; it should hold {width} numbers")


def _body(lines: list[str]) -> list[int]:
    """Return the indices of the rows: from the first that starts with a number, less comments."""
    filled = (index for index, line in enumerate(lines) if not _NOT_A_ROW.match(line))
    if body := list(dropwhile(lambda index: not _STARTS_WITH_NUMBER.match(lines[index]), filled)):
        headings = set(lines[: body[0]])  # ANSYS repeats them on each page of a listing.
        return [index for index in body if lines[index] not in headings]
    raise InputError("it holds no rows of numbers")


def _delimiter(row: str) -> str | None:
    if re.search(r"[\d\"]\t", row):
        return "\t"
    return next((mark for mark in ";," if mark in row), None)


def _named_columns(lines: list[str]) -> list[int] | None:
    """Return the columns of node, x, y and any z, if a heading names them."""
    for line in takewhile(lambda line: not _STARTS_WITH_NUMBER.match(line), lines):
        heading = re.sub(r"\[.*?\]|\(.*?\)|^\W*[#%]", "", line.lower())
        delimiter = next((mark for mark in "\t;," if mark in heading), None)
        words = [set(re.findall(r"[a-z]+", title)) for title in heading.split(delimiter)]
        node, x, y, z = (
            [column for column, title in enumerate(words) if title & names][:1]
            for names in (_NODE_HEADINGS, {"x"}, {"y"}, {"z"})
        )
        if x and y and x != y:
            if not node:
                raise InputError(f"its columns are {line!r:.60}; add one headed node")
            return node + x + y + z
    return None


def _node_blocks(lines: list[str]) -> list[str]:
    """Blank all of an Abaqus deck but the lines under *NODE, keeping their numbering."""
    kept, in_nodes = [], False
    for line in lines:
        if re.match(r"\*\w", line):
            in_nodes = bool(re.match(r"\*node\s*(,|$)", line, re.IGNORECASE))
        kept.append(line if in_nodes else "")
    return kept
