"""``model update`` and ``model place``."""

import json
import math
from dataclasses import replace

import pytest
import yaml

from harness.model_update.dimension import search_dimension
from harness.model_update.update import update_model
from harness.placement.choice import choose_cells
from virtual_rig.as_built import Specimen
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.errors import InputError, RigError
from virtual_rig.protocols import PROTOCOLS


def test_the_intervals_hold_a_blind_canisters_own_values(baseline):
    truth = Specimen(PROTOCOLS["blind"], 11, "uniform-14").variation(survey=0)
    nose_n_per_m = 1e9 * math.prod(truth.nose) ** (1 / 68)

    update = update_model(None, baseline)

    known = truth.modulus, 0.01 * truth.damping, nose_n_per_m
    for estimate, value in zip(update.estimates, known, strict=True):
        assert estimate.low < value < estimate.high < 1.15 * estimate.low
    assert update.error_db(update.after) < update.error_db(update.before)


def test_a_survey_that_no_values_fit_gives_no_model(baseline):
    with pytest.raises(RigError, match="no model was written"):
        update_model(None, replace(baseline, positions_m=baseline.positions_m[::-1] / 2))
    with pytest.raises(InputError, match="where the sensors are"):
        update_model(None, replace(baseline, positions_m=None))


@pytest.mark.parametrize("true_mm", [4.0, 9.0, 22.0])
def test_the_search_for_a_dimension_ends_at_the_least_misfit(true_mm):
    found = search_dimension("wall", 10, lambda mm: math.hypot(0.05, 0.5 * math.log(mm / true_mm)))

    assert found.value == pytest.approx(true_mm, rel=0.04)
    assert math.log(found.high / found.value) == pytest.approx(0.05 / 0.5, rel=0.1)


def test_a_search_that_never_turns_says_so():
    assert search_dimension("wall", 10, lambda mm: 1 / mm).high == math.inf


def test_update_recovers_a_wrong_model_from_a_run_record(cli, write_yaml, small_model, tmp_path):
    scenario = write_yaml(
        name="survey",
        protocol="published",
        fidelity="spectra",
        model=small_model(plate_mm=20, nose_n_per_m=2.2e8, damping_ratio=0.014),
        sensors=["FA1", "FA3", "FA4"],
        detectors=[{"name": "rmse", "options": {"threshold": 3}}],
        cases=[{"name": "healthy"}],
    )
    cli("run", scenario, "--out", tmp_path / "run")
    out = tmp_path / "fitted"
    command = ["model", "update", tmp_path / "run" / "run.h5", "--out", out]

    done = cli(*command, "--model", small_model(plate_mm=14), "--dimension", "shell.plate_mm")

    assert done.status == 0, done.err
    design = load_drawings(out).design
    assert design.shell.plate_mm == pytest.approx(20, rel=0.08)
    assert design.contact.nose_n_per_m == pytest.approx(2.2e8, rel=0.1)
    assert design.damping_ratio == pytest.approx(0.014, rel=0.15)
    assert "simulated" in design.basis
    assert len(json.loads((out / "update.json").read_text())["estimates"]) == 4
    assert "there already" in cli(*command).err


def test_place_keeps_off_the_axes_where_mirror_images_look_alike():
    drawings = load_drawings()
    candidates = ["FA29", "FA30", "FA34", "FA9"]  # All but the last lie half a cell from an axis.

    assert choose_cells(drawings, 1, candidates, lambda *_: None) == ["FA9"]


def test_place_writes_sensors_for_a_scenario(cli, small_model, tmp_path):
    command = ["model", "place", "--model", small_model(), "--trials", 1, "--jobs", 1]

    done = cli(*command, 2, "--out", tmp_path / "placed", "--avoid", "FA1", "2")

    assert done.status == 0, done.err
    sensors = yaml.safe_load((tmp_path / "placed" / "sensors.yaml").read_text())["sensors"]
    assert set(sensors) == {"FA4", "FA5"}  # One on each axis, and not the centre.
    assert (tmp_path / "placed" / "placement.png").is_file()
    assert "only 5 cells" in cli(*command, 6, "--out", tmp_path / "six").err
