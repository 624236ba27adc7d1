"""Tables of numbers in text, as finite-element programs and spreadsheets save them."""

import re
from pathlib import Path

import numpy as np

from virtual_rig.canister.exchange import nastran, uff
from virtual_rig.canister.exchange.contents import Nodes, read_lines, reading
from virtual_rig.errors import InputError

_STARTS_WITH_NUMBER = re.compile(r"""[\s"]*[-+]?\.?\d""")
_NOT_A_ROW = re.compile(r"""[\s,;"]*($|[#%*!$])""")


def read_nodes(path: Path) -> Nodes:
    """Read a table of node, x, y and z; a universal file; an Abaqus deck; or Nastran GRID cards."""
    with reading(path):
        if path.suffix.lower() in uff.SUFFIXES:
            return uff.read_nodes(path)
        lines = read_lines(path)
        if nastran.has_cards(lines, "GRID"):
            return nastran.read_grids(lines)
        table = read_table(_node_blocks(lines) if path.suffix.lower() == ".inp" else lines)
        if table.shape[1] not in (3, 4) or np.any(table[:, 0] != table[:, 0].round()):
            raise InputError("each row must be a node's whole number, then its x, y and z")
        _check_header(lines)
        return Nodes(
            table[:, 0].astype(int), np.pad(table[:, 1:], ((0, 0), (0, 4 - table.shape[1])))
        )


def read_table(lines: list[str]) -> np.ndarray:
    """Return the rows of numbers below any heading. Commas are decimal beside ; or a tab."""
    numbered = [(n, line) for n, line in enumerate(lines, start=1) if not _NOT_A_ROW.match(line)]
    first = next(
        (i for i, (_, line) in enumerate(numbered) if _STARTS_WITH_NUMBER.match(line)), None
    )
    if first is None:
        raise InputError("it holds no rows of numbers")
    numbered = numbered[first:]
    has_columns = ";" in numbered[0][1] or re.search(r"[\d\"]\t", numbered[0][1])
    plain = str.maketrans({",": "." if has_columns else " ", ";": " ", '"': " ", "D": "E"})
    rows = [line.translate(plain) for _, line in numbered]
    try:
        return np.loadtxt(rows, ndmin=2)
    except ValueError:
        width = len(rows[0].split())
        number, line = next(
            (place for place, row in zip(numbered, rows, strict=True) if not _is_row(row, width)),
            numbered[0],
        )
        raise InputError(f"line {number} is {line!r:.70}; it should be {width} numbers") from None


def _is_row(row: str, width: int) -> bool:
    try:
        return len([float(value) for value in row.split()]) == width
    except ValueError:
        return False


def _check_header(lines: list[str]) -> None:
    """Columns are taken by their place, so a heading that names them otherwise is refused."""
    for line in lines:
        if _STARTS_WITH_NUMBER.match(line):
            return
        words = re.findall(r"[a-z]+", line.lower())
        axes = [word for word in words if word in ("x", "y", "z")]
        if len(axes) > 1 and (axes != ["x", "y", "z"][: len(axes)] or words[0] == "x"):
            raise InputError(f"its columns are {line!r:.60}; put them in the order node, x, y, z")


def _node_blocks(lines: list[str]) -> list[str]:
    """Blank all of an Abaqus deck but the lines under *NODE, keeping their numbering."""
    kept, in_nodes = [], False
    for line in lines:
        if re.match(r"\*\w", line):
            in_nodes = bool(re.match(r"\*node\s*(,|$)", line, re.IGNORECASE))
        kept.append(line if in_nodes else "")
    return kept
