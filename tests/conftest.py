import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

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
