"""Checks on one time record, made in the same pass that estimates its FRF."""

from collections.abc import Iterable, Sequence

import numpy as np

from harness.measurement import FORCE_CHANNEL, Frf, Problem, Repeat
from harness.signal.frf import Estimator, Taper
from harness.validity import gaps, noise
from harness.validity.blame import problem
from harness.validity.outline import Outline
from harness.validity.steadiness import WatchedSpectra


def examine(
    blocks: Iterable[np.ndarray],
    rate_hz: float,
    sensors: Sequence[str],
    *,
    window: int | None = None,
    estimator: Estimator = "H1",
    taper: Taper = "hann",
    steady: range | None = None,
) -> Repeat:
    """Reduce (channel, sample) blocks, force first, to an FRF and what is wrong with them.

    Every sample is checked; only those in ``steady`` go into the FRF. Giving it says that the
    record holds one of our own drives, which allows tighter checks. Without it, a ``boxcar``
    taper says that the record holds hammer hits.
    """
    spectra = WatchedSpectra(rate_hz, window, taper, sensors, own_drive=steady is not None)
    channels = (FORCE_CHANNEL, *sensors)
    has_hits = steady is None and taper == "boxcar"
    outline, seen = Outline(len(channels), rate_hz, has_hits=has_hits), 0
    with np.errstate(all="ignore"):  # Dead and non-finite channels are what is being looked for.
        for piece in outline.pieces(blocks):
            used = piece
            if steady is not None:
                used = piece[:, max(steady.start - seen, 0) : max(steady.stop - seen, 0)]
            spectra.add(used[0], used[1:])
            seen += piece.shape[1]
        frf = spectra.frf(estimator)
        problems = _unusable(outline, channels)
        if not problems and has_hits:
            problems = (
                gaps.gaps_after_hits(outline, channels)
                or _clipped(outline, channels)
                or noise.no_ringing(outline, spectra, sensors)
            )
        elif not problems:
            problems = _diagnose(outline, spectra, frf, channels, own_drive=steady is not None)
    return Repeat(tuple(sensors), frf, problems=tuple(problems))


def _diagnose(
    outline: Outline, spectra: WatchedSpectra, frf: Frf, channels: Sequence[str], *, own_drive: bool
) -> list[Problem]:
    """One fault trips several checks, so the first to find anything is the one that names it."""
    if own_drive:
        silences = gaps.gaps_in_own_drive(outline, channels, spectra.window)
    else:
        silences = gaps.gaps_in_any_drive(outline, channels)
    if problems := silences or _clipped(outline, channels) or noise.hum(spectra, frf, channels):
        return problems
    changes = spectra.changes()
    # A polarity that changes half way leaves no coherence, just as a dead sensor does.
    if any(change.kind == "reversed" for change in changes):
        return changes
    return (
        noise.only_noise(spectra, frf, channels[1:])
        or noise.drift(outline, spectra, channels, own_drive=own_drive)
        or (noise.rattle(spectra) if own_drive else [])
        or changes
    )


def _unusable(outline: Outline, channels: Sequence[str]) -> list[Problem]:
    problems = []
    for channel, (high, low) in zip(channels, outline.peaks.max(axis=-1).T, strict=True):
        if not np.isfinite([high, low]).all():
            problems.append(problem("non_finite", channel, "it holds samples that are not numbers"))
        elif high == -low:
            problems.append(problem("unplugged", channel, "it never changes"))
    return problems


def _clipped(outline: Outline, channels: Sequence[str]) -> list[Problem]:
    return [
        problem("clipping", channels[index], "its peaks are cut off at one level")
        for index in np.flatnonzero(outline.clipped()).tolist()
    ]
