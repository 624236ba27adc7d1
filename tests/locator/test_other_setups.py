"""Layouts, protocols and models for which nothing is shipped."""

from dataclasses import replace

import pytest

from harness.detectors.locator.detector import Locator
from harness.judging import ask
from harness.scenario.schema import TrainingSettings
from harness.setup import MeasurementSettings, Setup
from harness.training.examples import simulate_example
from harness.training.locator import inputs_stamp, train
from harness.training.trainers import Lesson
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.layout import Layout
from virtual_rig.protocols import PROTOCOLS


def finding_for(setup, *damage):
    detector = Locator()
    train(detector, Lesson(setup, TrainingSettings(canisters=8)))
    return [ask(detector, *simulate_example(setup, 3, state)[:2]) for state in ((), damage)]


def under(*cells):
    return tuple(Layout().cells[cell] for cell in cells)


def test_it_works_on_few_sensors_and_part_of_the_band():
    setup = Setup(
        PROTOCOLS["published"],
        under("FA9", "FA24", "FA41", "FA55", "FA60"),
        MeasurementSettings(duration_s=10, repeats=3),
        band_hz=(200, 1500),
    )

    sound, damaged = finding_for(setup, Damage("FA44"))

    assert sound.damaged is False
    assert damaged.cells == ("FA44",)


def test_a_sensor_at_the_centre_cannot_tell_mirror_images_apart():
    setup = Setup(PROTOCOLS["ideal"], ((0.0, 0.0),), MeasurementSettings(repeats=2))

    sound, damaged = finding_for(setup, Damage("FA30"))

    assert sound.damaged is False
    assert (damaged.damaged, damaged.cells) == (True, None)
    mirrors = dict.fromkeys(["FA29", "FA30", "FA39", "FA40"], 0.25)
    assert damaged.details["cell_probabilities"] == pytest.approx(mirrors, abs=0.02)


def test_a_calibration_is_stamped_with_its_inputs_but_not_their_order(blind_setup):
    stamp, positions_m = inputs_stamp(blind_setup), blind_setup.positions_m
    others = [
        replace(blind_setup, positions_m=positions_m[1:]),
        replace(blind_setup, measurement=MeasurementSettings(repeats=3)),
        replace(blind_setup, band_hz=(0, 1500)),
        replace(blind_setup, protocol=PROTOCOLS["published"]),
        replace(blind_setup, model="published-fe"),
    ]

    assert inputs_stamp(replace(blind_setup, positions_m=positions_m[::-1])) == stamp
    assert stamp not in map(inputs_stamp, others)


@pytest.mark.parametrize("imported", [["FA2", "FA4"], []], ids=["two cells", "healthy only"])
def test_an_imported_model_offers_its_own_conditions(
    cli, small_model, write_yaml, tmp_path, imported
):
    model, conditions = small_model(), []
    for name in ["healthy", *imported]:
        damage = [] if name == "healthy" else [name]
        options = [word for cell in damage for word in ("--damage", cell)]
        cli("model", "export", model, "--out", tmp_path / f"{name}.npz", *options)
        conditions.append({"modes": f"{name}.npz", "damage": [{"cell": cell} for cell in damage]})
    plan = write_yaml(file="plan.yaml", rows=[1, 3, 1], units="SI", conditions=conditions)
    assert cli("model", "import", plan, "--out", tmp_path / "lab").status == 0
    setup = Setup(PROTOCOLS["blind"], ((0.09, 0.02), (-0.03, 0.1)), model=str(tmp_path / "lab"))
    detector = Locator()
    train(detector, Lesson(setup, TrainingSettings(canisters=8)))
    truth = replace(setup, protocol=PROTOCOLS["published"], model=model)

    sound, damaged = (
        ask(detector, *simulate_example(truth, 3, state)[:2]) for state in ((), (Damage("FA4"),))
    )

    assert sound.damaged is False
    assert (damaged.damaged, damaged.cells) == (True, ("FA4",) if imported else None)
