"""Whether two surveys were measured alike, so that any change between them is the structure's."""

import math

import numpy as np

from harness.detection import Survey
from harness.measurement import Problem, to_db
from harness.validity import changes, rigid_body
from harness.validity.blame import blame
from harness.validity.surveys import gain_tolerances, has_phase, spread_over

_BASELINE = "the baseline"
_LINES = 448
_DRIVEN_COHERENCE = 0.8
_NOISIER = 10.0
_SPOILED_COHERENCE = 0.7


def check_pair(
    baseline: Survey, inspection: Survey, band_hz: tuple[float, float] = (0, math.inf)
) -> list[Problem]:
    """Check two surveys that have each passed on their own in the band.

    Give them uncut: coherent lines outside the band help to tell a fault from damage.
    """
    same_lines = np.array_equal(baseline.frequency_hz, inspection.frequency_hz)
    if baseline.sensors != inspection.sensors or not same_lines:
        return [Problem("layout", None, "the sensors or the rate differ from the baseline's")]
    lines = spread_over(_usable_lines(baseline, inspection, band_hz), _LINES)
    if len(lines) < changes.MIN_LINES:
        return []
    sensors = baseline.sensors
    before, after = baseline.h[..., lines], inspection.h[..., lines]
    before_db, after_db = to_db(before), to_db(after)
    own_db, shared_db = gain_tolerances(baseline, before_db)
    before_db, after_db = before_db.mean(axis=0), after_db.mean(axis=0)
    parts_db = changes.by_part(after_db - before_db)
    agreements = np.ones(len(sensors))
    if has_phase(before) and has_phase(after):
        agreements = changes.agreement(before.sum(axis=0), after.sum(axis=0))
    return (
        _noisier(baseline, inspection, lines, before_db, after_db)
        or changes.swaps(sensors, before_db, after_db, _BASELINE)
        or changes.loose_mounts(sensors, parts_db, _BASELINE)
        or changes.reversals(sensors, agreements, "the baseline's")
        or changes.gains(sensors, parts_db, own_db, shared_db, _BASELINE)
        or changes.silences(sensors, parts_db, _BASELINE)
        or rigid_body.gains(baseline, inspection, parts_db)
    )


def _usable_lines(baseline: Survey, inspection: Survey, band_hz: tuple[float, float]) -> np.ndarray:
    hz = baseline.frequency_hz
    in_band = (hz > band_hz[0]) & (hz <= band_hz[1])
    if baseline.coherence is None or inspection.coherence is None:
        return np.flatnonzero(in_band)
    coherent = np.minimum(
        baseline.coherence.mean(axis=(0, 1)), inspection.coherence.mean(axis=(0, 1))
    )
    return np.flatnonzero(in_band | ((coherent > _DRIVEN_COHERENCE) & (hz > 0)))


def _noisier(
    baseline: Survey,
    inspection: Survey,
    lines: np.ndarray,
    before_db: np.ndarray,
    after_db: np.ndarray,
) -> list[Problem]:
    """Chatter is spread over all lines, so it shows where both surveys' FRFs are weakest."""
    if baseline.coherence is None or inspection.coherence is None:
        return []
    weakest = np.argsort(before_db + after_db)[:, : len(lines) // 3]
    rows = np.arange(len(weakest))[:, None]
    noise_db, typical = [], []
    for coherence, db in ((baseline.coherence, before_db), (inspection.coherence, after_db)):
        mean = coherence[:, rows, lines[weakest]].mean(axis=0).clip(1e-6, 1 - 1e-6)
        noise_db.append(changes.middle(db[rows, weakest] + 10 * np.log10(1 / mean - 1)))
        typical.append(changes.middle(mean))
    for worse, better, name in ((1, 0, "inspection"), (0, 1, "baseline")):
        spoiled = (noise_db[worse] - noise_db[better] > _NOISIER) & (
            typical[worse] < np.minimum(_SPOILED_COHERENCE, typical[better] - 0.1)
        )
        if spoiled.any():
            seen = f"there is much more noise in the {name}"
            return blame(baseline.sensors, spoiled, "loose_mount", seen, "low_force")
    return []
