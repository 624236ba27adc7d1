"""An FRF at many lines from solutions at few.

Against log frequency every resonance has the same width, the damping ratio, and all poles lie
on one side of the axis. Samples somewhat closer than that width therefore fix the whole curve.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

STEP = 0.43
"""The samples' spacing in log frequency, in damping ratios. Keeps 0.05 dB in a 65 dB notch."""
TAPS = 24
DEGREE = 9
LINES_AT_ONCE = 64


def sweep(
    solve: Callable[[np.ndarray], np.ndarray], frequency_hz: np.ndarray, damping_ratio: float
) -> np.ndarray:
    """Return ``solve(frequency_hz)``, shaped (line, output), and zero at 0 Hz.

    Low lines, which lie further apart than the samples would, are solved as they are.
    """
    lines = np.argsort(frequency_hz)[np.sum(frequency_hz == 0) :]
    step = STEP * damping_ratio
    position = np.log(frequency_hz[lines]) / step
    cost = np.arange(len(lines)) + position.max(initial=-np.inf) - position + TAPS
    split = np.argmin(np.append(cost, len(lines)))
    exact, filled = lines[:split], lines[split:]

    below = np.floor(position[split:]).astype(int)
    neighbours = below[:, None] + _offsets()
    samples = np.arange(neighbours[0, 0], neighbours[-1, -1] + 1) if filled.size else below
    solved = solve(np.concatenate([frequency_hz[exact], np.exp(samples * step)]))

    response = np.zeros((len(frequency_hz), solved.shape[1]), complex)
    response[exact] = solved[:split]
    weights = np.vander(position[split:] - below - 0.5, DEGREE + 1) @ _weight_polynomials()
    for start in range(0, len(filled), LINES_AT_ONCE):
        batch = slice(start, start + LINES_AT_ONCE)
        columns = neighbours[batch] - neighbours[start, 0]
        band = np.zeros((len(columns), columns[-1, -1] + 1), solved.dtype)
        np.put_along_axis(band, columns, weights[batch], axis=1)
        first = split + neighbours[start, 0] - samples[0]
        response[filled[batch]] = band @ solved[first : first + band.shape[1]]
    return response


def _offsets() -> np.ndarray:
    return np.arange(TAPS) - TAPS // 2 + 1


@cache
def _weight_polynomials() -> np.ndarray:
    """Return each tap's weight as a polynomial in the place between the two middle samples.

    They are the least-squares weights for poles spread evenly along their line (kriging).
    """

    def covariance(distance: np.ndarray) -> np.ndarray:
        return 1 / (2 / STEP + 1j * distance)

    taps = _offsets() - 0.5
    places = np.polynomial.chebyshev.chebpts1(4 * DEGREE) / 2
    between_taps = covariance(taps - taps[:, None]) + 1e-13 * np.eye(TAPS)
    weights = np.linalg.solve(between_taps, covariance(places - taps[:, None]))
    return np.polyfit(places, weights.T, DEGREE)
