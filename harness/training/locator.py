"""Set the locator's threshold and calibrate its probabilities, on canisters that no trial uses.

This is the only use that the locator makes of as-built canisters: it yields ten numbers.
"""

import hashlib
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
from harness.setup import Setup
from harness.training.cache_keys import model_hashes
from harness.training.stored import is_trained_detector, load_detector
from harness.training.thresholds import tail_threshold
from harness.training.trainers import Lesson
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.protocols import PROTOCOLS, Drift
from virtual_rig.streams import derive_seed, stream

RECIPE = 1
"""Raise this, and make the shipped calibration again, whenever the locator's scores change."""
SHIPPED = Path(__file__).parent / "data" / "locator"
CANISTERS, CANISTERS_WITHOUT_DRIFT = 160, 24
LEAST_EVIDENCE = 10.0
"""With hundreds of defects to choose from, less than this is no sign of any."""
LEAST_LIMITS = (1.0, 1.4, 2.0, 5.0)
SIGN_MARGIN = 2.0
"""Takes each sign's limit so far beyond its own 1 % point that it adds few false calls."""
TEMPERATURES = 1.0, 20.0


@dataclass(frozen=True)
class Observation:
    """One canister, inspected once sound and once with the defect of column ``truth``."""

    evidence: float
    signs: np.ndarray
    damaged_evidence: float = 0.0
    table: np.ndarray | None = None
    truth: int = 0


def train(detector: Locator, lesson: Lesson) -> None:
    setup, settings = replace(lesson.setup, sham=False), lesson.settings
    detector.state = {} if settings.model_fields_set else _shipped(setup)
    if not detector.state:
        drifts = setup.protocol.drift != PROTOCOLS["ideal"].drift
        count = settings.canisters or (CANISTERS if drifts else CANISTERS_WITHOUT_DRIFT)
        seeds = [derive_seed(settings.seed, "locator", number) for number in range(count)]
        observations = []
        for observation in lesson.workers.map(partial(_observe, setup), seeds, count):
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


def _observe(setup: Setup, seed: int) -> Observation:
    rig, drift = build_rig(setup, seed), allowed_drift(setup)

    def measure(survey: int, damage: tuple[Damage, ...] = ()) -> Reducer:
        measured = draw_survey(rig, setup, Loading(damage, survey, setup.temperature_c))
        return Reducer(measured.within(*setup.band_hz), np.arange(len(setup.sensors)))

    model = TunedModel(load_drawings(setup.model), setup.positions_m, measure(0))
    sound = model.weigh(measure(1), drift)
    observation = Observation(sound.strongest, sound.likelihood.signs)
    if not len(possible := np.argwhere(np.isfinite(sound.evidence))):
        return observation
    column, kind = stream(seed, "damage").choice(possible)
    damaged = model.weigh(measure(2, model.predictor.damage(column, kind)), drift)
    (table,) = explain(damaged.change, model.predictor, damaged.evidence, np.inf).evidence
    return replace(observation, damaged_evidence=damaged.strongest, table=table, truth=column)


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

    def log_loss(temperature: float) -> float:
        chances = [probabilities(table, temperature)[truth].sum() for table, truth in found]
        return float(np.log(temperature) - np.log(np.add(chances, 1e-4)).sum())

    return Calibration(
        model=setup.model or "",
        fingerprint=load_drawings(setup.model).fingerprint,
        positions_m=setup.positions_m,
        drift=allowed_drift(setup),
        evidence_limit=evidence_limit,
        typical=tuple(typical.tolist()),
        limits=tuple(limits.tolist()),
        temperature=float(minimize_scalar(log_loss, bounds=TEMPERATURES).x),
    )
