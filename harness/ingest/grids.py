"""One set of frequency lines for all files, where that is sound."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.ingest.takes import Take
from harness.measurement import Frf, to_db
from harness.setup import PASSBAND
from virtual_rig.errors import InputError

MAX_SPACING_RATIO = 8
MAX_WINDOW_RATIO = 4
MAX_INTERPOLATION_DB = 0.25
MIN_COVERAGE = 0.95
_SAME_LINE = 0.02
"""Lines within this share of their spacing are one line, rounded."""


def on_one_grid(takes: Sequence[Take], band: tuple[float, float] | None = None) -> list[Take]:
    """Bring all to the lines of the coarsest, over the range that they share."""
    takes = _with_one_window(takes)
    first_hz = takes[0].repeat.frf.frequency_hz
    if all(np.array_equal(take.repeat.frf.frequency_hz, first_hz) for take in takes):
        return takes
    finest = min(takes, key=lambda take: take.spacing_hz)
    widest_hz = max(take.spacing_hz for take in takes)
    coarsest = next(take for take in takes if take.spacing_hz > widest_hz * (1 - _SAME_LINE))
    if widest_hz > MAX_SPACING_RATIO * (1 + _SAME_LINE) * finest.spacing_hz:
        raise InputError(
            f"{coarsest} has frequency lines {widest_hz:.4g} Hz apart and {finest} "
            f"{finest.spacing_hz:.4g} Hz; measure both with one resolution"
        )
    hz = coarsest.repeat.frf.frequency_hz
    if len(rates := {take.rate_hz for take in takes if take.rate_hz}) > 1:
        hz = hz[hz <= PASSBAND * min(rates)]
    covered = [_covers(take.repeat.frf.frequency_hz, hz) for take in takes]
    shared = np.logical_and.reduce(covered)
    _check_overlap(takes, hz[shared], band)
    if min(shared.sum(), *map(np.count_nonzero, covered)) < max(map(np.count_nonzero, covered)):
        lacking = takes[int(np.argmin([mask.sum() for mask in covered]))]
        lacking.notes.append(
            "it lacks lines that other files have, and may be cut short; only "
            f"{shared.sum()} lines from {hz[shared][0]:g} to {hz[shared][-1]:g} Hz are compared"
        )
    return [_resampled(take, hz[shared]) for take in takes]


def on_same_lines(takes: Sequence[Take]) -> list[Take]:
    """Allow the lines to differ by their rounding only."""
    first, *others = takes = _with_one_window(takes)
    hz = first.repeat.frf.frequency_hz
    for take in others:
        own_hz = take.repeat.frf.frequency_hz
        if len(own_hz) != len(hz) or (abs(own_hz - hz) > _SAME_LINE * np.gradient(hz)).any():
            raise InputError(
                f"{take} has {len(own_hz)} frequency lines from {own_hz[0]:g} to {own_hz[-1]:g} "
                f"Hz, but {first} has {len(hz)} from {hz[0]:g} to {hz[-1]:g} Hz; "
                "give files that share their lines, none cut short"
            )
    return [_resampled(take, hz) for take in takes]


def _with_one_window(takes: Sequence[Take]) -> list[Take]:
    """Estimate time records anew, so that all have the same resolution and the same leakage."""
    records = [take for take in takes if take.again]
    if not records:
        return list(takes)
    shortest = max(records, key=lambda take: take.spacing_hz)
    longest = min(records, key=lambda take: take.spacing_hz)
    if shortest.spacing_hz > MAX_WINDOW_RATIO * longest.spacing_hz:
        raise InputError(
            f"{shortest} is too short, or cut short: it allows windows of "
            f"{1 / shortest.spacing_hz:.3g} s, and {longest} of {1 / longest.spacing_hz:.3g} s"
        )
    tables = [take for take in takes if not take.again]
    window_s = 1 / max(take.spacing_hz for take in tables or records)
    harmonised = []
    for take in takes:
        if take.again and take.rate_hz and abs(window_s - 1 / take.spacing_hz) * take.rate_hz > 0.6:
            try:
                take = replace(take.again(window_s), part=take.part, origin=take.origin)
            except InputError as error:
                raise InputError(f"{error}, to match the other files' frequency lines") from None
            take.notes.append(f"its window is {window_s:.4g} s, to match the other files")
        harmonised.append(take)
    return harmonised


def _covers(own_hz: np.ndarray, hz: np.ndarray) -> np.ndarray:
    """Say which lines lie on or closely between one's own."""
    if len(hz) < 2:
        return np.zeros(len(hz), bool)
    spacing = np.gradient(hz)
    above = np.clip(np.searchsorted(own_hz, hz), 1, len(own_hz) - 1)
    low, high = own_hz[above - 1], own_hz[above]
    is_on = np.minimum(abs(hz - low), abs(hz - high)) <= _SAME_LINE * spacing
    return is_on | ((low < hz) & (hz < high) & (high - low < 1.5 * spacing))


def _check_overlap(takes: Sequence[Take], hz: np.ndarray, band: tuple[float, float] | None) -> None:
    """Damage could hide in what is left out. A lower sample rate is a choice, not a loss."""
    own_hz = takes[0].repeat.frf.frequency_hz
    top_hz = min(PASSBAND * (take.rate_hz or np.inf) for take in takes)
    low, high = band or (0, np.inf)
    low, high = max(low, own_hz[0]), min(high, own_hz[-1], top_hz)
    inside = (hz[1:] > low) & (hz[:-1] < high)
    steps = np.diff(hz)[inside]
    if len(hz) > 2 and (
        low >= high
        or steps[steps < 10 * np.median(np.diff(hz))].sum() >= MIN_COVERAGE * (high - low)
    ):
        return
    narrowest = min(
        takes[1:], key=lambda take: np.ptp(np.clip(take.repeat.frf.frequency_hz, low, high))
    )
    other_hz = narrowest.repeat.frf.frequency_hz
    raise InputError(
        f"{narrowest} covers {other_hz[0]:g} to {other_hz[-1]:g} Hz, only part of the frequency "
        f"range of {takes[0]}, {own_hz[0]:g} to {own_hz[-1]:g} Hz; if it is not cut short, "
        "give a --band that both cover"
    )


def _resampled(take: Take, hz: np.ndarray) -> Take:
    frf = take.repeat.frf
    place = np.interp(hz, frf.frequency_hz, np.arange(len(frf.frequency_hz)))
    below = np.floor(place + _SAME_LINE).astype(int)
    share = np.where(place - below < _SAME_LINE, 0, place - below)
    above = below + (share > 0)
    h, coherence = frf.h[:, below], None
    if share.any():
        _check_interpolation(take, below, share)
        with np.errstate(all="ignore"):  # Straight lines in dB and phase.
            h = np.where(share > 0, h * (frf.h[:, above] / h) ** share, h)
        take.notes.append(f"it was interpolated to lines {np.median(np.diff(hz)):.5g} Hz apart")
    elif np.median(np.diff(below)) > 1:
        take.notes.append(f"it was thinned to lines {np.median(np.diff(hz)):.5g} Hz apart")
    if frf.coherence is not None:
        coherence = np.minimum(frf.coherence[:, below], frf.coherence[:, above])
    if take.rate_hz and hz[-1] < 0.9 * frf.frequency_hz[-1]:
        take.notes.append(f"it is compared up to {hz[-1]:.0f} Hz, where other files end")
    return replace(take, repeat=replace(take.repeat, frf=Frf(hz, h, coherence, frf.averages)))


def _check_interpolation(take: Take, below: np.ndarray, share: np.ndarray) -> None:
    """Estimate the error from the curvature: a straight line misses by t (1 - t) / 2 of it."""
    with np.errstate(invalid="ignore"):
        curvature = np.diff(to_db(take.repeat.frf.h), 2)
        error_db = curvature[:, np.clip(below, 0, curvature.shape[1] - 1)] * share * (1 - share) / 2
    worst_db = np.sqrt(np.square(np.where(np.isfinite(error_db), error_db, 0)).mean(axis=1)).max()
    if worst_db > MAX_INTERPOLATION_DB:
        raise InputError(
            f"{take}: its frequency lines, {take.spacing_hz:.5g} Hz apart, are not those of the "
            f"other files, and interpolating would be wrong by about {worst_db:.2g} dB rms; "
            "measure all with one resolution"
        )
