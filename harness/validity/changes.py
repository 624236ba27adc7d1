"""Changes of FRF that only an instrument can make. Arrays are shaped (sensor, line).

Damage moves resonances, and so changes each part of the band differently. Each test here asks
that its fault explain nearly all of the change, so that damage is not explained away.
"""

import math
from collections.abc import Sequence

import numpy as np

from harness.measurement import FORCE_CHANNEL, Problem
from harness.validity.blame import blame, problem

PARTS = 16
MIN_LINES = 3 * PARTS

_OPPOSITE = -0.3
_MIRRORED = -0.8
_CLOSER_BY = 0.17
_LEAST_SWAP_DB = 0.3
_TWINS_DB = 1.0
"""Sensors in mirror-image places differ by less than this."""
_OUTLIER_DB = 6.0
_DRIFT_DB = 0.6
"""Four standard deviations of what sound sensors drift and scatter between two surveys."""
_EXACT = 10
"""A change this many times its own unevenness is a gain, however small."""
_SILENT_DB = 20.0


def middle(values: np.ndarray) -> np.ndarray:
    """Return the median along the last axis. On short rows sorting beats ``np.median``."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., count // 2] + ordered[..., (count - 1) // 2]) / 2


def by_part(values: np.ndarray) -> np.ndarray:
    """Return the median in each of ``PARTS`` equal parts of the band."""
    each = values.shape[-1] // PARTS
    kept = np.linspace(0, values.shape[-1] - 1, each * PARTS).round().astype(int)
    return middle(values[..., kept].reshape(*values.shape[:-1], PARTS, each))


def agreement(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return the mean cosine of the change in phase: 1 if there is none, -1 for a reversal."""
    product = after * before.conj()
    return (product.real / np.abs(product)).mean(axis=-1)


def reversals(sensors: Sequence[str], agreements: np.ndarray, other: str) -> list[Problem]:
    opposite = agreements < _OPPOSITE
    if opposite.any() and (agreements < 0).all():
        opposite[:] = True
    return blame(sensors, opposite, "reversed", f"the polarity is opposite to {other}")


def swaps(
    sensors: Sequence[str], before_db: np.ndarray, after_db: np.ndarray, other: str
) -> list[Problem]:
    """Find sensors that each read more like another's earlier self than like their own."""
    distance = _distances(after_db, before_db)
    own = np.diagonal(distance)[:, None]
    margin = max(_CLOSER_BY, 3 / math.sqrt(before_db.shape[-1]))
    closer = distance + distance.T < (1 - margin) * (own + own.T)
    closer |= distance < (1 - 2 * margin) * own
    closer &= own > _LEAST_SWAP_DB
    if closer.any():  # Drift or damage alone can take one twin past the other.
        twins = _distances(before_db, before_db) < _TWINS_DB
        closer &= ~twins | (distance + distance.T < (own + own.T) / 2)
    for _ in sensors:  # Keep those that lie on a cycle: each cable took another's place.
        closer &= closer.any(axis=0)[:, None] & closer.any(axis=1)
    if closer.any():
        like = np.where(closer, distance + distance.T, np.inf).argmin(axis=1)
        return [
            problem("swapped", sensors[i], f"it reads as {sensors[like[i]]} does in {other}")
            for i in np.flatnonzero(closer.any(axis=1)).tolist()
        ]
    before, after = (db - db.mean(axis=-1, keepdims=True) for db in (before_db, after_db))
    spread = np.sqrt(np.vecdot(before, before) * np.vecdot(after, after))
    inverted = np.vecdot(before, after) < _MIRRORED * spread
    if inverted.any() and (before.std(axis=-1) > _OUTLIER_DB / 2).all():
        sensor = sensors[int(np.argmin(np.vecdot(before, after) / spread))]
        seen = f"the FRF from {FORCE_CHANNEL} to {sensor} is the inverse of that in {other}"
        return [problem("swapped", channel, seen) for channel in (FORCE_CHANNEL, sensor)]
    return []


def _distances(first_db: np.ndarray, second_db: np.ndarray) -> np.ndarray:
    """Levels are left out: a swapped cable is also read with the wrong sensitivity."""
    apart = first_db[:, None] - second_db
    apart -= middle(apart[..., :: 1 + apart.shape[-1] // 128])[..., None]
    return np.abs(apart, out=apart).clip(max=_OUTLIER_DB).mean(axis=-1)


def gains(
    sensors: Sequence[str], parts_db: np.ndarray, own_db: float, shared_db: float, other: str
) -> list[Problem]:
    """Find changes that are the same in every part of the band.

    Nothing under ``own_db`` counts for one sensor, nor under ``shared_db`` for all together.
    """
    offset, unevenness = _level(parts_db)
    # Damage lifts all sensors together, so a shared change has to be twice as even.
    shared, shared_unevenness = _level(middle(parts_db.T))
    least_db = min(
        _DRIFT_DB / len(sensors) ** 0.25 + 2 * shared_unevenness, _EXACT * shared_unevenness
    )
    if abs(shared) > max(least_db, shared_db) and np.ptp(offset) < 1.5 * abs(shared):
        seen = f"the whole FRF is {shared:+.1f} dB from {other}"
        return blame(sensors, np.ones(len(sensors), bool), "gain", seen)
    others = offset[np.abs(offset).argmin()] if len(sensors) < 3 else middle(offset)
    least_db = np.minimum(_DRIFT_DB + 1.2 * unevenness, _EXACT * unevenness)
    wrong = np.minimum(np.abs(offset), np.abs(offset - others)) > np.maximum(least_db, own_db)
    return [
        problem("gain", sensors[i], f"its whole FRF is {offset[i]:+.1f} dB from {other}")
        for i in np.flatnonzero(wrong).tolist()
    ]


def silences(sensors: Sequence[str], parts_db: np.ndarray, other: str) -> list[Problem]:
    """No damage takes a sensor's response away at every frequency."""
    far_db = parts_db * np.sign(middle(parts_db))[:, None]
    silent = (middle(far_db) > _SILENT_DB) & (far_db.min(axis=-1) > _SILENT_DB / 4)
    seen = f"the FRF is over {_SILENT_DB:g} dB from {other}, so one of the two holds only noise"
    return blame(sensors, silent, "unplugged", seen)


def _level(parts_db: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the median change, and the distance from it that holds three parts in four."""
    offset = middle(parts_db)
    return offset, np.sort(np.abs(parts_db - offset[..., None]))[..., 3 * PARTS // 4 - 1]


def loose_mounts(sensors: Sequence[str], parts_db: np.ndarray, other: str) -> list[Problem]:
    """A sensor on a soft mount reads true at low frequency, then ever higher up to a resonance."""
    problems = []
    for sensor, change in zip(sensors, parts_db, strict=True):
        rise = change * np.sign(
            change[np.abs(change[: np.argmax(np.abs(change) > 4) + 1]).argmax()]
        )
        peak = int(rise.argmax())
        if peak < 3 or rise[peak] < 6:
            continue
        # Below its resonance the mount multiplies by 1 / (1 - (f / f0)²).
        squares = (np.arange(peak) + 0.5) ** 2
        shortfall = 1 - 10 ** (-rise[:peak] / 20)
        slope = shortfall @ squares / (squares @ squares)
        if slope * squares[-1] > 0.45 and np.abs(shortfall - slope * squares).mean() < 0.04:
            seen = f"against {other}, its reading swells with frequency as on a soft mount"
            problems.append(problem("loose_mount", sensor, seen))
    return problems
