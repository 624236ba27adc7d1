"""An FRF at many lines from solutions at few.

Against log frequency every resonance has the same width, the damping ratio, and all poles lie
on one side of the axis. Samples somewhat closer than that width therefore fix the whole curve.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import sparse

STEP = 0.45
"""The spacing of the samples in log frequency, in damping ratios."""
TAPS = 24
DEGREE = 9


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
    if filled.size:
        weights = np.vander(position[split:] - below - 0.5, DEGREE + 1) @ _weight_polynomials()
        columns, starts = (neighbours - samples[0]).ravel(), np.arange(len(filled) + 1) * TAPS
        rows = sparse.csr_array((weights.ravel().astype(solved.dtype), columns, starts))
        response[filled] = rows @ solved[split:]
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
