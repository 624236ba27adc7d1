"""Hammer hits in a force record. Each is transformed whole, since a taper would erase it."""

import numpy as np

_PEAK_SHARE = 0.01
_BOUNCE_S = 0.15
_LEAD_S = 0.005
_LONGEST_S = 8.0


def is_impact(force: np.ndarray) -> bool:
    """Say whether 1 % of the samples hold most of the energy. In random noise they hold 8 %."""
    if not 0 < (peak := np.abs(force).max()) < np.inf:
        return False
    energy = np.square((force - force.mean()) / peak)
    quiet = int((1 - _PEAK_SHARE) * len(energy))
    peaks = np.partition(energy, quiet)[quiet:]
    return bool(peaks.sum() > energy.sum() / 2)


def find_hits(force: np.ndarray, rate_hz: float) -> tuple[list[int], int]:
    """Return where each hit's window starts, and the longest window that fits them all."""
    size = np.abs(force - np.median(force))
    loud = np.flatnonzero(size > size.max() / 5)
    if not len(loud):
        return [0], len(force)
    hits = loud[np.diff(loud, prepend=-np.inf) > _BOUNCE_S * rate_hz]
    starts = np.maximum(hits - round(_LEAD_S * rate_hz), 0)
    if len(hits) == 1 and hits[0] < min(len(force) / 4, rate_hz):  # A triggered record.
        starts[0] = 0
    room = np.diff(starts, append=len(force))
    if room[-1] < room.max() / 2:  # The record ends before the last hit has rung down.
        starts, room = starts[:-1], room[:-1]
    return starts.tolist(), min(int(room.min()), round(_LONGEST_S * rate_hz))
