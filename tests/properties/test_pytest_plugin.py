import io
import json
import subprocess
import sys
from textwrap import dedent
from types import SimpleNamespace

import pytest
import yaml

from harness.bench import built_in_benches
from harness.bench.steps import Amplifier
from harness.bench.virtual import VirtualOperator
from virtual_rig import VirtualRig

HEADER = """
import nidaqmx
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from harness.pytest_plugin.surveys import InvalidSurvey
from virtual_rig import Damage, Fault

pytestmark = pytest.mark.bench(
    protocol="ideal", sensors=["FA5", "FA31"], measurement={"duration_s": 4, "repeats": 1}
)
once = settings(max_examples=1, suppress_health_check=list(HealthCheck))
"""
SURVEYS = """
def test_damage_shows(bench):
    change_db = bench.survey().magnitude_db - bench.survey([Damage("FA31")]).magnitude_db
    assert change_db[1].std() > 0.5
"""
SCENARIO = """
name: small
protocol: ideal
sensors: [FA5, FA31]
measurement: {duration_s: 4, repeats: 1}
detectors: [{name: rmse, options: {threshold: %s, cell_db: 50}}]
cases: [{name: one gone, damage: [{cell: FA31, mode: missing_assembly}]}]
"""


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    """Run pytest on a user's project. In this process, since the libraries are slow to import."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    (tmp_path / "pytest.ini").write_text("[pytest]\n")

    def run(tests, *options, plugins=()):
        (tmp_path / "test_user.py").write_text(HEADER + dedent(tests))
        seen = {}

        class Recorder:
            def pytest_collection(self, session):
                for plugin in plugins:  # As late as a conftest.py, so that its fixtures win.
                    session.config.pluginmanager.register(plugin)

            def pytest_runtest_logreport(self, report):
                if report.when == "call" or not report.passed:
                    seen[report.nodeid.removeprefix("test_user.py::")] = report.outcome

        arguments = ["--import-mode=importlib", "--capture=sys", "--assert=plain", "-rs"]
        try:
            status = pytest.main([*arguments, "--strict-markers", *map(str, options)], [Recorder()])
        finally:
            sys.modules.pop("test_user", None)
        return SimpleNamespace(status=status, outcomes=seen, text="".join(capsys.readouterr()))

    return run


@pytest.fixture
def physical(tmp_path):
    def write(due="2999-01-01", **limits):
        bench = yaml.safe_load(built_in_benches()["rehearsal"].read_text(encoding="utf-8"))
        del bench["simulated"], bench["clock"]
        bench["limits"] |= limits
        for sensor in (bench["force"], *bench["accelerometers"]):
            sensor["calibration_due"] = due
        (tmp_path / "lab.yaml").write_text(yaml.safe_dump(bench))
        return "--bench=lab.yaml"

    return write


class StandIn:
    """A virtual rig that plays the hardware, and the person who works at it."""

    def __init__(self, rig):
        self.rig, self.steps = rig, []

    @pytest.fixture(name="bench_operator")
    def _operator(self):
        return self

    def do(self, step):
        self.steps.append(step)
        VirtualOperator(self.rig).do(step)

    def will_measure_again(self, problems):
        return False


@pytest.fixture
def hardware(monkeypatch):
    monkeypatch.setattr("harness.bench.driver.is_rig_active", lambda: False)
    monkeypatch.setattr("nidaqmx.system.Device.is_simulated", False)
    with VirtualRig(protocol="ideal", sensors=["FA5", "FA31"]) as rig:
        yield StandIn(rig)


def test_an_unrelated_project_loads_nothing_heavy_and_keeps_its_yaml(tmp_path):
    (tmp_path / "test_data.yaml").write_text("not: [a scenario")
    (tmp_path / "test_plain.py").write_text(
        "import sys\n"
        "def test_plain(pytestconfig):\n"
        "    assert pytestconfig.pluginmanager.has_plugin('canister_hil')\n"
        "    assert not {'numpy', 'pydantic', 'nidaqmx', 'virtual_rig'} & set(sys.modules)\n"
    )

    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True)

    assert b" 1 passed in " in done.stdout


def test_the_fixtures_work_without_any_option(project):
    tests = """
    @pytest.mark.rig(sensors=["FA5"], seed=4)
    def test_rig(rig):
        with nidaqmx.Task() as task:
            task.ai_channels.add_ai_accel_chan("cDAQ1Mod1/ai1")
            task.timing.cfg_samp_clk_timing(5120, samps_per_chan=100)
            assert (len(task.read(100)), rig.seed, len(rig.positions_m)) == (100, 4, 1)

    @pytest.mark.bench(sensors=[(0.1, -0.04), "FA2"])
    def test_one_rig_for_both(rig, bench):
        with pytest.raises(InvalidSurvey, match="S2"):
            bench.survey(faults=[Fault(kind="unplugged", channel="S2")])
        assert (rig.positions_m[0].tolist(), rig.protocol.name) == ([0.1, -0.04], "ideal")
        assert rig.time_s > 0

    @pytest.mark.hardware
    def test_needs_hardware(): ...

    @pytest.mark.bench(sensor=["FA5"])
    def test_misspelt(bench): ...
    """

    ran = project(SURVEYS + dedent(tests))

    assert list(ran.outcomes.values()) == ["passed"] * 3 + ["skipped", "failed"], ran.text
    assert "no key 'sensor'" in ran.text


def test_a_project_keeps_the_meaning_of_its_own_hardware_marker(project):
    tests = """
    @pytest.mark.hardware
    def test_their_oscilloscope(): ...
    @pytest.mark.hardware
    def test_our_bench(bench): ...
    """

    ran = project(tests, "-o", "markers=hardware: needs the oscilloscope")

    assert list(ran.outcomes.values()) == ["passed", "skipped"]


def test_a_rehearsal_needs_its_operator_to_see_the_prompts(project, monkeypatch):
    tests = SURVEYS + "@pytest.mark.hardware\ndef test_needs_hardware(): ..."
    assert "add -s" in project(tests, "--bench=rehearsal").text
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\n" * 6))

    ran = project(tests, "--bench=rehearsal", "-s")

    assert list(ran.outcomes.values()) == ["passed", "skipped"], ran.text
    assert "FA31: PULL" in ran.text


def test_scenario_files_are_tests(project, tmp_path):
    (tmp_path / "finds.scenario.yaml").write_text(SCENARIO % 0.3)
    (tmp_path / "misses.scenario.yml").write_text(SCENARIO % 30)
    (tmp_path / "other.yaml").write_text(SCENARIO % 30)

    ran = project("")

    assert ran.outcomes == {
        "finds.scenario.yaml::scenario": "passed",
        "misses.scenario.yml::scenario": "failed",
    }
    assert "no change detected, but the damage is at FA31" in ran.text
    assert not (tmp_path / "results").exists()
    assert list(project("", "-o", "scenario_files=oth*.yaml").outcomes) == ["other.yaml::scenario"]


def test_a_wrong_scenario_file_stops_the_run_before_anything_is_measured(project, tmp_path):
    (tmp_path / "wrong.scenario.yaml").write_text(SCENARIO.replace("FA31,", "FA99,") % 1)

    ran = project(SURVEYS)

    assert (ran.status, ran.outcomes) == (pytest.ExitCode.INTERRUPTED, {})
    assert "wrong.scenario.yaml, line 7: this basket has no cell 'FA99'" in ran.text
    assert "Traceback" not in ran.text


def test_a_fault_that_would_never_act_is_refused(project):
    tests = """
    def test_bears_a_pulled_cable(bench):
        bench.survey(faults=[Fault(kind="unplugged", channel="S1", start_s=30)])
    """

    ran = project(dedent(tests))

    assert list(ran.outcomes.values()) == ["failed"]
    assert "when the measurement is over" in ran.text


def test_the_same_tests_run_on_a_physical_bench(project, physical, hardware):
    tests = """
    @pytest.mark.hardware
    def test_needs_hardware(bench):
        assert not bench.simulated
    def test_needs_a_simulation(bench, rig): ...
    def test_needs_a_fault(bench):
        bench.survey(faults=[Fault(kind="overflow")])
    """

    ran = project(SURVEYS + dedent(tests), physical(), plugins=[hardware])

    assert list(ran.outcomes.values()) == ["passed", "passed", "skipped", "skipped"], ran.text
    assert "PHYSICAL" in ran.text


def test_a_measured_scenario_is_always_saved(project, physical, hardware, tmp_path, monkeypatch):
    (tmp_path / "lab.scenario.yaml").write_text(SCENARIO % 30)
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\n" * 6))

    ran = project("", physical(), "-s")

    assert "Report: " in ran.text, ran.text
    (saved,) = tmp_path.glob("results/lab-*/result.json")
    assert json.loads(saved.read_bytes())["basis"]["source"] == "measured"


def test_the_bench_files_limits_hold(project, physical, hardware):
    ran = project(SURVEYS, physical(force_n=1), plugins=[hardware])

    assert ran.outcomes == {"test_damage_shows": "failed"}
    assert "passed the limit of 1 N" in ran.text, ran.text
    assert hardware.rig.output_v == 0


def test_a_property_drives_hardware_only_when_marked_for_it(project, physical, hardware):
    tests = """
    @once
    @given(st.none())
    def test_property(bench, value):
        bench.survey()

    def test_property_inside(bench):
        once(given(st.none())(lambda value: bench.survey() and None))()
    """
    ran = project(tests, physical(), plugins=[hardware])
    assert list(ran.outcomes.values()) == ["skipped", "failed"]
    assert (hardware.steps, "only if it has @pytest.mark.hardware" in ran.text) == ([], True)

    marked = "pytestmark = [pytestmark, pytest.mark.hardware]\n" + dedent(tests)
    ran = project(marked, physical(), plugins=[hardware])

    assert list(ran.outcomes.values()) == ["passed", "passed"], ran.text
    assert Amplifier(on=True) in hardware.steps


def test_a_physical_bench_is_refused_while_a_virtual_rig_is_active(project, physical):
    with VirtualRig(protocol="ideal") as rig:
        ran = project(SURVEYS, physical(), plugins=[StandIn(rig)])

    assert ran.outcomes == {"test_damage_shows": "failed"}
    assert "a virtual rig is active" in ran.text


@pytest.mark.parametrize(
    ("bench", "options", "refusal"),
    [
        ({}, ["-n", 2], "cannot run parallel tests"),
        ({"drive_v": None}, [], "nothing moves without limits"),
        ({"due": "2001-01-01"}, [], "calibration expired"),
    ],
)
def test_an_unsafe_run_never_starts(project, physical, hardware, bench, options, refusal):
    ran = project(SURVEYS, physical(**bench), *options, plugins=[hardware])

    assert ran.status != 0
    assert refusal in ran.text
    assert hardware.steps == []
