"""Measurements written for a lab's own tools."""

import re
import tempfile
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from harness.formats import WRITERS, write_channels
from harness.formats.recording import Channel, Recording
from harness.ingest.contents import RunRecording, frf_channels, open_contents
from harness.ingest.options import Reading, ReadOptions
from harness.ingest.origins import add_origin
from harness.ingest.paths import one_source
from harness.ingest.takes import ACCELERANCE, take_of
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress, no_progress

_SI_UNITS = {"acceleration": "m/s^2", "velocity": "m/s", "displacement": "m", "pressure": "Pa"}
_SI_UNITS |= {"force": "N", "voltage": "V"}


@dataclass(frozen=True)
class Export:
    files: tuple[Path, ...]
    notes: tuple[str, ...]


def convert(
    path: str | PathLike[str],
    out: str | PathLike[str],
    options: ReadOptions | None = None,
    *,
    frf: bool = False,
    progress: Progress = no_progress,
) -> Export:
    """Write a file in the format of ``out``'s suffix, whole or not at all.

    If the file holds several recordings, ``out`` becomes a folder with a file for each. Time
    records are written where there are any, unless ``frf`` asks for their FRFs.
    """
    out, options = Path(out), Reading.of(options)
    if out.suffix.lower() not in WRITERS:
        raise InputError(f"{out}: the suffix chooses the format; give one of {', '.join(WRITERS)}")
    if out.exists():
        raise InputError(f"{out}: this exists already; remove it or choose another name")
    source = one_source(path)
    notes: list[str] = []
    with open_contents(source, options) as recordings:
        try:
            out.parent.mkdir(parents=True, exist_ok=True)
            scratch = tempfile.TemporaryDirectory(dir=out.parent, prefix=".partial-")
        except OSError as error:
            raise InputError(f"{out} cannot be written: {error.strerror}") from None
        with scratch:
            names = _file_names(recordings, out)
            for done, (recording, name) in enumerate(zip(recordings, names, strict=True), start=1):
                channels = _to_write(recording, source.path, options, frf, notes)
                (target := Path(scratch.name, name)).parent.mkdir(parents=True, exist_ok=True)
                write_channels(target, channels)
                if len(names) > 1:
                    if isinstance(recording, RunRecording):
                        add_origin(target, recording.origin)
                    progress("Converting", done, len(names))
            Path(scratch.name, out.name).rename(out)
    return Export(tuple(out.parent / name for name in names), tuple(dict.fromkeys(notes)))


def _file_names(recordings: list[Recording], out: Path) -> list[Path]:
    if len(recordings) == 1:
        return [Path(out.name)]
    names = [re.sub(r"[^\w/-]+|^/|/$", "-", recording.name) for recording in recordings]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{number}-{name}" for number, name in enumerate(names, start=1)]
    return [Path(out.name, name + out.suffix) for name in names]


def _to_write(
    recording: Recording, path: Path, options: ReadOptions, frf: bool, notes: list[str]
) -> list[Channel]:
    if not frf or recording.frfs:
        notes += recording.notes
        if recording.frfs and recording.signals and not frf:
            notes.append("the time records were written; --frf writes the FRFs instead")
        return recording.frfs if frf else recording.signals or recording.frfs
    force = next((signal.name for signal in recording.signals if signal.is_force), None)
    estimation = Reading(force=force, window=options.window, excitation=options.excitation)
    take = take_of(recording, path, 0, estimation)
    notes += [*take.notes, *map(str, take.repeat.problems)]
    units = [
        ""
        if scale.is_assumed and scale.quantity == ACCELERANCE and scale.factor == 1
        else "({})/{}".format(
            *(_SI_UNITS.get(side, side) for side in scale.quantity.rsplit("/", 1))
        )
        for scale in take.scales
    ]
    return frf_channels(take.repeat, units)
