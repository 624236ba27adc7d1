"""NI's TDMS files, through npTDMS. A large file's samples stay on disk until they are sliced."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import ChannelObject, RootObject, TdmsChannel, TdmsFile, TdmsGroup, TdmsWriter
from nptdms.log import log_manager

from harness.formats import rates
from harness.formats.labels import name_key, names_frequency, parse_label
from harness.formats.recording import (
    Channel,
    Hints,
    NoMeasurementError,
    Recording,
    Values,
    listed,
    slices,
)
from harness.formats.table import Column, recording_from
from harness.formats.tdms_runs import sliceable
from harness.formats.units import quantity_of
from virtual_rig.errors import InputError

MAX_LOADED_BYTES = 50_000_000
SamplesOf = Callable[[TdmsChannel], Values]


@dataclass(frozen=True)
class _Seconds:
    """A channel of timestamps, as seconds from its first."""

    channel: TdmsChannel

    def __len__(self) -> int:
        return len(self.channel)

    def __getitem__(self, part: slice) -> np.ndarray:
        return (self.channel[part] - self.channel[0]) / np.timedelta64(1, "s")


@contextmanager
def open_recordings(path: Path, hints: Hints) -> Iterator[list[Recording]]:
    """Give a recording for each group, or one in all if no two groups share a channel name."""
    level = log_manager.log_level
    log_manager.set_level(logging.ERROR)  # What it would print is in the notes.
    try:
        # Given a path, npTDMS would trust an index file beside it, which may be stale.
        with path.open("rb") as stream:
            if path.stat().st_size <= MAX_LOADED_BYTES:
                yield _recordings(TdmsFile.read(stream), hints, lambda channel: channel)
            else:
                file = TdmsFile.open(stream)
                yield _recordings(file, hints, partial(sliceable, file=file, stream=stream))
    finally:
        log_manager.set_level(level)


def _recordings(file: TdmsFile, hints: Hints, samples_of: SamplesOf) -> list[Recording]:
    recordings = []
    for group in file.groups():
        if "Decimated Data_Level" in group.name:  # SignalExpress's previews.
            continue
        try:
            recording = recording_from(_columns(group, file.properties, samples_of), hints)
        except NoMeasurementError:
            continue
        recordings.append(replace(recording, name=group.name))
    if not recordings:
        names = [channel.name for group in file.groups() for channel in group.channels()]
        if not names:
            raise InputError("it holds no channels, so is cut short or was never written to")
        raise NoMeasurementError(f"no time record or FRF: no samples in {listed(names)}")
    channels = [channel for recording in recordings for channel in recording.channels]
    if len({name_key(channel.name) for channel in channels}) == len(channels):
        recordings = [Recording(channels, [note for one in recordings for note in one.notes])]
    if file.file_status.incomplete_final_segment:
        recordings[-1].notes.append("the file is cut short; the samples that are there were read")
    return recordings


def _columns(group: TdmsGroup, inherited: Mapping[str, Any], samples_of: SamplesOf) -> list[Column]:
    columns, axes = [], []
    for channel in group.channels():
        properties = {**inherited, **group.properties, **channel.properties}
        kind = channel.dtype.kind if len(channel) else "f"
        if kind == "M":
            columns.append(Column("time", _Seconds(channel), "s"))
        if kind not in "fiuc":
            continue
        unit = properties.get("unit_string") or properties.get("NI_UnitDescription")
        unit = unit or next(
            (v for k, v in properties.items() if k.lower() in ("unit", "units")), ""
        )
        column = Column.headed(channel.name, samples_of(channel), str(unit))
        if "x_m" in properties and "y_m" in properties:
            column = replace(
                column, position_m=(float(properties["x_m"]), float(properties["y_m"]))
            )
        step, axis = properties.get("wf_increment", 1), parse_label(properties.get("wf_xname", ""))
        step_unit = properties.get("wf_xunit_string") or axis.unit
        if quantity_of(step_unit) == "frequency" or names_frequency(axis.name):
            if "wf_increment" not in properties:
                raise InputError(f"{channel.name} runs along frequency, but has no wf_increment")
            lines = properties.get("wf_start_offset", 0) + step * np.arange(len(channel))
            axes.append(Column("frequency", lines, step_unit))
        else:
            rate = rates.from_interval(float(step), "wf_increment", unit=step_unit)
            column = replace(column, rate=rate or rates.from_settings(properties))
        columns.append(column)
    return axes + columns


def write(path: Path, channels: Sequence[Channel]) -> None:
    """Write waveforms, or a frequency channel with the real and imaginary parts of each FRF."""
    first = channels[0]
    with TdmsWriter(path) as writer:
        writer.write_segment([RootObject({"name": path.stem})])
        if first.frequency_hz is not None:
            objects = [ChannelObject("FRF", "frequency", first.frequency_hz, {"unit_string": "Hz"})]
            for frf in channels:
                h = frf.values[:]
                for part, values in (("real", h.real), ("imaginary", h.imag)):
                    objects.append(_object("FRF", f"{frf.name} {part}", values, frf))
                if frf.coherence is not None:
                    objects.append(ChannelObject("FRF", f"{frf.name} coherence", frf.coherence))
            writer.write_segment(objects)
            return
        for block in slices(max(len(channel.values) for channel in channels), len(channels)):
            writer.write_segment([_object("Samples", c.name, c.values[block], c) for c in channels])


def _object(group: str, name: str, values: np.ndarray, channel: Channel) -> ChannelObject:
    properties: dict[str, object] = {"unit_string": channel.unit} if channel.unit else {}
    if channel.position_m is not None:
        properties |= {"x_m": float(channel.position_m[0]), "y_m": float(channel.position_m[1])}
    if channel.rate_hz is not None:
        properties |= {"wf_increment": 1 / channel.rate_hz, "wf_start_offset": 0.0}
        properties |= {"wf_xname": "Time", "wf_xunit_string": "s", "wf_samples": len(values)}
    return ChannelObject(group, name, np.ascontiguousarray(values), properties)
