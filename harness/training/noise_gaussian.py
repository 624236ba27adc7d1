"""The second-order part of the default generator, which few repeats can already fix.

Scatter is a deviation at each line, times a few shapes that span the band plus a local remainder.
How much belongs to the shapes is measured on repeats left out of them. A fit to the repeats
themselves would put everything there, and could then only mix what it had seen.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy.fft
from scipy.ndimage import median_filter, uniform_filter1d
from sklearn.utils.extmath import randomized_svd

from harness.training.noise_repeats import NO_SCATTER_DB, Repeats

MAX_SHAPES = 32
MIN_SHAPE_SHARE = 0.002
LARGE_SHAPE_SHARE = 0.2
ROUGH_PERIOD_LINES = 16
LOCAL_VALUES = 2048
SMOOTHING_LINES = (3, 7, 15, 31, 63, 127)
PEAK_SIGMAS = (2.0, 4.0, np.inf)
UNVALIDATED_SMOOTHING = (15, 4.0)
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class GaussianFit:
    """The generator's fixed ``weights``, and the repeats as unit-variance scores and remainders."""

    weights: dict[str, np.ndarray]
    deviation_db: np.ndarray
    scores: np.ndarray
    remainder: np.ndarray


def line_deviation(repeats: Repeats, rng: np.random.Generator) -> np.ndarray:
    """Return the deviation at each line, smoothed only as far as that predicts other repeats."""
    folds = repeats.folds(rng)
    losses = []
    for held in folds:
        size = np.abs(repeats.scatter_around(held)[held]).mean(axis=0)
        candidates = np.stack(list(_smoothings(repeats.without(held)).values()))
        # Laplace's likelihood at its best scale: one wild repeat must not decide.
        losses.append(np.log((size / candidates).mean(1) + _TINY) + np.log(candidates).mean(1))
    smoothings = _smoothings(repeats)
    if not folds:
        return smoothings[UNVALIDATED_SMOOTHING]
    return list(smoothings.values())[np.argmin(np.sum(losses, axis=0))]


def _freedom(repeats: Repeats) -> int:
    return len(repeats) - len(np.unique(repeats.group))


def _rms(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(np.square(rows, dtype=float), axis=0))


def _smoothings(repeats: Repeats) -> dict[tuple[int, float], np.ndarray]:
    """Return running medians of the deviation that keep the peaks which chance cannot explain.

    A peak must stand without the wildest repeat at its line, or it is a tail and not a peak.
    """
    scatter = repeats.scatter_db()
    raw = np.maximum(_rms(scatter), NO_SCATTER_DB)
    wildest = np.abs(scatter).max(axis=0) ** 2 / len(scatter)
    tamed = np.sqrt(np.maximum(raw**2 - wildest, NO_SCATTER_DB**2))
    smoothings = {(1, np.inf): raw}
    for lines in SMOOTHING_LINES:
        width = min(lines, (len(raw) - 1) | 1)
        median = median_filter(raw, width, mode="mirror")
        excess = np.maximum(tamed / median_filter(tamed, width, mode="mirror") - 1, _TINY)
        for sigmas in PEAK_SIGMAS:
            kept = np.maximum(1 - (sigmas / excess) ** 2 / (2 * _freedom(repeats)), 0)
            smooth = median + kept * (raw - median)
            # A median is low, most of all for heavy tails. One spike must not set the level.
            smoothings[lines, sigmas] = smooth * _rms(np.minimum(raw / smooth, 10))
    return smoothings


def fit_gaussian(
    repeats: Repeats, rng: np.random.Generator, like: GaussianFit | None = None
) -> GaussianFit:
    """Fit the repeats. With ``like``, keep the layout of that fit, for its network to suit both."""
    deviation = line_deviation(repeats, rng)
    scatter = repeats.scatter_db() / deviation
    folds = repeats.folds(rng)
    freedom = min((_freedom(repeats.without(held)) for held in folds), default=0)
    count = len(like.weights["shapes"]) if like else min(MAX_SHAPES, len(deviation) // 2, freedom)

    unseen, shapes_unseen = scatter.copy(), []
    variance, by_chance, power = np.zeros(count), np.zeros(count), roughness_spectrum(scatter)
    for held in folds:
        around = repeats.scatter_around(held) / deviation
        unseen[held], shapes = around[held], _principal_shapes(around[~held], count)
        shapes_unseen.append(shapes)
        variance += np.sum((unseen[held] @ shapes.T) ** 2, axis=0) / len(scatter)
        by_chance += _cosine_terms(shapes) ** 2 @ power / len(folds)
    count = count if like else _useful(variance, by_chance, *scatter.shape)

    remainder = unseen if count else scatter.copy()
    for held, shapes in zip(folds, shapes_unseen, strict=True):
        remainder[held] -= remainder[held] @ shapes[:count].T @ shapes[:count]
    shapes = _principal_shapes(scatter, count)
    if like:
        shapes[np.sum(shapes * like.weights["shapes"], axis=1) < 0] *= -1
    scores = scatter @ shapes.T
    spread = _local_rms(remainder)
    remainder /= spread
    weights = {
        "shapes": shapes * np.sqrt(variance[:count, None]),
        "spread": spread,
        "stride": like.weights["stride"] if like else np.array(_stride(remainder)),
        **_colour(remainder),
    }
    return GaussianFit(weights, deviation, scores / (_rms(scores) + _TINY), remainder)


def _useful(variance: np.ndarray, by_chance: np.ndarray, rows: int, lines: int) -> int:
    """Count the shapes up to the last that holds more than any other of its roughness would."""
    bar = np.minimum(by_chance * (1.3 + 2 * np.sqrt(2 / rows)), LARGE_SHAPE_SHARE * lines)
    useful = np.flatnonzero(variance > np.maximum(bar, MIN_SHAPE_SHARE * lines))
    return int(useful[-1]) + 1 if len(useful) else 0


def _principal_shapes(rows: np.ndarray, count: int) -> np.ndarray:
    if count == 0:
        return np.empty((0, rows.shape[1]))
    return randomized_svd(rows, count, n_iter=3, random_state=0)[2]


def _local_rms(rows: np.ndarray) -> np.ndarray:
    """Return the rms at each line, over enough neighbours to be steady."""
    power = uniform_filter1d(_rms(rows) ** 2, LOCAL_VALUES // len(rows) | 1, mode="mirror")
    return np.sqrt(np.maximum(power, _TINY))


def _cosine_terms(rows: np.ndarray) -> np.ndarray:
    padding = scipy.fft.next_fast_len(rows.shape[1], real=True) - rows.shape[1]
    return scipy.fft.dct(np.pad(rows, ((0, 0), (0, padding)), "symmetric"), norm="ortho")


def roughness_spectrum(rows: np.ndarray) -> np.ndarray:
    """Return the power of each cosine along the lines, averaged over sixths of an octave."""
    power = _rms(_cosine_terms(rows)) ** 2
    edges = np.unique(np.geomspace(1, len(power), 6 * len(power).bit_length()).round().astype(int))
    for first, end in pairwise(edges):
        power[first:end] = power[first:end].mean()
    return power + _TINY


def _colour(remainder: np.ndarray) -> dict[str, np.ndarray]:
    """Split the remainder into smooth and rough, whose mix may change along the band."""
    lines = remainder.shape[1]
    terms, power = _cosine_terms(remainder), roughness_spectrum(remainder)
    rough = np.arange(len(power)) >= 2 * len(power) / ROUGH_PERIOD_LINES
    parts = np.stack([~rough, rough])
    found = [scipy.fft.idct(terms * part, norm="ortho")[:, :lines] for part in parts]
    level = np.stack([_local_rms(rows) for rows in found])
    share = (
        level / np.linalg.norm(level, axis=0) / np.sqrt(_variance_at_lines(parts * power, lines))
    )
    return {"colour": parts * np.sqrt(power), "share": share}


def _variance_at_lines(power: np.ndarray, lines: int) -> np.ndarray:
    """Return the variance of a random cosine series, which rises towards its ends."""
    size = power.shape[1]
    # cos² is (1 + cos 2x) / 2, and the sum over the doubled angles is one Fourier transform.
    turned = power * np.exp(-1j * np.pi * np.arange(size) / size)
    swing = scipy.fft.fft(turned).real - power[:, :1]
    return np.maximum(power.sum(axis=1, keepdims=True) + swing, _TINY)[:, :lines] / size


def _stride(remainder: np.ndarray) -> int:
    """Return the step between lines at which the critic still sees something new."""
    stride = 1
    while 512 * stride <= remainder.shape[1]:
        lag = 2 * stride
        if np.mean(remainder[:, lag:] * remainder[:, :-lag]) < 0.8:
            break
        stride = lag
    return stride
