"""Train a classifier on simulated samples, and score it on canisters that it has not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np

from harness.detectors.classifier import PUBLISHED_BAND_HZ, Classifier
from harness.detectors.differences import UNKNOWN, Samples, samples_of
from harness.detectors.learning import State
from harness.setup import Setup
from harness.training.examples import TrainingExamples
from harness.training.plate_data import plate_samples, training_cases
from harness.training.trainers import Lesson
from virtual_rig.canister.damage import SEVERITIES
from virtual_rig.errors import import_extra
from virtual_rig.streams import derive_seed, stream

CANISTERS = 96
HELD_OUT_CANISTERS = 24
KEPT_SAMPLES = 15_000
"""Unless more are asked for. It bounds the memory, however many canisters there are."""


@dataclass(frozen=True)
class _RigData:
    """All that decides a set of samples, so that detectors can share it."""

    setup: Setup
    band_hz: tuple[float, float]
    paired: bool
    seed: int
    canisters: int
    samples: int
    lesson: Lesson = field(compare=False)


def train(detector: Classifier, lesson: Lesson) -> None:
    if detector.needs_torch:  # Before the long simulation.
        import_extra("torch", extra="torch")
    band_hz, settings = band_for(detector, lesson.setup), lesson.settings
    seen = Samples.join(list(simulated_samples(detector, lesson, band_hz)))
    seen = seen.at_most(settings.samples or detector.default_samples, stream(settings.seed, "rows"))
    seed = derive_seed(settings.seed, "held out")
    held = _rig_samples(
        _RigData(
            lesson.setup, band_hz, detector.paired, seed, HELD_OUT_CANISTERS, KEPT_SAMPLES, lesson
        )
    )
    detector.learn(seen, held, lesson.progress)
    detector.state |= confusions(detector, held)


def band_for(detector: Classifier, setup: Setup) -> tuple[float, float]:
    """By default, the published band where the set-up covers it, and otherwise the set-up's."""
    (low, high), (lowest, highest) = detector.band_hz or PUBLISHED_BAND_HZ, setup.band_hz
    if detector.band_hz is None and not lowest <= low < high <= highest:
        return setup.band_hz
    return max(low, lowest), min(high, highest)


def simulated_samples(
    detector: Classifier, lesson: Lesson, band_hz: tuple[float, float]
) -> Iterator[Samples]:
    setup, settings = lesson.setup, lesson.settings
    for data in dict.fromkeys(settings.data):
        if data == "rig":
            sizes = settings.canisters or CANISTERS, max(settings.samples or 0, KEPT_SAMPLES)
            yield _rig_samples(
                _RigData(setup, band_hz, detector.paired, settings.seed, *sizes, lesson)
            )
            continue
        cases = training_cases(setup, settings.seed)
        parts = plate_samples(
            setup, cases, band_hz, noisy=data == "noisy", paired=detector.paired, seed=settings.seed
        )
        for done, part in enumerate(parts, start=1):
            lesson.progress(f"Computing {data} samples of the plate", done, len(cases))
            yield part


def confusions(detector: Classifier, samples: Samples) -> State:
    """Count samples by true class (row) and predicted class (column), for each task."""
    prediction = detector.predict(samples.change_db)
    predicted = prediction.severity.argmax(axis=1)
    counts = {"severity_confusion": _count(samples.severity, predicted, len(SEVERITIES))}
    if detector.place and prediction.place is not None and detector.state["locates"]:
        true = getattr(samples, detector.place)
        known = true != UNKNOWN
        counts["place_confusion"] = _count(true[known], prediction.place[known] > 0.5, 2)
    return counts


def held_out_scores(detector: object) -> dict[str, float]:
    """Return a trained classifier's macro-F1 for each task, and nothing for other detectors."""
    if not isinstance(detector, Classifier):
        return {}
    tasks = {"severity": "severity_confusion", str(detector.place): "place_confusion"}
    found = {task: detector.state.get(key, np.zeros(0)) for task, key in tasks.items()}
    return {task: macro_f1(counts) for task, counts in found.items() if counts.any()}


def macro_f1(confusion: np.ndarray | Sequence[Sequence[int]]) -> float:
    """Return the mean F1 over the classes that truly occur."""
    counts = np.asarray(confusion)
    true, found = counts.sum(axis=1), counts.sum(axis=0)
    return float(np.mean(2 * counts.diagonal()[true > 0] / (true + found)[true > 0]))


def _count(true: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(true * classes + predicted, minlength=classes**2).reshape(classes, classes)


@lru_cache(maxsize=2)
def _rig_samples(data: _RigData) -> Samples:
    examples = TrainingExamples(data.setup, data.canisters, data.seed)
    rows = -(-data.samples // data.canisters)
    work = partial(_canister_samples, examples, data.band_hz, data.paired, rows)
    parts = []
    for part in data.lesson.workers.map(work, range(data.canisters), data.canisters):
        parts.append(part)
        data.lesson.progress("Simulating canisters to learn from", len(parts), data.canisters)
    return Samples.join(sorted(parts, key=lambda part: part.canister[0]))


def _canister_samples(
    examples: TrainingExamples, band_hz: tuple[float, float], paired: bool, rows: int, number: int
) -> Samples:
    samples = samples_of(examples[number], band_hz, paired=paired, canister=number)
    return samples.at_most(rows, stream(examples.seed, "rows", number))
