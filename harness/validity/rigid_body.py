"""At low frequency a canister moves as one piece on its supports, whatever is missing from it."""

import numpy as np

from harness.detection import Survey
from harness.measurement import FORCE_CHANNEL, Problem, to_db
from harness.validity import changes
from harness.validity.blame import problem

RIGID_BODY_HZ = (15.0, 60.0)

_RIGID_DB, _RIGID_GAIN_DB = 2.0, 4.5
_SUPPORTS_HZ = (10.0, 19.0, 33.0, 70.0)
"""The supports' stiffness rules the first range, their resonance the second, mass the third."""
_OWN_DB, _SHARED_DB = 1.1, 0.7


def odd_sensors(survey: Survey) -> list[Problem]:
    """Find sensors that disagree with most others. This needs no baseline."""
    first, end = np.searchsorted(survey.frequency_hz, RIGID_BODY_HZ)
    if survey.layout is None or len(survey.sensors) < 3 or end - first < 12:
        return []
    h = survey.h[..., first:end].sum(axis=0)
    db = survey.magnitude_db[:, first:end]
    level_db = changes.middle(db - changes.middle(db.T))
    agreements = changes.middle(changes.agreement(h[:, None], h))
    alike = (np.abs(level_db) < _RIGID_DB) & (agreements > 0.8)
    if 2 * alike.sum() <= len(alike):
        return []
    problems = []
    for index in np.flatnonzero(~alike).tolist():
        sensor, seen = survey.sensors[index], "where the canister moves as one piece, it"
        if agreements[index] < -0.8:
            problems.append(problem("reversed", sensor, f"{seen} moves against the others"))
        elif agreements[index] > 0.8 and abs(level_db[index]) > _RIGID_GAIN_DB:
            seen = f"{seen} reads {level_db[index]:+.1f} dB from the others"
            problems.append(problem("gain", sensor, seen))
    return problems


def gains(baseline: Survey, inspection: Survey, parts_db: np.ndarray) -> list[Problem]:
    """Find gains that damage makes uneven, by their showing in the rigid motion as well.

    ``parts_db`` is each sensor's change in each part of the band.
    """
    edges = np.searchsorted(baseline.frequency_hz, _SUPPORTS_HZ)
    if baseline.layout is None or len(baseline.sensors) < 4 or np.diff(edges).min() < 3:
        return []
    before, after = (
        to_db(survey.h[..., edges[0] : edges[-1]]).mean(axis=0) for survey in (baseline, inspection)
    )
    change, offsets = after - before, changes.middle(parts_db)
    stiff, massive = edges[1:3] - edges[0]
    # Lost mass lifts the lines above the supports' resonance, but lowers those below it.
    shared, below, above = (np.median(x) for x in (offsets, change[:, :stiff], change[:, massive:]))
    resonates = stiff <= before.mean(axis=0).argmax() < massive
    if resonates and _common(shared, above) > _SHARED_DB and below / above > 0.45:
        seen = f"on every sensor, the whole FRF is {above:+.1f} dB from the baseline"
        return [problem("gain", FORCE_CHANNEL, seen)]
    rigid = changes.middle((change - changes.middle(change.T))[:, stiff // 2 :])
    least_db = max(_OWN_DB, 4.5 * np.median(np.abs(rigid)), abs(shared) / 2)
    wrong = _common(rigid, offsets - shared) > least_db
    return [
        problem("gain", baseline.sensors[i], f"it reads {rigid[i]:+.1f} dB from the baseline")
        for i in np.flatnonzero(wrong).tolist()
    ]


def _common(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the size of the change that both show."""
    return np.minimum(np.abs(one), np.abs(other)) * (one * other > 0)
