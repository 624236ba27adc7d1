"""A run on a bench file's one canister: rig checks, one baseline, then a survey for each trial."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from harness.bench.opening import connected, open_station
from harness.bench.person import Person
from harness.bench.steps import Loading, Operator
from harness.bench.wiring import BenchFile
from harness.campaign.checked import CheckedSurvey, check_repeats
from harness.campaign.commissioning import check_rig
from harness.campaign.stored_baseline import (
    SHARED_BASELINE,
    StoredBaseline,
    require_temperature,
    staleness,
)
from harness.campaign.surveying import Surveyor
from harness.campaign.trial import Prepared, conclude, loadings, survey_names
from harness.record.folder import OutputFolder
from harness.result import Check, TrialResult
from harness.scenario import Scenario
from harness.setup import Setup
from virtual_rig.errors import RigError
from virtual_rig.streams import derive_seed


@dataclass(frozen=True)
class Acceptance:
    scenario: Scenario
    bench: BenchFile
    seed: int
    operator: Operator | None
    temperature_c: float | None
    stored: StoredBaseline | None

    @property
    def setup(self) -> Setup:
        return self.scenario.cases[0].setup

    def check_connection(self) -> None:
        """Fail at once, not after the detectors have been trained."""
        with connected(
            self.bench, self.setup, self.seed, self.operator or Person(self.scenario.layout)
        ):
            pass

    def run(
        self, detectors: Prepared, folder: OutputFolder
    ) -> tuple[list[TrialResult], list[Check]]:
        """A check that does not pass ends the run before any further trial."""
        checks = self._check_papers() + self._check_resumed(folder)
        if not _all_pass(checks):
            return list(folder.finished_trials().values()), checks
        with open_station(self.bench, self.setup, self.seed, self.operator) as station:
            checks += check_rig(self.scenario, station, self.seed, folder)
            if not _all_pass(checks):
                return [], checks
            surveyor = Surveyor(station, folder.journal, self.scenario.layout, self.temperature_c)
            baseline = self._baseline(surveyor)
            if baseline.problems:
                return [], [*checks, Check.of("Baseline", baseline.problems, "")]
            return self._inspect(surveyor, baseline, detectors, folder), checks

    def _check_papers(self) -> list[Check]:
        checks, sensors = [], len(self.setup.sensors)
        if due := [
            s.calibration_due for s in self.bench.inputs(sensors).values() if s.calibration_due
        ]:
            problems = self.bench.calibration_problems(date.today(), sensors)
            checks.append(Check.of("Calibration", problems, f"Next due on {min(due)}."))
        if self.stored:
            problems = self.stored.problems(self.bench, self.setup, self.temperature_c)
            checks.append(Check.of("Stored baseline", problems, self.stored.summary()))
        return checks

    def _check_resumed(self, folder: OutputFolder) -> list[Check]:
        """A run may go on days after its baseline. A wrong temperature does not end it for good."""
        if not (taken := folder.journal.read(SHARED_BASELINE)):
            return []
        entry, _ = taken[0]
        require_temperature(folder.path, entry, self.temperature_c)
        problems = staleness(entry, self.bench, self.temperature_c)
        if [problem.kind for problem in problems] == ["temperature"]:
            raise RigError(f"cannot go on with this run's baseline: {problems[0].message}")
        return [Check.of("Baseline", problems, "")] if problems and not self.stored else []

    def _baseline(self, surveyor: Surveyor) -> CheckedSurvey:
        if self.stored:
            self.stored.copy_into(surveyor.journal)
            repeats = surveyor.journal.repeats(SHARED_BASELINE)
            return check_repeats(repeats, self.scenario.layout, self.setup.band_hz)
        loading = Loading((), derive_seed(self.seed, SHARED_BASELINE), self.setup.temperature_c)
        return surveyor.take(SHARED_BASELINE, self.setup, loading)

    def _inspect(
        self, surveyor: Surveyor, baseline: CheckedSurvey, detectors: Prepared, folder: OutputFolder
    ) -> list[TrialResult]:
        finished = folder.finished_trials()
        for trial in self.scenario.trials(self.seed):
            if trial.number not in finished:
                name, loading = (
                    survey_names(trial)[1],
                    replace(loadings(trial)[1], survey=trial.seed),
                )
                inspection = surveyor.take(name, self.setup, loading, baseline)
                result = finished[trial.number] = conclude(trial, detectors, baseline, inspection)
                result.baseline, result.inspection = SHARED_BASELINE, name
                folder.add_trial(result, {})
        return list(finished.values())


def _all_pass(checks: Sequence[Check]) -> bool:
    return all(check.outcome == "pass" for check in checks)
