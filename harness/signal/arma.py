"""ARMA models by Hannan and Rissanen's two regressions, without forming the table of lags."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import scipy.fft
import scipy.linalg
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from virtual_rig.errors import InputError

MAX_ORDER = 1000
_SAMPLES_PER_COEFFICIENT = 3


@dataclass(frozen=True, eq=False)
class Arma:
    """y[t] = sum(ar[i] y[t-1-i]) + e[t] + sum(ma[j] e[t-1-j]), about the mean, as in statsmodels.

    ``variance`` is the mean square of the second regression's residuals.
    """

    ar: np.ndarray
    ma: np.ndarray
    variance: float


def fit_arma(samples: ArrayLike, p: int, q: int, *, long_order: int | None = None) -> Arma:
    """Fit ARMA(p, q) to one record.

    A Yule-Walker fit of ``long_order`` terms estimates the innovations; least squares on past
    samples and past innovations then gives the coefficients.
    """
    y = _checked(samples, p, q)
    long_order = (long_order or _default_long_order(len(y), p, q)) if q else 0
    first = max(p, long_order + q)
    if len(y) < (needed := first + _SAMPLES_PER_COEFFICIENT * (p + q) + 1):
        raise InputError(f"ARMA({p}, {q}) needs at least {needed:,} samples; there are {len(y):,}")
    y = y - y.mean()
    scale = np.abs(y).max()
    y /= scale
    size = scipy.fft.next_fast_len(len(y) + first + 1, real=True)
    y_spectrum = scipy.fft.rfft(y, size)
    yy = scipy.fft.irfft(y_spectrum * y_spectrum.conj(), size)
    lags_y, lags_e = np.arange(p + 1), np.arange(1, q + 1)
    products = yy[lags_y[:, None] - lags_y]
    edges = _edge_rows(y, lags_y, first, max(p, q))
    try:
        if q:
            long_ar = scipy.linalg.solve_toeplitz(yy[:long_order], yy[1 : long_order + 1])
            whitener = scipy.fft.rfft(np.append(1, -long_ar), size)
            e = scipy.fft.irfft(y_spectrum * whitener, size)[: len(y)]
            e_spectrum = scipy.fft.rfft(e, size)
            ee, ey = scipy.fft.irfft(np.conj([e_spectrum, y_spectrum]) * e_spectrum, size)
            cross = ey[lags_y[:, None] - lags_e]
            products = np.block([[products, cross], [cross.T, ee[lags_e[:, None] - lags_e]]])
            edges = np.hstack([edges, _edge_rows(e, lags_e, first, max(p, q))])
        # Correlations sum over every row of the zero-padded table; take out the incomplete ones.
        products -= edges.T @ edges
        coefficients = np.linalg.solve(products[1:, 1:], products[1:, 0])
    except np.linalg.LinAlgError:
        raise InputError(f"the samples are too regular to determine ARMA({p}, {q})") from None
    residual = max(products[0, 0] - coefficients @ products[1:, 0], 1e-16 * products[0, 0])
    return Arma(coefficients[:p], coefficients[p:], float(residual * scale**2 / (len(y) - first)))


def select_orders(records: np.ndarray, candidates: Iterable[tuple[int, int]]) -> tuple[int, int]:
    """Return the (p, q) with the least AIC, summed over records shaped (record, sample)."""
    orders, records = list(candidates), np.atleast_2d(records)
    settled = 3 * int(np.max(orders))
    return min(orders, key=lambda order: sum(_aic(y, order, settled) for y in records))


def _aic(y: np.ndarray, order: tuple[int, int], settled: int) -> float:
    """Return ln(RSS / n) + 2 (p + q) / n, from the model's own errors after ``settled`` samples.

    The regression's residuals would favour large models, which undo its first stage's errors.
    """
    from scipy.signal import lfilter

    fit = fit_arma(y, *order)
    errors = lfilter(np.append(1, -fit.ar), np.append(1, fit.ma), y - y.mean())[settled:]
    with np.errstate(over="ignore"):  # A moving average that cannot be inverted diverges.
        mean_square = np.nan_to_num(np.mean(errors**2), nan=np.inf)
    return math.log(mean_square) + 2 * sum(order) / len(errors)


def _default_long_order(count: int, p: int, q: int) -> int:
    return max(int(math.log(count) ** 2), 3 * max(p, q))


def _checked(samples: ArrayLike, p: int, q: int) -> np.ndarray:
    whole = all(isinstance(order, int | np.integer) and 0 <= order <= MAX_ORDER for order in (p, q))
    if not whole or p + q == 0:
        raise InputError(f"the orders are ({p}, {q}); give 0 to {MAX_ORDER} each, and not both 0")
    y = np.asarray(samples, float)
    if y.ndim != 1 or not len(y):
        raise InputError(f"the samples have shape {y.shape}; give one channel, as a flat array")
    if not np.isfinite(y).all():
        raise InputError("some samples are not finite numbers")
    if y.min() == y.max():
        raise InputError("the samples are constant, so no model can be fitted")
    return y


def _edge_rows(signal: np.ndarray, lags: np.ndarray, first: int, reach: int) -> np.ndarray:
    """Return signal[t - lag] for t before ``first`` and for t past the end, zero where absent."""
    zeros = np.zeros(reach)
    head, tail = np.append(zeros, signal[:first]), np.append(signal[-reach:], zeros)
    windows = [sliding_window_view(part, reach + 1)[:, ::-1] for part in (head, tail)]
    return np.vstack([window[:, lags[0] : lags[-1] + 1] for window in windows])
