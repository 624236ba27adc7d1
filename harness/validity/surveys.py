"""Checks on the FRFs of one survey, and on whether its repeats agree."""

from dataclasses import replace

import numpy as np

from harness.detection import Survey
from harness.measurement import Problem
from harness.validity import changes, rigid_body
from harness.validity.blame import blame, problem

MIN_COHERENCE = 0.5
GAIN_DB = 0.25
"""Within the 3 % to which accelerometers are usually calibrated."""
UNKNOWN_GAIN_DB = 5.0
"""For a gain shared by all sensors of an unknown structure, which a new set-up may well change."""

_BEST_COHERENCE = 0.8
_ENOUGH_REPEATS = 5
_REPEAT_LINES = 96
_REPEAT_GAIN_DB = 2.5
_STANDARD_DEVIATIONS = 4.5


def check_survey(survey: Survey) -> list[Problem]:
    """Check a survey that is cut to the band in which it will be judged."""
    return (
        _not_finite(survey)
        or _incoherent(survey)
        or rigid_body.odd_sensors(survey)
        or _odd_repeats(survey)
    )


def spread_over(lines: np.ndarray, most: int) -> np.ndarray:
    return lines[np.linspace(0, len(lines) - 1, min(most, len(lines))).round().astype(int)]


def has_phase(h: np.ndarray) -> bool:
    """A table may give magnitudes alone."""
    return bool(h.imag.any() or (h.real < 0).any())


def gain_tolerances(survey: Survey, repeats_db: np.ndarray) -> tuple[float, float]:
    """Return the change of gain allowed to one sensor and to all, given the repeats' own."""
    if survey.repeats < _ENOUGH_REPEATS:
        return GAIN_DB, _shared_gain_db(survey)
    repeats_db = repeats_db[..., :: 1 + repeats_db.shape[-1] // (2 * _REPEAT_LINES)]
    offsets = changes.middle(repeats_db - repeats_db.mean(axis=0)).T
    offsets -= changes.middle(offsets)[:, None]
    shared = changes.middle(offsets.T)
    per_departure = _STANDARD_DEVIATIONS * 1.48
    own_db, shared_db = (
        max(GAIN_DB, per_departure * float(np.median(np.abs(values))))
        for values in (offsets - shared, shared)
    )
    return own_db, shared_db


def _shared_gain_db(survey: Survey) -> float:
    return UNKNOWN_GAIN_DB if survey.layout is None and survey.coherence is None else GAIN_DB


def _not_finite(survey: Survey) -> list[Problem]:
    broken = ~np.isfinite(survey.repeats_db).all(axis=(0, 2))
    return [
        problem("non_finite", survey.sensors[index], "its FRF is zero or not a number")
        for index in np.flatnonzero(broken).tolist()
    ]


def _incoherent(survey: Survey) -> list[Problem]:
    if survey.coherence is None:
        return []
    lines, sensors = survey.coherence.shape[-1], survey.sensors
    low = 2 * (survey.coherence >= MIN_COHERENCE).sum(axis=-1).min(axis=0) < lines
    if low.any():
        stands_out = survey.layout is not None and 2 * low.sum() < len(low)
        kind = "loose_mount" if stands_out else "low_coherence"
        return blame(sensors, low, kind, f"the coherence is below {MIN_COHERENCE} on most lines")
    # Noise on the force spoils even the resonances, which a sensor's own noise leaves clean.
    spoiled = (20 * (survey.coherence >= _BEST_COHERENCE).sum(axis=-1).max(axis=1) < lines).any()
    seen = f"the coherence stays below {_BEST_COHERENCE}"
    return blame(sensors, np.full(len(low), spoiled), "low_coherence", seen, "rattling_stinger")


def _odd_repeats(survey: Survey) -> list[Problem]:
    """Compare each repeat with the most typical one."""
    lines = spread_over(np.arange(len(survey.frequency_hz)), _REPEAT_LINES)
    if survey.repeats < 2 or len(lines) < changes.MIN_LINES:
        return []
    h, db = survey.h[..., lines], survey.repeats_db[..., lines]
    typical = int(np.abs(db - changes.middle(db.transpose(1, 2, 0))).mean(axis=(1, 2)).argmin())
    agreements = changes.agreement(h[typical], h)
    parts_db = changes.by_part(db - db[typical])
    strays = (np.abs(parts_db).mean(axis=-1) > _REPEAT_GAIN_DB) | (agreements < 0)
    if not strays.any():
        return []
    own_db, shared_db = (max(each, _REPEAT_GAIN_DB) for each in gain_tolerances(survey, db))
    shared_db = max(shared_db, _shared_gain_db(survey))
    other = f"repeat {typical + 1}"
    for repeat in np.flatnonzero(strays.any(axis=1)):
        phased = has_phase(h[typical]) and has_phase(h[repeat])
        problems = (
            changes.swaps(survey.sensors, db[typical], db[repeat], other)
            or (
                changes.reversals(survey.sensors, agreements[repeat], f"that of {other}")
                if phased
                else []
            )
            or changes.gains(survey.sensors, parts_db[repeat], own_db, shared_db, other)
        )
        if problems:
            return [replace(p, message=f"in repeat {repeat + 1}, {p.message}") for p in problems]
    return []
