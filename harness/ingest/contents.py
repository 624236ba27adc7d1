"""The recordings of any file, run records included, for describing and converting."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np

from harness.formats import naming, open_recordings
from harness.formats.recording import Channel, Recording
from harness.ingest.channels import complete
from harness.ingest.options import Reading
from harness.ingest.origins import Origin, origin_in
from harness.ingest.paths import Source
from harness.measurement import FORCE_CHANNEL, Repeat
from harness.record import Record, is_record
from virtual_rig.errors import InputError


@dataclass(eq=False, kw_only=True)
class RunRecording(Recording):
    origin: Origin


@contextmanager
def open_contents(source: Source, options: Reading) -> Iterator[list[Recording]]:
    """Give the chosen recordings, completed by the options. Samples load as they are asked for."""
    with naming(source.path), ExitStack() as stack:
        if is_record(source.path):
            recordings = list(_recorded(stack.enter_context(Record(source.path)), source))
        else:
            recordings = stack.enter_context(open_recordings(source.path, options.hints))
        chosen = set(source.choose([recording.name for recording in recordings]))
        yield [complete(recording, options) for recording in recordings if recording.name in chosen]


def frf_channels(repeat: Repeat, units: list[str]) -> list[Channel]:
    frf = repeat.frf
    return [
        Channel(
            sensor,
            frf.h[row],
            units[row],
            frequency_hz=frf.frequency_hz,
            coherence=None if frf.coherence is None else frf.coherence[row],
            position_m=None if repeat.positions_m is None else tuple(repeat.positions_m[row]),
        )
        for row, sensor in enumerate(repeat.sensors)
    ]


@dataclass(frozen=True)
class _Row:
    """One channel of a (channel, sample) data set."""

    samples: np.ndarray
    row: int

    def __len__(self) -> int:
        return self.samples.shape[1]

    def __getitem__(self, part: slice) -> np.ndarray:
        return self.samples[self.row, part]


def _recorded(record: Record, source: Source) -> Iterator[Recording]:
    if not record.surveys:
        raise InputError("this record holds results, but no measurements")
    notes = ["these measurements are simulated"] if record.header.simulated else []
    for survey in source._replace(part=source.part.split("/")[0]).choose(record.surveys):
        entries = record.entries(survey)
        for index, (entry, repeat) in enumerate(zip(entries, record.repeats(survey), strict=True)):
            channels = frf_channels(repeat, ["(m/s^2)/N"] * len(repeat.sensors))
            if entry.samples:
                samples, rate_hz = (
                    record.samples(survey, index),
                    entry.setup.measurement.true_rate_hz,
                )
                signals = [
                    Channel(c.name, _Row(samples, row), "m/s^2", rate_hz, position_m=c.position_m)
                    for row, c in enumerate(channels, start=1)
                ]
                channels = [
                    Channel(FORCE_CHANNEL, _Row(samples, 0), "N", rate_hz),
                    *signals,
                    *channels,
                ]
            origin = origin_in(record, survey, index, entry)
            yield RunRecording(channels, list(notes), origin.part, origin=origin)
