"""Make detectors ready for a set-up: train those that learn, then set their thresholds."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path

from harness.detection import Detector, Example, Finding, Survey
from harness.setup import Setup
from harness.training.cache_keys import cache_key
from harness.training.choices import Choice
from harness.training.examples import TrainingExamples
from harness.training.stored import load_detector, save_detector
from harness.training.thresholds import protocol_thresholds
from harness.training.trainers import Lesson, train_built_in
from harness.workers import Workers
from virtual_rig.cache import cache_dir
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress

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
    """Return each label's detector. Built-in ones are prepared once, and then cached."""
    # All are created first, so that a wrong option is refused before any long work.
    detectors = {choice.label: choice.create(copy=copy_own) for choice in choices}
    to_cache = {}
    for choice in choices:
        label, entry = choice.label, choice.entry
        lesson = Lesson(setup, entry.training, workers, progress)
        if choice.own is not None:
            size = entry.training.canisters or TRAINING_CANISTERS
            detectors[label] = fit_own(detectors[label], TrainingExamples(setup, size))
        elif entry.trained is None:
            folder = _cache_folder(choice, setup)
            with suppress(InputError):  # Missing or damaged, it is made again.
                detectors[label] = load_detector(folder)
                continue
            train_built_in(entry.name, detectors[label], lesson)
            to_cache[label] = (folder, entry.name)
    if unset := without_threshold(detectors):
        detectors = with_thresholds(detectors, protocol_thresholds(unset, setup, workers, progress))
    for label in to_cache.keys() - without_threshold(detectors).keys():
        save_detector(*to_cache[label], detectors[label], describe_simulation(setup))
    return detectors


def describe_simulation(setup: Setup) -> str:
    return f"simulated canisters of the {setup.protocol.name} protocol"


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


def fit_own(detector: Detector, examples: Sequence[Example]) -> Detector:
    if hasattr(detector, "fit"):
        try:
            detector.fit(examples)
        except Exception as error:
            return Unprepared(f"fit raised {type(error).__name__}: {error}")
    return detector


def _cache_folder(choice: Choice, setup: Setup) -> Path:
    entry = choice.entry
    key = cache_key(setup, entry.name, sorted(entry.options.items()), entry.training)
    return cache_dir("detectors") / f"{entry.name}-{key}"
