"""Stretches in which a channel falls silent: dropouts and pulled cables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.measurement import Problem
from harness.signal.excitation import RAMP_S
from harness.validity.blame import problem
from harness.validity.outline import Outline

_FALL, _OWN_FALL = 12.0, 18.0
"""How many times quieter a gap is than the signal beside it."""
_SLIGHT_FALL = 4.0
_NEARBY = 3
"""Frames from a gap to the middle of the three that it is compared with."""
_MOST_GAPS = 2000
_LONGEST_LULL = 40
_AUDIBLE = 0.1
_RESOLUTION = 1e-5


class _Gap(NamedTuple):
    frame: int
    lasts: bool


def gaps_in_own_drive(outline: Outline, channels: Sequence[str], period: int) -> list[Problem]:
    """Our drives keep their level from one period to the next, except on the ramps."""
    ramp = round(RAMP_S / 2 * outline.rate_hz / outline.frame)
    levels, lag = outline.levels[:, ramp:-ramp], round(period / outline.frame)
    loud = np.sort(levels)[:, None, 4 * levels.shape[1] // 5]
    before = _levels_at(levels, lag)
    after = _levels_at(levels[:, 2 * lag + 2 :: -1], lag)[:, ::-1]
    # The first period lacks the ringing that one leaves to the next, so only its loud part counts.
    usual = before * (before > _AUDIBLE * loud)
    usual[:, : lag + 1] = (after * (after > loud / 2))[:, : lag + 1]
    silent = _OWN_FALL * _louder_of_two(levels) < usual
    gaps = {}
    for channel in np.flatnonzero(silent.any(axis=1)):
        first = int(silent[channel].argmax())
        lasts = _SLIGHT_FALL * levels[channel, first:].max() < before[channel, first]
        gaps[int(channel)] = _Gap(first + ramp, lasts and first + lag < levels.shape[1])
    return _named(gaps, outline, channels)


def gaps_after_hits(outline: Outline, channels: Sequence[str]) -> list[Problem]:
    """A hammer's force is silent by nature, and a response dies away, but never to a constant."""
    before = _levels_at(outline.levels, _NEARBY)
    cut = (outline.levels == 0) & (before > _FALL * _floor(outline))
    gaps = {}
    for channel in 1 + np.flatnonzero(cut[1:].any(axis=1)):
        first, levels = int(cut[channel].argmax()), outline.levels[channel]
        lasts = not levels[first:].any()
        if not lasts or before[channel, first] > levels.max() / 100:  # Else it is padding.
            gaps[int(channel)] = _Gap(first, lasts)
    return _named(gaps, outline, channels)


def gaps_in_any_drive(outline: Outline, channels: Sequence[str]) -> list[Problem]:
    """Another lab's drive may start late, stop early, or come in bursts or sweeps."""
    levels = np.maximum(outline.levels, _floor(outline))
    # A coarse converter reads a quiet channel as constant, apart from a flicker here and there.
    flickers = (outline.levels > 0) & (outline.levels < outline.step[:, None])
    constant = (outline.levels == 0) & (flickers.sum(axis=1, keepdims=True) < 3)
    gaps = _abrupt_gaps(levels, constant)
    # Played backwards, a gap at the very start has an edge to be found by.
    for channel, gap in _abrupt_gaps(levels[:, ::-1], constant[:, ::-1], only_lasting=True).items():
        gaps.setdefault(channel, _Gap(levels.shape[1] - 1 - gap.frame, lasts=False))
    return _named(gaps, outline, channels)


def _abrupt_gaps(
    levels: np.ndarray, constant: np.ndarray, *, only_lasting: bool = False
) -> dict[int, _Gap]:
    before = _levels_at(levels, _NEARBY)
    fall = before / np.where(constant, levels, _louder_of_two(levels))
    if not (suspects := np.flatnonzero((fall > _FALL).any(axis=1))).size:
        return {}
    force_falls = fall[0] > _SLIGHT_FALL
    period = _period(_onsets(force_falls))
    exact_period = _period(_onsets(force_falls & constant[0]))
    gaps, loud_force = {}, np.quantile(levels[0], 0.8)
    for channel in suspects:
        is_restless = len(_onsets(fall[channel] > _SLIGHT_FALL)) > 2
        for first in _onsets(fall[channel] > _FALL)[:_MOST_GAPS]:
            back = _SLIGHT_FALL * levels[channel, first:] > before[channel, first]
            lasts = not back.any()
            end = levels.shape[1] if lasts else first + max(int(back.argmax()), 1)
            is_exact = constant[channel, first:end].any()
            is_a_burst = end - first < (exact_period if is_exact else period)
            kept = np.median(levels[:, (first + end) // 2 : end], axis=1) / before[:, first]
            is_long = lasts and end - first > _LONGEST_LULL
            with_force = force_falls[first : first + 2].any()
            if channel == 0:  # The structure shows whether it is still being driven.
                is_clear = is_exact or is_long or not lasts
                is_fault = is_clear and not is_a_burst and np.median(kept[1:]) > 0.5
            elif with_force:
                is_fault = not (lasts or is_a_burst)
            else:
                is_driven = np.median(levels[0, first:end]) > _AUDIBLE * loud_force
                is_fault = is_driven and (is_exact or is_long or not (is_restless or lasts))
            is_fault |= is_exact and not (lasts or is_a_burst)
            if is_fault and (lasts or not only_lasting):
                gaps[int(channel)] = _Gap(int(first), lasts)
                if with_force and fall[0, first : first + 2].max() > _FALL and not period:
                    gaps.setdefault(0, gaps[int(channel)])
                break
    return gaps


def _floor(outline: Outline) -> np.ndarray:
    """Below this a level means nothing: it is less than a converter's step."""
    floor = np.maximum(outline.step / 3, _RESOLUTION * outline.levels.max(axis=1, initial=0))
    return np.maximum(floor, np.finfo(np.float32).tiny)[:, None]


def _levels_at(levels: np.ndarray, lag: int) -> np.ndarray:
    """Return the least of the three levels around ``lag`` frames earlier, or 0 at the start."""
    least = np.minimum(np.minimum(levels[:, :-2], levels[:, 1:-1]), levels[:, 2:])
    earlier = np.zeros_like(levels)
    later = earlier[:, lag + 1 :]
    later[:] = least[:, : later.shape[1]]
    return earlier


def _louder_of_two(levels: np.ndarray) -> np.ndarray:
    return np.maximum(levels, np.hstack([levels[:, 1:], levels[:, -1:]]))


def _onsets(mask: np.ndarray) -> np.ndarray:
    frames = np.flatnonzero(mask)
    return frames[np.diff(frames, prepend=-np.inf) > _NEARBY]


def _period(onsets: np.ndarray) -> int:
    """Return the spacing of three or more regular onsets, or 0. Some may have been missed."""
    if len(onsets) < 3:
        return 0
    spacings = np.diff(onsets)
    period = int(np.quantile(spacings, 0.25, method="lower"))
    multiples = spacings / period
    return period if np.median(np.abs(multiples - np.round(multiples))) < 0.05 else 0


def _named(gaps: dict[int, _Gap], outline: Outline, channels: Sequence[str]) -> list[Problem]:
    def when(gap: _Gap) -> str:
        return f"{gap.frame * outline.frame / outline.rate_hz:.2f} s"

    if len(gaps) == len(channels):
        return [problem("dropout", None, f"every channel is silent at {when(gaps[0])}")]
    return [
        problem("unplugged", channels[channel], f"it is silent from {when(gap)} on")
        if gap.lasts
        else problem("dropout", channels[channel], f"it is silent for a time at {when(gap)}")
        for channel, gap in sorted(gaps.items())
    ]
