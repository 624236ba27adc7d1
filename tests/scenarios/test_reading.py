import codecs
import json

import pytest

from harness import load_scenario
from harness.scenario import built_in_scenarios
from virtual_rig import Damage

CASE = "cases: [{name: x}]\n"


def damaged(entry):
    return f"name: a\ncases:\n  - name: x\n    damage:\n      - {entry}\n"


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        ("name: a\ncases:\n  - name: x\n    damge: []\n", 4, "did you mean 'damage'"),
        (damaged("{cell: FA69, mode: missing_assembly}"), 5, "FA1 to FA68"),
        (damaged("{cell: FA6, mode: missing_asembly}"), 5, "'missing_assembly'"),
        (damaged("{cell: FA6}"), 5, "'mode' is missing"),
        (damaged("{cell: FA6, mode: missing_rods, count: 5}"), 4, "4 rods"),
        (damaged("{cell: FA6, mode: missing_casing, count: 2}"), 4, "list each named cell"),
        (damaged("{cell: random, mode: missing_assembly, count: 69}"), 4, "too few cells"),
        (damaged("{cell: under_sensor, mode: missing_assembly}"), 5, "protocol: published"),
        ("name: a\nmeasurement:\n  duration_s: -5\n" + CASE, 3, "greater than or equal to 2"),
        ("name: a\nmeasurement:\n  duration_s: nan\n" + CASE, 3, "finite"),
        ("name: a\nmeasurement:\n  rate_hz: 5,120\n" + CASE, 3, "valid number"),
        ("name: a\nmeasurement: {duration_s: 2,5}\n" + CASE, 2, "decimal point"),
        ("name: a\nmeasurement: {rate_hz: 5000}\n" + CASE, 2, "next rate is 5120"),
        ("name: a\nsensors:\n  - FA1\n  - {x_mm: 900, y_mm: 0}\n" + CASE, 4, "off the plate"),
        ("name: a\nsensors:\n  - FA1\n  - {x_mm: 90}\n" + CASE, 4, "'y_mm' is missing"),
        ("name: a\nsensors:\n  - FA1\n  - fa 1\n" + CASE, 4, "same place"),
        ("name: a\nsensors: [uniform-14, FA1, FA3]\n" + CASE, 2, "room for 15"),
        ("name: a\nsensors: uniform-15\n" + CASE, 2, "uniform-14"),
        ("name: a\ndetectors: [rmes]\n" + CASE, 2, "did you mean 'rmse'"),
        ("name: a\ndetectors: ['os:system']\n" + CASE, 2, "never runs code"),
        ("name: a\nrequire: {detection: 90}\n" + CASE, 2, "less than 1"),
        ("name: a\nrequire: {detection: 0.9}\n" + CASE, 2, "needs a damaged case"),
        ("name: a\nband_hz: [1500, 500]\n" + CASE, 2, "[low, high]"),
        ("name: a\nnoise: nowhere\n" + CASE, 2, "no folder"),
        ("name: a\ncases:\n- name: x\n- name: x\n", 4, "two cases"),
        ("name: a\ncases:\n- {name: x, trials: 1e9}\n", 3, "1000000"),
        ("name: a\ncases:\n- name: x\n  faults: [{kind: reversed, channel: S30}]\n", 4, "S14"),
        (
            "name: a\nfidelity: spectra\ncases:\n- name: x\n  faults: [{kind: overflow}]\n",
            5,
            "samples",
        ),
        ("format: 2\nname: a\n" + CASE, 1, "newer"),
        ("name: a\nNAME: b\n" + CASE, 2, "already given on line 1"),
        ("name: a\n\t" + CASE, 2, "tab"),
        ("name: a\ncases: [{name: x}\nseed: 3\n", 3, "not valid YAML"),
        ("just some words\n", 1, "not a YAML file"),
        ("name: a\nb: \x00\n", 2, "not YAML"),
        ("name: a\n", 1, "'cases' is missing"),
        ("name: a\ncases: " + "[" * 30 + "]" * 30, 2, "nested deeper"),
        ("name: a\ncases: " + "[" * 100_000, 2, "nest"),
        ("name: a\ncases: &loop [*loop]\n", 2, "nested deeper"),
    ],
    ids=lambda value: str(value)[-30:].replace("\x00", ""),
)
def test_a_mistake_gets_one_message_with_its_line_and_what_would_be_right(
    cli, write_yaml, tmp_path, text, line, advice
):
    path = write_yaml(text)

    answer = cli("run", path, "--out", tmp_path / "out")

    assert answer.status == 2
    assert answer.err.startswith(f"error: {path}, line {line}: ")
    assert advice in answer.err
    assert answer.err.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_aliases_that_multiply_are_refused(cli, write_yaml):
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 10)}]" for n in range(1, 12)]

    answer = cli("check", write_yaml("\n".join(["k0: &k0 [x]", *levels])))

    assert answer.status == 2
    assert "limit of 50,000 values" in answer.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"\x89PNG\r\n\x1a\n\xff", "not UTF-8"), (b"#" * 600_000, "larger than")],
    ids=["picture", "huge"],
)
def test_a_file_that_is_no_scenario_is_refused(cli, tmp_path, content, cause):
    (path := tmp_path / "a.yaml").write_bytes(content)

    answer = cli("run", path)

    assert answer.status == 2
    assert cause in answer.err


def test_a_file_as_people_type_it_means_the_same_as_a_clean_one(tmp_path):
    typed = (
        "Name: 2024\r\nPROTOCOL: Ideal\r\nSensors: fa 5, FA031\r\ndetectors: Mean_Shift\r\n\r\n"
        "Measurement:\r\n  Duration-S: 2,5\r\nCases:\r\n- name: no\r\n  trials: 1e2\r\n"
        "  damage: {cell: fa05, mode: Missing Assembly}\r\n"
    )
    (path := tmp_path / "typed.yaml").write_bytes(codecs.BOM_UTF8 + typed.encode())

    scenario = load_scenario(path)

    (case,) = scenario.cases
    assert (scenario.name, case.name, case.trials) == ("2024", "no", 100)
    assert (case.setup.protocol.name, case.setup.measurement.duration_s) == ("ideal", 2.5)
    assert [scenario.layout.cell_at(*point) for point in case.setup.positions_m] == ["FA5", "FA31"]
    assert scenario.detectors[0].name == "mean-shift"
    assert next(scenario.trials(0)).damage == (Damage("FA5", "missing_assembly"),)


def test_the_defaults_are_the_blind_protocol_through_nidaqmx(write_yaml):
    scenario = load_scenario(write_yaml("name: a\n" + CASE))

    setup = scenario.cases[0].setup
    assert (setup.protocol.name, scenario.settings.fidelity) == ("blind", "samples")
    assert (len(setup.sensors), setup.measurement.samples, setup.measurement.window) == (
        14,
        307_200,
        2250,
    )


def test_an_override_changes_only_what_it_names(write_yaml):
    scenario = load_scenario(write_yaml("name: a\nprotocol: ideal\ndrift: {gain_db: 1}\n" + CASE))

    drift = scenario.cases[0].setup.protocol.drift
    assert drift.model_dump() == {"modulus": 0, "each_nose": 0, "sensor_mm": 0, "gain_db": 1}


def test_random_cells_are_distinct_cover_the_basket_and_ignore_other_cases(write_yaml):
    case = "- {name: x, trials: 300, damage: [{cell: random, mode: missing_assembly, count: 3}]}\n"
    alone = load_scenario(write_yaml("name: a\ncases:\n" + case))
    second = load_scenario(write_yaml("name: a\ncases:\n- name: healthy\n" + case))

    drawn = [trial.damage for trial in alone.trials(4)]

    assert {len({defect.cell for defect in damage}) for damage in drawn} == {3}
    assert len({defect.cell for damage in drawn for defect in damage}) == 68
    assert drawn == [trial.damage for trial in second.trials(4)][1:]
    assert drawn != [trial.damage for trial in alone.trials(5)]


def test_a_random_block_is_two_cells_by_two(write_yaml):
    scenario = load_scenario(write_yaml(damaged("{cell: random block, mode: missing_assembly}")))

    for seed in range(20):
        cells = [defect.cell for defect in next(scenario.trials(seed)).damage]
        positions = scenario.layout.positions_m(cells)
        assert len(cells) == 4
        assert positions.max(axis=0) - positions.min(axis=0) == pytest.approx([0.101, 0.101])


@pytest.mark.parametrize(("trials", "warns"), [(58, True), (59, False)])
def test_check_says_when_a_requirement_can_never_be_met(cli, write_yaml, trials, warns):
    path = write_yaml(
        name="a", require={"false_calls": 0.05}, cases=[{"name": "x", "trials": trials}]
    )

    answer = cli("check", path, "--json")

    assert answer.status == 0
    assert any("at least 59" in warning for warning in json.loads(answer.out)["warnings"]) == warns


@pytest.mark.parametrize("name", built_in_scenarios())
def test_each_built_in_scenario_is_valid_and_listed(cli, name):
    assert load_scenario(name).name == name
    assert name in cli("list").out


def test_damage_is_drawn_only_among_the_cells_that_can_have_it(write_yaml):
    write_yaml(file="model.yaml", name="mixed", detailed={"cells": ["FA7", "FA30"]})
    text = "model: model.yaml\n" + damaged("{cell: random, mode: missing_rods, count: 9}")
    scenario = load_scenario(write_yaml(text))

    cells = {next(scenario.trials(seed)).damage[0].cell for seed in range(40)}

    assert cells == {"FA7", "FA30"}  # The assemblies with 36 rods.


def test_blocks_that_crowd_the_basket_are_drawn_for_every_trial(write_yaml):
    damage = [{"cell": "random_block", "mode": "missing_assembly", "count": 11}]
    path = write_yaml(name="x", cases=[{"name": "crowded", "trials": 50, "damage": damage}])

    assert {len(trial.damage) for trial in load_scenario(path).trials(0)} == {44}
