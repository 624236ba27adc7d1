"""A campaign on the virtual bench, where every trial has a canister of its own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from harness.bench.virtual import virtual_station
from harness.campaign.trial import Prepared, SimulatedTrials, prepare_for
from harness.record.folder import OutputFolder
from harness.result import Check, TrialResult
from harness.scenario import Scenario
from harness.scenario.cases import Trial
from harness.scoring.leaks import check_for_leaks
from harness.training.choices import Choice
from harness.workers import Workers
from virtual_rig.progress import Progress

KEPT_TRIALS = 12
"""A larger run keeps the measurements of each case's first trial. Its seed gives the others."""

Job = tuple[Trial, bool]
"""A trial, and whether to keep its measurements."""


@dataclass(frozen=True)
class Simulation:
    scenario: Scenario
    seed: int
    choices: Sequence[Choice]
    folder: OutputFolder | None
    workers: Workers
    progress: Progress

    def run(self, detectors: Prepared) -> tuple[list[TrialResult], list[Check]]:
        checks = self._check_rig()
        if any(check.problems for check in checks):
            return [], checks
        trials = self._run_jobs("Trials", self._jobs(), detectors, first=1)
        if self.scenario.settings.leak_control:
            checks.append(self._control_leaks())
        return trials, checks

    def _check_rig(self) -> list[Check]:
        if not self.scenario.settings.rig_checks:
            return []
        from harness.campaign.commissioning import check_rig  # Brings in nidaqmx.

        with virtual_station(self.scenario.cases[0].setup, self.seed) as station:
            return check_rig(self.scenario, station, self.seed, self.folder)

    def _jobs(self) -> Iterator[Job]:
        scenario = self.scenario
        keeps_all = scenario.settings.keep == "all" or scenario.trial_count <= KEPT_TRIALS
        examples = {case.name for case in scenario.cases[:KEPT_TRIALS]}
        for trial in scenario.trials(self.seed):
            is_example = trial.index == 0 and trial.case.name in examples
            yield trial, self.folder is not None and (keeps_all or is_example)

    def _control_leaks(self) -> Check:
        """Train and test again with the labels and the noise, but without the damage."""
        cases = tuple(
            replace(
                c,
                setup=replace(c.setup, sham=True),
                prepared_for=replace(c.prepared_for, sham=True),
            )
            for c in self.scenario.cases
        )
        sham, count = replace(self.scenario, cases=cases), self.scenario.trial_count
        detectors = prepare_for(sham, self.choices, self.workers, self.progress)
        jobs = ((replace(t, number=count + t.number), False) for t in sham.trials(self.seed))
        trials = self._run_jobs("Leak control", jobs, detectors, first=count + 1)
        return check_for_leaks(trials, [choice.label for choice in self.choices])

    def _run_jobs(
        self, label: str, jobs: Iterable[Job], detectors: Prepared, *, first: int
    ) -> list[TrialResult]:
        folder, total = self.folder, self.scenario.trial_count
        numbers = range(first, first + total)
        logged = folder.finished_trials() if folder else {}
        finished = {number: trial for number, trial in logged.items() if number in numbers}
        work = SimulatedTrials(
            detectors,
            self.scenario.layout,
            draws_spectra=self.scenario.settings.fidelity == "spectra",
            journal=folder.journal if folder and not self.workers.scheduler else None,
            keeps_samples=self.scenario.settings.keep != "frfs",
        )
        if self.workers == Workers() and total <= KEPT_TRIALS:
            work = replace(work, progress=self.progress)
        self.progress(label, len(finished), total)
        remaining = (job for job in jobs if job[0].number not in logged)
        for result, files in self.workers.map(work, remaining, total - len(finished)):
            if folder:
                folder.add_trial(result, files)
            finished[result.number] = result
            self.progress(label, len(finished), total)
        return [finished[number] for number in numbers]
