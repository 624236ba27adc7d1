"""The step from one score for each sensor to a finding about the canister."""

import numpy as np

from harness.detection import Finding, Survey


def change_db(baseline: Survey, inspection: Survey) -> np.ndarray:
    """Return healthy minus inspected magnitude, shaped (sensor, frequency)."""
    return baseline.magnitude_db - inspection.magnitude_db


def judge_sensors(
    survey: Survey, scores: np.ndarray, threshold: float | None, over_damage: np.ndarray
) -> Finding:
    """Call damage when any sensor passes the threshold, and name the cells of ``over_damage``.

    Damage moves every sensor a little, so passing the threshold does not place it.
    """
    if not np.isfinite(scores).all():  # NaN compares false, so would read as no change.
        unusable = np.array(survey.sensors)[~np.isfinite(scores)]
        return Finding.inconclusive(f"no usable FRF from {', '.join(unusable)}")
    score = float(scores.max())
    sensor_scores = dict(zip(survey.sensors, scores.tolist(), strict=True))
    if threshold is None:
        return Finding(None, score, sensor_scores=sensor_scores, note="it has no threshold")
    damaged = score > threshold
    marked = over_damage & (scores > threshold)
    cells = [cell for cell, mark in zip(survey.cells, marked, strict=True) if cell and mark]
    return Finding(
        damaged,
        score,
        cells=tuple(dict.fromkeys(cells)) if cells or not damaged else None,
        sensor_scores=sensor_scores,
        threshold=threshold,
    )
