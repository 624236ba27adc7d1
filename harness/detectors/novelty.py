"""The part of a change that healthy measurements cannot explain, by factor analysis of them."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat

from harness.detection import Finding, Survey
from harness.detectors.learning import Learner, State
from virtual_rig.errors import InputError

BANDS = 200
"""Fine enough for a structure that is not known to have broad resonances."""
ENOUGH_REPEATS = 10
MAX_PATTERNS = 100
REACH = 4.0
"""How far a healthy pattern may be stretched to explain a change, in standard deviations."""
_PASSES = 3
_PRIOR_ROWS = 1
_QUIETEST_DB = 1e-3
_SAME_PLACE_M = 0.005


@dataclass
class NoveltyDetector(Learner):
    """A sensor's score is its mean unexplained change in dB, weighted to the steadiest bands.

    Lines are averaged into ``bands``. Healthy changes are modelled as a few patterns across all
    sensors and bands, plus scatter of its own size in each band.
    """

    threshold: PositiveFloat | None = None
    bands: Annotated[int, Field(ge=4, le=2000)] | None = None

    blind_spots: ClassVar[str] = (
        "It misses damage that looks like the variation among the healthy measurements it learned "
        "from, or that was already there in them, and it says neither what changed nor where."
    )

    def fit_baseline(self, healthy: Survey) -> None:
        if healthy.repeats < 2:
            raise InputError(f"it needs 3 repeats or more, and does well from {ENOUGH_REPEATS}")
        levels_db = in_bands(healthy.repeats_db, self.bands or BANDS)
        self.learn(levels_db - levels_db.mean(axis=0), healthy, is_centred=True)

    def learn(self, changes_db: np.ndarray, like: Survey, *, is_centred: bool = False) -> None:
        """Learn from healthy changes, shaped (example, sensor, band), of surveys like this one.

        ``is_centred`` says that they are deviations from their own mean.
        """
        if not np.isfinite(changes_db).all():
            raise InputError("some healthy FRFs are zero or not finite in the band")
        order = np.argsort(like.sensors)  # So that rounding does not depend on the listing.
        scatter_db = _unexplained_scatter(changes_db[:, order], is_centred)
        rows = (changes_db[:, order] / scatter_db).reshape(len(changes_db), -1)
        _, sizes, patterns = np.linalg.svd(rows, full_matrices=False)
        sizes, patterns = sizes[:MAX_PATTERNS], patterns[:MAX_PATTERNS]
        self.state = {
            "frequency_hz": like.frequency_hz,
            "sensors": np.array(like.sensors)[order],
            "scatter_db": scatter_db,
            "patterns": patterns.astype(np.float32),
            "spread": sizes / np.sqrt(len(rows)),
            "trust": sizes**2 / (sizes**2 + _ridge(rows)),
        }
        if like.positions_m is not None:
            self.state["positions_m"] = like.positions_m[order]
        self.state |= self._learn_amounts(rows @ patterns.T)

    def assess(self, baseline: Survey, inspection: Survey) -> Finding:
        before_db, after_db = self._levels_db(baseline), self._levels_db(inspection)
        names, scatter_db, patterns = (self.state[k] for k in ("sensors", "scatter_db", "patterns"))
        if not (usable := np.isfinite([before_db, after_db]).all(axis=(0, 2))).all():
            return Finding.inconclusive(f"no usable FRF from {', '.join(names[~usable])}")
        change = ((after_db - before_db) / scatter_db).ravel()
        unexplained = change - self._explained(patterns @ change) @ patterns
        # Sizes, not squares: one noisy stretch of a healthy FRF would otherwise decide.
        sizes = np.abs(unexplained).reshape(scatter_db.shape)
        scores_db = sizes.mean(axis=1) / np.mean(1 / scatter_db)
        score, by_name = float(scores_db.max()), dict(zip(names, scores_db.tolist(), strict=True))
        return Finding(
            None if self.threshold is None else score > self.threshold,
            score,
            sensor_scores={name: by_name[name] for name in inspection.sensors},
            threshold=self.threshold,
            note="it has no threshold" if self.threshold is None else "",
        )

    def _learn_amounts(self, amounts: np.ndarray) -> State:
        """Learn more from how much of each pattern the examples hold: (example, pattern)."""
        return {}

    def _explained(self, amounts: np.ndarray) -> np.ndarray:
        """Return as much of each pattern as a healthy change could hold."""
        limit = REACH * self.state["spread"]
        return (self.state["trust"] * amounts).clip(-limit, limit)

    def _levels_db(self, survey: Survey) -> np.ndarray:
        """Return (sensor, band), with the sensors in the order in which they were learned."""
        lines, names = self.lines_in(survey), self.state["sensors"].tolist()
        if sorted(survey.sensors) != names:
            raise InputError(
                f"it was trained on the sensors {', '.join(names)}, and this data has "
                f"{', '.join(survey.sensors)}; use the same ones, or retrain"
            )
        order = np.argsort(survey.sensors)
        if survey.positions_m is not None and "positions_m" in self.state:
            moved_m = np.hypot(*(survey.positions_m[order] - self.state["positions_m"]).T)
            if moved_m.max() > _SAME_PLACE_M:
                raise InputError(
                    f"it was trained with {names[moved_m.argmax()]} elsewhere; retrain"
                )
        return in_bands(survey.magnitude_db[order][:, lines], self.state["scatter_db"].shape[1])


def in_bands(levels_db: np.ndarray, bands: int) -> np.ndarray:
    """Average neighbouring lines, along the last axis."""
    lines = levels_db.shape[-1]
    edges = np.linspace(0, lines, min(lines, bands) + 1).round().astype(int)
    return np.add.reduceat(levels_db, edges[:-1], axis=-1, dtype=float) / np.diff(edges)


def _unexplained_scatter(changes_db: np.ndarray, is_centred: bool) -> np.ndarray:
    """Return each band's rms error, as (sensor, band), when the other examples predict each one.

    The predictions are ridge regressions, whose leave-one-out errors have a closed form.
    """
    count, flat_db = len(changes_db), changes_db.reshape(len(changes_db), -1)
    scatter_db = _steadied_rms(changes_db)
    for _ in range(_PASSES):
        rows = flat_db / scatter_db.ravel()
        precision = np.linalg.inv(rows @ rows.T + _ridge(rows) * np.eye(count))
        if is_centred:  # Or each example would be given away as minus the sum of the others.
            sums = precision.sum(axis=1)
            precision -= np.outer(sums, sums) / sums.sum()
        errors_db = precision @ flat_db / precision.diagonal()[:, None]
        scatter_db = _steadied_rms(errors_db.reshape(changes_db.shape))
    return scatter_db


def _steadied_rms(values_db: np.ndarray) -> np.ndarray:
    """Draw each band towards its sensor's median, since a few examples can agree by chance."""
    count, squares = len(values_db), np.square(values_db).mean(axis=0)
    typical = np.median(squares, axis=-1, keepdims=True)
    blend = (count * squares + _PRIOR_ROWS * typical) / (count + _PRIOR_ROWS)
    return np.sqrt(blend + _QUIETEST_DB**2)


def _ridge(rows: np.ndarray) -> float:
    return len(rows) * max(float(np.square(rows).mean()), _QUIETEST_DB)
