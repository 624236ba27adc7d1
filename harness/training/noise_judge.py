"""How a scatter model and a plain Gaussian fit compare on repeats that neither has seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.utils.extmath import randomized_svd

from harness.training.noise import Training
from harness.training.noise_repeats import NO_SCATTER_DB
from virtual_rig.noise.model import NoiseModel
from virtual_rig.streams import stream

DRAWS = 400
MAX_HELD = 400
RESAMPLES = 200
_LOUD_DB = 2.0
MIN_HELD_TO_COMPARE = 4
MIN_HELD_TO_CLASSIFY = 6
TAIL_QUANTILE = 0.999
MEMORISED_RATIO = 0.5

TOO_FEW = "too few repeats to tell"
AS_GOOD = "the Gaussian is as good"


@dataclass(frozen=True)
class Check:
    """One figure for each generator. ``target`` is what a perfect one would give."""

    name: str
    meaning: str
    target: float | None
    wgan: float | None
    gaussian: float | None
    verdict: str

    @property
    def figures(self) -> list[str]:
        values = self.target, self.wgan, self.gaussian
        return ["-" if value is None else f"{value:#.3g}".rstrip(".") for value in values]


@dataclass(frozen=True, eq=False)
class Judgement:
    """The checks, and the draws behind them, in dB. ``scale_db`` standardises each line."""

    checks: list[Check]
    held_db: np.ndarray
    wgan_db: np.ndarray
    gaussian_db: np.ndarray
    scale_db: np.ndarray
    nearest: dict[str, np.ndarray]
    memorised: bool


def judge(training: Training) -> Judgement | None:
    """Compare draws with the held-out repeats, if there are any."""
    if not len(training.held_db):
        return None
    rng = stream(training.seed, "judging")
    model, seen_db = training.judged, training.seen_db
    held_db = rng.permutation(training.held_db)[:MAX_HELD]
    mixing = rng.standard_normal((DRAWS, len(seen_db)), np.float32) / len(seen_db) ** 0.5
    made = model.sample(DRAWS, rng), mixing @ seen_db
    scale_db = training.seen_deviation_db
    # Each row of counts is one resampling of the held-out repeats; the first is the repeats as is.
    counts = rng.multinomial(len(held_db), np.full(len(held_db), 1 / len(held_db)), RESAMPLES)
    counts[0] = 1
    shares = counts / len(held_db)
    nearest = {
        name: cdist(rows, seen_db).min(axis=1) / np.sqrt(len(scale_db))
        for name, rows in (("held", held_db), ("wgan", made[0]), ("gaussian", made[1]))
    }
    standard = [rows / scale_db for rows in made]
    novelty = _novelty(nearest, counts)
    checks = [
        _deviation(model, seen_db, held_db, shares, rng),
        _correlation(held_db / scale_db, standard, shares),
        _tails(held_db / scale_db, standard, counts),
        _absolute_difference(seen_db, held_db, made, shares),
        _classifier(seen_db / scale_db, held_db / scale_db, standard, counts),
        novelty,
    ]
    memorised = novelty.wgan is not None and novelty.wgan < MEMORISED_RATIO
    return Judgement(checks, held_db, *made, scale_db, nearest, memorised)


def cautions(training: Training, judgement: Judgement | None) -> list[str]:
    """Return what a user should know before relying on the model."""
    if judgement is None:
        return ["Two repeats leave none to hold out, so nothing has checked this model."]
    found = []
    if len(training.held_db) < MIN_HELD_TO_COMPARE:
        found.append(
            f"Only {len(training.held_db)} of the repeats could be held out, so the checks are "
            "rough, and scatter that is rare will not be in the model. Twenty or more would do."
        )
    if (level_db := rms(training.seen_db)) > _LOUD_DB:
        found.append(
            f"This scatter is {level_db:.1f} dB rms, where the mock-up's is 0.9. On the rig, the "
            "validity checks may refuse much of it as cable faults; `noise_scale` lowers it."
        )
    if judgement.memorised:
        found.append(
            "Draws lie much nearer to the training repeats than new repeats do: the model may "
            "have memorised them, or be too quiet. Do not base a claim on it."
        )
    return found


def rms(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    return np.sqrt(np.mean(np.square(values), axis=axis))


def deviation_miss(deviation_db: np.ndarray, held_deviation_db: np.ndarray) -> np.ndarray:
    """Return the mean error of the deviation per line, in per cent of the mean deviation."""
    return 100 * np.abs(deviation_db - held_deviation_db).mean(-1) / held_deviation_db.mean(-1)


def line_correlation(standard: np.ndarray, lag: int = 1) -> float:
    return float(np.mean(standard[:, lag:] * standard[:, :-lag]) / np.mean(standard**2))


def _verdict(errors: Sequence[np.ndarray], held: int, margin: float) -> str:
    """Name a winner only if it leads by the margin, and leads in 95 % of the resamplings."""
    if held < MIN_HELD_TO_COMPARE:
        return TOO_FEW
    lead = errors[1] - errors[0]
    if lead[0] > margin and np.quantile(lead, 0.05) > 0:
        return "the WGAN is better"
    if lead[0] < -margin and np.quantile(lead, 0.95) < 0:
        return "the Gaussian is better"
    return AS_GOOD


def _deviation(
    model: NoiseModel,
    seen_db: np.ndarray,
    held_db: np.ndarray,
    shares: np.ndarray,
    rng: np.random.Generator,
) -> Check:
    held = np.sqrt(shares @ held_db**2)
    made = rms(np.stack([rms(model.sample(DRAWS, rng), axis=0) for _ in range(10)]), axis=0)
    own, wgan = deviation_miss(rms(seen_db, axis=0), held), deviation_miss(made, held)
    return Check(
        "Deviation per line, % off",
        "Against the held-out repeats; less is better. The target is how far off the training "
        "repeats are, and so the Gaussian too.",
        own[0],
        wgan[0],
        own[0],
        _verdict([wgan, own], len(held_db), margin=1),
    )


def _correlation(held: np.ndarray, made: Sequence[np.ndarray], shares: np.ndarray) -> Check:
    target = shares @ np.mean(held[:, 1:] * held[:, :-1], 1) / (shares @ np.mean(held**2, 1))
    wgan, gaussian = (line_correlation(rows) for rows in made)
    return Check(
        "Neighbour correlation",
        "Between neighbouring lines, standardised. The target is the held-out repeats' own.",
        target[0],
        wgan,
        gaussian,
        _verdict([np.abs(wgan - target), np.abs(gaussian - target)], len(held), margin=0.02),
    )


def _tails(held: np.ndarray, made: Sequence[np.ndarray], counts: np.ndarray) -> Check:
    def tail(rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The quantile over the rms, for each way of counting the rows."""
        size = np.abs(rows).ravel()
        largest = np.argsort(size)[::-1][: len(size) // 20 + 1]
        above = np.cumsum(times[:, largest // rows.shape[1]], axis=1)
        place = np.minimum(
            np.sum(above < (1 - TAIL_QUANTILE) * len(size), axis=1), len(largest) - 1
        )
        return size[largest[place]] / np.sqrt(times @ np.mean(rows**2, axis=1) / len(rows))

    target = tail(held, counts)
    wgan, gaussian = (float(tail(rows, np.ones((1, len(rows))))[0]) for rows in made)
    return Check(
        "Tails",
        "The size that one standardised value in 1,000 passes, over their rms; 3.29 for a normal "
        "law. The target is the held-out repeats' own.",
        target[0],
        wgan,
        gaussian,
        _verdict([np.abs(wgan - target), np.abs(gaussian - target)], len(held), margin=0.1),
    )


def _absolute_difference(
    seen_db: np.ndarray,
    held_db: np.ndarray,
    made: Sequence[np.ndarray],
    shares: np.ndarray,
) -> Check:
    own, wgan, gaussian = (
        shares @ cdist(held_db, rows, "cityblock").mean(axis=1) / rows.shape[1]
        for rows in (seen_db, *made)
    )
    return Check(
        "Mean abs. difference, dB",
        "Between a held-out repeat and a draw, as Arcaro (2025) gives it. Less is not better: a "
        "generator of zeros would win. The target is that of the training repeats.",
        own[0],
        wgan[0],
        gaussian[0],
        _verdict([np.abs(wgan - own), np.abs(gaussian - own)], len(held_db), 0.02 * own[0]),
    )


def _classifier(
    seen: np.ndarray, held: np.ndarray, made: Sequence[np.ndarray], counts: np.ndarray
) -> Check:
    name = "Classifier, AUC"
    meaning = (
        "How well cross-validated trees tell held-out repeats from draws, by their principal "
        "scores, level, roughness and peaks. 0.5 is chance."
    )
    if len(held) < MIN_HELD_TO_CLASSIFY:
        return Check(name, meaning, 0.5, None, None, TOO_FEW)
    shapes = randomized_svd(seen, min(*seen.shape, 32), random_state=0)[2]
    areas = []
    for rows in made:
        features = _features(np.concatenate([held, rows]), shapes)
        real = np.arange(len(features)) < len(held)
        trees = ExtraTreesClassifier(
            60, min_samples_leaf=3, class_weight="balanced", random_state=0
        )
        votes = cross_val_predict(
            trees, features, real, cv=StratifiedKFold(3), method="predict_proba"
        )
        # The area under the curve is the mean, over real rows, of the share of draws they outrank.
        outranked = (1 + np.sign(votes[real, 1:] - votes[~real, 1])).mean(axis=1) / 2
        areas.append(counts @ outranked / len(held))
    errors = [np.maximum(area - 0.5, 0) for area in areas]
    return Check(name, meaning, 0.5, areas[0][0], areas[1][0], _verdict(errors, len(held), 0.05))


def _features(rows: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    scores = rows @ shapes.T
    level = rms(rows, axis=1) + 1e-9
    sizes = [
        rms(rows - scores @ shapes, axis=1),
        rms(np.diff(rows), axis=1),
        np.abs(rows).max(axis=1),
        np.abs(rows).mean(axis=1),
    ]
    return np.column_stack([scores[:, :5], level, *(size / level for size in sizes)])


def _novelty(nearest: dict[str, np.ndarray], counts: np.ndarray) -> Check:
    held = np.array([np.median(np.repeat(nearest["held"], times)) for times in counts])
    ratios = [np.median(nearest[name]) / (held + NO_SCATTER_DB) for name in ("wgan", "gaussian")]
    errors = [np.abs(np.log(ratio + 1e-9)) for ratio in ratios]
    return Check(
        "Distance to training repeats",
        "To the nearest one: the median for draws, over the median for held-out repeats. Under "
        f"{MEMORISED_RATIO} counts as memorised.",
        1.0,
        ratios[0][0],
        ratios[1][0],
        _verdict(errors, counts.shape[1], margin=0.1),
    )
