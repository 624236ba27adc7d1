import errno
import itertools
import json
import subprocess
import sys
import time
from datetime import timedelta
from functools import partial

import h5py
import pytest

from harness import run
from harness.bench.steps import Loading
from harness.campaign import stored_baseline
from harness.campaign.acceptance import Acceptance
from harness.detectors import create_built_in
from harness.measurement import Problem
from harness.record import Journal, Record, hdf5
from harness.record.entries import now
from harness.result import Check
from harness.training.stored import save_detector
from virtual_rig import InputError, RigError


def samples_in(folder):
    with Record(folder / "run.h5") as record:
        return {name: record.samples(name, 1)[()].tobytes() for name in record.surveys}


def assert_same_run(first, second):
    assert (first / "result.json").read_bytes() == (second / "result.json").read_bytes()
    assert samples_in(first) == samples_in(second)
    assert sorted(path.name for path in second.iterdir()) == sorted(
        path.name for path in first.iterdir()
    )


@pytest.mark.parametrize("on_a_bench", [False, True])
@pytest.mark.parametrize("finished", [0, 3])
def test_a_full_disk_loses_no_finished_measurement(
    cli, short_scenario, write_bench, tmp_path, monkeypatch, on_a_bench, finished
):
    command = [
        "run",
        short_scenario(),
        *(["--bench", write_bench()] if on_a_bench else []),
        "--out",
    ]
    cli(*command, tmp_path / "unbroken")
    save, saves, room = Journal.save, itertools.count(), finished

    def save_while_there_is_room(*arguments):
        if next(saves) >= room:
            raise OSError(errno.ENOSPC, "No space left on device")
        save(*arguments)

    monkeypatch.setattr(Journal, "save", save_while_there_is_room)
    broken = cli(*command, tmp_path / "out")
    refused = cli(*command, tmp_path / "out")
    saves, room = itertools.count(), 100
    resumed = cli(*command, tmp_path / "out", "--resume")

    assert (broken.status, refused.status, resumed.status) == (3, 2, 0)
    assert "No space left" in broken.err
    assert "--resume" in refused.err
    assert next(saves) == (6 if on_a_bench else 8) - finished
    assert_same_run(tmp_path / "unbroken", tmp_path / "out")


def test_a_run_that_could_not_write_its_record_is_finished_by_resuming(
    short_scenario, tmp_path, monkeypatch
):
    def no_room(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    run(short_scenario(), out=tmp_path / "unbroken")
    with monkeypatch.context() as patch:
        patch.setattr(hdf5, "_copy_survey", no_room)
        with pytest.raises(OSError, match="No space"):
            run(short_scenario(), out=tmp_path / "out")
    monkeypatch.setattr(Journal, "save", no_room)

    run(short_scenario(), out=tmp_path / "out", resume=True)

    assert_same_run(tmp_path / "unbroken", tmp_path / "out")


@pytest.mark.parametrize("sign", ["unfinished/t1-inspection/001.f32", "run.h5"])
def test_a_killed_run_resumes_to_the_result_of_an_unbroken_one(short_scenario, tmp_path, sign):
    path, out = short_scenario(measurement={"duration_s": 10, "repeats": 2}), tmp_path / "out"
    run(path, out=tmp_path / "unbroken")
    with subprocess.Popen([sys.executable, "-m", "harness", "run", path, "--out", out]) as process:
        while process.poll() is None and not (out / sign).exists():
            time.sleep(0.002)
        process.kill()
    assert (out / "unfinished").exists()

    run(path, out=out, resume=True)

    assert_same_run(tmp_path / "unbroken", out)


def test_a_campaign_resumes_past_a_half_written_line(short_scenario, tmp_path):
    path = short_scenario(fidelity="spectra", cases=[{"name": "healthy", "trials": 20}])

    def stop_at_eight(label, done, total):
        if done == 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(path, out=tmp_path / "out", jobs=1, progress=stop_at_eight)
    with (tmp_path / "out/unfinished/trials.jsonl").open("a") as log:
        log.write('{"number": 9, "ca')
    with pytest.raises(InputError, match="other seed"):
        run(path, out=tmp_path / "out", seed=1, resume=True)
    steps = []

    run(path, out=tmp_path / "out", jobs=1, resume=True, progress=lambda *step: steps.append(step))

    assert steps[0] == ("Trials", 8, 20)
    resumed = json.loads((tmp_path / "out/result.json").read_bytes())
    assert resumed == run(path, jobs=1, out=tmp_path / "unbroken").model_dump(mode="json")


def edit_a_value(path):
    with h5py.File(path, "r+") as record:
        record["surveys/t1-baseline/000/h"][0, 300] *= 1.001


@pytest.mark.parametrize("spoil", [edit_a_value, lambda p: p.write_bytes(p.read_bytes()[:-1000])])
def test_a_changed_or_cut_record_is_refused(cli, short_scenario, tmp_path, spoil):
    run(short_scenario(fidelity="spectra"), out=tmp_path / "out")
    spoil(path := tmp_path / "out" / "run.h5")

    answer = cli("analyze", "--baseline", path, "--inspection", path)

    assert answer.status == 2
    assert "changed or cut short" in answer.err


def stop_after(trials):
    def progress(label, done, total):
        if (label, done) == ("Trials", trials):
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("resume", [False, True])
def test_a_folder_of_the_users_named_unfinished_is_not_deleted(short_scenario, tmp_path, resume):
    (notes := tmp_path / "unfinished" / "notes.txt").parent.mkdir()
    notes.write_text("mine")

    with pytest.raises(InputError, match="unfinished already exists"):
        run(short_scenario(fidelity="spectra"), out=tmp_path, resume=resume)

    assert notes.exists()


def test_resuming_deletes_only_its_own_partial_files(short_scenario, tmp_path):
    path = short_scenario(fidelity="spectra")
    with pytest.raises(KeyboardInterrupt):
        run(path, out=tmp_path, progress=stop_after(1))
    for name in ("download.zip.partial", "run.h5.123.partial"):
        (tmp_path / name).touch()

    run(path, out=tmp_path, resume=True)

    assert [file.name for file in tmp_path.glob("*.partial")] == ["download.zip.partial"]


def test_a_trial_whose_line_was_lost_in_a_power_cut_is_run_again(short_scenario, tmp_path):
    path, out = short_scenario(fidelity="spectra"), tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        run(path, out=out, progress=stop_after(2))
    log = out / "unfinished" / "trials.jsonl"
    log.write_bytes(bytes(100) + log.read_bytes()[100:])

    resumed = run(path, out=out, resume=True)

    assert resumed.model_dump_json() == run(path, out=tmp_path / "unbroken").model_dump_json()


USERS_DETECTOR = """
from harness import Finding

class Mine:
    def __init__(self, limit_db=2.2):
        self.limit_db = limit_db

    def assess(self, baseline, inspection):
        change_db = inspection.magnitude_db - baseline.magnitude_db
        return Finding(change_db.std(axis=1).max() > self.limit_db)
"""


@pytest.fixture
def users_module(tmp_path, monkeypatch):
    (path := tmp_path / "resumed_detector.py").write_text(USERS_DETECTOR)
    monkeypatch.syspath_prepend(tmp_path)
    yield path
    del sys.modules["resumed_detector"]


def test_an_edited_detector_does_not_inherit_a_pass(short_scenario, users_module, tmp_path):
    options = {"detector": "resumed_detector:Mine", "out": tmp_path / "out", "resume": True}
    path = short_scenario(fidelity="spectra")
    assert run(path, **options).outcome == "pass"
    users_module.write_text(USERS_DETECTOR.replace("2.2", "220"))

    with pytest.raises(InputError, match="other detectors"):
        run(path, **options)


@pytest.mark.usefixtures("users_module")
def test_a_detector_object_resumes_only_with_the_same_settings(short_scenario, tmp_path):
    from resumed_detector import Mine

    path, out = short_scenario(fidelity="spectra"), tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        run(path, detector=Mine(220), out=out, progress=stop_after(1))

    with pytest.raises(InputError, match="other detectors"):
        run(path, detector=Mine(2.2), out=out, resume=True)
    assert run(path, detector=Mine(220), out=out, resume=True).outcome == "fail"


def test_a_detector_that_was_trained_again_does_not_resume(short_scenario, tmp_path):
    def train(threshold):
        detector = create_built_in("rmse", {"threshold": threshold})
        save_detector(tmp_path / "trained", "rmse", detector, "nothing")

    path = short_scenario(fidelity="spectra", detectors=[{"name": "rmse", "trained": "trained"}])
    train(9.0)
    with pytest.raises(KeyboardInterrupt):
        run(path, out=tmp_path / "out", progress=stop_after(1))
    train(0.1)

    with pytest.raises(InputError, match="other detectors"):
        run(path, out=tmp_path / "out", resume=True)


def test_resuming_a_finished_run_leaves_its_files_alone(short_scenario, tmp_path):
    path, report = short_scenario(fidelity="spectra"), tmp_path / "out" / "report.html"
    run(path, out=report.parent)
    report.write_text("signed")

    assert run(path, out=report.parent, resume=True).outcome == "pass"
    assert report.read_text() == "signed"


def test_a_report_finished_by_resuming_shows_what_the_detectors_learned(
    short_scenario, tmp_path, monkeypatch
):
    path, shown = short_scenario(fidelity="spectra"), []

    def stop_once(label, detector):
        shown.append(label)
        if len(shown) == 1:
            raise KeyboardInterrupt
        return []

    monkeypatch.setattr("harness.report.outputs.model_plots", stop_once)
    with pytest.raises(KeyboardInterrupt):
        run(path, out=tmp_path / "out")

    run(path, out=tmp_path / "out", resume=True)

    assert shown == ["rmse", "rmse"]


class StopsBefore:
    """An operator who stops the run when asked for the nth arrangement."""

    def __init__(self, arrangement):
        self.left = arrangement

    def do(self, step):
        self.left -= isinstance(step, Loading)
        if not self.left:
            raise KeyboardInterrupt


class TestOnALaterDay:
    @pytest.fixture
    def resume(self, short_scenario, write_bench, tmp_path):
        """Take the baseline and the first trial at 20 °C, and return how to go on."""
        damage = [{"cell": "random", "mode": "missing_assembly"}]
        cases = [{"name": "healthy"}, {"name": "x", "damage": damage, "sweep": {"count": [1, 2]}}]
        go = partial(run, short_scenario(cases=cases), bench=write_bench(), out=tmp_path / "out")
        with pytest.raises(KeyboardInterrupt):
            go(temperature=20, operator=StopsBefore(3))
        return partial(go, resume=True)

    def test_the_plate_must_be_about_as_warm_as_for_the_baseline(self, resume):
        with pytest.raises(InputError, match="--temperature"):
            resume()
        with pytest.raises(RigError, match=r"\+15 °C"):
            resume(temperature=35)

        assert len(resume(temperature=22).trials) == 3

    def test_a_baseline_grown_too_old_ends_the_run_with_the_trials_so_far(
        self, resume, monkeypatch
    ):
        monkeypatch.setattr(stored_baseline, "now", lambda: now() + timedelta(days=400))

        result = resume(temperature=20)

        assert (result.outcome, result.checks[0].problems[0].kind) == ("invalid", "baseline_age")
        assert [trial.outcome for trial in result.trials] == ["pass"]


def test_a_wrong_temperature_does_not_end_a_run_on_a_stored_baseline(
    short_scenario, write_bench, tmp_path
):
    go = partial(run, short_scenario(), bench=write_bench())
    go(out=tmp_path / "day1", temperature=20)
    go = partial(go, out=tmp_path / "day2", baseline=tmp_path / "day1" / "run.h5", resume=True)
    with pytest.raises(KeyboardInterrupt):
        go(temperature=21, operator=StopsBefore(2))

    with pytest.raises(RigError, match="°C"):
        go(temperature=210)

    assert go(temperature=21).outcome == "pass"


def test_a_baseline_that_was_never_finished_cannot_be_stored(
    short_scenario, write_bench, tmp_path, monkeypatch
):
    go, save = partial(run, short_scenario(), bench=write_bench()), Journal.save

    def stop_after_one(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "save", stop_after_one)
        with pytest.raises(KeyboardInterrupt):
            go(out=tmp_path / "day1")
        expired = [Problem("calibration", "S1", "it is overdue")]
        patch.setattr(Acceptance, "_check_papers", lambda *_: [Check.of("Papers", expired, "")])
        assert go(out=tmp_path / "day1", resume=True).outcome == "invalid"

    with pytest.raises(InputError, match="1 of 2 repeats"):
        go(baseline=tmp_path / "day1" / "run.h5")


def test_a_wrong_option_does_not_use_up_the_output_folder(short_scenario, tmp_path):
    wrong = [{"name": "rmse", "options": {"treshold": 2}}]
    with pytest.raises(InputError, match="no option"):
        run(short_scenario(fidelity="spectra", detectors=wrong), out=tmp_path / "out")

    assert run(short_scenario(fidelity="spectra"), out=tmp_path / "out").outcome == "pass"
