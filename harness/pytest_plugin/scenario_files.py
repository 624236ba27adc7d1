"""A scenario file as one test, which passes when ``canister-hil run`` would exit with 0."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import pytest

from harness.bench import BenchFile
from harness.bench.suitability import check_suits
from harness.pytest_plugin import BENCH_FILE
from harness.pytest_plugin.guards import check_operator, is_worker
from harness.result import Result
from harness.scenario import Scenario, load_scenario
from harness.scoring.outcomes import most_telling
from virtual_rig.errors import CanisterHilError, InputError

MAX_LISTED_TRIALS = 10


class ScenarioFile(pytest.File):
    def collect(self) -> Iterator["ScenarioTest"]:
        """A wrong file stops the run here, before the others have taken hours to measure."""
        try:
            scenario = load_scenario(self.path)
            if bench := self.config.stash.get(BENCH_FILE, None):
                check_suits(scenario, bench)
        except InputError as error:
            raise self.CollectError(str(error)) from None
        yield ScenarioTest.from_parent(self, name="scenario", scenario=scenario, bench=bench)


class ScenarioTest(pytest.Item):
    def __init__(self, *, scenario: Scenario, bench: BenchFile | None, **node: Any) -> None:
        super().__init__(**node)
        self._scenario, self._bench = scenario, bench

    def runtest(self) -> None:
        from harness.runner import run

        out = self._out()
        try:
            if self._bench:
                check_operator(self.config, self._bench, None)
            result = run(
                self._scenario,
                bench=self._bench,
                detector=self.config.getoption("--scenario-detector"),
                out=out,
                jobs=1 if is_worker() else None,
            )
        except CanisterHilError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        self.user_properties += [("source", result.basis.source), ("seed", result.seed)]
        if result.outcome != "pass":
            pytest.fail(_explain(result, out), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"scenario {self._scenario.name!r}"

    def _out(self) -> Path | None:
        is_physical = self._bench is not None and not self._bench.simulated
        folder = self.config.getoption("--scenario-out") or ("results" if is_physical else None)
        if folder is None:
            return None
        # Files of one name in different folders must not share a record.
        name = self.nodeid.partition("::")[0].replace("/", "-") or self.path.name
        stem = Path(name).stem.removesuffix(".scenario")
        return self.config.invocation_params.dir / folder / f"{stem}-{datetime.now():%Y%m%d-%H%M%S}"


def _explain(result: Result, out: Path | None) -> str:
    lines = [f"{result.outcome} ({result.basis.source}, seed {result.seed}). {result.summary}"]
    for requirement in result.requirements:
        if not requirement.met:
            bound = "none" if requirement.bound is None else f"{requirement.bound:.3g}"
            lines.append(f"{requirement.name}: bound {bound}, target {requirement.target:g}")
    wrong = (trial for trial in result.trials if trial.outcome != "pass")
    for trial in most_telling(wrong, MAX_LISTED_TRIALS):
        lines.append(f"trial {trial.number}, {trial.case}: {trial.reason}")
    return "\n".join([*lines, f"Report: {out / 'report.html'}"] if out else lines)
