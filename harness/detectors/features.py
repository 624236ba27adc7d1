"""The ways in which a sample is condensed before it is classified."""

import numpy as np

from harness.detectors.learning import State

FEATURE_NAMES = (
    "mean",
    "standard deviation",
    "squared norm",
    "peak to peak",
    "maximum",
    "minimum",
    "peak frequency",
    "median",
    "mean slope",
    "mean curvature",
    "zero crossings",
)


def features(change_db: np.ndarray, frequency_hz: np.ndarray) -> np.ndarray:
    """Return FEATURE_NAMES in dB and Hz, shaped (sample, 11). Arcaro (2025), table 1."""
    change_db = change_db.astype(float)
    slope = np.diff(change_db) / np.diff(frequency_hz)
    curvature = np.diff(slope) / np.diff((frequency_hz[1:] + frequency_hz[:-1]) / 2)
    return np.column_stack(
        [
            change_db.mean(axis=1),
            change_db.std(axis=1),
            np.square(change_db).sum(axis=1),
            np.ptp(change_db, axis=1),
            change_db.max(axis=1),
            change_db.min(axis=1),
            frequency_hz[change_db.argmax(axis=1)],
            np.median(change_db, axis=1),
            slope.mean(axis=1),
            curvature.mean(axis=1),
            np.count_nonzero(np.diff(change_db < 0), axis=1),
        ]
    )


def median_of_three(change_db: np.ndarray) -> np.ndarray:
    """Filter each row. The first and last lines stay as they are."""
    left, middle, right = change_db[:, :-2], change_db[:, 1:-1], change_db[:, 2:]
    filtered = change_db.copy()
    filtered[:, 1:-1] = np.clip(middle, np.minimum(left, right), np.maximum(left, right))
    return filtered


def fit_scaling(values: np.ndarray) -> State:
    deviation = values.std(axis=0, dtype=float)
    return {
        "centre": values.mean(axis=0, dtype=float),
        "scale": np.where(deviation > 0, deviation, 1),
    }


def standardised(values: np.ndarray, state: State) -> np.ndarray:
    return ((values - state["centre"]) / state["scale"]).astype(np.float32)
