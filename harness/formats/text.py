"""Text files: their encoding, and numbers as spreadsheets and instruments spell them."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from charset_normalizer import from_bytes

from harness.formats.recording import NoMeasurementError
from virtual_rig.errors import InputError

_MISSING = re.compile(r"#?n/?a|nan|null|none|-+|[-+]?1[.,]#\w+|#(num|value|ref|div/0)!", re.I)
_CLOCK = re.compile(r"(?:[\d./-]{8,10}[T ]\s*)?(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)(?:Z|[-+][\d:]+)?")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,' \xa0\u202f]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.' \xa0\u202f]\d{3})+(,\d*)?"),
}
_AS_PYTHON = str.maketrans({",": ".", "−": "-", "d": "e", "D": "e", "i": "j", " ": None})


def encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(16_384)
    match = from_bytes(start, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None or "\0" in str(match):
        raise NoMeasurementError(
            "not a format that can be read; give TDMS, LVM, UFF, MAT, NPY, NPZ or delimited text"
        )
    return "utf-8-sig" if match.encoding == "utf_8" else match.encoding


def decimal_mark(cells: Sequence[str]) -> str:
    """Return the mark that the numbers use. ``1,234`` could be either, so counts last."""
    votes: Counter[str] = Counter()
    unclear = []
    for cell in cells:
        mark = re.fullmatch(r"[-+−(\d.,' ]*([.,])\d+(?:[eE][-+]?\d+)?", cell)
        if re.fullmatch(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}", cell):
            unclear.append(cell)
        elif mark and cell.count(mark[1]) == 1:
            votes[mark[1]] += 1
    with_comma = [cell for cell in unclear if "," in cell]
    if votes or not with_comma:
        return "," if votes[","] > votes["."] else "."
    if len(with_comma) == len(unclear) and 3 * len(unclear) > sum(map(bool, cells)):
        return ","  # Fixed decimals: counts would not all lie between 1,000 and 999,999.
    raise InputError(
        f"{with_comma[0]} may have a decimal comma or a thousands separator; "
        "save the numbers without thousands separators, or with decimal points"
    )


def parse_number(cell: str, decimal: str) -> float | complex | None:
    """Return a cell's value, NaN for a mark of absence, or None for text. A clock gives seconds."""
    other = "," if decimal == "." else "."
    if other not in cell and "_" not in cell:
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            pass
    if _MISSING.fullmatch(cell):
        return math.nan
    if clock := _CLOCK.fullmatch(cell):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    if grouped := _GROUPED[decimal].fullmatch(cell.replace("−", "-")):
        cell = cell.replace(grouped[1][0], "")
    if other in cell or not re.match(r"\(?[-+−]?[.,]?\d", cell) or re.search(r"_|\d \d", cell):
        return None
    try:
        value = complex(cell.translate(_AS_PYTHON).replace("+-", "-"))
    except ValueError:
        return None
    if cell.rstrip(")")[-1] in "ij":
        return value
    return -value.real if cell.startswith("(") else value.real  # A spreadsheet's minus.
