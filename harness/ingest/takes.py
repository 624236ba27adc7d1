"""From one recording to one repeat: SI units, an FRF, and what is known of where it came from."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.formats import open_recordings
from harness.formats.labels import name_key
from harness.formats.recording import BLOCK_VALUES, Channel, Recording, listed, slices
from harness.formats.units import quantity_of, si_factor
from harness.ingest.channels import complete
from harness.ingest.hits import find_hits, is_impact
from harness.ingest.options import ReadOptions
from harness.measurement import Frf, Measurement, Repeat
from harness.setup import Setup
from harness.signal.frf import default_window
from harness.validity import examine
from virtual_rig.canister.layout import Layout
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress, no_progress

ACCELERANCE = "acceleration/force"
MIN_SAMPLES = 256
MAX_LOADED_VALUES = 6_000_000
"""A detector that asks for samples gets no more of one record than this."""

_NO_RESPONSE = re.compile(r"drive.*|trig(ger)?|tach.*|temp(erature)?\d*|source|command")


class Scale(NamedTuple):
    """What an FRF is a ratio of, and the factor that took it to SI from the file's unit."""

    quantity: str = ACCELERANCE
    factor: float = 1.0
    is_assumed: bool = False


@dataclass(frozen=True, eq=False)
class Take:
    """A repeat, and what is needed to set it beside others.

    A time record has ``rate_hz``, its ``first_samples``, and ``again``, which estimates it anew
    with a window of so many seconds.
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
    simulated: bool | None = None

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
    options: ReadOptions,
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
        force, *responses = channels = _force_and_responses(signals, notes)
        scales = [_scale(channel.unit, force.unit) for channel in responses]
        repeat = _estimated(channels, options, notes, partial(progress, f"Reading {path.name}"))
        take = Take(
            path,
            "",
            replace(repeat, load_samples=partial(_load_samples, path, index, options)),
            tuple(scales),
            notes,
            force.rate_hz,
            _block(responses, slice(0, MIN_SAMPLES)),
            partial(_take_again, path, index, options),
        )
    _check_names([channel.name for channel in responses])
    if any(scale.is_assumed for scale in scales):
        notes.append("units that are not stated were taken as m/s² and N")
    for quantity in {scale.quantity for scale in scales} - {ACCELERANCE}:
        advice = "; --sensitivity converts volts" * ("voltage" in quantity)
        notes.append(f"FRFs of {quantity} are compared as they are{advice}")
    return replace(take, repeat=replace(take.repeat, positions_m=_positions_m(responses, notes)))


def _take_again(path: Path, index: int, options: ReadOptions, window_s: float) -> Take:
    with open_recordings(path, options.hints) as recordings:
        return take_of(recordings[index], path, index, replace(options, window=window_s))


def _load_samples(path: Path, index: int, options: ReadOptions) -> Measurement:
    with open_recordings(path, options.hints) as recordings:
        channels = _force_and_responses(complete(recordings[index], options).signals, [])
        length = min(_length(channels), MAX_LOADED_VALUES // len(channels))
        samples = _block(channels, slice(0, length))
    return Measurement(samples[0], samples[1:], channels[0].known_rate_hz)


def _scale(*units: str) -> Scale:
    """Take an FRF's own unit, or those of a response and a force."""
    quantities = [quantity_of(unit) for unit in units]
    usual = ACCELERANCE.split("/") if len(units) == 2 else [ACCELERANCE]
    if quantities == ["acceleration"]:  # Some analysers label an FRF with its response's unit.
        return Scale(ACCELERANCE, si_factor(units[0]), is_assumed=True)
    quantity = "/".join(found or assumed for found, assumed in zip(quantities, usual, strict=True))
    factor = si_factor(units[0]) / (si_factor(units[1]) if len(units) == 2 else 1)
    return Scale(quantity, factor, not all(quantities))


def _check_names(names: Sequence[str]) -> None:
    seen = set()
    for name in names:
        if name_key(name) in seen:
            raise InputError(
                f"two channels are called {name!r}, so could not be matched with another file's; "
                "give each a name of its own"
            )
        seen.add(name_key(name))


def _positions_m(responses: Sequence[Channel], notes: list[str]) -> np.ndarray | None:
    places = [channel.position_m for channel in responses if channel.position_m is not None]
    if not places:
        return None
    if lacking := [channel.name for channel in responses if channel.position_m is None]:
        notes.append(f"no position is used, since {listed(lacking)} have none; give --position")
        return None
    try:
        return Layout().positions_m(places)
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


def _force_and_responses(signals: Sequence[Channel], notes: list[str]) -> list[Channel]:
    names = listed([signal.name for signal in signals])
    if len(signals) < 2:
        raise InputError(f"an FRF needs a force and a response, but the only channel is {names}")
    force = next((signal for signal in signals if signal.is_force), None)
    if force is None:
        raise InputError(
            f"the file does not say which channel is the force; give --force with one of {names}"
        )
    responses = [
        signal
        for signal in signals
        if signal is not force
        and signal.rate_hz == force.rate_hz
        and (quantity := quantity_of(signal.unit)) not in ("force", "temperature", "time", "rpm")
        and (quantity == "acceleration" or not _NO_RESPONSE.fullmatch(name_key(signal.name)))
    ]
    others = [signal for signal in signals if signal is not force and signal not in responses]
    for signal in others:
        if (
            quantity_of(signal.unit) == "acceleration"
            and signal.known_rate_hz != force.known_rate_hz
        ):
            raise InputError(
                f"{signal.name} is sampled at {signal.rate_hz:g} Hz and the force at "
                f"{force.rate_hz:g} Hz; leave it out by choosing the others with --channel"
            )
    if not responses:
        raise InputError(f"none of {names} is a response at the sample rate of {force.name}")
    if others:
        notes.append(f"left out as no responses to the force: {listed([c.name for c in others])}")
    return [force, *responses]


def _length(channels: Sequence[Channel]) -> int:
    return min(len(channel.values) for channel in channels)


def _block(channels: Sequence[Channel], part: slice) -> np.ndarray:
    block = np.empty((len(channels), part.stop - part.start))
    for row, channel in zip(block, channels, strict=True):
        np.multiply(channel.values[part], si_factor(channel.unit), out=row, dtype=float)
    return block


def _estimated(
    channels: Sequence[Channel],
    options: ReadOptions,
    notes: list[str],
    progress: Callable[[int, int], None],
) -> Repeat:
    rate_hz, length = channels[0].known_rate_hz, _length(channels)
    sensors = [channel.name for channel in channels[1:]]
    window = round(options.window * rate_hz) if options.window else None
    if length < (needed := max(MIN_SAMPLES, window or 0)):
        told = "".join(f" ({note})" for note in notes if "cut short" in note)
        raise InputError(f"{length} samples are too few for an FRF, which needs {needed}{told}")
    if length < max(len(channel.values) for channel in channels):
        notes.append(f"its channels differ in length; the first {length} samples were used")
    force = _block(channels[:1], slice(0, min(length, BLOCK_VALUES)))[0]
    if options.excitation == "impact" or (options.excitation is None and is_impact(force)):
        starts, room = find_hits(force, rate_hz)
        if window is not None and window > room:
            raise InputError(f"a hit has {room / rate_hz:.3g} s; give a --window no longer")
        window = window or room
        notes.append(f"read as {len(starts)} hammer hit{'s' * (len(starts) > 1)}, with no taper")
        if len(force) < length:
            notes.append(f"only the first {len(force) / rate_hz:.0f} s were searched for hits")
        hits = (_block(channels, slice(start, start + window)) for start in starts)
        return examine(hits, rate_hz, sensors, window=window, taper="boxcar")

    def blocks() -> Iterator[np.ndarray]:
        parts = list(slices(length, len(channels)))
        for done, part in enumerate(parts, start=1):
            yield _block(channels, part)
            if len(parts) > 10:
                progress(done, len(parts))

    return examine(blocks(), rate_hz, sensors, window=window or default_window(rate_hz, length))
