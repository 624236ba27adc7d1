"""From a class for each sample to one finding: votes over repeats, then over sensors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field, FiniteFloat

from harness.detection import Example, Finding, Survey
from harness.detectors.differences import Place, Samples, differences_db, samples_of
from harness.detectors.features import features, fit_scaling, standardised
from harness.detectors.learning import Learner, State
from virtual_rig.canister.damage import SEVERITIES
from virtual_rig.canister.layout import quarter_of
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress, no_progress
from virtual_rig.streams import stream

PUBLISHED_BAND_HZ = (500.0, 1498.0)
"""The 439 lines that the published networks take."""
MIN_LINES = 40
KEPT_FOR_PLOTS = 1000
_DOUBT = 0.001
_CERTAIN = 0.999
_UNFAMILIAR = 1.5
"""A change this many times the largest healthy one in training is never called no change."""

Count = Annotated[int, Field(ge=1, le=100_000)]


class Prediction(NamedTuple):
    """Probabilities of each severity, (sample, 4), and of damage at the sensor's place."""

    severity: np.ndarray
    place: np.ndarray | None = None


@dataclass
class Classifier(Learner, ABC):
    """A sensor's score is the log odds of damage, from its mean probability over the repeats.

    The threshold alone decides whether there is damage: under drift, a plain vote would call most
    healthy canisters damaged. The votes then give the severity and the place.
    """

    threshold: FiniteFloat | None = None
    band_hz: tuple[FiniteFloat, FiniteFloat] | None = None
    paired: bool = False

    place: ClassVar[Place | None] = None
    default_samples: ClassVar[int] = 10_000
    needs_torch: ClassVar[bool] = False

    @abstractmethod
    def _learn(self, seen: Samples, held: Samples, progress: Progress) -> State:
        """Return what ``predict`` needs. ``held`` is for loss curves only."""

    @abstractmethod
    def predict(self, change_db: np.ndarray) -> Prediction:
        """Classify samples shaped (sample, line)."""

    @property
    def limit(self) -> float:
        """The threshold in use. Scores stop at certainty, so one beyond would hide all damage."""
        assert self.threshold is not None
        return min(self.threshold, float(_log_odds(_CERTAIN)))

    def fit(self, examples: Sequence[Example]) -> None:
        band_hz, rng = self.band_hz or PUBLISHED_BAND_HZ, stream(0, "samples")
        rows = -(-self.default_samples // max(len(examples), 1))
        parts = [
            samples_of(example, band_hz, paired=self.paired, canister=number).at_most(rows, rng)
            for number, example in enumerate(examples)
        ]
        self.learn(Samples.join(parts))

    def learn(
        self, seen: Samples, held: Samples | None = None, progress: Progress = no_progress
    ) -> None:
        healthy_db = _checked(seen).change_db[seen.severity == 0]
        places = getattr(seen, self.place) if self.place else np.empty(0)
        self.state = {
            "frequency_hz": seen.frequency_hz,
            "counts": np.bincount(seen.severity, minlength=len(SEVERITIES)),
            "locates": np.array((places == 0).any() and (places == 1).any()),
            "largest_healthy_db": _rms(healthy_db).max(),
        }
        self.state |= self._learn(seen, seen[np.arange(0)] if held is None else held, progress)

    def assess(self, baseline: Survey, inspection: Survey) -> Finding:
        self.lines_in(baseline)
        lines = self.lines_in(inspection)
        change_db = differences_db(baseline, inspection, paired=self.paired)[..., lines]
        if not (usable := np.isfinite(change_db).all(axis=(0, 2))).all():
            unusable = np.array(inspection.sensors)[~usable]
            return Finding.inconclusive(f"no usable FRF from {', '.join(unusable)}")
        repeats, sensors, _ = change_db.shape
        prediction = self.predict(change_db.reshape(repeats * sensors, -1))
        probability = prediction.severity.reshape(repeats, sensors, -1).astype(float)
        votes = np.eye(len(SEVERITIES), dtype=int)[probability.argmax(axis=-1)].sum(axis=0)
        damage = probability[..., 1:].sum(axis=-1).mean(axis=0)
        sensor_scores = _log_odds(damage).tolist()
        finding = Finding(
            None,
            float(_log_odds(self._pool(damage))),
            sensor_scores=dict(zip(inspection.sensors, sensor_scores, strict=True)),
            note="it has no threshold",
        )
        if self.threshold is None:
            return finding
        finding = self._decided(finding, votes, probability.mean(axis=0), change_db)
        details = {"votes": votes.tolist(), **self._uncertainty(change_db)}
        finding = replace(finding, details=details)
        if prediction.place is None or not self.state["locates"]:
            return finding
        return self._located(finding, prediction.place.reshape(repeats, sensors), inspection)

    def _pool(self, damage: np.ndarray) -> float:
        """Take the most alarmed sensor, since damage shows mostly near itself."""
        return damage.max()

    def _uncertainty(self, change_db: np.ndarray) -> dict[str, Any]:
        return {}

    def _decided(
        self, scored: Finding, votes: np.ndarray, probability: np.ndarray, change_db: np.ndarray
    ) -> Finding:
        assert scored.score is not None
        finding = replace(scored, threshold=self.limit, note="")
        if scored.score > self.limit:
            # Probabilities are below 1, so they only ever break a tie.
            of_sensors = (votes + probability / 2).argmax(axis=-1)
            tally = np.bincount(of_sensors, minlength=len(SEVERITIES)) + probability.mean(axis=0)
            return replace(finding, damaged=True, severity=SEVERITIES[1 + tally[1:].argmax()])
        size_db, largest_db = _rms(change_db).mean(axis=0).max(), self.state["largest_healthy_db"]
        if size_db > _UNFAMILIAR * largest_db:
            note = (
                f"a change of {size_db:.2g} dB rms fits no damage that it knows, yet no healthy "
                f"sample in its training exceeded {largest_db:.2g} dB"
            )
            return replace(finding, note=note)
        if scored.score > self.state.get("doubt_above", np.inf):
            note = (
                "its score is under the threshold, but so were those of damaged files in training"
            )
            return replace(finding, note=note)
        return replace(finding, damaged=False, severity="none")

    def _located(self, finding: Finding, probability: np.ndarray, survey: Survey) -> Finding:
        votes, mean = (probability > 0.5).sum(axis=0), probability.mean(axis=0, dtype=float)
        marked = 2 * votes > survey.repeats
        details = {**finding.details, "place": self.place, "place_votes": votes.tolist()}
        details["place_probabilities"] = mean.round(3).tolist()
        finding = replace(finding, details=details)
        if survey.positions_m is None or finding.damaged is None:
            return finding
        if self.place == "cell":
            named = [cell for cell, mark in zip(survey.cells, marked, strict=True) if cell and mark]
            return replace(finding, cells=tuple(named) or None if finding.damaged else ())
        quarter = np.array([quarter_of(x, y) for x, y in survey.positions_m])
        quarters = [int(q) for q in np.unique(quarter) if marked[quarter == q].mean() >= 0.5]
        return replace(finding, quarters=tuple(quarters) or None if finding.damaged else ())


@dataclass
class FeatureClassifier(Classifier, ABC):
    """One that sees a sample's eleven standardised features."""

    def _scaled_features(self, change_db: np.ndarray) -> np.ndarray:
        return standardised(features(change_db, self.state["frequency_hz"]), self.state)

    def _learn_features(self, seen: Samples) -> np.ndarray:
        values = features(seen.change_db, seen.frequency_hz)
        self.state |= fit_scaling(values)
        values = standardised(values, self.state)
        shown = stream(0, "plots").permutation(len(seen))[:KEPT_FOR_PLOTS]
        self.state |= {"features": values[shown], "features_severity": seen.severity[shown]}
        return values


def _checked(seen: Samples) -> Samples:
    if len(seen.frequency_hz) < MIN_LINES:
        raise InputError(
            f"the band holds {len(seen.frequency_hz)} lines; a classifier needs {MIN_LINES} or more"
        )
    if not np.isfinite(seen.change_db).all():
        raise InputError("some training FRFs are zero or not finite in the band")
    if not 0 < np.count_nonzero(seen.severity) < len(seen):
        raise InputError("a classifier needs both healthy and damaged examples to learn from")
    return seen


def _rms(change_db: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(np.square(change_db), axis=-1))


def _log_odds(probability: np.ndarray | float) -> np.ndarray:
    """The doubt keeps a unanimous vote finite, at about 6.9."""
    return np.log((probability + _DOUBT) / (1 - probability + _DOUBT))
