"""A campaign on the virtual bench, where every trial has a canister of its own."""

from collections.abc import Iterator
from dataclasses import replace

from harness.campaign.trial import Prepared, SimulatedTrials
from harness.record.folder import OutputFolder
from harness.result import TrialResult
from harness.scenario import Scenario
from harness.scenario.cases import Trial
from harness.workers import Workers
from virtual_rig.progress import Progress

KEPT_TRIALS = 12
"""A larger run keeps the measurements of each case's first trial. Its seed gives the others."""


def simulate(
    scenario: Scenario,
    seed: int,
    detectors: Prepared,
    folder: OutputFolder | None,
    workers: Workers,
    progress: Progress,
) -> list[TrialResult]:
    finished = folder.finished_trials() if folder else {}
    total, done_before = scenario.trial_count, set(finished)
    trials = SimulatedTrials(
        detectors,
        scenario.layout,
        draws_spectra=scenario.settings.fidelity == "spectra",
        journal=folder.journal if folder and not workers.scheduler else None,
    )
    if workers == Workers() and total <= KEPT_TRIALS:
        trials = replace(trials, progress=progress)
    jobs = (job for job in _jobs(scenario, seed, bool(folder)) if job[0].number not in done_before)
    progress("Trials", len(finished), total)
    for result, files in workers.map(trials, jobs, total - len(finished)):
        if folder:
            folder.add_trial(result, files)
        finished[result.number] = result
        progress("Trials", len(finished), total)
    return list(finished.values())


def _jobs(scenario: Scenario, seed: int, has_record: bool) -> Iterator[tuple[Trial, bool]]:
    keeps_all = scenario.settings.keep == "all" or scenario.trial_count <= KEPT_TRIALS
    examples = {case.name for case in scenario.cases[:KEPT_TRIALS]}
    for trial in scenario.trials(seed):
        is_example = trial.index == 0 and trial.case.name in examples
        yield trial, has_record and (keeps_all or is_example)
