"""From the time records in a file to their FRF, a block at a time."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from harness.formats import open_recordings
from harness.formats.labels import name_key
from harness.formats.recording import BLOCK_VALUES, Channel, listed, slices
from harness.formats.units import quantity_of, si_factor
from harness.ingest.channels import complete
from harness.ingest.hits import find_hits, is_impact
from harness.ingest.options import Reading
from harness.measurement import Measurement, Repeat
from harness.signal.frf import default_window
from harness.validity import examine
from virtual_rig.errors import InputError

MIN_SAMPLES = 256
MAX_LOADED_VALUES = 6_000_000
"""A detector that asks for samples gets no more of one record than this."""

_NO_RESPONSE = re.compile(r"drive.*|trig(ger)?|tach.*|temp(erature)?\d*|source|command")


def force_and_responses(signals: Sequence[Channel], notes: list[str]) -> list[Channel]:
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


def si_block(channels: Sequence[Channel], part: slice) -> np.ndarray:
    block = np.empty((len(channels), part.stop - part.start))
    for row, channel in zip(block, channels, strict=True):
        with np.errstate(all="ignore"):
            np.multiply(channel.values[part], si_factor(channel.unit), out=row, dtype=float)
    return block


def estimate(
    channels: Sequence[Channel],
    options: Reading,
    notes: list[str],
    progress: Callable[[int, int], None],
) -> Repeat:
    rate_hz, length = channels[0].known_rate_hz, _length(channels)
    sensors = [channel.name for channel in channels[1:]]
    window = round(options.window * rate_hz) if options.window else None
    if length < (needed := max(MIN_SAMPLES, window or 0)):
        raise InputError(f"{length} samples are too few for an FRF, which needs {needed}")
    if length < max(len(channel.values) for channel in channels):
        notes.append(f"its channels differ in length; the first {length} samples were used")
    force = si_block(channels[:1], slice(0, min(length, BLOCK_VALUES)))[0]
    if options.excitation == "impact" or (options.excitation is None and is_impact(force)):
        starts, room = find_hits(force, rate_hz)
        if window is not None and window > room:
            raise InputError(f"a hit has {room / rate_hz:.3g} s; give a --window no longer")
        window = window or room
        notes.append(f"read as {len(starts)} hammer hit{'s' * (len(starts) > 1)}, with no taper")
        if len(force) < length:
            notes.append(f"only the first {len(force) / rate_hz:.0f} s were searched for hits")
        hits = (si_block(channels, slice(start, start + window)) for start in starts)
        return examine(hits, rate_hz, sensors, window=window, taper="boxcar")

    def blocks() -> Iterator[np.ndarray]:
        parts = list(slices(length, len(channels)))
        for done, part in enumerate(parts, start=1):
            yield si_block(channels, part)
            if len(parts) > 10:
                progress(done, len(parts))

    return examine(blocks(), rate_hz, sensors, window=window or default_window(rate_hz, length))


def load_samples(path: Path, index: int, options: Reading) -> Measurement:
    with open_recordings(path, options.hints) as recordings:
        channels = force_and_responses(complete(recordings[index], options).signals, [])
        length = min(_length(channels), MAX_LOADED_VALUES // len(channels))
        samples = si_block(channels, slice(0, length))
    return Measurement(samples[0], samples[1:], channels[0].known_rate_hz)
