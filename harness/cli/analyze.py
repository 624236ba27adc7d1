"""``canister-hil analyze``."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from harness.cli.run import Detectors, Flag
from harness.cli.terminal import progress_bars
from harness.ingest.options import ReadOptions

Files = Annotated[list[str], Parameter(consume_multiple=True)]


def analyze(
    *,
    baseline: Files,
    inspection: Files,
    each: Flag = False,
    band: tuple[float, float] | None = None,
    detector: Detectors = (),
    threshold: float | None = None,
    model: str | None = None,
    out: Path | None = None,
    reading: Annotated[ReadOptions | None, Parameter(name="*", negative=())] = None,
) -> int:
    """Compare recorded measurements with a healthy baseline.

    Parameters
    ----------
    baseline
        Repeats of the healthy structure: files, folders, patterns or a run record.
    inspection
        Repeats of the structure in question.
    each
        Judge every inspection file alone, not as repeats of one survey.
    band
        The lowest and highest frequency to compare, in Hz.
    detector
        A name or package.module:Class. Repeat it for more; the first decides the outcome.
        By default novelty, from ten baseline files, and otherwise rmse.
    threshold
        The first detector's threshold, in place of one from the baseline's scatter.
    model
        The folder of a trained detector, or of a canister model.
    out
        A folder for result.json, report.html, junit.xml and run.h5.
    """
    from harness import analysis
    from harness.cli.verdict import show_result

    with progress_bars() as progress:
        result = analysis.analyze(
            baseline,
            inspection,
            each=each,
            band=band,
            detector=detector,
            threshold=threshold,
            model=model,
            out=out,
            progress=progress,
            **{field.name: getattr(reading, field.name) for field in fields(reading)}
            if reading
            else {},
        )
    show_result(result, out)
    return result.exit_status
