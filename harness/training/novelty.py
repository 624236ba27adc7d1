"""Teach a novelty detector how healthy canisters change between two surveys."""

from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np

from harness.detectors.novelty import NoveltyDetector, in_bands
from harness.setup import Setup
from harness.training.examples import simulate_example
from harness.training.trainers import Lesson
from virtual_rig.errors import import_extra
from virtual_rig.streams import derive_seed

CANISTERS = 300
BANDS = 50
"""A canister's resonances are broad, and wider bands average out more of its scatter."""


@dataclass(frozen=True)
class _Canisters:
    """All that decides the examples, so that ``novelty`` and ``vae`` can share them."""

    setup: Setup
    seed: int
    count: int
    bands: int
    lesson: Lesson = field(compare=False)


def train(detector: NoveltyDetector, lesson: Lesson) -> None:
    if getattr(detector, "needs_torch", False):  # Before the long simulation.
        import_extra("torch", extra="torch")
    setup, settings = lesson.setup, lesson.settings
    sizes = settings.canisters or CANISTERS, detector.bands or BANDS
    changes_db = _changes_db(_Canisters(setup, settings.seed, *sizes, lesson))
    detector.learn(changes_db, like=simulate_example(setup, settings.seed).baseline)


@lru_cache(maxsize=1)
def _changes_db(canisters: _Canisters) -> np.ndarray:
    count, lesson, changes_db = canisters.count, canisters.lesson, {}
    work = partial(_change_db, canisters.setup, canisters.seed, canisters.bands)
    for number, change_db in lesson.workers.map(work, range(count), count):
        changes_db[number] = change_db
        lesson.progress("Simulating healthy canisters to learn from", len(changes_db), count)
    return np.array([changes_db[number] for number in range(count)])


def _change_db(setup: Setup, seed: int, bands: int, number: int) -> tuple[int, np.ndarray]:
    baseline, inspection, _ = simulate_example(setup, derive_seed(seed, "healthy training", number))
    return number, in_bands(inspection.magnitude_db - baseline.magnitude_db, bands)
