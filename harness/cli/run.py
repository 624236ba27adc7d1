"""``canister-hil run``."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from harness.cli.terminal import progress_bars, say
from virtual_rig.errors import RigError

Detectors = Annotated[tuple[str, ...], Parameter(show_default=False)]
Flag = Annotated[bool, Parameter(negative="", show_default=False)]


def run(
    scenario: str,
    /,
    *,
    bench: str | None = None,
    seed: int | None = None,
    detector: Detectors = (),
    out: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    resume: Flag = False,
    baseline: Path | None = None,
    operator: str | None = None,
    temperature: float | None = None,
) -> int:
    """Run a scenario and give a verdict.

    Parameters
    ----------
    scenario
        A scenario file, or a name from `canister-hil list`.
    bench
        A bench file, or rehearsal. By default each trial gets a virtual canister of its own.
    seed
        In place of the scenario's. The same seed gives the same result.
    detector
        A name or package.module:Class, in place of the scenario's. Repeat it for more; the first
        decides the outcome.
    out
        The folder for result.json, report.html, junit.xml and run.h5. By default a new one
        under results.
    jobs
        Local processes for simulated trials. By default every core, where that pays.
    scheduler
        The address of a dask.distributed scheduler to run simulated trials on.
    resume
        Go on with the unfinished run in --out.
    baseline
        With --bench: the run.h5 of an earlier day, whose baseline is used.
    operator
        The inspector's name, for the record.
    temperature
        With --bench: the plate's temperature in °C, for the record and for a stored baseline.
    """
    from harness.scenario import load_scenario
    from harness.scenario.preview import too_few_trials

    loaded = load_scenario(scenario)
    for warning in too_few_trials(loaded):
        say(f"warning: {warning}", error=True)
    if out is None and not resume:
        out = _new_folder(loaded.name)

    from harness import runner
    from harness.cli.verdict import show_result

    with _advice_to_resume(out), progress_bars() as progress:
        result = runner.run(
            loaded,
            bench=bench,
            seed=seed,
            detector=detector,
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            resume=resume,
            baseline=baseline,
            operator=operator,
            temperature=temperature,
            progress=progress,
        )
    show_result(result, out)
    return result.exit_status


@contextmanager
def _advice_to_resume(out: Path | None) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, OSError, RigError):
        if out and (out / "unfinished").is_dir():
            say(f"Finished measurements are saved. To go on, add --out {out} --resume", error=True)
        raise


def _new_folder(name: str) -> Path:
    safe_name = re.sub(r"[^\w-]+", "-", name).strip("-")[:60]
    return Path("results", f"{safe_name}-{datetime.now():%Y%m%d-%H%M%S}")
