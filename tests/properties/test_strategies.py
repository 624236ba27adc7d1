import pytest
from hypothesis import find, given, settings

from harness import load_scenario, run, strategies
from virtual_rig import Damage, InputError, VirtualRig
from virtual_rig.faults import FAULT_KINDS
from virtual_rig.protocols import Drift


@given(sensors=strategies.layouts(), damage=strategies.damage(), fault=strategies.faults(sensors=1))
def test_the_rig_takes_whatever_is_drawn(sensors, damage, fault):
    rig = VirtualRig(protocol="ideal", sensors=sensors)

    rig.load(damage)
    rig.inject([fault])

    assert (rig.damage, len(rig.positions_m)) == (damage, len(sensors))


@given(drift=strategies.drift(Drift(modulus=0.01, gain_db=0)))
def test_drift_stays_within_its_limits(drift):
    assert (0 <= drift.modulus <= 0.01, drift.sensor_mm <= 2, drift.gain_db) == (True, True, 0)


@pytest.mark.parametrize("kind", FAULT_KINDS)
def test_every_kind_of_fault_can_be_drawn(kind):
    assert find(strategies.faults(kind), lambda fault: True).kind == kind


def test_values_shrink_to_the_simplest():
    assert find(strategies.damage(), lambda damage: True) == (Damage("FA1"),)
    assert find(strategies.layouts(), lambda sensors: len(sensors) > 1) == ["FA1", "FA2"]
    assert find(strategies.levels(20, -20), lambda level: level < 5) == 4


@given(scenario=strategies.scenarios(drift=strategies.drift()))
def test_a_generated_scenario_is_the_same_once_saved(scenario, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "generated.yaml"
    path.write_text(scenario.source.text, encoding="utf-8")

    assert load_scenario(path).cases == scenario.cases


@settings(max_examples=4)
@given(scenario=strategies.scenarios(fidelity="spectra"))
def test_a_generated_scenario_runs_to_a_verdict(scenario):
    assert run(scenario, jobs=1).outcome in ("pass", "fail")


def test_wrong_arguments_are_refused_at_once():
    with pytest.raises(InputError, match="no damage mode"):
        strategies.damage("rusty")
    with pytest.raises(InputError, match="give 1 to 15"):
        strategies.layouts(max_sensors=16)
