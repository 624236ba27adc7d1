"""FRFs drawn directly, with the statistics that H1 would give on the rig's samples.

Welch's method sees every spectrum through the Hann window's power kernel. That gives the expected
FRF and coherence, leakage included; the random error follows from the power left unexplained.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy.sparse

from virtual_rig.errors import InputError
from virtual_rig.streams import stream

if TYPE_CHECKING:
    from virtual_rig.rig import VirtualRig

# A lightly damped resonance is narrower than a line at low frequency, so the kernel is summed on
# finer points there: (up to this line, points a line). Above, the lines themselves will do.
POINTS_PER_LINE = ((24, 4), (120, 2))
KERNEL_REACH_LINES = 3

# Variance of an average of half-overlapped Hann segments, against as many independent ones. It
# is 1 + 2ab, where a and b are the overlap correlations of the windows on the force and on the
# error: Hann's is 1/6, and leakage is windowed by Hann's derivative, whose correlation is -1/2.
NOISE_OVERLAP = 1 + 2 / 36
LEAKAGE_OVERLAP = 1 - 2 / 12
# Leakage moves a line along the FRF's slope more than across it, by twice the squared overlap
# correlation of Hann with its derivative.
LEAKAGE_ALONG_SLOPE = 8 / (3 * np.pi**2)
# Hann correlates neighbouring lines at 2/3, and so the errors of an FRF at 4/9.
_ANGLE = np.arcsin(2 * 4 / 9) / 2
NEIGHBOUR_TAPS = np.float32(np.cos(_ANGLE)), np.float32(np.sin(_ANGLE))
_TINY = np.finfo(np.float32).tiny


class _Kernel(NamedTuple):
    """Where to solve the structure, and the weights that take those points to the lines.

    ``weights`` is (3 * line, point). Its three parts sum to the whole kernel; they are the shares
    that go with the scatter at the line below, the line itself and the line above.
    """

    points_hz: np.ndarray
    weights: scipy.sparse.csr_array

    def apply(self, spectra: np.ndarray) -> np.ndarray:
        """Take (channel, point) to (3, channel, line)."""
        shares = (self.weights @ spectra.T).reshape(3, -1, len(spectra))
        return shares.transpose(0, 2, 1)


def draw_spectra(
    rig: VirtualRig,
    *,
    rate_hz: float,
    window: int,
    duration_s: float,
    repeats: int,
    drive_rms_v: float,
    drive_high_hz: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the lines, H1 and coherence of one survey; the last two are (repeat, sensor, line).

    The drive is Gaussian noise, flat up to ``drive_high_hz``. ``window`` is in samples.
    """
    averages = (round(duration_s * rate_hz) - window) // (window - window // 2) + 1
    if averages < 2:
        raise InputError(
            f"{duration_s:g} s is too short for two windows of {window} samples; "
            f"measure for {1.5 * window / rate_hz:.2f} s or more"
        )
    frequency_hz = np.fft.rfftfreq(window, 1 / rate_hz)
    kernel = _hann_kernel(window, rate_hz, drive_high_hz)
    transfer = rig.transfer(kernel.points_hz) * (drive_rms_v / np.sqrt(drive_high_hz))
    force, responses = transfer[:1], transfer[1:]
    force_floor, response_floor = rig.noise_density[0], rig.noise_density[1:, None]

    # Everything is divided by the measured force's spectrum, which keeps float32 in range.
    driven = kernel.apply(np.abs(force) ** 2).sum(axis=0)
    per_force = 1 / np.maximum(driven + force_floor, _TINY)
    cross = (kernel.apply(force.conj() * responses) * per_force).astype(np.complex64, order="C")
    auto = (kernel.apply(np.abs(responses) ** 2) * per_force).astype(np.float32, order="C")
    floor = (response_floor * per_force).astype(np.float32)

    scatter = rig.scatter.responses(
        rig.damage, len(responses), frequency_hz, survey=rig.survey, measurements=range(repeats)
    )
    expected, power = cross.sum(axis=0), auto.sum(axis=0)
    h = _unit_errors(stream(rig.seed, "spectra", rig.survey), (repeats, *floor.shape))
    stretch = _stretch(expected, np.maximum(power - _squared(expected), 0), floor)
    h += stretch * h.conj()

    if scatter is not None:
        expected, power = _through(cross, scatter), _through(auto, _squared(scatter))
    leakage = np.maximum(power - _squared(expected), 0)
    variance = leakage * LEAKAGE_OVERLAP + floor * NOISE_OVERLAP
    h *= np.sqrt(variance / (2 * averages * (1 + _squared(stretch))))
    h += expected
    explained = _squared(h)
    coherence = explained / (explained + leakage + (floor + _TINY))
    return frequency_hz, h, coherence


def _stretch(expected: np.ndarray, leakage: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Return k such that z + k conj(z) is stretched along the FRF's slope as H1's error is.

    In a notch the slope lies across the FRF, so this lowers the error in dB by a fifth.
    """
    variance = leakage * LEAKAGE_OVERLAP + floor * NOISE_OVERLAP
    excess = leakage * LEAKAGE_ALONG_SLOPE / (variance + _TINY)
    direction = np.exp(2j * np.angle(np.gradient(expected, axis=-1)))
    return direction * excess / (1 + np.sqrt(1 - excess**2))


def _squared(values: np.ndarray) -> np.ndarray:
    magnitude = np.abs(values)
    return np.square(magnitude, out=magnitude)


def _through(shares: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """Return what the window makes of a spectrum times a factor that is known on the lines."""
    below, own, above = shares
    total = own * factor
    total[..., 1:] += below[:, 1:] * factor[..., :-1]
    total[..., :-1] += above[:, :-1] * factor[..., 1:]
    return total


def _unit_errors(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Return complex Gaussians of unit variance in each part, correlated as Hann's lines are."""
    *rest, lines = shape
    parts = rng.standard_normal((*rest, 2 * lines + 2), dtype=np.float32)
    mixed = NEIGHBOUR_TAPS[0] * parts[..., 2:]
    mixed += NEIGHBOUR_TAPS[1] * parts[..., :-2]
    return mixed.view(np.complex64)


@lru_cache(maxsize=8)
def _hann_kernel(window: int, rate_hz: float, drive_high_hz: float) -> _Kernel:
    lines = window // 2 + 1
    finest = POINTS_PER_LINE[0][1]
    line = np.arange(lines)[:, None]
    ticks = np.arange(-KERNEL_REACH_LINES * finest, KERNEL_REACH_LINES * finest + 1)
    offset = ticks / finest
    density = np.select(
        [line < top for top, _ in POINTS_PER_LINE], [points for _, points in POINTS_PER_LINE], 1
    )
    gain = np.sinc(offset) + (np.sinc(offset - 1) + np.sinc(offset + 1)) / 2
    weight = gain**2 * (ticks % (finest // density) == 0)
    weight /= weight.sum(axis=1, keepdims=True)

    position = line + offset
    top = min(drive_high_hz * window / rate_hz, window / 2)
    rows, taps = np.nonzero((weight > 1e-9) & (position > 0) & (position <= top))
    points, columns = np.unique(position[rows, taps], return_inverse=True)
    x = offset[taps]
    parabola = np.stack([x * (x - 1) / 2, 1 - x**2, x * (x + 1) / 2])
    weights = scipy.sparse.csr_array(
        (
            (parabola * weight[rows, taps]).ravel(),
            ((rows + lines * np.arange(3)[:, None]).ravel(), np.tile(columns, 3)),
        ),
        shape=(3 * lines, len(points)),
    )
    weights.eliminate_zeros()
    return _Kernel(points * rate_hz / window, weights)
