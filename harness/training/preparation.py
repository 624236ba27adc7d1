"""Make detectors ready for a set-up: train those that learn, then set their thresholds."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.detection import Detector, Example
from harness.detectors.learning import NO_SAMPLES, Learner, needs_samples
from harness.setup import Setup
from harness.training.cache_keys import cache_key
from harness.training.choices import Choice
from harness.training.examples import TrainingExamples
from harness.training.stored import load_detector, save_detector
from harness.training.thresholds import Unprepared, calibrated, healthy_findings, lacks_threshold
from harness.training.trainers import Lesson, train_built_in
from harness.workers import Workers
from virtual_rig.cache import cache_dir
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress

TRAINING_CANISTERS = 200


def prepare(
    choices: Sequence[Choice],
    setup: Setup,
    workers: Workers,
    progress: Progress,
    *,
    copy_own: bool = False,
    has_samples: bool = True,
) -> dict[str, Detector]:
    """Return each label's detector. Built-in ones are prepared once, and then cached."""
    # All are created first, so that a wrong option is refused before any long work.
    detectors = {choice.label: choice.create(copy=copy_own) for choice in choices}
    to_cache = {}
    for choice in choices:
        label, entry = choice.label, choice.entry
        lesson = Lesson(setup, entry.training, workers, progress)
        if needs_samples(detectors[label]) and not has_samples:
            detectors[label] = Unprepared(NO_SAMPLES)
        elif choice.own is not None:
            examples = TrainingExamples(setup, TRAINING_CANISTERS, progress=progress)
            detectors[label] = fit_own(detectors[label], examples)
        elif entry.trained is None:
            folder = _cache_folder(choice, setup)
            with suppress(InputError):  # Missing or damaged, it is made again.
                detectors[label] = load_detector(folder)
                continue
            train_built_in(entry.name, detectors[label], lesson)
            to_cache[label] = (folder, entry.name)
    if unset := {label: d for label, d in detectors.items() if lacks_threshold(d)}:
        for label, findings in healthy_findings(unset, setup, workers, progress).items():
            detectors[label] = calibrated(detectors[label], findings)
    for label, (folder, name) in to_cache.items():
        if not isinstance(detectors[label], Unprepared):
            save_detector(folder, name, detectors[label], describe_simulation(setup))
    return detectors


def describe_simulation(setup: Setup) -> str:
    return f"simulated canisters of the {setup.protocol.name} protocol"


def fit_own(detector: Detector, examples: Sequence[Example]) -> Detector:
    """A built-in detector that is passed as an object, already trained, stays as it is."""
    if hasattr(detector, "fit") and not (isinstance(detector, Learner) and detector.state):
        try:
            detector.fit(examples)
        except Exception as error:
            return Unprepared(f"fit raised {type(error).__name__}: {error}")
    return detector


def _cache_folder(choice: Choice, setup: Setup) -> Path:
    entry = choice.entry
    key = cache_key(setup, entry.name, sorted(entry.options.items()), entry.training)
    return cache_dir("detectors") / f"{entry.name}-{key}"
