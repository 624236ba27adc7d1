import io
import json
from datetime import timedelta

import pytest

from harness import run
from harness.bench import load_bench
from harness.bench.opening import open_station
from harness.bench.rig_checks import run_rig_check
from harness.bench.steps import Amplifier, Loading, MountMass, Tap
from harness.bench.wiring import Limits
from harness.campaign import stored_baseline
from harness.record import Record
from harness.record.entries import now
from harness.scenario import load_scenario
from virtual_rig import Fault, InputError, RigError, VirtualRig

RIG_CHECKS = ["noise_floor", "tap_test", "rigid_mass", "linearity", "repeatability"]


class Witness:
    def __init__(self, retries=0):
        self.steps, self.complaints, self.retries = [], [], retries

    def do(self, step):
        self.steps.append(step)

    def will_measure_again(self, problems):
        self.complaints.append(problems)
        return len(self.complaints) <= self.retries


def test_a_rehearsal_prompts_for_each_step_and_says_that_it_is_simulated(
    cli, short_scenario, tmp_path, monkeypatch
):
    monkeypatch.setattr("sys.stdin", io.StringIO("\nmaybe\n" + "yes\n" * 9))
    out = tmp_path / "out"

    answer = cli("run", short_scenario(), "--bench", "rehearsal", "--operator", "A", "--out", out)

    assert answer.status == 0
    assert "[ 3][ 4]" in answer.err
    assert "FA3: PULL the assembly out" in answer.err
    assert "lowest median coherence" in answer.err
    assert "SIMULATED" in (out / "report.html").read_text(encoding="utf-8")
    with Record(out / "run.h5") as record:
        assert record.header.operator == "A"
        assert "force_n: 500" in record.header.bench
        assert record.surveys == ["baseline", "t1-inspection", "t2-inspection"]
        assert "share one baseline" in record.result.basis.notes[0]


@pytest.mark.parametrize("answers", [None, "", "yes\nyes\nno\n"])
def test_nothing_is_measured_without_the_operators_yes(
    cli, short_scenario, tmp_path, monkeypatch, answers
):
    monkeypatch.setattr("sys.stdin", None if answers is None else io.StringIO(answers))

    answer = cli("run", short_scenario(), "--bench", "rehearsal", "--out", tmp_path / "out")

    assert answer.status == 3
    assert answer.err.splitlines()[-1].startswith("error: ")
    assert not any(path.stat().st_size for path in (tmp_path / "out").rglob("*.f32"))


def test_hands_go_in_only_while_the_amplifier_is_off(short_scenario, write_bench):
    witness, is_on, touches = Witness(), True, 0

    result = run(short_scenario(rig_checks=RIG_CHECKS), bench=write_bench(), operator=witness)

    assert [check.outcome for check in result.checks] == ["pass"] * 5
    for step in witness.steps:
        is_on = step.on if isinstance(step, Amplifier) else is_on
        if isinstance(step, Loading | MountMass | Tap):
            touches += 1
            assert not is_on
    assert touches == 4 + 2 + 3


@pytest.mark.parametrize(
    ("check", "fault", "kind"),
    [
        ("noise_floor", {"kind": "mains_hum"}, "noise"),
        ("tap_test", {"kind": "swapped", "with": "S3"}, "swapped"),
        ("tap_test", {"kind": "unplugged"}, "unplugged"),
        ("rigid_mass", {"kind": "gain", "factor": 1.08}, "gain"),
        ("rigid_mass", {"kind": "reversed"}, "reversed"),
    ],
)
def test_a_rig_check_names_the_faulty_channel(short_scenario, write_bench, check, fault, kind):
    setup = load_scenario(short_scenario()).cases[0].setup

    with open_station(load_bench(write_bench()), setup, seed=0) as station:
        station.arrange(Loading((), 0, faults=(Fault(channel="S2", **fault),)))
        station.settle()
        found = run_rig_check(check, station, setup)

    assert (found.problems[0].kind, found.problems[0].channel) == (kind, "S2")


def test_the_linearity_check_sees_a_gain_that_depends_on_the_level(short_scenario, write_bench):
    setup = load_scenario(short_scenario(protocol="ideal")).cases[0].setup

    with open_station(load_bench(write_bench()), setup, seed=0) as station:
        play, rig = station.daq.play, station.operator.rig

        def play_on_a_softening_structure(drive, sink):
            rig.inject([Fault(kind="gain", channel="S2", factor=1 + 0.2 * drive.rms_v)])
            play(drive, sink)

        station.daq.play = play_on_a_softening_structure
        station.settle()
        found = run_rig_check("linearity", station, setup)

    assert [(problem.kind, problem.channel) for problem in found.problems] == [("nonlinear", "S2")]


def test_a_failed_rig_check_ends_the_run_before_any_trial(short_scenario, write_bench, tmp_path):
    scenario, bench = short_scenario(rig_checks=["repeatability"]), write_bench(max_repeat_db=0.2)

    result = run(scenario, bench=bench, out=tmp_path / "out")

    assert (result.exit_status, result.trials) == (3, [])
    assert result.checks[0].problems[0].kind == "scatter"


def test_an_invalid_survey_can_be_taken_again_and_both_are_kept(
    short_scenario, write_bench, tmp_path
):
    cases = [{"name": "cable", "faults": [{"kind": "disconnect"}]}, {"name": "after"}]
    witness = Witness(retries=1)

    result = run(short_scenario(cases=cases), bench=write_bench(), operator=witness, out=tmp_path)

    assert [problems[0].kind for problems in witness.complaints] == ["disconnect"] * 2
    assert [trial.outcome for trial in result.trials] == ["invalid", "pass"]
    with Record(tmp_path / "run.h5") as record:
        assert "t1-inspection-rejected-1" in record.surveys


def test_expired_calibration_is_invalid_and_the_shaker_never_moves(short_scenario, write_bench):
    force = {"channel": "Mod1/ai0", "mv_per_n": 1.124, "calibration_due": "2020-01-01"}
    witness = Witness()

    result = run(short_scenario(), bench=write_bench(force=force), operator=witness)

    assert (result.outcome, witness.steps) == ("invalid", [])
    assert result.checks[0].problems[0].channel == "force"


class TestStoredBaseline:
    @pytest.fixture
    def later(self, short_scenario, write_bench, tmp_path):
        run(short_scenario(), bench=write_bench(), out=tmp_path / "before", temperature=20)

        def inspect(scenario=None, bench=None, **options):
            options = {"temperature": 22, "seed": 5, "out": tmp_path / "after"} | options
            stored = tmp_path / "before" / "run.h5"
            scenario, bench = scenario or short_scenario(), bench or write_bench()
            return run(scenario, bench=bench, baseline=stored, **options)

        return inspect

    def test_it_serves_on_a_later_day_and_goes_into_the_new_record(self, later, tmp_path):
        witness = Witness()

        assert later(operator=witness).outcome == "pass"

        assert sum(isinstance(step, Loading) for step in witness.steps) == 2
        with Record(tmp_path / "before/run.h5") as old, Record(tmp_path / "after/run.h5") as new:
            assert (old.samples("baseline", 1)[()] == new.samples("baseline", 1)[()]).all()
            assert new.header.stored_baseline_sha256 == old.sha256

    def test_age_temperature_and_layout_are_checked(self, later, short_scenario, monkeypatch):
        monkeypatch.setattr(stored_baseline, "now", lambda: now() + timedelta(days=400))

        result = later(short_scenario(sensors=["FA3", "FA4", "FA58"]), temperature=31)

        assert result.outcome == "invalid"
        assert [p.kind for p in result.checks[0].problems] == [
            "baseline_age",
            "temperature",
            "layout",
        ]

    def test_todays_temperature_must_be_given(self, later):
        with pytest.raises(InputError, match="--temperature"):
            later(temperature=None)

    def test_a_simulated_one_cannot_serve_a_physical_bench(self, later, write_bench):
        with pytest.raises(InputError, match="baseline is simulated"):
            later(bench=write_bench(simulated=False))


class TestPhysicalBench:
    @pytest.fixture(autouse=True)
    def _not_in_parallel(self, monkeypatch):
        monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)

    def test_it_refuses_parallel_tests(self, short_scenario, write_bench, tmp_path, monkeypatch):
        monkeypatch.setenv("PYTEST_XDIST_WORKER", "gw0")

        with pytest.raises(RigError, match="parallel tests"):
            run(short_scenario(), bench=write_bench(simulated=False), out=tmp_path)

    def test_without_hardware_it_exits_3_and_never_simulates(
        self, cli, short_scenario, write_bench, tmp_path
    ):
        bench = write_bench(simulated=False, chassis="NoSuchChassis")

        answer = cli("run", short_scenario(), "--bench", bench, "--out", tmp_path / "out")
        checked = cli("check", bench, "--json")

        assert (answer.status, checked.status) == (3, 3)
        assert "NI-DAQmx" in answer.err
        assert json.loads(checked.out)["problems"][0]["kind"] == "connection"
        assert not (tmp_path / "out").exists()

    def test_it_refuses_to_run_on_an_active_virtual_rig(
        self, short_scenario, write_bench, tmp_path
    ):
        with VirtualRig(), pytest.raises(RigError, match="virtual rig is active"):
            run(short_scenario(), bench=write_bench(simulated=False), out=tmp_path)

    @pytest.mark.parametrize(
        ("changes", "options", "cause"),
        [
            ({"fidelity": "spectra"}, [], "fidelity: samples"),
            ({"cases": [{"name": "x", "faults": [{"kind": "overflow"}]}]}, [], "only be simulated"),
            (
                {"cases": [{"name": "x", "damage": [{"cell": "FA1", "mode": "fractured_rods"}]}]},
                [],
                "fractured",
            ),
            ({}, ["--jobs", 2], "parallel"),
        ],
    )
    def test_it_refuses_what_cannot_be_done(
        self, cli, short_scenario, write_bench, tmp_path, changes, options, cause
    ):
        bench = write_bench(simulated=False)

        answer = cli(
            "run", short_scenario(**changes), "--bench", bench, "--out", tmp_path, *options
        )

        assert answer.status == 2
        assert cause in answer.err


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"drive_v": 4, "force_n": None, "acceleration_g": 1}, "fill in force_n"),
        ({"drive_v": 4, "acceleration_g": 1}, "'force_n' is missing"),
        ({"drive_v": 4, "force_n": "1 kN", "acceleration_g": 1}, "valid number"),
        ({"drive_v": 4, "force_n": "inf", "acceleration_g": 1}, "finite"),
        ({"drive_v": 10, "force_n": 100, "acceleration_g": 1}, "4.24"),
        ({"drive_v": 4, "force_n": 100, "acceleration_g": 6}, "could never be reached"),
        ({"drive_v": 1, "force_n": 100, "acceleration_g": 1}, "would be clipped"),
        (None, "limits is empty"),
    ],
)
def test_a_missing_or_useless_limit_is_a_refusal(cli, write_bench, limits, cause):
    answer = cli("check", write_bench(limits=limits))

    assert answer.status == 2
    assert cause in answer.err


def test_the_shipped_bench_file_does_not_run_until_it_is_filled_in(cli):
    assert cli("run", "four-missing", "--bench", "published-rig").status == 2


def test_check_counts_the_time_and_the_assemblies_to_move(cli, short_scenario, write_bench):
    answer = cli("check", short_scenario(), "--bench", write_bench(settle_s=10), "--json")

    understood = json.loads(answer.out)
    assert understood["measuring_time_s"] == 3 * (10 + 2 + 2 * 3)
    assert understood["assemblies_to_move"] == 1 + 2


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"limits": Limits(drive_v=4, force_n=1e6, acceleration_g=1)}, "could never be reached"),
        ({"limits": None}, "limits is empty"),
        ({"simulated": False}, "for a bench with simulated: true"),
    ],
)
def test_a_bench_made_in_python_is_checked_as_a_file_is(
    short_scenario, write_bench, tmp_path, changes, cause
):
    bench = load_bench(write_bench()).model_copy(update=changes)
    setup = load_scenario(short_scenario()).cases[0].setup

    with pytest.raises(InputError, match=cause):
        run(short_scenario(), bench=bench, out=tmp_path / "out")
    with pytest.raises(InputError, match=cause), open_station(bench, setup, seed=0):
        pass


def test_the_record_has_the_limits_that_were_used(short_scenario, write_bench, tmp_path):
    limits = Limits(drive_v=4, force_n=777, acceleration_g=4)
    bench = load_bench(write_bench()).model_copy(update={"limits": limits})

    run(short_scenario(cases=[{"name": "healthy"}]), bench=bench, out=tmp_path)

    with Record(tmp_path / "run.h5") as record:
        assert "force_n: 777" in record.header.bench


def test_a_wrong_place_in_the_bench_file_is_blamed_on_that_file(cli, short_scenario, write_bench):
    sensors = [{"channel": f"Mod1/ai{n}", "mv_per_g": 1000, "cell": "FA99"} for n in (1, 2, 3)]

    answer = cli("check", short_scenario(), "--bench", write_bench(accelerometers=sensors))

    assert answer.status == 2
    assert "the bench file puts S1 nowhere: this basket has no cell 'FA99'" in answer.err
