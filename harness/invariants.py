"""Changes to a pair of surveys that must not sway a detector, whatever the damage."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from harness.detection import Detector, Finding, Survey
from harness.judging import ask
from harness.measurement import Measurement, StoredMeasurements

Invariant = Literal["sensor_order", "common_scale", "non_finite"]

SCORE_TOLERANCE = 1e-3
"""Relative. Sums in single precision depend on their order."""
_FACTORS = (1024.0, 1 / 1024)  # Powers of two, so that scaling rounds nothing.


def first_breach(
    invariants: Iterable[Invariant], detector: Detector, baseline: Survey, inspection: Survey
) -> str | None:
    """Return a sentence that starts with the name of the first invariant broken, or None."""
    for name in invariants:
        for breach in _BREACHES[name](detector, baseline, inspection):
            return f"{name}: {breach}"
    return None


def _sensor_order(detector: Detector, baseline: Survey, inspection: Survey) -> Iterator[str]:
    order = np.arange(len(baseline.sensors))
    changes = {
        "the sensors in reverse order": partial(_reordered, order[::-1]),
        "the first sensor listed last": partial(_reordered, np.roll(order, -1)),
    }
    return _differences(detector, baseline, inspection, changes)


def _common_scale(detector: Detector, baseline: Survey, inspection: Survey) -> Iterator[str]:
    if not inspection.measurements:
        return iter(["there are no samples to scale; set fidelity: samples"])
    changes = {f"force and responses times {f:g}": partial(_scaled, f) for f in _FACTORS}
    return _differences(detector, baseline, inspection, changes)


def _non_finite(detector: Detector, baseline: Survey, inspection: Survey) -> Iterator[str]:
    """Ask the detector itself: the harness's own guards would hide a careless answer."""
    for value in (math.nan, math.inf):
        for sensor, is_whole in ((0, True), (-1, True), (-1, False)):
            place = f"{'all' if is_whole else 'one value'} of {baseline.sensors[sensor]}"
            spoil = partial(_spoiled, value, sensor, is_whole)
            if _finds_no_change(detector, baseline, spoil(inspection)):
                yield f"no change detected with {value} in {place} in the inspection"
            if _finds_no_change(detector, spoil(baseline), inspection):
                yield f"no change detected with {value} in {place} in the baseline"


_BREACHES = {
    "sensor_order": _sensor_order,
    "common_scale": _common_scale,
    "non_finite": _non_finite,
}


def _finds_no_change(detector: Detector, baseline: Survey, inspection: Survey) -> bool:
    # Where warnings are errors, one about NaN would pass for a refusal.
    with warnings.catch_warnings(action="ignore"):
        try:
            damaged = detector.assess(baseline, inspection).damaged
        except Exception:
            return False
    return damaged is not None and not damaged


def _differences(
    detector: Detector,
    baseline: Survey,
    inspection: Survey,
    changes: dict[str, partial[Survey]],
) -> Iterator[str]:
    before = ask(detector, baseline, inspection)
    for described, change in changes.items():
        after = ask(detector, change(baseline), change(inspection))
        if difference := _difference(before, after):
            yield f"with {described}, {difference}"


def _difference(before: Finding, after: Finding) -> str | None:
    if after.damaged is None and before.damaged is not None:
        return f"there is no answer: {after.note}"
    for field in ("damaged", "severity", "cells", "quarters"):
        if (old := getattr(before, field)) != (new := getattr(after, field)):
            return f"{field} goes from {old} to {new}"
    scores: dict[str, tuple[float | None, float | None]]
    scores = {"the score": (before.score, after.score)}
    for name, score in before.sensor_scores.items():
        scores[f"the score of {name}"] = (score, after.sensor_scores.get(name))
    for name, (old, new) in scores.items():
        if old is None or new is None:
            if old != new:
                return f"{name} goes from {old} to {new}"
        elif not math.isclose(old, new, rel_tol=SCORE_TOLERANCE, abs_tol=1e-9):
            return f"{name} goes from {old:.5g} to {new:.5g}"
    return None


def _reordered(order: np.ndarray, survey: Survey) -> Survey:
    """Each sensor keeps its name, its place and its data."""
    return replace(
        survey,
        sensors=tuple(survey.sensors[index] for index in order),
        h=survey.h[:, order],
        coherence=None if survey.coherence is None else survey.coherence[:, order],
        positions_m=None if survey.positions_m is None else survey.positions_m[order],
        measurements=_changed(survey, lambda m: replace(m, responses=m.responses[order])),
    )


def _scaled(factor: float, survey: Survey) -> Survey:
    def scale(m: Measurement) -> Measurement:
        return replace(m, force=factor * m.force, responses=factor * m.responses)

    return replace(survey, measurements=_changed(survey, scale))


def _spoiled(value: float, sensor: int, is_whole: bool, survey: Survey) -> Survey:
    def spoil(values: np.ndarray) -> np.ndarray:
        spoiled = np.array(values)
        spoiled[..., sensor, slice(None) if is_whole else values.shape[-1] // 2] = value
        return spoiled

    return replace(
        survey,
        h=spoil(survey.h),
        measurements=_changed(survey, lambda m: replace(m, responses=spoil(m.responses))),
    )


def _changed(survey: Survey, change: Callable[[Measurement], Measurement]) -> Sequence[Measurement]:
    def load(index: int) -> Measurement:
        return change(survey.measurements[index])

    return StoredMeasurements([partial(load, i) for i in range(len(survey.measurements))])
