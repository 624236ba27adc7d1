"""Healthy comparisons made from a baseline's own repeats."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from harness.detection import Detector, Example, Survey, Truth
from harness.judging import ask
from harness.training.thresholds import tail_threshold
from virtual_rig.protocols import Drift
from virtual_rig.streams import stream

COMPARISONS = 100
FOLDS = 10


def healthy_examples(survey: Survey, inspection_repeats: int) -> list[Example]:
    """Return one pass over the repeats, each part in turn playing the inspection."""
    if survey.repeats < 2:
        return []
    rng = stream(0, "baseline examples")
    held = min(inspection_repeats, survey.repeats // 2)
    parts = islice(_folds(survey, held, rng), min(survey.repeats // held, COMPARISONS))
    return [
        Example(survey.select(rest), _drifted(survey.select(part), rng), Truth())
        for rest, part in parts
    ]


def held_out_threshold(
    fit: Callable[[Survey], Detector], survey: Survey, inspection_repeats: int, *, refits: bool
) -> float | None:
    """Score repeats that ``fit`` was not given. None if any cannot be scored."""
    rng = stream(0, "baseline splits")
    held = min(inspection_repeats, survey.repeats // 2)
    size = max(held, survey.repeats // FOLDS) if refits else held
    folds = FOLDS if refits else COMPARISONS
    scores = []
    for rest, part in islice(_folds(survey, size, rng), folds):
        baseline = survey.select(rest)
        detector = fit(baseline)
        for turn in range(COMPARISONS // folds):
            inspection = survey.select(np.roll(part, turn * held)[:held])
            if (score := ask(detector, baseline, _drifted(inspection, rng)).score) is None:
                return None
            scores.append(score)
    return tail_threshold(scores)


def _folds(
    survey: Survey, size: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    # Sorted by content, so that the order of the files does not matter.
    order = np.argsort(survey.repeats_db.sum(axis=(1, 2)))
    while True:
        order = rng.permutation(order)
        for _ in range(survey.repeats // size):
            order = np.roll(order, size)
            yield order[size:], order[:size]


def _drifted(survey: Survey, rng: np.random.Generator) -> Survey:
    """Add the drift that repeats of one survey cannot show: stiffness, and each sensor's gain."""
    drift = Drift()
    stretch = np.sqrt(1 + drift.modulus * rng.standard_normal())
    gain_db = np.sqrt(2) * drift.gain_db * rng.standard_normal((len(survey.sensors), 1))
    lines = np.arange(len(survey.frequency_hz))
    place = np.interp(survey.frequency_hz / stretch, survey.frequency_hz, lines)
    # Move whole lines and add the mean's slope for the rest: interpolating would smooth scatter.
    nearest = np.rint(place).astype(int)
    slope_db = np.gradient(survey.magnitude_db, axis=-1)[:, nearest]
    change_db = gain_db + slope_db * (place - nearest)
    return replace(survey, h=survey.h[..., nearest] * 10 ** (change_db / 20))
