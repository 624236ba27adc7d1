"""Clipping, known by equal values piling up at an extreme. No range or unit need be known."""

import math

import numpy as np

from harness.measurement import Problem
from harness.validity.blame import problem

_CHANCE = 1e-8
_LEVELS_BELOW = 4
_LEVELS_FOR_STEP = 32
_NEAR = 0.01
"""A sine crowds into this share of its swing, and a computed one may reach its peak exactly."""
_BEYOND_DOUBT = 14
_SMOOTH_PEAK = 3
"""A sine dwells this much longer on a converter's top step than on those below it."""


def piles_up(values: np.ndarray, swing: float | None = None) -> bool:
    """Say whether more values share the highest level than rounding and chance can explain.

    ``swing`` is the signal's peak-to-peak size, if the values do not show it.
    """
    levels, counts = np.unique(values, return_counts=True)
    tied = int(counts[-1])
    if len(levels) <= _LEVELS_BELOW or 2 * tied > len(values):
        return False  # A level that holds most of the values is the signal at rest.
    levels, below = levels.astype(float), counts[-1 - _LEVELS_BELOW : -1].mean()
    near = counts[levels > levels[-1] - _NEAR * (swing or levels[-1] - levels[0])].sum() - tied
    if tied < max(_SMOOTH_PEAK * below, near / 2):
        return False
    if tied > _BEYOND_DOUBT * below:
        return True
    # A periodic signal repeats every level, so ties are counted in units of the levels below.
    ties, step = tied / below, np.diff(levels[-_LEVELS_FOR_STEP:]).min()
    expected = _SMOOTH_PEAK * _LEVELS_BELOW * step / (levels[-1] - levels[-1 - _LEVELS_BELOW])
    return (ties - 1) * math.log(expected) - expected - math.lgamma(ties) < math.log(_CHANCE)


def piles_up_between_ties(spans: np.ndarray, peaks: np.ndarray) -> bool:
    """Test the samples of the spans that share the commonest peak."""
    levels, counts = np.unique(peaks, return_counts=True)
    level = levels[counts.argmax()]
    first, *_, last = np.flatnonzero(peaks == level)
    return piles_up(spans[first : last + 1].ravel())


def why_at_rail(channel: str, samples: np.ndarray) -> Problem:
    """Explain a block that reaches the end of its range.

    An open IEPE input jumps to the rail and stays there. An overload only touches it.
    """
    size = np.abs(samples)
    arrival = int(np.argmax(size == size.max()))
    held = samples[arrival:][:16]
    if (held == held[0]).all() and size[:arrival].max(initial=0) < size[arrival] / 2:
        return problem("unplugged", channel, "it jumped to the end of its range and stayed there")
    return problem("clipping", channel, "it reached the end of its range")
