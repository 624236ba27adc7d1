"""Fit one dimension of the host. Each value that is tried costs a build of the mesh."""

import math
from collections.abc import Callable

import numpy as np

from harness.model_update.fitting import Estimate

FIRST_STEP = math.log(1.5)
MOST_BUILDS = 6
CLOSE_ENOUGH = 0.04
"""A value this near, relatively, to one that was tried is not worth another build."""


def search_dimension(key: str, was: float, misfit_at: Callable[[float], float]) -> Estimate:
    """Walk downhill until the least misfit has a worse value on each side, then close in on it.

    The interval holds the values whose own error would be no larger than the misfit that is left
    at the best one, since the data cannot tell the one from the other.
    """
    squares: dict[float, float] = {}
    place: float | None = 0.0
    while place is not None and len(squares) < MOST_BUILDS:
        squares[place] = misfit_at(was * math.exp(place)) ** 2
        place = _next_place(squares)
    best = min(squares, key=squares.__getitem__)
    if (three := _bracket(squares)) is None:
        found = was * math.exp(best)
        return Estimate(key, was, found, *((0, found) if best < 0 else (found, math.inf)))
    bend = np.polyfit(three, [squares[place] for place in three], 2)[0]
    return Estimate.from_logarithm(key, was, best, math.sqrt(squares[best] / bend))


def _bracket(squares: dict[float, float]) -> list[float] | None:
    places = sorted(squares)
    index = places.index(min(squares, key=squares.__getitem__))
    return places[index - 1 : index + 2] if 0 < index < len(places) - 1 else None


def _next_place(squares: dict[float, float]) -> float | None:
    best = min(squares, key=squares.__getitem__)
    if (three := _bracket(squares)) is None:
        return best + (FIRST_STEP if best == max(squares) else -FIRST_STEP)
    bend, slope, _ = np.polyfit(three, [squares[place] for place in three], 2)
    vertex = float(-slope / (2 * bend))
    return None if min(abs(vertex - place) for place in three) < CLOSE_ENOUGH else vertex
