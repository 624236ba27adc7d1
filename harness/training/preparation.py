"""Make detectors ready for a set-up: train those that learn, then set their thresholds."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass

from harness.detection import Detector, Finding, Survey
from harness.setup import Setup
from harness.training.cache_keys import cache_key
from harness.training.choices import Choice
from harness.training.examples import TrainingExamples
from harness.training.thresholds import protocol_thresholds
from harness.workers import Workers
from virtual_rig.cache import cache_dir
from virtual_rig.progress import Progress
from virtual_rig.whole_file import whole_file

TRAINING_CANISTERS = 200


@dataclass(frozen=True)
class Unprepared:
    """Stands in for a detector whose training failed, so that the others still run."""

    reason: str

    def assess(self, baseline: Survey, inspection: Survey) -> Finding:
        return Finding.inconclusive(self.reason)


def prepare(
    choices: Sequence[Choice],
    setup: Setup,
    workers: Workers,
    progress: Progress,
    *,
    copy_own: bool = False,
) -> dict[str, Detector]:
    detectors = {choice.label: _fit(choice.create(copy=copy_own), setup) for choice in choices}
    paths = {
        choice.label: cache_dir("thresholds") / cache_key(setup, choice.entry)
        for choice in choices
        if choice.own is None
    }
    thresholds = {}
    for label, path in paths.items():
        with suppress(FileNotFoundError):
            thresholds[label] = float(path.read_text())
    if unset := without_threshold(with_thresholds(detectors, thresholds)):
        found = protocol_thresholds(unset, setup, workers, progress)
        for label in found.keys() & paths.keys():
            with whole_file(paths[label]) as file:
                file.write(repr(found[label]).encode())
        thresholds |= found
    return with_thresholds(detectors, thresholds)


def without_threshold(detectors: Mapping[str, Detector]) -> dict[str, Detector]:
    return {label: d for label, d in detectors.items() if getattr(d, "threshold", 0) is None}


def with_thresholds(
    detectors: Mapping[str, Detector], thresholds: Mapping[str, float]
) -> dict[str, Detector]:
    ready = dict(detectors)
    for label, threshold in thresholds.items():
        ready[label] = copy(detectors[label])
        object.__setattr__(ready[label], "threshold", threshold)  # Frozen dataclasses too.
    return ready


def _fit(detector: Detector, setup: Setup) -> Detector:
    if hasattr(detector, "fit"):
        try:
            detector.fit(TrainingExamples(setup, TRAINING_CANISTERS))
        except Exception as error:
            return Unprepared(f"fit raised {type(error).__name__}: {error}")
    return detector
