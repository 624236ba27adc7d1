"""Run a scenario, on either bench, to a verdict."""

import getpass
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from harness.bench import BenchFile, load_bench
from harness.bench.steps import Operator
from harness.bench.suitability import check_suits
from harness.campaign.provenance import detector_entries, versions
from harness.campaign.simulated import KEPT_TRIALS, Simulation
from harness.campaign.stored_baseline import StoredBaseline
from harness.campaign.summary import summarise
from harness.campaign.trial import prepare_for
from harness.record import Record
from harness.record.entries import Header
from harness.record.folder import OutputFolder
from harness.report.exhibit import exhibits_from
from harness.result import Result
from harness.scenario import Scenario, load_scenario
from harness.training.cache_keys import model_hashes
from harness.training.choices import Choice, Requested, choose, usable_cores
from harness.workers import Workers
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress, no_progress

if TYPE_CHECKING:
    from harness.campaign.acceptance import Acceptance

PathName = str | PathLike[str]


def run(
    scenario: Scenario | PathName,
    *,
    bench: BenchFile | PathName | None = None,
    seed: int | None = None,
    detector: Requested = (),
    out: PathName | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    resume: bool = False,
    baseline: PathName | None = None,
    operator: str | Operator | None = None,
    temperature: float | None = None,
    progress: Progress = no_progress,
) -> Result:
    """Run a scenario. The keywords are the command's options, but nothing is saved without ``out``.

    ``detector`` may also be an object or a list, and ``operator`` an object that carries out the
    steps in place of a person at the terminal.
    """
    scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
    bench = None if bench is None or bench == "virtual" else load_bench(bench)
    seed = scenario.settings.seed if seed is None else seed
    choices = _checked(choose(detector, scenario.detectors))
    workers = Workers(_default_jobs(scenario, choices) if jobs is None else jobs, scheduler)
    folder = OutputFolder(Path(out)) if out else None
    if resume and not folder:
        raise InputError("--resume needs --out, the folder of the unfinished run")
    acceptance = None
    if bench:
        if scheduler or (jobs or 1) > 1:
            raise InputError("a bench has one canister, so cannot run parallel jobs")
        if not (folder or bench.simulated):
            raise InputError("real measurements must be saved; give out, a folder for them")
        acceptance = _plan_acceptance(scenario, bench, seed, operator, temperature, baseline)
    elif baseline or temperature is not None:
        raise InputError("--baseline and --temperature need --bench; try --bench rehearsal")
    header = _header(scenario, seed, choices, acceptance, operator)

    if folder and resume and folder.record.exists():
        with Record(folder.record) as record:
            folder.check_same_run(record.header, header)
            header, result = record.header, record.result
        if folder.is_finished:
            return result
        shown = next(iter(prepare_for(scenario, choices, workers, progress).values()))
    else:
        if acceptance:
            acceptance.check_connection()
        if folder:
            header = folder.begin(header, resume=resume)
        detectors = prepare_for(scenario, choices, workers, progress)
        if acceptance:
            with _somewhere(folder) as journal_folder:
                trials, checks = acceptance.run(detectors, journal_folder)
        else:
            simulation = Simulation(scenario, seed, choices, folder, workers, progress)
            trials, checks = simulation.run(detectors)
        shown = next(iter(detectors.values()))
        result = summarise(scenario, bench, seed, shown, trials, checks)
    if folder:
        from harness.report.outputs import write_outputs  # Matplotlib is slow to import.

        exhibits = partial(exhibits_from, layout=scenario.layout)
        write_outputs(folder, header, result, exhibits, progress, scenario.layout, shown)
    return result


def _checked(choices: list[Choice]) -> list[Choice]:
    """Refuse a wrong option before the output folder is tied to this scenario."""
    for choice in choices:
        choice.create()
    return choices


def _default_jobs(scenario: Scenario, choices: Sequence[Choice]) -> int:
    """Use every core where that repays starting them."""
    is_long = scenario.trial_count > KEPT_TRIALS or scenario.settings.protocol == "blind"
    return usable_cores(choices) if is_long else 1


def _plan_acceptance(
    scenario: Scenario,
    bench: BenchFile,
    seed: int,
    operator: str | Operator | None,
    temperature_c: float | None,
    baseline: PathName | None,
) -> "Acceptance":
    from harness.campaign.acceptance import Acceptance  # Brings in nidaqmx.

    check_suits(scenario, bench)
    if temperature_c is not None and not math.isfinite(temperature_c):
        raise InputError(f"--temperature is {temperature_c}; give degrees Celsius")
    stored = StoredBaseline.open(Path(baseline), bench, temperature_c) if baseline else None
    carries_out = None if isinstance(operator, str) else operator
    return Acceptance(scenario, bench, seed, carries_out, temperature_c, stored)


def _header(
    scenario: Scenario,
    seed: int,
    choices: Sequence[Choice],
    acceptance: "Acceptance | None",
    operator: str | Operator | None,
) -> Header:
    header = Header(
        scenario_name=scenario.name,
        scenario=scenario.source.text,
        simulated=True,
        seed=seed,
        detectors=detector_entries(choices),
        operator=operator if isinstance(operator, str) else None,
        versions=versions(),
        model_hashes=model_hashes(scenario.cases[0].setup),
    )
    if acceptance:
        header.bench, header.simulated = acceptance.bench.text, acceptance.bench.simulated
        header.operator = header.operator or f"login {getpass.getuser()}"
        header.temperature_c = acceptance.temperature_c
        header.stored_baseline_sha256 = acceptance.stored.sha256 if acceptance.stored else None
    return header


@contextmanager
def _somewhere(folder: OutputFolder | None) -> Iterator[OutputFolder]:
    if folder:
        yield folder
        return
    with TemporaryDirectory() as name:
        scratch = OutputFolder(Path(name))
        scratch.journal.folder.mkdir()
        yield scratch
