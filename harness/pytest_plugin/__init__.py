"""The pytest plugin. Every pytest run loads this module, so it imports the rest only on use."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from harness.bench import BenchFile
    from harness.bench.steps import Operator
    from harness.pytest_plugin.surveys import Bench
    from virtual_rig import VirtualRig

BENCH_FILE = pytest.StashKey["BenchFile"]()
_MARKERS = (
    "hardware: needs a physical bench, and is skipped unless --bench gives one",
    "rig(**options): VirtualRig's options for the rig fixture",
    "bench(**keys): a scenario's keys, such as sensors and measurement, for the bench fixture",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("canister-hil")
    group.addoption(
        "--bench",
        metavar="FILE",
        help="a bench file, or rehearsal, for scenario files and the bench fixture",
    )
    group.addoption(
        "--scenario-detector",
        metavar="D",
        action="append",
        default=[],
        help="a name or package.module:Class, in place of each scenario file's detectors",
    )
    group.addoption(
        "--scenario-out",
        metavar="DIR",
        help="save each scenario's record and report here (on a physical bench: results)",
    )
    parser.addini(
        "scenario_files",
        "patterns of the canister-hil scenario files to run as tests",
        type="args",
        default=["*.scenario.yaml", "*.scenario.yml"],
    )


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)
    if config.getoption("--bench") not in (None, "virtual"):
        from harness.pytest_plugin.guards import bench_of_run

        config.stash[BENCH_FILE] = bench_of_run(config)


def pytest_report_header(config: pytest.Config) -> str | None:
    if bench := config.stash.get(BENCH_FILE, None):
        return (
            f"canister-hil bench: {bench.name!r}, {'simulated' if bench.simulated else 'PHYSICAL'}"
        )
    return None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    if not any(file_path.match(pattern) for pattern in parent.config.getini("scenario_files")):
        return None
    from harness.pytest_plugin.scenario_files import ScenarioFile

    return ScenarioFile.from_parent(parent, path=file_path)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    bench = config.stash.get(BENCH_FILE, None)
    is_physical = bench is not None and not bench.simulated
    for item in items:
        if not is_physical and item.get_closest_marker("hardware") and _uses_a_bench(item):
            item.add_marker(pytest.mark.skip(reason="needs a physical bench: give --bench FILE"))


def _uses_a_bench(item: pytest.Item) -> bool:
    """A project that declares a hardware marker of its own keeps that marker's meaning."""
    declared = [line.partition(":")[0].partition("(")[0] for line in item.config.getini("markers")]
    is_ours_alone = [name.strip() for name in declared].count("hardware") == 1
    return is_ours_alone or not {"bench", "bench_file"}.isdisjoint(
        getattr(item, "fixturenames", ())
    )


@pytest.fixture(scope="session")
def bench_file(pytestconfig: pytest.Config) -> BenchFile | None:
    """The checked bench file that --bench gave, or None."""
    return pytestconfig.stash.get(BENCH_FILE, None)


@pytest.fixture
def bench_operator() -> Operator | None:
    """Override this to carry out a bench's steps in place of a person at the terminal."""
    return None


@pytest.fixture
def bench(
    request: pytest.FixtureRequest, bench_operator: Operator | None, tmp_path: Path
) -> Iterator[Bench]:
    """Takes surveys through the driver: on the bench of --bench, or else on a virtual canister."""
    from harness.pytest_plugin.surveys import open_bench

    file = request.config.stash.get(BENCH_FILE, None)
    keys = _keywords(request.node, "bench")
    with open_bench(request.node, file, keys, bench_operator, tmp_path / "surveys") as opened:
        yield opened


@pytest.fixture
def rig(request: pytest.FixtureRequest) -> Iterator[VirtualRig]:
    """An active VirtualRig, so that plain nidaqmx works. Beside ``bench``, that bench's own."""
    from virtual_rig import VirtualRig

    options = _keywords(request.node, "rig")
    if "bench" in request.fixturenames:
        from harness.pytest_plugin.surveys import Bench

        if isinstance(opened := request.getfixturevalue("bench"), Bench):
            if options:
                pytest.fail("this rig is the bench's; use the bench marker", pytrace=False)
            yield opened.rig
            return
    with VirtualRig(**options) as active:
        yield active


def _keywords(item: pytest.Item, marker: str) -> dict[str, Any]:
    """A test's marker overrides its class's, and that its module's."""
    keywords: dict[str, Any] = {}
    for mark in item.iter_markers(marker):
        if mark.args:
            pytest.fail(f"the {marker} marker takes keywords only, such as seed=1", pytrace=False)
        keywords = {**mark.kwargs, **keywords}
    return keywords
