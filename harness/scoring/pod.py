"""Probability of detection against damage size: a hit/miss logistic fit on the log of the size."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq, minimize, minimize_scalar
from scipy.special import chdtrc, expit, log_expit, logit, ndtri, xlogy

from harness.result import Pod
from harness.scoring.confidence import CONFIDENCE

TARGET = 0.9
_LACK_OF_FIT = 0.01
_STEEPEST = 200.0


def pod_curve(pod: Pod, sizes: np.ndarray) -> np.ndarray:
    assert pod.slope is not None
    assert pod.a90 is not None
    return expit(logit(TARGET) + pod.slope * np.log(sizes / pod.a90))


def fit_pod(sizes: Sequence[float], hits: Sequence[int], trials: Sequence[int]) -> Pod:
    """Return a90 and its one-sided 95 % likelihood-ratio bound, or the reason for declining."""
    data = Pod(sizes=tuple(sizes), hits=tuple(hits), trials=tuple(trials))
    x, hit, n = np.log(sizes), np.array(hits), np.array(trials)

    def decline(reason: str) -> Pod:
        return data.model_copy(update={"declined": reason})

    def deviance(log_odds: np.ndarray) -> float:
        saturated = xlogy(hit, hit / n) + xlogy(n - hit, 1 - hit / n)
        return 2 * np.sum(saturated - hit * log_expit(log_odds) - (n - hit) * log_expit(-log_odds))

    if len(x) < 3:
        return decline("it takes three sizes or more")
    if (hit == n).all() or not hit.any():
        return decline(f"{'every' if hit.any() else 'no'} trial was found, so no curve is seen")
    if x[hit < n].max() <= x[hit > 0].min():
        return decline("hits and misses do not overlap in size, so the slope is unknown")
    fit = minimize(lambda p: deviance(p[0] + p[1] * (x - x.mean())), [0.0, 1.0])
    level, slope = fit.x
    margin = ndtri(CONFIDENCE) ** 2
    if slope <= 0 or deviance(logit(hit.sum() / n.sum())) - fit.fun < margin:
        return decline("detection does not clearly rise with size")
    if chdtrc(len(x) - 2, max(fit.fun, 0)) < _LACK_OF_FIT:
        return decline("the rates do not follow a logistic curve")

    def excess(log_a90: float) -> float:
        def given(slope: float) -> float:
            return deviance(logit(TARGET) + slope * (x - log_a90))

        return minimize_scalar(given, bounds=(0, _STEEPEST)).fun - fit.fun - margin

    log_a90 = x.mean() + (logit(TARGET) - level) / slope
    if log_a90 >= x.max() or excess(x.max()) < 0:
        return decline("the bound lies beyond the largest size tried")
    bound = brentq(excess, log_a90, x.max())
    estimates = {"slope": slope, "a90": np.exp(log_a90), "a90_95": np.exp(bound)}
    return data.model_copy(update={name: float(value) for name, value in estimates.items()})
