"""From one recording to one repeat: SI units, an FRF, and what is known of where it came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.formats import open_recordings
from harness.formats.recording import Channel, Recording, check_names, listed
from harness.formats.units import quantity_of, si_factor
from harness.ingest.channels import complete
from harness.ingest.estimation import (
    MIN_SAMPLES,
    estimate,
    force_and_responses,
    load_samples,
    si_block,
)
from harness.ingest.options import Reading
from harness.ingest.origins import Origin
from harness.measurement import Frf, Measurement, Repeat
from harness.setup import Setup
from virtual_rig.canister.layout import Layout
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress, no_progress

ACCELERANCE = "acceleration/force"


class Scale(NamedTuple):
    """What an FRF is a ratio of, and the factor that took it to SI from the file's unit."""

    quantity: str = ACCELERANCE
    factor: float = 1.0
    is_assumed: bool = False


@dataclass(frozen=True, eq=False)
class Take:
    """A repeat, and what is needed to set it beside others.

    A time record has ``rate_hz``, its ``first_samples``, and ``again``, which estimates it anew
    with a window of so many seconds. One from a run has an ``origin``, and the run's ``setup`` if
    its FRF is the one that the run found.
    """

    path: Path
    part: str
    repeat: Repeat
    scales: tuple[Scale, ...]
    notes: list[str] = field(default_factory=list)
    rate_hz: float | None = None
    first_samples: np.ndarray | None = None
    again: Callable[[float], "Take"] | None = None
    setup: Setup | None = None
    origin: Origin | None = None

    def __str__(self) -> str:
        return f"{self.path}#{self.part}" if self.part else str(self.path)

    @property
    def spacing_hz(self) -> float:
        return float(np.median(np.diff(self.repeat.frf.frequency_hz)))

    def with_sensors(self, rows: Sequence[int], names: Sequence[str]) -> "Take":
        """Keep some sensors, in a new order and under new names."""
        repeat, rows = self.repeat, list(rows)
        if tuple(names) == repeat.sensors and rows == list(range(len(rows))):
            return self
        frf, renamed = repeat.frf, dict(zip([repeat.sensors[r] for r in rows], names, strict=True))
        coherence = None if frf.coherence is None else frf.coherence[rows]
        chosen = replace(
            repeat,
            sensors=tuple(names),
            frf=replace(frf, h=frf.h[rows], coherence=coherence),
            positions_m=None if repeat.positions_m is None else repeat.positions_m[rows],
            load_samples=repeat.load_samples and partial(_load_rows, repeat.load_samples, rows),
            problems=tuple(
                replace(problem, channel=renamed.get(problem.channel or "", problem.channel))
                for problem in repeat.problems
                if problem.channel in renamed or problem.channel not in repeat.sensors
            ),
        )
        first = None if self.first_samples is None else self.first_samples[rows]
        scales = tuple(self.scales[row] for row in rows)
        return replace(self, repeat=chosen, scales=scales, first_samples=first)


def _load_rows(load: Callable[[], Measurement], rows: list[int]) -> Measurement:
    measurement = load()
    return replace(measurement, responses=measurement.responses[rows])


def take_of(
    recording: Recording,
    path: Path,
    index: int,
    options: Reading,
    progress: Progress = no_progress,
) -> Take:
    """Reduce the recording at ``index`` in an open file. Time records win over the file's FRFs."""
    recording = complete(recording, options)
    notes, signals = recording.notes, recording.signals
    if recording.frfs and not (len(signals) > 1 and any(signal.is_force for signal in signals)):
        if signals:
            notes.append("its FRFs were used; give --force to use its time records instead")
        responses = recording.frfs
        scales = [_scale(channel.unit) for channel in responses]
        take = Take(path, "", _tabled(responses, scales), tuple(scales), notes)
    else:
        try:
            force, *responses = channels = force_and_responses(signals, notes)
            repeat = estimate(channels, options, notes, partial(progress, f"Reading {path.name}"))
        except InputError as error:
            raise InputError(f"{error}{losses(notes)}") from None
        scales = [_scale(channel.unit, force.unit) for channel in responses]
        take = Take(
            path,
            "",
            replace(repeat, load_samples=partial(load_samples, path, index, options)),
            tuple(scales),
            notes,
            force.rate_hz,
            si_block(responses, slice(0, MIN_SAMPLES)),
            partial(_take_again, path, index, options),
        )
    check_names(responses)
    if any(scale.is_assumed for scale in scales):
        notes.append("units that are not stated were taken as m/s² and N")
    for quantity in {scale.quantity for scale in scales} - {ACCELERANCE}:
        advice = "; --sensitivity converts volts" * ("voltage" in quantity)
        notes.append(f"FRFs of {quantity} are compared as they are{advice}")
    return replace(
        take,
        repeat=replace(take.repeat, positions_m=_positions_m(responses, options.layout, notes)),
    )


def losses(notes: Sequence[str]) -> str:
    """Return what a file was found to lack, to follow a complaint that it may explain."""
    found = [note for note in notes if "cut short" in note or "left out" in note]
    return f" (note: {'; '.join(found[:3])})" if found else ""


def _take_again(path: Path, index: int, options: Reading, window_s: float) -> Take:
    with open_recordings(path, options.hints) as recordings:
        return take_of(recordings[index], path, index, replace(options, window=window_s))


def _scale(*units: str) -> Scale:
    """Take an FRF's own unit, or those of a response and a force."""
    quantities = [quantity_of(unit) for unit in units]
    usual = ACCELERANCE.split("/") if len(units) == 2 else [ACCELERANCE]
    if quantities == ["acceleration"]:  # Some analysers label an FRF with its response's unit.
        return Scale(ACCELERANCE, si_factor(units[0]), is_assumed=True)
    quantity = "/".join(found or assumed for found, assumed in zip(quantities, usual, strict=True))
    factor = si_factor(units[0]) / (si_factor(units[1]) if len(units) == 2 else 1)
    return Scale(quantity, factor, not all(quantities))


def _positions_m(
    responses: Sequence[Channel], layout: Layout, notes: list[str]
) -> np.ndarray | None:
    places = [channel.position_m for channel in responses if channel.position_m is not None]
    if not places:
        return None
    if lacking := [channel.name for channel in responses if channel.position_m is None]:
        notes.append(f"no position is used, since {listed(lacking)} have none; give --position")
        return None
    try:
        return layout.positions_m(places)
    except InputError as error:
        notes.append(f"its positions are not used: {error}")
        return None


def _tabled(frfs: Sequence[Channel], scales: Sequence[Scale]) -> Repeat:
    hz = frfs[0].frequency_hz
    assert hz is not None
    for frf in frfs:
        if not frf.shares_axis(frfs[0]):
            raise InputError(
                f"{frfs[0].name} and {frf.name} have different frequency lines; "
                "choose with --channel"
            )
    with np.errstate(invalid="ignore"):
        h = np.array([frf.values[:] * s.factor for frf, s in zip(frfs, scales, strict=True)])
    coherences = [frf.coherence for frf in frfs if frf.coherence is not None]
    coherence = np.array(coherences) if len(coherences) == len(frfs) else None
    return Repeat(tuple(frf.name for frf in frfs), Frf(hz, h.astype(complex), coherence))
