"""Set the locator's threshold and calibrate its probabilities, on canisters that no trial uses.

This is the only use that the locator makes of as-built canisters: it yields eleven numbers.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import minimize_scalar

from harness.bench.steps import Loading
from harness.bench.virtual import build_rig, draw_survey
from harness.detectors.locator.beliefs import probabilities
from harness.detectors.locator.calibration import Calibration
from harness.detectors.locator.comparison import TunedModel
from harness.detectors.locator.detector import Locator
from harness.detectors.locator.reduction import Reducer
from harness.detectors.locator.search import explain
from harness.scenario.schema import TrainingSettings
from harness.setup import Setup
from harness.training.cache_keys import model_hashes
from harness.training.stored import is_trained_detector, load_detector
from harness.training.thresholds import tail_threshold
from harness.training.trainers import Lesson
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.protocols import PROTOCOLS, Drift
from virtual_rig.streams import derive_seed, stream

RECIPE = 2
"""Raise this, and make the shipped calibration again, whenever the locator's scores change."""
SHIPPED = Path(__file__).parent / "data" / "locator"
CANISTERS, CANISTERS_WITHOUT_DRIFT = 120, 24
DAMAGE_EVERY = 3
"""Unless a number of canisters is asked for, only these also help to calibrate probabilities."""
LEAST_EVIDENCE = 10.0
"""With hundreds of defects to choose from, less than this is no sign of any."""
LEAST_LIMITS = (1.0, 1.4, 2.0, 5.0)
SIGN_MARGIN = 2.0
"""Takes each sign's limit so far beyond its own 1 % point that it adds few false calls."""
TEMPERATURES = 0.5, 30.0


@dataclass(frozen=True)
class Observation:
    """One canister, inspected once sound and once with the defect at ``truth`` in the table."""

    evidence: float
    signs: np.ndarray
    damaged_evidence: float = 0.0
    table: np.ndarray | None = None
    truth: tuple[int, int] = (0, 0)


def train(detector: Locator, lesson: Lesson) -> None:
    setup, settings = replace(lesson.setup, sham=False), lesson.settings
    detector.state = {} if settings != TrainingSettings() else _shipped(setup)
    if not detector.state:
        drifts = setup.protocol.drift != PROTOCOLS["ideal"].drift
        count = settings.canisters or (CANISTERS if drifts else CANISTERS_WITHOUT_DRIFT)
        observe = partial(_observe, setup, settings.seed, 1 if settings.canisters else DAMAGE_EVERY)
        observations = []
        for observation in lesson.workers.map(observe, range(count), count):
            observations.append(observation)
            lesson.progress("Calibrating the locator", len(observations), count)
        observations.sort(key=lambda seen: (seen.evidence, seen.damaged_evidence))
        detector.state = _calibrate(setup, observations).to_state()
        detector.state["inputs"] = np.array(inputs_stamp(setup))
    if detector.threshold is None:
        detector.threshold = Calibration.from_state(detector.state).evidence_limit


def inputs_stamp(setup: Setup) -> str:
    """A hash of all that a calibration depends on. The order of the sensors is no part of it."""
    places_mm = sorted((round(1e3 * x), round(1e3 * y)) for x, y in setup.positions_m)
    settings = setup.protocol.model_dump_json(), setup.measurement.model_dump_json()
    numbers = [float(number) for number in (*setup.band_hz, setup.temperature_c)]
    described = repr((RECIPE, places_mm, settings, numbers, model_hashes(setup)))
    return hashlib.sha256(described.encode()).hexdigest()[:16]


def allowed_drift(setup: Setup) -> Drift:
    """Never less than the blind protocol's, so that no setting makes the locator overconfident."""
    return Drift(**{key: max(size, getattr(Drift(), key)) for key, size in setup.protocol.drift})


def _shipped(setup: Setup) -> dict[str, np.ndarray]:
    shipped = load_detector(SHIPPED) if is_trained_detector(SHIPPED) else None
    if isinstance(shipped, Locator) and shipped.state["inputs"] == inputs_stamp(setup):
        return shipped.state
    return {}


def _observe(setup: Setup, training_seed: int, damage_every: int, number: int) -> Observation:
    seed = derive_seed(training_seed, "locator", number)
    rig, drift = build_rig(setup, seed), allowed_drift(setup)

    def measure(survey: int, damage: tuple[Damage, ...] = ()) -> Reducer:
        measured = draw_survey(rig, setup, Loading(damage, survey, setup.temperature_c))
        return Reducer(measured.within(*setup.band_hz), np.arange(len(setup.sensors)))

    model = TunedModel(load_drawings(setup.model), setup.positions_m, measure(0))
    sound = model.weigh(measure(1), drift)
    observation = Observation(sound.strongest, sound.likelihood.signs)
    possible = np.argwhere(np.isfinite(sound.evidence))
    if number % damage_every or not len(possible):
        return observation
    column, kind = stream(seed, "damage").choice(possible)
    damaged = model.weigh(measure(2, model.predictor.damage(column, kind)), drift)
    (table,) = explain(damaged.change, model.predictor, damaged.evidence, np.inf).evidence
    return replace(
        observation, damaged_evidence=damaged.strongest, table=table, truth=(column, kind)
    )


def _calibrate(setup: Setup, observations: list[Observation]) -> Calibration:
    evidence_limit = max(LEAST_EVIDENCE, tail_threshold([seen.evidence for seen in observations]))
    signs = np.array([seen.signs for seen in observations], float)
    typical = np.median(signs, axis=0)
    rare = np.array([tail_threshold(list(column)) for column in signs.T])
    limits = np.maximum(
        typical + SIGN_MARGIN * (rare - typical), np.maximum(LEAST_LIMITS, 1.1 * typical)
    )
    found = [
        (seen.table, seen.truth)
        for seen in observations
        if seen.table is not None and seen.damaged_evidence > evidence_limit
    ]

    def for_cells(temperature: float) -> list[float]:
        return [probabilities(table, temperature, 1)[truth[0]].sum() for table, truth in found]

    def for_kinds(temperature: float) -> list[float]:
        rows = [(table[[column]], kind) for table, (column, kind) in found]
        return [probabilities(row, 1, temperature)[0, kind] for row, kind in rows]

    return Calibration(
        model=setup.model or "",
        fingerprint=load_drawings(setup.model).fingerprint,
        positions_m=setup.positions_m,
        drift=allowed_drift(setup),
        evidence_limit=evidence_limit,
        typical=tuple(typical.tolist()),
        limits=tuple(limits.tolist()),
        temperatures=(_best_temperature(for_cells), _best_temperature(for_kinds)),
    )


def _best_temperature(chances_of_truth: Callable[[float], list[float]]) -> float:
    """A weak prior settles it where there are few examples, or none that went wrong."""

    def loss(log_temperature: float) -> float:
        chances = np.add(chances_of_truth(np.exp(log_temperature)), 1e-4)
        return float(log_temperature**2 - np.log(chances).sum())

    return float(np.exp(minimize_scalar(loss, bounds=np.log(TEMPERATURES)).x))
