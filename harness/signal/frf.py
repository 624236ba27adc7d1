"""Frequency responses and coherence from a force and its responses, by Welch's averaging."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, get_args

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from harness.measurement import Frf
from virtual_rig.errors import InputError

Estimator = Literal["H1", "H2", "Hv"]
Taper = Literal["hann", "boxcar"]

WINDOW_S = 2250 / 5120
"""Gives the lines of Arcaro (2025), 2.28 Hz apart."""
MIN_WINDOW = 8

# Segments are transformed in groups that fit the processor's cache. The groups are fixed, so the
# sums do not depend on how a record is cut into blocks.
_GROUP = 8
_SAMPLES_WORTH_A_THREAD = 500_000


def default_window(rate_hz: float, samples: int | None = None) -> int:
    """Return an even segment length of 0.44 s, or less if that gives under three averages."""
    _check_rate(rate_hz)
    window = max(2 * round(WINDOW_S * rate_hz / 2), MIN_WINDOW)
    return window if samples is None else max(min(window, samples // 4 * 2), MIN_WINDOW)


class Spectra:
    """One-sided spectral densities of a force and its responses, averaged as blocks arrive.

    Hann segments overlap by half and lose their mean, as in ``scipy.signal.csd``. Boxcar segments
    are consecutive and left as they are, for periodic drives, bursts and transients. Transforms
    are in single precision (errors near 1e-7 of the rms) and sums in double. Memory is flat.
    """

    def __init__(self, rate_hz: float, window: int | None = None, taper: Taper = "hann") -> None:
        _check_rate(rate_hz)
        if taper not in get_args(Taper):
            raise InputError(f"there is no taper {taper!r}; choose hann or boxcar")
        window = default_window(rate_hz) if window is None else window
        if not isinstance(window, int | np.integer) or window < MIN_WINDOW:
            raise InputError(f"window is {window!r}; give {MIN_WINDOW} or more whole samples")
        self.rate_hz, self.window, self.taper = rate_hz, int(window), taper
        self.frequency_hz = np.arange(self.window // 2 + 1) * rate_hz / self.window
        self.samples = 0
        self._hop, self._weights = self.window, np.ones(self.window, np.float32)
        if taper == "hann":
            self._hop -= self.window // 2
            self._weights[:] = np.sin(np.pi * np.arange(self.window) / self.window) ** 2
        self._held = 0
        self._totals: tuple[np.ndarray, np.ndarray] | None = None

    def add(self, force: ArrayLike, responses: ArrayLike) -> "Spectra":
        """Take the next block: force (sample) and responses (sensor, sample) or (sample)."""
        force, responses = _as_block(force, responses)
        if not len(force):
            return self
        if not self.samples:
            self._start(force, responses)
        if len(responses) != len(self._buffer) - 1:
            raise InputError("every block must hold the same sensors")
        self.samples += len(force)
        self._totals = None
        taken, capacity = 0, self._buffer.shape[1]
        while count := min(len(force) - taken, capacity - self._held):
            source, room = slice(taken, taken + count), self._buffer[:, self._held :][:, :count]
            with np.errstate(all="ignore"):
                np.subtract(force[source], self._offsets[0], out=room[0])
                np.subtract(responses[:, source], self._offsets[1:], out=room[1:])
            taken, self._held = taken + count, self._held + count
            if self._held == capacity:
                self._accumulate(self._power, self._cross)
                self._held = self.window - self._hop
                self._buffer[:, : self._held] = self._buffer[:, capacity - self._held :]
        return self

    @property
    def averages(self) -> int:
        return max((self.samples - self.window) // self._hop + 1, 0)

    @property
    def gxx(self) -> np.ndarray:
        """The force's density in N²/Hz, shaped (frequency)."""
        return self._densities()[0][0]

    @property
    def gyy(self) -> np.ndarray:
        """The responses' densities in (m/s²)²/Hz, shaped (sensor, frequency)."""
        return self._densities()[0][1:]

    @property
    def gxy(self) -> np.ndarray:
        """The density of conj(force) times response, shaped (sensor, frequency)."""
        return self._densities()[1]

    def frf(self, estimator: Estimator = "H1") -> Frf:
        """Return the FRF. One segment has no coherence, since it would be 1 whatever the data."""
        gxx, gyy, gxy = self.gxx, self.gyy, self.gxy
        with np.errstate(all="ignore"):
            if estimator == "H1":
                h = gxy / gxx
            elif estimator == "H2":
                h = gyy / gxy.conj()
            elif estimator == "Hv":
                h = np.tan(np.arctan2(2 * abs(gxy), gxx - gyy) / 2) * gxy / abs(gxy)
            else:
                raise InputError(f"there is no estimator {estimator!r}; choose H1, H2 or Hv")
            coherence = np.minimum((gxy.real**2 + gxy.imag**2) / (gxx * gyy), 1)
        h[~(np.isfinite(h) & np.isfinite(gxx) & np.isfinite(gyy))] = np.nan
        return Frf(self.frequency_hz, h, coherence if self.averages > 1 else None, self.averages)

    def _start(self, force: np.ndarray, responses: np.ndarray) -> None:
        # Without its first sample, a biased channel keeps its precision and a stuck one is zero.
        first = np.concatenate([force[:1], responses[:, 0]])[:, None]
        self._offsets = first.astype(np.result_type(first, np.float32))
        channels, lines = len(first), len(self.frequency_hz)
        self._buffer = np.empty((channels, self.window + (_GROUP - 1) * self._hop), np.float32)
        # Kept, since the allocator would hand a fresh one back to the system after every group.
        self._tapered = np.empty((channels, _GROUP, self.window), np.float32)
        self._power = np.zeros((channels, lines))
        self._cross = np.zeros((channels - 1, lines), complex)

    def transform(self, segments: np.ndarray) -> np.ndarray:
        """Return the (channel, segment, line) spectra of (channel, segment, sample) segments."""
        if self.taper == "boxcar":
            lines = scipy.fft.rfft(segments)
            lines[..., 0] += self._offsets * self.window
            return lines
        tapered = np.multiply(segments, self._weights, out=self._tapered[:, : segments.shape[1]])
        lines = scipy.fft.rfft(tapered)
        # Under this taper a segment's mean reaches the first two lines only.
        sums = np.einsum("csn->cs", segments)
        lines[..., 0] -= sums / 2
        lines[..., 1] += sums / 4
        return lines

    def _accumulate(self, power: np.ndarray, cross: np.ndarray) -> None:
        """Add the sums over the whole segments now in the buffer."""
        held = self._buffer[:, : self._held]
        with np.errstate(all="ignore"):
            lines = self.transform(sliding_window_view(held, self.window, axis=1)[:, :: self._hop])
            parts = lines.view(np.float32)
            squares = np.einsum("csk,csk->ck", parts, parts)
            power += squares[:, ::2] + squares[:, 1::2]
            lines[1:] *= lines[0].conj()
            cross += lines[1:].sum(axis=1)

    def _densities(self) -> tuple[np.ndarray, np.ndarray]:
        if not self.averages:
            raise InputError(
                f"{self.samples} samples do not fill one window of {self.window}; record for longer"
            )
        if self._totals is None:
            power, cross = self._power.copy(), self._cross.copy()
            if self._held >= self.window:
                self._accumulate(power, cross)
            energy = np.square(self._weights, dtype=float).sum()
            scale = np.full(len(self.frequency_hz), 1 / (self.rate_hz * energy * self.averages))
            scale[1 : (self.window + 1) // 2] *= 2
            with np.errstate(invalid="ignore"):
                self._totals = power * scale, cross * scale
        return self._totals


def estimate_frf(
    force: ArrayLike,
    responses: ArrayLike,
    rate_hz: float,
    *,
    window: int | None = None,
    estimator: Estimator = "H1",
    taper: Taper = "hann",
) -> Frf:
    """Return response per force and coherence, shaped (sensor, frequency).

    A dead or non-finite channel gives zero or NaN.

    Parameters
    ----------
    force
        Shaped (sample).
    responses
        Shaped (sensor, sample), or (sample) for one sensor.
    rate_hz
        Samples a second.
    window
        Samples in a segment. The default lasts 0.44 s: 2,250 samples at 5,120 S/s.
    estimator
        ``H1`` is unbiased by noise on the responses and ``H2`` by noise on the force. ``Hv`` is
        the total least squares fit, which takes the noise on both as equal in the units given.
    taper
        ``hann`` for continuous noise; ``boxcar`` when each window holds a whole period, burst or
        transient.
    """
    force, responses = _as_block(force, responses)
    window = default_window(rate_hz, len(force)) if window is None else window

    def estimate(sensors: np.ndarray) -> Frf:
        return Spectra(rate_hz, window, taper).add(force, sensors).frf(estimator)

    if len(responses) < 2 or responses.size < _SAMPLES_WORTH_A_THREAD:
        return estimate(responses)
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(estimate, np.array_split(responses, 2))
    coherences = [half.coherence for half in (first, second) if half.coherence is not None]
    coherence = np.vstack(coherences) if coherences else None
    return Frf(first.frequency_hz, np.vstack([first.h, second.h]), coherence, first.averages)


def random_error(coherence: ArrayLike, averages: float) -> np.ndarray:
    """Return the relative standard error of an FRF's magnitude, after Bendat and Piersol."""
    coherence = np.asarray(coherence, float)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.sqrt((1 - coherence) / (2 * averages * coherence))


def _check_rate(rate_hz: float) -> None:
    if not 0 < rate_hz < math.inf:
        raise InputError(f"the sample rate is {rate_hz!r}; give a positive number of hertz")


def _as_block(force: ArrayLike, responses: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    force, responses = np.asarray(force), np.atleast_2d(responses)
    if force.ndim == 2 and len(force) == 1:
        force = force[0]
    if force.ndim != 1 or responses.shape[1:] != force.shape:
        raise InputError(
            f"the force is shaped {force.shape} and the responses {responses.shape}; "
            "give (sample) and (sensor, sample), of one length"
        )
    if not all(samples.dtype.kind in "fiu" for samples in (force, responses)):
        raise InputError("the force and the responses must be real numbers")
    return force, responses
