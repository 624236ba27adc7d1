"""Whether each sensor answers the force in the same way from start to end of a record."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.measurement import Problem
from harness.signal.frf import Spectra, Taper
from harness.validity.blame import blame, problem

_LINES = 48
_MIN_LINES = 6
_BATCH = 512
_CARRIED = 8
"""Segments that join one batch to the next."""
_STANDARD_ERRORS = 7
_OWN_DRIVE, _ANY_DRIVE = (1.2, 2), (1.7, 6)
"""The ratio by which a segment's gain may differ, and the fewest segments to judge by."""
_SPLITS = 12
_OPPOSED = -0.6
_SINGLE_PRECISION = 1e-5
_CHANGING = {"reversed": "polarity", "gain": "gain", "loose_mount": "FRF"}
_BELOW_BAND = 0.02
"""A line with less than this share of the strong lines' force is not driven."""


class WatchedSpectra(Spectra):
    """Also fits each segment, on a few of its lines, to the FRF that most of them share."""

    def __init__(
        self,
        rate_hz: float,
        window: int | None,
        taper: Taper,
        sensors: Sequence[str],
        *,
        own_drive: bool,
    ) -> None:
        super().__init__(rate_hz, window, taper)
        self._sensors = sensors
        self._tolerance, self._fewest = _OWN_DRIVE if own_drive else _ANY_DRIVE
        self._stride = max(len(self.frequency_hz) // _LINES, 1)
        self._segments: list[np.ndarray] = []
        self._changes: list[Problem] = []

    def transform(self, segments: np.ndarray) -> np.ndarray:
        lines = super().transform(segments)
        if not self._changes:
            self._segments.append(lines[..., 2 :: self._stride].copy())
            if len(self._segments) * lines.shape[1] >= _BATCH:
                self._judge()
        return lines

    def changes(self) -> list[Problem]:
        """Call this once, after ``frf``."""
        if not self._changes:
            self._judge()
        return self._changes

    def _judge(self) -> None:
        lines = np.concatenate(self._segments, axis=1)
        self._segments = [lines[:, -_CARRIED:]]
        power = np.sort(np.square(np.abs(lines[0])), axis=0)
        force, typical = power.mean(axis=0), power[len(power) // 2]
        if len(power) < self._fewest or len(force) < _MIN_LINES:
            return
        in_band = force > _BELOW_BAND * np.sort(force)[-_MIN_LINES]
        # A slow sweep passes each line once, which leaves nothing to compare.
        lines = lines.compress(in_band & (typical > 0.2 * force), axis=-1)
        if lines.shape[-1] >= _MIN_LINES:
            segments = _Segments.of(lines)
            self._changes = _exchanged(self._sensors, segments) or _stepped(
                self._sensors, segments, self._tolerance
            )


class _Segments(NamedTuple):
    """Powers and cross spectra, with each channel scaled to a mean power of 1 on each line."""

    force: np.ndarray
    """(segment, line)"""
    responses: np.ndarray
    """(sensor, segment, line), as is ``cross``."""
    cross: np.ndarray

    @classmethod
    def of(cls, lines: np.ndarray) -> "_Segments":
        power = np.square(np.abs(lines))
        scale = 1 / power.mean(axis=1, keepdims=True)
        power *= scale
        cross = lines[1:] * lines[0].conj()
        cross *= np.sqrt(scale[1:] * scale[0])
        return cls(power[0], power[1:], cross)


def _exchanged(sensors: Sequence[str], segments: _Segments) -> list[Problem]:
    """Two sensors that change places change oppositely, which shows even if they read alike."""
    count = len(segments.force)
    starts = np.unique(np.arange(_SPLITS) * count // _SPLITS)
    cross = np.add.reduceat(segments.cross, starts, axis=1).cumsum(axis=1) / count
    share = np.add.reduceat(segments.force, starts).cumsum(axis=0)[:-1] / count
    h = cross[:, -1:]
    # At each split, the relative change of FRF, as a share of all that one FRF leaves unexplained.
    unexplained = np.maximum(1 - np.abs(h) ** 2, _SINGLE_PRECISION) * share * (1 - share)
    change = (cross[:, :-1] - h * share) * (h.conj() / np.abs(h)) / np.sqrt(unexplained)
    change = np.nan_to_num(change, posinf=0, neginf=0).transpose(1, 0, 2)
    products = (change @ change.conj().transpose(0, 2, 1)).real / change.shape[-1]
    explained = np.diagonal(products, axis1=1, axis2=2)
    size = np.sqrt(explained) * (explained > min(3 / count + 0.05, 0.5))
    sizes = size[..., None] * size[:, None]
    opposed = ((products < _OPPOSED * sizes) & (sizes > 0)).any(axis=(0, 1))
    if opposed.sum() != 2 or change.shape[-1] < _LINES / 2:
        return []
    seen = "it changes places with another sensor during the record"
    return [problem("swapped", sensors[index], seen) for index in np.flatnonzero(opposed).tolist()]


def _stepped(sensors: Sequence[str], segments: _Segments, tolerance: float) -> list[Problem]:
    """Find sensors with a segment whose gain is beyond both the tolerance and its own error."""
    gains, misfits, lines = _fit(segments)
    kinds = {}
    varies = np.fmax.reduce(gains, axis=1) > tolerance * np.fmin.reduce(gains, axis=1)
    for sensor in np.flatnonzero(varies & (lines >= _MIN_LINES)):
        driven = np.flatnonzero(np.isfinite(gains[sensor]))
        gain = gains[sensor, driven]
        # The median of the better fits: the segment that holds a step may be the median of all.
        clean = np.sort(gain[misfits[sensor, driven].argsort()[: (len(gain) + 1) // 2]])
        gain = gain / clean[len(clean) // 2]
        is_off = ~((gain > 1 / tolerance) & (gain < tolerance))
        if not is_off.any():
            continue
        error = np.sqrt(np.quantile(misfits[sensor, driven].clip(0), 0.25) / (2 * lines[sensor]))
        if len(gain) > 5:  # Bursts and sweeps move through the window, and the fit varies with it.
            error = max(error, np.median(np.abs(np.diff(gain))))
        departure = np.abs(gain - 1) * is_off
        if departure.max() > _STANDARD_ERRORS * error:
            odd, typical = (
                segments.cross[sensor, part].sum(axis=0) / segments.force[part].sum(axis=0)
                for part in (driven[departure > 0.7 * departure.max()], driven[~is_off])
            )
            kinds[int(sensor)] = _kind_of_step(odd / typical)
    # A change on the force can leave most sensors with no shared FRF to be judged by.
    most_unfit = len(sensors) > 2 and 2 * np.median(lines) < segments.force.shape[-1]
    return _named(sensors, kinds, most_unfit) if kinds else []


def _fit(segments: _Segments) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit each (sensor, segment) to the FRF that most share.

    Return its gain, NaN where it is hardly driven; the power left over for each unit fitted; and
    each sensor's number of coherent lines.
    """
    count = len(segments.force)
    cross = segments.cross.view(np.float32)  # A dot product is then a complex one's real part.
    # Signs are aligned before averaging, or a reversal half way would leave no FRF to fit.
    shared = cross[:, segments.force.sum(axis=1).argsort()[count // 2]]
    for _ in range(2):
        signs = np.sign(cross @ shared[..., None])
        shared = (signs.transpose(0, 2, 1) @ cross)[:, 0] / np.float32(count)
    h = shared.view(np.complex64)
    coherent = np.abs(h) ** 2 > 0.4 + 0.6 / count
    h *= coherent
    predicted = np.abs(h) ** 2 @ segments.force.T
    measured = (segments.responses @ coherent[..., None].astype(np.float32))[..., 0]
    gains = (cross @ shared[..., None])[..., 0] / predicted
    gains[predicted < 0.3 * predicted.mean(axis=1, keepdims=True)] = np.nan
    return gains, measured / (gains**2 * predicted) - 1, coherent.sum(axis=1)


def _kind_of_step(ratio: np.ndarray) -> str:
    """Name a change from the ratio of the FRFs on either side of it."""
    agreement = np.median(ratio.real / np.abs(ratio))
    low, high = np.quantile(np.abs(ratio), [0.25, 0.75])
    if agreement < -0.5 and high < 2.5 * low:
        return "reversed"
    return "gain" if agreement > 0.9 and high < 1.6 * low else "loose_mount"


def _named(sensors: Sequence[str], kinds: dict[int, str], most_unfit: bool) -> list[Problem]:
    [(kind, _)] = Counter(kinds.values()).most_common(1)
    affected = np.isin(np.arange(len(sensors)), list(kinds))
    if most_unfit or len(kinds) > max(len(sensors) / 2, 2):
        affected[:] = True
    seen = f"the {_CHANGING[kind]} changes during the record"
    if kind != "loose_mount":
        return blame(sensors, affected, kind, seen)
    if affected.sum() == 2:
        return [problem("swapped", sensors[index], seen) for index in kinds]
    return blame(sensors, affected, kind, seen, "unsteady")
