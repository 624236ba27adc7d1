"""Whether files that were given as repeats are repeats.

Averaging hides one damaged canister among healthy ones, and a baseline of unlike files sets a
threshold that no damage reaches. Either would read as no change.
"""

from collections.abc import Sequence

import numpy as np

from harness.ingest.comparison import Group
from harness.measurement import Problem

MAX_SCATTER_DB = 6.0
"""Between two repeats. Rebuilding a structure gives about 3.5, and another sensor about 10."""
STRAY_RATIO = 3.0
MIN_STRAY_DB = 2.0
"""Ordinary drift moves an FRF by almost this much."""
_KIND = "repeats_differ"
_ADVICE = {
    "baseline": "keep only repeats of one healthy arrangement in the baseline",
    "inspection": "give --each to judge every file alone, or FILE#PART for one part of a file",
}


def unlike_repeats(
    baseline: Group, inspection: Group, band_hz: tuple[float, float]
) -> tuple[Problem, ...]:
    """Return the first reason, if any, why finding no change between the two means nothing."""
    groups = {"baseline": baseline, "inspection": inspection}
    apart_db = {
        role: _distances_db(group.survey().within(*band_hz).repeats_db)
        for role, group in groups.items()
        if len(group.repeats) > 1 and not group.setup  # A run's repeats are known to be repeats.
    }
    if not apart_db:
        return ()
    sensors = baseline.repeats[0][1].sensors
    usual_db = _usual_db(list(apart_db.values()))
    for role, distances_db in apart_db.items():
        own_db = np.quantile(distances_db, 0.5, axis=-1, method="lower")
        if (typical_db := np.median(own_db, axis=1)).max() > MAX_SCATTER_DB:
            message = (
                f"the {role}'s repeats differ by {typical_db.max():.1f} dB rms, which could hide "
                "damage; if each file holds another sensor, analyse each sensor's files apart, "
                "or else give a --band that the drive reached"
            )
            return (Problem(_KIND, sensors[typical_db.argmax()], message),)
        excess = own_db / np.maximum(STRAY_RATIO * usual_db, MIN_STRAY_DB)[:, None]
        if excess.max() > 1:
            row, repeat = np.unravel_index(excess.argmax(), excess.shape)
            message = (
                f"{groups[role].repeats[repeat][0]} differs from the {role}'s other repeats by "
                f"{own_db[row, repeat]:.1f} dB rms, where {usual_db[row]:.1f} is usual, which "
                f"could hide damage; {_ADVICE[role]}"
            )
            return (Problem(_KIND, sensors[row], message),)
    return ()


def _distances_db(repeats_db: np.ndarray) -> np.ndarray:
    """Return the rms difference of each repeat from each other, as (sensor, repeat, other)."""
    repeats, sensors, lines = repeats_db.shape
    rows = (repeats_db - repeats_db.mean(axis=0)).transpose(1, 0, 2)
    products = rows @ rows.transpose(0, 2, 1) / lines
    power = products.diagonal(axis1=1, axis2=2)
    squares = np.maximum(power[:, :, None] + power[:, None] - 2 * products, 0)
    return np.sqrt(squares[:, ~np.eye(repeats, dtype=bool)]).reshape(sensors, repeats, -1)


def _usual_db(distances_db: Sequence[np.ndarray]) -> np.ndarray:
    """The lower quartile is still a distance between like files when half are unlike."""
    pooled = np.hstack([each.reshape(len(each), -1) for each in distances_db])
    return np.quantile(pooled, 0.25, axis=1)
