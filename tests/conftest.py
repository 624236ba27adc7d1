import os
import signal
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import HealthCheck, settings

from harness.bench import built_in_benches
from harness.cli import main

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        root = tmp_path_factory.getbasetemp()
        shared_by_workers = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root
        patch.setenv("CANISTER_HIL_CACHE", str(shared_by_workers / "cache"))
        yield


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_is_heeded():
    """A shell starts background jobs with Ctrl-C ignored, and their children inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data():
    """Other labs' public files, which are not ours to redistribute."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("CANISTER_HIL_PUBLIC_DATA", default))
    if not folder.is_dir():
        pytest.skip("no public measurement files: set CANISTER_HIL_PUBLIC_DATA")
    return folder


@pytest.fixture
def cli(capsys):
    """Run the command in this process, and return its status and output."""

    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(status=status, out=printed.out, err=printed.err)

    return call


@pytest.fixture
def write_yaml(tmp_path):
    """Write a settings file from text, or from keywords."""

    def write(text=None, *, file="scenario.yaml", **content):
        path = tmp_path / file
        path.write_text(dedent(text) if text else yaml.safe_dump(content), encoding="utf-8")
        return path

    return write


@pytest.fixture
def short_scenario(write_yaml):
    """A quick scenario whose threshold is given, so that nothing has to be trained."""

    def write(**changes):
        content = {
            "name": "short",
            "protocol": "published",
            "sensors": ["FA3", "FA4", "FA57"],
            "measurement": {"duration_s": 3, "repeats": 2},
            "detectors": [{"name": "rmse", "options": {"threshold": 2.2}}],
            "cases": [
                {"name": "healthy"},
                {
                    "name": "two missing",
                    "damage": [{"cell": ["FA3", "FA4"], "mode": "missing_assembly"}],
                },
            ],
        }
        return write_yaml(**content | changes)

    return write


@pytest.fixture
def write_bench(write_yaml):
    """The rehearsal bench with a virtual operator or, with simulated=False, a physical one."""

    def write(**changes):
        content = yaml.safe_load(built_in_benches()["rehearsal"].read_text(encoding="utf-8"))
        content["operator"] = "virtual"
        if changes.get("simulated") is False:
            del content["operator"], content["clock"]
            for sensor in (content["force"], *content["accelerometers"]):
                sensor["calibration_due"] = "2999-01-01"
        return write_yaml(file="bench.yaml", **content | changes)

    return write
