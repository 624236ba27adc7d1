"""The locator's quick solutions against the canister model's direct ones."""

import numpy as np
import pytest

from harness.detection import Survey
from harness.detectors.locator.empty_cells import _beam
from harness.detectors.locator.prediction import KINDS, BuiltPredictor
from harness.detectors.locator.reduction import Reducer, Spectrum, choose_lines
from harness.detectors.locator.structure import Structure
from harness.detectors.locator.tuning import Tuner
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.design import Contact, DetailedAssemblies
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.canister.model import Canister, Variation
from virtual_rig.canister.store import find_host
from virtual_rig.progress import no_progress

POINTS_M = np.array([(0.05, 0.45), (-0.2, 0.0), (0.31, -0.12)])
LINES_HZ = np.geomspace(100, 1950, 60)
DATA_HZ = np.arange(879) * 5120 / 2250
MOCK_UP = load_drawings().design
UNEVEN = MOCK_UP.model_copy(
    update={
        "detailed": DetailedAssemblies(cells=["FA30", "FA7"]),
        "contact": Contact(nose_factors={"FA5": 0.6}),
    }
)


def tuner_of(design):
    structure = Structure(design, find_host(design, (), no_progress), POINTS_M)
    return structure, Tuner(structure, Spectrum(LINES_HZ, *np.empty((3, 0))))


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("design", [MOCK_UP, UNEVEN], ids=["even load", "uneven load"])
def test_low_rank_updates_agree_with_direct_solves(design):
    structure, tuner = tuner_of(design)
    predictor = BuiltPredictor(structure, tuner.tuning(np.zeros(len(tuner.spread))))
    two = [Damage("FA5"), Damage("FA21", "missing_casing")]
    sound, damaged, worse = (
        Canister(design).accelerance(damage, POINTS_M, LINES_HZ).T
        for damage in ([], two, [*two, Damage("FA30", "fractured_rods", 2)])
    )

    prediction = predictor.predict({4: 0, 20: KINDS.index(("missing_casing", 1))})

    amount = prediction.amounts[:, 29, KINDS.index(("fractured_rods", 2)), None]
    assert error(predictor.healthy, sound) < 0.002
    assert error(prediction.change, damaged - sound) < 0.005
    assert error(prediction.directions[..., 29] * amount, worse - damaged) < 0.005


@pytest.mark.parametrize(("index", "name"), list(enumerate(["modulus", "damping", "nose"])))
def test_derivatives_agree_with_differences_of_direct_solves(index, name):
    _, tuner = tuner_of(MOCK_UP)
    step = 0.02 if name == "damping" else 0.001
    more, less = (
        Canister().accelerance([], POINTS_M, LINES_HZ, Variation(**{name: np.exp(log)})).T
        for log in (step, -step)
    )

    _, jacobian = tuner.solve(np.zeros(len(tuner.spread)))

    assert error(jacobian[index], (more - less) / (2 * step)) < 0.02


def resonance(frequency_hz):
    return frequency_hz**2 / (frequency_hz**2 - 900**2 * (1 + 0.04j))


def reducer_of(h):
    return Reducer(Survey(("S1",), DATA_HZ, h[:, None]), np.arange(1))


@pytest.mark.parametrize("repeats", [1, 10])
def test_reduction_keeps_a_peak_and_knows_its_own_noise(repeats):
    lines_hz = choose_lines(DATA_HZ, 2000)
    white = np.random.default_rng(0).standard_normal((repeats, 2 * len(DATA_HZ) + 2)).view(complex)
    noise = 0.05 * (white[:, 1:] + white[:, :-1])  # Alike on neighbouring lines, as a window's is.

    clean = reducer_of(resonance(DATA_HZ)[None]).at(lines_hz)
    noisy = reducer_of(resonance(DATA_HZ) * (1 + noise)).at(lines_hz)

    assert clean.h[:, 0] == pytest.approx(resonance(lines_hz), rel=0.025)
    assert 0.6 < np.mean(abs(noisy.h - clean.h) ** 2 / noisy.variance) < 1.4


def test_the_beam_finds_a_pair_that_adding_one_at_a_time_would_miss():
    signatures = np.array([[1.0, 0], [0, 1], [0.7, 0.7]])
    gram = signatures @ signatures.T
    alone = signatures @ [1, 1] - gram.diagonal() / 2

    assert alone.argmax() == 2
    assert _beam(alone, gram, most=3)[0] == (0, 1)
