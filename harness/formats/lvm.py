"""LabVIEW measurement files, through lvm-read."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import lvm_read
import numpy as np

from harness.formats import rates
from harness.formats.recording import Hints, Recording
from harness.formats.table import Column, recording_from
from harness.formats.text import decimal_mark, encoding_of, parse_number
from virtual_rig.errors import InputError

Segment = dict[str, Any]


def read(path: Path, hints: Hints) -> list[Recording]:
    """Return a recording for each run of segments that follow one another in time."""
    text = path.read_text(encoding_of(path), errors="replace")
    stated = re.search(r"^Separator(.)", text[:4000], re.M)
    separator = stated[1] if stated else "," if text.split("\n", 1)[0].endswith(",") else "\t"
    # lvm_read.read() would load, and write, a pickle beside the file.
    contents = lvm_read.read_lines(_tidy_lines(text, separator), separator)
    segments = [contents[index] for index in range(contents["Segments"])]
    if not (segments := [segment for segment in segments if len(segment["data"])]):
        raise InputError("the file ends before its first row of numbers")
    is_precise = bool(re.search(r"^Delta_X.[\d.,]+E", text[:20_000], re.M | re.I))
    notes = []
    if _ends_mid_row(text, separator):
        segments[-1]["data"] = segments[-1]["data"][:-1]
        notes.append("the file is cut short in its last row, which was left out")
    runs = [[segments[0]]]
    for segment in segments[1:]:
        if _continues(runs[-1][-1], segment):
            runs[-1].append(segment)
        else:
            runs.append([segment])
    recordings = [_recording(run, is_precise, hints) for run in runs]
    for number, recording in enumerate(recordings, start=1):
        recording.name = f"segment-{number}"
    recordings[-1].notes += notes
    return recordings


def _tidy_lines(text: str, separator: str) -> Iterator[str]:
    """Give lvm-read a blank line before each segment and nowhere else, and the decimal mark."""
    text = re.sub(r"\*\*\*Start_Special.*?End_Special\*\*\*[^\n]*", "", text, flags=re.S)
    lines = text.split("\n")
    cells = [cell for line in lines[-20:] for cell in line.split(separator)]
    yield f"Decimal_Separator{separator}{decimal_mark(cells)}\n"
    for line in lines:
        if not line[:1].isalpha():
            if line.strip(separator + " "):
                yield line
        elif line.startswith("Channels" + separator):
            # The library counts columns on this line, which an editor may have trimmed.
            count = int(line.split(separator)[1])
            yield "\n"
            yield f"Channels{separator}{count}" + separator * 2 * count
        elif line.startswith(("X_Value", "Samples", "X0", "Delta_X", "Time", "X_", "Y_")):
            yield line.rstrip(separator + " ")


def _ends_mid_row(text: str, separator: str) -> bool:
    """LabVIEW gives every row the same fields and decimals."""
    before, last = (
        (line.count(separator), len(re.split("[.,]", line)[-1]))
        for line in text[-20_000:].split("\n")[-2:]
    )
    return not text.endswith("\n") and last < before


def _continues(before: Segment, segment: Segment) -> bool:
    """Say whether a segment starts where the one before it stopped, by X0 or by the clock."""
    if before["Channel names"] != segment["Channel names"]:
        return False
    step_s, rows = _stated(before, "Delta_X", 0, np.nan), len(before["data"])
    gaps_s = np.subtract(_starts_s(segment), _starts_s(before)) - rows * step_s
    return bool((abs(gaps_s) < min(rows * step_s / 2, 1e-6 * rows + step_s)).any())


def _starts_s(segment: Segment) -> tuple[float, float]:
    clock_s = parse_number(_stated(segment, "Time", 0, ""), ".")
    return _stated(segment, "X0", 0, np.nan), np.nan if clock_s is None else clock_s.real


def _recording(run: list[Segment], is_precise: bool, hints: Hints) -> Recording:
    header = run[0]
    names = header["Channel names"]
    data = np.concatenate([_padded(segment["data"], len(names)) for segment in run])
    is_spectrum = header.get("X_Dimension", [""])[0].lower() == "frequency"
    places = [place for place, name in enumerate(names) if name not in ("X_Value", "Comment")]
    x_unit = _stated(header, "X_Unit_Label", 0, "") or ("Hz" if is_spectrum else "s")
    columns, notes = [], []
    for index, place in enumerate(places):
        values, step = data[:, place], _stated(header, "Delta_X", index, np.nan)
        count = sum(_stated(segment, "Samples", index, np.nan) for segment in run)
        if np.isnan(values[:1]).all() and np.isnan(values).all() and not count > 0:
            values = values[:0]
        elif count < len(values) and np.isnan(values[int(count) :]).all():
            values = values[: int(count)]
        elif count > 0 and count != len(values):
            cut = ": the file is cut short" * (count > len(values))
            notes.append(f"the header says {count:.0f} samples, but {len(values)} are there{cut}")
        column = Column.headed(names[place], values, _stated(header, "Y_Unit_Label", index, ""))
        error = 5e-7 * step if is_precise else 5e-7  # LabVIEW writes six decimals.
        rate = rates.from_interval(step, "the header's Delta_X", error, x_unit)
        columns.append(replace(column, rate=None if is_spectrum else rate))
    axis = data[:, 0]
    if names[0] != "X_Value" or np.isnan(axis).all():
        step, start = _stated(header, "Delta_X", 0, np.nan), _stated(header, "X0", 0, 0.0)
        axis = start + step * np.arange(len(data) * is_spectrum)
    if len(axis):
        columns.insert(0, Column("frequency" if is_spectrum else "time", axis, x_unit))
    recording = recording_from(columns, hints)
    recording.notes += dict.fromkeys(notes)
    return recording


def _stated(segment: Segment, key: str, index: int, default: Any) -> Any:
    values = segment.get(key, [])
    return values[index] if index < len(values) else default


def _padded(data: np.ndarray, width: int) -> np.ndarray:
    missing = max(width - data.shape[1], 0)
    return np.pad(data[:, :width], [(0, 0), (0, missing)], constant_values=np.nan)
