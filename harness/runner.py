"""Run a scenario, on either bench, to a verdict."""

from functools import partial
from os import PathLike
from pathlib import Path

from harness.campaign.provenance import detector_entries, versions
from harness.campaign.simulated import simulate
from harness.campaign.summary import summarise
from harness.record.entries import Header
from harness.record.folder import OutputFolder
from harness.report.exhibit import exhibits_from
from harness.result import Result
from harness.scenario import Scenario, load_scenario
from harness.training.cache_keys import model_hashes
from harness.training.choices import Requested, choose
from harness.training.preparation import prepare
from harness.workers import Workers
from virtual_rig.progress import Progress, no_progress


def run(
    scenario: Scenario | str | PathLike[str],
    *,
    seed: int | None = None,
    detector: Requested = (),
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    resume: bool = False,
    progress: Progress = no_progress,
) -> Result:
    scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
    seed = scenario.settings.seed if seed is None else seed
    choices = choose(detector, scenario.detectors)
    workers = Workers(jobs or 1, scheduler)
    folder = OutputFolder(Path(out)) if out else None
    header = Header(
        scenario_name=scenario.name,
        scenario=scenario.source.text,
        bench=None,
        simulated=True,
        seed=seed,
        detectors=detector_entries(choices),
        versions=versions(),
        model_hashes=model_hashes(scenario.cases[0].setup),
    )
    if folder:
        header = folder.begin(header, resume=resume)
    setups = dict.fromkeys(case.prepared_for for case in scenario.cases)
    detectors = {
        s: prepare(choices, s, workers, progress, copy_own=len(setups) > 1) for s in setups
    }
    trials = simulate(scenario, seed, detectors, folder, workers, progress)
    result = summarise(scenario, None, seed, next(iter(detectors.values())), trials, ())
    if folder:
        from harness.report.outputs import write_outputs  # Matplotlib is slow to import.

        write_outputs(
            folder, header, result, partial(exhibits_from, layout=scenario.layout), progress
        )
    return result
