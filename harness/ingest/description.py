"""What was understood from a measurement file, in the file's own units."""

import math
from os import PathLike
from typing import Any

import numpy as np

from harness.formats import format_of
from harness.formats.recording import Channel, listed, slices
from harness.ingest.contents import open_contents
from harness.ingest.options import Reading, ReadOptions
from harness.ingest.paths import one_source
from harness.record import is_record

_FORMAT_NAMES = {"delimited": "delimited text", "npy": "NumPy", "hdf5": "HDF5 or MAT 7.3"}


def describe(path: str | PathLike[str], options: ReadOptions | None = None) -> dict[str, Any]:
    """Return JSON values: the file's format, parts and channels, and notes for the user.

    An FRF's ``samples`` are its lines, and its ``rms`` is that of its linear magnitude. Of a run
    record only the first part's channels are given.
    """
    source = one_source(path)
    with open_contents(source, Reading.of(options)) as recordings:
        is_run = is_record(source.path)
        name = "run record" if is_run else _FORMAT_NAMES.get(n := format_of(source.path), n.upper())
        parts = [recording.name for recording in recordings] * (len(recordings) > 1)
        notes = [note for recording in recordings for note in recording.notes]
        channels = [
            _described(channel) | ({"part": recording.name} if parts else {})
            for recording in (recordings[:1] if is_run else recordings)
            for channel in recording.channels
        ]
    signals = [channel for channel in channels if channel["kind"] == "time"]
    if any(signal["rate_hz"] is None for signal in signals):
        notes.append("to analyse its time records, give their sample rate with --rate")
    if len(signals) > 1 and not any(signal["force"] for signal in signals):
        notes.append("to analyse its time records, name the force channel with --force")
    if gappy := [channel["name"] for channel in channels if channel["missing"]]:
        notes.append(f"values are missing or not finite in {listed(gappy)}")
    return {
        "file": str(source.path),
        "format": name,
        "parts": parts,
        "channels": channels,
        "notes": list(dict.fromkeys(notes)),
    }


def _described(channel: Channel) -> dict[str, Any]:
    count, finite, energy = len(channel.values), 0, 0.0
    for part in slices(count):
        with np.errstate(all="ignore"):
            sizes = np.abs(channel.values[part] * 1.0).astype(float)
            sizes = sizes[np.isfinite(sizes)]
            finite, energy = finite + len(sizes), energy + float(sizes @ sizes)
    first = complex(channel.values[0:1][0])
    described = {
        "name": channel.name,
        "unit": channel.unit,
        "samples": count,
        "rate_hz": channel.rate_hz,
        "rms": _number(math.sqrt(energy / finite) if finite else math.nan),
        "missing": count - finite,
        "position_m": channel.position_m and [_number(value) for value in channel.position_m],
    }
    if (hz := channel.frequency_hz) is None:
        return described | {"kind": "time", "first": _number(first.real), "force": channel.is_force}
    return described | {
        "kind": "frf",
        "first": [_number(first.real), _number(first.imag)],
        "range_hz": [float(hz[0]), float(hz[-1])],
        "spacing_hz": float(np.median(np.diff(hz))),
        "coherence": channel.coherence is not None,
    }


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
