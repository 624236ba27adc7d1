"""A survey cut down to about one line for each resonance width, with the variance of each."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d

from harness.detection import Survey
from virtual_rig.errors import InputError

SPACING = 0.012
"""Between lines, as a share of their frequency."""
FINEST_HZ = 3.4
LOWEST = 0.05
"""As a share of the band's top. Below it the canister moves as a rigid body on its frame."""
KERNEL_WIDTH = 0.58
"""In spacings. This width makes the noise of neighbouring lines nearly independent."""
FEWEST_LINES = 12
NOISE_FLOOR = 0.004
"""No FRF is trusted to a smaller relative error, however well its repeats agree."""
ASSUMED_AVERAGES = 30
LARGEST_SHIFT = 0.02
"""The change of all frequencies that is put down to temperature. It takes about 130 K."""


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The mean FRF, its slope against log frequency and its variance, each (line, sensor)."""

    frequency_hz: np.ndarray
    h: np.ndarray
    slope: np.ndarray
    variance: np.ndarray


def choose_lines(frequency_hz: np.ndarray, top_hz: float) -> np.ndarray:
    """Return the lines to work on, for data on ``frequency_hz`` and a model good to ``top_hz``."""
    top_hz = min(top_hz, frequency_hz[-1])
    finest_hz = max(FINEST_HZ, 1.4 * float(np.median(np.diff(frequency_hz))))
    lines = [max(LOWEST * top_hz, frequency_hz[0] + finest_hz)]
    while lines[-1] < top_hz:
        lines.append(lines[-1] + max(finest_hz, SPACING * lines[-1]))
    if len(lines) - 2 < FEWEST_LINES:
        raise InputError(
            f"{frequency_hz[0]:.4g} to {top_hz:.4g} Hz holds too few resonances to compare with "
            "the model; widen the band"
        )
    return np.array(lines[:-2])


class Reducer:
    """Reads one survey at any lines."""

    def __init__(self, survey: Survey, order: np.ndarray) -> None:
        first = int(survey.frequency_hz[0] <= 0)
        self.frequency_hz = survey.frequency_hz[first:]
        h = survey.h[:, order, first:].astype("c8")
        self._mean = h.mean(axis=0).T
        self._repeats = survey.repeats
        self._deviations = (h.transpose(2, 0, 1) - self._mean[:, None]).reshape(h.shape[2], -1)
        self._coherence = None if survey.coherence is None else survey.coherence[0, order, first:].T

    def at(self, lines_hz: np.ndarray) -> Spectrum:
        value, slope, average = _kernels(self.frequency_hz, lines_hz)
        power = average @ abs(self._mean) ** 2
        if self._repeats > 1:
            deviations = (value @ self._deviations).reshape(len(lines_hz), self._repeats, -1)
            variance = np.mean(abs(deviations) ** 2, axis=1) / (self._repeats - 1)
            relative = gaussian_filter1d(variance / power, 4 / np.sqrt(self._repeats - 1), axis=0)
        else:
            relative = self._scatter() * value.power(2).sum(axis=1)[:, None] + np.zeros_like(power)
            if self._coherence is not None:
                relative += average @ (1 / np.clip(self._coherence, 1e-3, 1) - 1) / ASSUMED_AVERAGES
        variance = (relative + NOISE_FLOOR**2) * power
        return Spectrum(lines_hz, value @ self._mean, slope @ self._mean, variance)

    def aligned_with(self, other: Spectrum) -> tuple[Spectrum, float]:
        """Return this survey with an even shift of all its frequencies undone, and that shift."""
        shift, spectrum = 0.0, self.at(other.frequency_hz)
        for _ in range(6):
            change, slope = other.h - spectrum.h, (other.slope + spectrum.slope) / 2
            weight = 1 / (other.variance + spectrum.variance + abs(change) ** 2 / 4)
            own_noise = (other.variance + spectrum.variance) / (2 * SPACING) ** 2
            weight *= abs(slope) ** 2 > 4 * own_noise
            step = np.sum(weight * (slope.conj() * change).real)
            step /= np.sum(weight * abs(slope) ** 2) + LARGEST_SHIFT**-2
            if abs(step) < 0.001:  # The linear term takes up the rest.
                break
            shift = float(np.clip(shift + step, -LARGEST_SHIFT, LARGEST_SHIFT))
            spectrum = self.at(other.frequency_hz * np.exp(shift))
        return spectrum, shift

    def _scatter(self) -> np.ndarray:
        """Return each sensor's relative variance, judged by the roughness of a lone FRF."""
        h, lag = self._mean, 3
        bend = np.log(h[: -2 * lag] * h[2 * lag :] / h[lag:-lag] ** 2)
        lines_alike = 2.5
        return lines_alike * np.median(abs(bend) ** 2, axis=0) / (6 * np.log(2))


def _kernels(frequency_hz: np.ndarray, lines_hz: np.ndarray) -> list[sparse.csr_array]:
    """Return the matrices that give the value, the slope and a plain average at each line.

    The first two fit a parabola, since an average would blunt the peaks that the model has.
    """
    centres_hz = np.clip(lines_hz, frequency_hz[0], frequency_hz[-1])[:, None]
    width_hz = KERNEL_WIDTH * np.gradient(lines_hz)[:, None]
    starts, ends = np.searchsorted(frequency_hz, centres_hz + 3.5 * width_hz * [-1, 1]).T
    taps = min(max(np.max(ends - starts), 3), len(frequency_hz))
    columns = np.clip((starts + ends - taps) // 2, 0, len(frequency_hz) - taps)[:, None]
    columns = columns + np.arange(taps)
    x = (frequency_hz[columns] - centres_hz) / width_hz
    weights = np.exp(-(x**2) / 2) + 1e-9
    powers = np.stack([np.ones_like(x), x, x * x], axis=1)
    weighted = powers * weights[:, None]
    fit = np.linalg.solve(weighted @ powers.transpose(0, 2, 1), weighted)
    kernels = fit[:, 0], fit[:, 1] * centres_hz / width_hz, weights / weights.sum(1, keepdims=True)
    places = columns.ravel(), np.arange(len(lines_hz) + 1) * taps
    shape = len(lines_hz), len(frequency_hz)
    return [sparse.csr_array((k.ravel().astype("f4"), *places), shape) for k in kernels]
