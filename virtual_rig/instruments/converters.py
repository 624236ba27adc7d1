"""The delta-sigma converters' filters and delays, and the passage from one clock to another."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from virtual_rig.instruments.convolver import PARTITION
from virtual_rig.instruments.specs import Specs

RINGING_S = 1.6
"""How long the structure may ring; enough for 1 % damping."""

_STOPBAND = 0.55
_FILTER_HALF_WIDTH, _FILTER_BETA = 33, 10.2
_INTERPOLATOR_HALF_WIDTH, _INTERPOLATOR_BETA, _INTERPOLATOR_DEGREE = 16, 8.0, 5
# Small products stay in the cache, and wake no BLAS threads to compete with the rig's.
_BATCH = 1024


def tap_count(rate_hz: float) -> int:
    return PARTITION * math.ceil(RINGING_S * rate_hz / PARTITION)


def response_grid_hz(rate_hz: float) -> np.ndarray:
    """Return the frequencies at which ``sampled_response`` needs the analogue response."""
    taps = tap_count(rate_hz)
    return np.arange(int(_STOPBAND * taps) + 1) * (rate_hz / taps)


def coupling(specs: Specs, frequency_hz: np.ndarray) -> np.ndarray:
    return 1j * frequency_hz / (1j * frequency_hz + specs.coupling_hz)


def sampled_response(specs: Specs, analogue: np.ndarray, rate_hz: float) -> np.ndarray:
    """Return the response after filtering, delay and sampling, on the rfft grid of the taps.

    The whole samples of the output's delay are left to ``output_lag``.
    """
    taps, frequency_hz = tap_count(rate_hz), response_grid_hz(rate_hz)
    delay_samples = specs.input_delay_samples + specs.output_delay_samples % 1
    delay = np.exp(-2j * np.pi * frequency_hz * (delay_samples / rate_hz + specs.fixed_delay_s))
    filtered = analogue * (_anti_alias(taps)[: len(frequency_hz)] * delay)
    sampled, aliased = filtered[:, : taps // 2 + 1].copy(), filtered[:, taps // 2 :]
    sampled[:, -aliased.shape[1] :] += aliased[:, ::-1].conj()
    return sampled.astype(np.complex64)


def output_lag(specs: Specs, step: float) -> float:
    """Return the rest of the output's delay, in output samples, of which ``step`` fit an input's.

    On a common clock it is a whole number, so that no interpolation is needed.
    """
    whole, part = divmod(specs.output_delay_samples, 1)
    return whole + part * (1 - step)


def reach(step: float) -> int:
    """Return how many samples to either side ``resample`` looks."""
    stretch, half_width, _ = _kernel_shape(step)
    return math.ceil(stretch * half_width)


def resample(
    read: Callable[[int, int], np.ndarray], origin: float, step: float, start: int, stop: int
) -> np.ndarray:
    """Return a band-limited signal at the positions ``origin + step * range(start, stop)``."""
    if step == 1 and origin.is_integer():
        return read(start + int(origin), stop + int(origin))
    position = origin + step * np.arange(start, stop)
    whole = np.floor(position)
    half, first, last = reach(step), int(whole[0]), int(whole[-1])
    windows = sliding_window_view(read(first - half + 1, last + half + 1), 2 * half)
    kernel, rows = _interpolator(half, *_kernel_shape(step)), whole.astype(np.intp) - first
    terms = np.hstack(
        [kernel @ windows[rows[at : at + _BATCH]].T for at in range(0, len(rows), _BATCH)]
    )
    fraction = (position - whole - 0.5).astype(np.float32)
    return np.polynomial.polynomial.polyval(fraction, terms, tensor=False)


def _kernel_shape(step: float) -> tuple[float, int, float]:
    """Going to a lower rate, the kernel is the anti-alias filter too."""
    if (stretch := round(step, 2)) > 1:
        return stretch, _FILTER_HALF_WIDTH, _FILTER_BETA
    return 1, _INTERPOLATOR_HALF_WIDTH, _INTERPOLATOR_BETA


def _windowed_sinc(samples: np.ndarray, half_width: float, beta: float) -> np.ndarray:
    window = np.i0(beta * np.sqrt(np.clip(1 - (samples / half_width) ** 2, 0, 1))) / np.i0(beta)
    return np.sinc(samples) * window


@cache
def _anti_alias(taps: int) -> np.ndarray:
    """Flat to 0.45 of the sample rate and 100 dB down from 0.55, without its delay."""
    half_samples = np.arange(-2 * _FILTER_HALF_WIDTH, 2 * _FILTER_HALF_WIDTH + 1)
    kernel = np.zeros(2 * taps)
    kernel[half_samples] = _windowed_sinc(half_samples / 2, _FILTER_HALF_WIDTH, _FILTER_BETA)
    return fft.rfft(kernel).real / kernel.sum()


@cache
def _interpolator(half: int, stretch: float, half_width: int, beta: float) -> np.ndarray:
    """Return each tap as a polynomial in the fractional position (Farrow, 1988)."""
    fraction = np.polynomial.chebyshev.chebpts1(32) / 2
    distance = (np.arange(-half + 1, half + 1) - 0.5 - fraction[:, None]) / stretch
    taps = _windowed_sinc(distance, half_width, beta)
    taps /= taps.sum(axis=1, keepdims=True)
    return np.polynomial.polynomial.polyfit(fraction, taps, _INTERPOLATOR_DEGREE).astype(np.float32)
