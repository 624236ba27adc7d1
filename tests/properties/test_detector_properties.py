import json
import shlex
import sys

import numpy as np
import pytest
import yaml
from hypothesis import find
from hypothesis import strategies as st

from harness import Finding, run, strategies
from harness.properties import PROPERTIES, Envelope, Properties, PropertyBroken
from virtual_rig import Damage, InputError

QUICK = {"protocol": "ideal", "measurement": {"duration_s": 3, "repeats": 1}}
SENSORS = ["FA5", "FA31"]
IDEAL = Envelope(sensors=SENSORS, scenario=QUICK)


def change_db(baseline, inspection):
    return np.median(np.abs(inspection.magnitude_db - baseline.magnitude_db), axis=-1)


class Careful:
    def assess(self, baseline, inspection):
        if not np.isfinite([baseline.h, inspection.h]).all():
            return Finding.inconclusive("not finite")
        return self.judge(change_db(baseline, inspection), inspection)

    def judge(self, scores, inspection):
        return Finding(scores.max() > 0.15, scores.max())


class BlindToNan(Careful):
    def assess(self, baseline, inspection):
        return self.judge(change_db(baseline, inspection), inspection)


class FirstSensorOnly(Careful):
    def judge(self, scores, inspection):
        return super().judge(scores[:1], inspection)


class NeedsLoudResponses(Careful):
    def judge(self, scores, inspection):
        return Finding(bool(inspection.measurements[0].responses.std() > 10))


class BlamesFA1(Careful):
    def judge(self, scores, inspection):
        return Finding(True, cells=["FA1"])


class NamesItsSensor(Careful):
    def judge(self, scores, inspection):
        return Finding(True, cells=[inspection.cells[scores.argmax()]])


class Numb(Careful):
    def judge(self, scores, inspection):
        return Finding(False)


class Crashes:
    def assess(self, baseline, inspection):
        raise IndexError("no such \a sensor")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def broken(detector, name, envelope=IDEAL, **options):
    with pytest.raises(PropertyBroken) as failure:
        Properties(detector, envelope, **options).check(name)
    return failure.value


@pytest.mark.parametrize("name", PROPERTIES)
def test_a_careful_detector_has_every_property(name, tmp_path):
    envelope = Envelope(sensors=SENSORS, damage=st.just((Damage("FA31"),)), scenario=QUICK)

    assert Properties(Careful(), envelope, examples=2).check(name) == 2
    assert not list(tmp_path.glob("counterexamples"))


@pytest.mark.parametrize(
    ("detector", "name", "reason"),
    [
        (BlindToNan, "non_finite", "no change detected with nan in all of S1"),
        (FirstSensorOnly, "sensor_order", "in reverse order, the score goes from"),
        (NeedsLoudResponses, "common_scale", "times 1024, damaged goes from False to True"),
        (Numb, "finds_damage", "no change detected, but the damage is at FA1"),
        (Crashes, "sensor_order", "no answer: IndexError"),
    ],
)
def test_each_flaw_is_caught_and_replayed_in_the_same_words(detector, name, reason):
    failure = broken(detector, name)

    (replayed,) = run(failure.scenario, detector=detector).trials

    assert reason in failure.reason
    assert (replayed.reason, replayed.outcome != "pass") == (failure.reason, True)


def test_an_asymmetry_is_saved_as_two_cases_of_which_one_fails():
    under_a_sensor = Envelope(sensors=SENSORS, damage=st.just((Damage("FA5"),)), scenario=QUICK)
    assert Properties(NamesItsSensor, under_a_sensor, examples=3).check("mirror") == 3

    failure = broken(BlamesFA1, "mirror")

    trials = run(failure.scenario, detector=BlamesFA1).trials
    assert {(t.truth.cells, t.outcome) for t in trials} == {(("FA1",), "pass"), (("FA2",), "fail")}


def test_a_failure_shrinks_to_the_fewest_sensors_and_the_least_damage():
    failure = broken(Numb, "finds_damage", Envelope(sensors=strategies.layouts(), scenario=QUICK))

    saved = yaml.safe_load(failure.scenario.read_text(encoding="utf-8"))

    assert (saved["seed"], saved["sensors"]) == (0, ["FA1"])
    assert saved["cases"][0]["damage"] == [{"cell": "FA1", "mode": "missing_assembly"}]


USERS_DETECTOR = """
import numpy as np
from harness import Finding

class Calibrated:
    threshold, fits = None, []

    def fit(self, examples):
        self.fits.append(len(examples))

    def assess(self, baseline, inspection):
        score = np.std(inspection.magnitude_db - baseline.magnitude_db)
        return Finding(self.threshold and score > self.threshold, score, threshold=self.threshold)
"""


def test_the_printed_command_replays_a_false_call_against_the_same_threshold(
    cli, tmp_path, monkeypatch
):
    monkeypatch.setattr("harness.training.thresholds.HEALTHY_CANISTERS", 10)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "users_detector", raising=False)
    (tmp_path / "users_detector.py").write_text(USERS_DETECTOR)
    from users_detector import Calibrated

    scenario = QUICK | {"protocol": "published"}
    envelope = Envelope(sensors=SENSORS, noise_scale=(0, 4), scenario=scenario)
    failure = broken(Calibrated, "no_false_call", envelope)
    assert len(Calibrated.fits) == 1

    answer = cli(*shlex.split(failure.replay)[1:], "--out", "replay")

    (trial,) = json.loads((tmp_path / "replay" / "result.json").read_bytes())["trials"]
    (finding,) = trial["findings"].values()
    assert (answer.status, trial["reason"]) == (1, failure.reason)
    # One step less noise, a twentieth of the range, would have passed.
    assert 1 < finding["score"] / finding["threshold"] < 1.3


@pytest.mark.parametrize(
    ("envelope", "message"),
    [
        ({"drift_scale": 2}, "give a range"),
        ({"drift_scale": (0, 50)}, "drift_scale is"),
        ({"sensors": ["FA99"]}, "no cell 'FA99'"),
        ({"scenario": {"cases": []}}, "no 'cases'"),
        ({"damage": [Damage("FA1")]}, "should be a strategy"),
        ({"drift_scale": (0, 3), "scenario": {"protocol": "published"}}, "no drift"),
    ],
)
def test_a_wrong_envelope_is_bad_input_and_no_counterexample(envelope, message):
    with pytest.raises(InputError, match=message):
        Properties(Numb, Envelope(**envelope)).check("no_false_call")


def test_drift_is_searched_however_the_protocol_is_capitalised():
    conditions = Envelope(scenario={"protocol": "Blind"}).conditions()

    assert find(conditions, lambda _: True) == {"drift_scale": 0}


def test_an_envelope_that_gives_no_scenario_is_bad_input():
    with pytest.raises(InputError, match="no scenario"):
        Properties(Numb, Envelope(damage=st.just(()))).check("finds_damage")


def test_invalid_measurements_do_not_count_as_a_property_holding(monkeypatch):
    from harness.campaign import trial
    from harness.measurement import Problem

    problems = (Problem("unplugged", "S1", "it is silent"),)
    monkeypatch.setattr(trial, "compare", lambda *surveys: (problems, {}))

    with pytest.raises(InputError, match=r"could not be tested.*S1: it is silent"):
        Properties(Numb, IDEAL, examples=3).check("no_false_call")


@pytest.mark.parametrize("name", ["sensor_order", "non_finite", "mirror"])
@pytest.mark.parametrize("detector", ["rmse", "mean-shift"])
def test_the_built_in_detectors_hold_on_any_layout(detector, name):
    entry = {"name": detector, "options": {"threshold": 0.3}}
    envelope = Envelope(sensors=strategies.layouts(2, 5), scenario={"protocol": "ideal"})

    assert Properties(entry, envelope, examples=3).check(name) >= 2
