"""Train a classifier on labelled files, scoring each canister by a fit that never saw it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from harness.detection import Survey
from harness.detectors.classifier import Classifier
from harness.detectors.differences import UNKNOWN, Samples, differences_db, label, places_of
from harness.detectors.learning import State
from harness.scenario.schema import TrainingSettings
from harness.training.classifiers import confusions
from harness.training.labelled_files import LabelledSurvey
from harness.training.thresholds import small_sample_margin, tail_threshold
from virtual_rig.canister.damage import SEVERITIES
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress
from virtual_rig.streams import stream

MIN_CANISTERS = 3
FOUND_ENOUGH = 0.9


@dataclass(frozen=True)
class CrossValidation:
    """``simulated`` samples, if any, are added to every fit."""

    surveys: Sequence[LabelledSurvey]
    settings: TrainingSettings
    folds: int
    simulated: Samples | None
    progress: Progress

    def train(self, detector: Classifier) -> dict[str, list[int]]:
        """Fit to all, set a missing threshold, and count each severity's [calls, inspections]."""
        totals: State = {}
        scores: dict[str, list[float]] = defaultdict(list)
        folds = self._folds()
        for done, held_out in enumerate(folds):
            self.progress("Testing on canisters held out", done, len(folds))
            seen = [survey for survey in self.surveys if survey.row.canister not in held_out]
            held = [survey for survey in self.surveys if survey.row.canister in held_out]
            fitted, held_samples = copy(detector), self._samples(held, seen, detector)
            self._learn(fitted, seen, held_samples)
            for name, counts in confusions(fitted, held_samples).items():
                totals[name] = totals.get(name, 0) + counts
            for survey in held:
                finding = fitted.assess(_baseline(survey, seen), survey.inspection)
                assert finding.score is not None  # The files have passed the validity checks.
                scores[survey.row.severity].append(finding.score)
        self.progress("Testing on canisters held out", len(folds), len(folds))
        self._learn(detector, self.surveys, None)
        # The last fold's curves show the loss on held-out canisters, which the final fit cannot.
        detector.state |= totals | {k: v for k, v in fitted.state.items() if k.endswith("_loss")}
        if detector.threshold is None:
            healthy = {s.row.canister for s in self.surveys if s.row.severity == "none"}
            margin = small_sample_margin(scores["none"], len(healthy))
            detector.threshold = tail_threshold(scores["none"]) + margin
        detector.state["doubt_above"] = np.array(_doubt_above(scores, detector.limit))
        return {
            severity: [int(np.sum(np.array(scores[severity]) > detector.limit)), len(found)]
            for severity in SEVERITIES
            if (found := scores.get(severity))
        }

    def _folds(self) -> list[set[str]]:
        """Deal the canisters out, those with the same severities in turn."""
        severities = defaultdict(set)
        for survey in self.surveys:
            severities[survey.row.canister].add(survey.row.severity)
        counts = Counter[str](severity for found in severities.values() for severity in found)
        for severity in ["none"] if self.simulated else sorted({"none", *counts}):
            if counts[severity] < MIN_CANISTERS:
                raise InputError(
                    f"severity {severity} occurs in {counts[severity]} canisters of the table; "
                    f"{MIN_CANISTERS} or more are needed, to learn from some and test on others"
                )
        shuffled = stream(self.settings.seed, "folds").permutation(sorted(severities)).tolist()
        dealt = sorted(shuffled, key=lambda c: sorted(map(SEVERITIES.index, severities[c])))
        return [set(dealt[fold :: self.folds]) for fold in range(min(self.folds, len(dealt)))]

    def _learn(
        self, detector: Classifier, seen: Sequence[LabelledSurvey], held: Samples | None
    ) -> None:
        measured, rng = self._samples(seen, seen, detector), stream(self.settings.seed, "rows")
        limit = self.settings.samples or detector.default_samples
        parts = [part.at_most(limit, rng) for part in (measured, self.simulated) if part]
        detector.learn(Samples.join(parts), held, self.progress)

    def _samples(
        self,
        surveys: Sequence[LabelledSurvey],
        seen: Sequence[LabelledSurvey],
        detector: Classifier,
    ) -> Samples:
        names = sorted({survey.row.canister for survey in self.surveys})
        # Clear of the numbers that simulated canisters have.
        numbers = {name: 1_000_000 + number for number, name in enumerate(names)}
        parts = []
        for survey in surveys:
            row, after = survey.row, survey.inspection
            change_db = differences_db(_baseline(survey, seen), after, paired=detector.paired)
            places = (
                UNKNOWN
                if row.cells is None
                else places_of(row.cells, after.layout, after.positions_m)
            )
            severity = SEVERITIES.index(row.severity)
            parts += [label(after.frequency_hz, change_db, severity, places, numbers[row.canister])]
        return Samples.join(parts)


def _doubt_above(scores: Mapping[str, Sequence[float]], limit: float) -> float:
    """The more damage it misses, the more of the scores under ``limit`` get no answer."""
    damaged = [np.array(found) for severity, found in scores.items() if severity != "none"]
    if damaged and np.mean(np.concatenate(damaged) > limit) < 0.5:
        return -np.inf
    plainly_healthy = float(np.quantile(scores["none"], 0.8))
    if any(np.mean(found > limit) < FOUND_ENOUGH for found in damaged):
        return plainly_healthy
    lowest = min((np.quantile(found, 0.05, method="lower") for found in damaged), default=np.inf)
    return max(plainly_healthy, float(lowest) - 1e-3)


def _baseline(survey: LabelledSurvey, seen: Sequence[LabelledSurvey]) -> Survey:
    """A row that names no baseline is set against the other canisters' healthy rows."""
    if survey.baseline:
        return survey.baseline
    healthy = [
        other.inspection.h
        for other in seen
        if other.row.severity == "none"
        and other.baseline is None
        and other.row.canister != survey.row.canister
    ]
    if not healthy:
        raise InputError(
            f"{survey.row.where}: it names no baseline, and too few healthy rows are left to "
            "serve as one; add some, or fill in the baseline column"
        )
    return Survey(survey.inspection.sensors, survey.inspection.frequency_hz, np.vstack(healthy))
