from dataclasses import replace

import numpy as np
import pytest

from harness import Finding, run
from harness.campaign.basis import basis_of
from harness.scenario import load_scenario
from virtual_rig import InputError
from virtual_rig.protocols import PROTOCOLS

MISSING = [{"cell": "random", "mode": "missing_assembly"}]
CASES = [{"name": "healthy", "trials": 12}, {"name": "missing", "trials": 12, "damage": MISSING}]


def test_results_do_not_depend_on_the_number_of_jobs(short_scenario):
    path = short_scenario(protocol="blind", fidelity="spectra", cases=CASES)

    assert run(path, jobs=2).model_dump_json() == run(path, jobs=1).model_dump_json()


@pytest.mark.filterwarnings(
    "ignore::pytest.PytestUnraisableExceptionWarning", "ignore::ResourceWarning"
)
def test_a_cluster_gives_the_same_results_when_a_worker_is_killed_midway(short_scenario, tmp_path):
    distributed, psutil = pytest.importorskip("distributed"), pytest.importorskip("psutil")
    path = short_scenario(fidelity="spectra", cases=CASES)
    killed = []

    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:

        def kill_a_worker(label, done, total):
            if (label, done) == ("Trials", 6):
                killed.append(psutil.Process(cluster.workers[0].pid))
                killed[0].kill()

        address = cluster.scheduler_address
        spread = run(path, scheduler=address, out=tmp_path / "spread", progress=kill_a_worker)

    assert killed
    assert spread.model_dump_json() == run(path, jobs=1, out=tmp_path / "here").model_dump_json()
    assert "Trial 13: missing" in (tmp_path / "spread/report.html").read_text(encoding="utf-8")


def test_sweeps_prepare_detectors_for_what_is_chosen_and_not_for_what_befalls(short_scenario):
    sweeps = {"sensor_count": [2], "repeats": [4], "duration_s": [9], "noise_scale": [2]}
    sweeps |= {"drift_scale": [3], "temperature_c": [35]}
    cases = [{"name": key, "sweep": {key: values}} for key, values in sweeps.items()]

    sensors, repeats, duration, noise, drift, warm = load_scenario(
        short_scenario(protocol="blind", cases=cases)
    ).cases

    assert sensors.name == "sensor_count, sensor_count 2"
    assert sensors.prepared_for.sensors == ("S1", "S2")
    assert (
        repeats.prepared_for.measurement.repeats,
        duration.prepared_for.measurement.duration_s,
    ) == (4, 9)
    assert (noise.setup.protocol.scatter_scale, noise.prepared_for.protocol.scatter_scale) == (2, 1)
    assert drift.setup.protocol.drift.each_nose == pytest.approx(0.15)
    assert drift.prepared_for.protocol.drift.each_nose == 0.05
    assert (warm.temperature_c, warm.setup.temperature_c) == (35, 20)


def test_a_sweep_over_damage_size_gives_a_detection_curve(short_scenario, tmp_path):
    cases = [{"name": "missing", "trials": 8, "damage": MISSING, "sweep": {"count": [1, 4, 16]}}]
    detectors = [{"name": "rmse", "options": {"threshold": 3.0}}]
    path = short_scenario(protocol="ideal", fidelity="spectra", cases=cases, detectors=detectors)

    result = run(path, jobs=1, out=tmp_path)

    pod = result.metrics["rmse"].pod["missing"]
    assert [len(trial.truth.cells) for trial in result.trials[::8]] == [1, 4, 16]
    assert pod.hits[0] < pod.hits[-1] == 8
    assert "a90" in (tmp_path / "report.html").read_text(encoding="utf-8")


class ReadsTheScatter:
    """Never looks at the baseline, so can know of damage only through a leak."""

    def assess(self, baseline, inspection):
        return Finding(False, float(np.std(inspection.repeats_db, axis=0).mean()))


@pytest.mark.parametrize(("protocol", "outcome"), [("blind", "pass"), ("published", "fail")])
def test_the_leak_control_exposes_noise_that_carries_the_label(short_scenario, protocol, outcome):
    cases = [CASES[0], CASES[1] | {"damage": [MISSING[0] | {"count": 2}]}]
    path = short_scenario(
        protocol=protocol,
        fidelity="spectra",
        cases=cases,
        leak_control=True,
        require={"false_calls": 0.5},
    )

    result = run(path, detector=ReadsTheScatter())

    assert (result.checks[0].outcome, result.outcome) == (outcome, outcome)
    assert len(result.trials) == 24


@pytest.mark.parametrize("sweep", [{"sensor_count": [2]}, {"repeats": [4]}, {"duration_s": [9]}])
def test_a_sweep_does_not_tell_detectors_of_its_cases_drift_and_noise(short_scenario, sweep):
    cases = [{"name": "rough", "drift_scale": 3, "noise_scale": 2, "sweep": sweep}]

    (case,) = load_scenario(short_scenario(protocol="blind", cases=cases)).cases

    assert case.prepared_for.protocol == PROTOCOLS["blind"]
    assert case.setup.protocol.scatter_scale == 2
    assert replace(case.setup, protocol=PROTOCOLS["blind"]) == case.prepared_for


def test_a_cases_noise_scale_multiplies_the_scenarios(short_scenario):
    cases = [{"name": "rough", "noise_scale": 2, "sweep": {"noise_scale": [1, 1.5]}}]

    loaded = load_scenario(short_scenario(noise_scale=3, cases=cases))

    assert [case.setup.protocol.scatter_scale for case in loaded.cases] == [6, 9]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"protocol": "ideal"}, "no scatter"),
        ({"noise_scale": 0}, "no scatter"),
        ({"noise_scale": 6}, "12"),
    ],
)
def test_a_noise_scale_that_cannot_act_is_refused(short_scenario, changes, cause):
    with pytest.raises(InputError, match=cause):
        load_scenario(short_scenario(cases=[{"name": "rough", "noise_scale": 2}], **changes))


@pytest.mark.parametrize(
    ("changes", "overrides"),
    [
        ({}, False),
        ({"drift_scale": 1}, False),
        ({"drift_scale": 0}, True),
        ({"sweep": {"noise_scale": [0, 1]}}, True),
    ],
)
def test_the_report_says_when_a_case_overrides_the_protocol(short_scenario, changes, overrides):
    cases = [{"name": "usual"}, {"name": "calm"} | changes]

    notes = basis_of(load_scenario(short_scenario(protocol="blind", cases=cases)), None).notes

    assert any("OVERRIDE" in note and "calm" in note for note in notes) == overrides


def test_a_bad_baseline_does_not_pass_for_the_refusal_of_a_fault_in_the_inspection(short_scenario):
    slight = {"kind": "gain", "channel": "S1", "factor": 1.001}
    cases = [
        {"name": during, "expect": "invalid", "faults": [slight | {"during": during}]}
        for during in ("inspection", "baseline")
    ]
    too_weak = {"duration_s": 3, "repeats": 2, "level": 0.01}

    result = run(short_scenario(measurement=too_weak, cases=cases))

    assert all("in the baseline" in trial.reason for trial in result.trials)
    assert [trial.outcome for trial in result.trials] == ["invalid", "pass"]
