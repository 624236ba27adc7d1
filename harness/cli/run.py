"""``canister-hil run``."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from harness.cli.terminal import progress_bars
from virtual_rig.errors import InputError

Detectors = Annotated[tuple[str, ...], Parameter(negative="", show_default=False)]
Flag = Annotated[bool, Parameter(negative="", show_default=False)]


def run(
    scenario: str,
    /,
    *,
    seed: int | None = None,
    detector: Detectors = (),
    out: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    resume: Flag = False,
) -> int:
    """Run a scenario and give a verdict.

    Parameters
    ----------
    scenario
        A scenario file, or a name from `canister-hil list`.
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
    """
    from harness.scenario import load_scenario

    loaded = load_scenario(scenario)
    if resume and out is None:
        raise InputError("--resume needs --out, the folder of the unfinished run")
    out = out or _new_folder(loaded.name)

    from harness import runner
    from harness.cli.verdict import show_result

    with progress_bars() as progress:
        result = runner.run(
            loaded,
            seed=seed,
            detector=detector,
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            resume=resume,
            progress=progress,
        )
    show_result(result, out)
    return result.exit_status


def _new_folder(name: str) -> Path:
    safe_name = re.sub(r"[^\w-]+", "-", name).strip("-")[:60]
    return Path("results", f"{safe_name}-{datetime.now():%Y%m%d-%H%M%S}")
