"""``canister-hil train detector``."""

from pathlib import Path
from typing import Annotated, Any

import yaml
from cyclopts import Parameter, validators

from harness.cli.terminal import progress_bars, say, show_table
from harness.ingest import ReadOptions
from harness.scenario.schema import TrainingData
from harness.training.stored import CARD, STATE
from harness.training.to_keep import Request, Trained
from harness.workers import Workers, local_cores
from virtual_rig.errors import InputError

PAGE_NAME = "report.html"
_DEFAULT_READING = ReadOptions()


def train_detector(
    name: str,
    /,
    *sources: str,
    out: Path,
    option: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    data: Annotated[tuple[TrainingData, ...], Parameter(show_default=False)] = (),
    canisters: int | None = None,
    samples: int | None = None,
    seed: int | None = None,
    band: tuple[float, float] | None = None,
    folds: Annotated[int, Parameter(validator=validators.Number(gte=2, lte=100))] = 5,
    repeats: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 1,
    jobs: int | None = None,
    reading: Annotated[ReadOptions, Parameter(name="*")] = _DEFAULT_READING,
) -> int:
    """Train a detector, set its threshold and store it, for `trained:` or `analyze --model`.

    Parameters
    ----------
    name
        A built-in detector, or its label in the scenario.
    sources
        A scenario, a CSV table with the columns file, severity and canister, or both for a mix.
        A detector that needs no damage takes healthy files. By default, the blind protocol.
    out
        The folder for the detector and its page.
    option
        One of the detector's options, such as trees=200. Repeat it for more.
    data
        Simulated data: the scenario's rig, or the model without or with scatter. Repeat it to mix.
    canisters
        How many canisters of the rig to simulate.
    samples
        The most samples that a classifier learns from.
    seed
        The same seed and data give the same detector.
    band
        The lowest and highest frequency in Hz.
    folds
        How many parts the table's canisters are split into, each held out in turn.
    repeats
        With healthy files, the repeats in each inspection that the threshold is to suit.
    jobs
        Processes that simulate. By default, one for each core.
    """
    if band is not None and not 0 <= band[0] < band[1] < float("inf"):
        raise InputError(
            f"--band is {band[0]:g} {band[1]:g}; give the lower frequency first, in Hz"
        )
    if any((out / file).exists() for file in (CARD, STATE, PAGE_NAME)):
        raise InputError(f"{out} already holds results; remove it or choose another --out")
    if file := next((path for path in (out, *out.parents) if path.is_file()), None):
        raise InputError(f"--out cannot be {out}, since {file} is a file")
    given = {"data": list(data) or None, "canisters": canisters, "samples": samples, "seed": seed}
    with progress_bars() as progress:
        request = Request(
            name,
            dict(map(_parsed, option)),
            {key: value for key, value in given.items() if value is not None},
            band,
            folds,
            repeats,
            reading,
            Workers(local_cores() if jobs is None else jobs),
            progress,
        )
        trained = request.train(sources)
    trained.save(out)

    from harness.report.model_plots import detector_page  # Matplotlib is slow to import.

    (out / PAGE_NAME).write_text(detector_page(trained), encoding="utf-8")
    _show(trained)
    say(f"wrote {out / CARD} and {out / PAGE_NAME}")
    return 0


def _parsed(option: str) -> tuple[str, Any]:
    key, equals, value = option.partition("=")
    try:
        if equals:
            return key.strip().replace("-", "_"), yaml.safe_load(value)
    except (yaml.YAMLError, RecursionError):
        pass
    raise InputError(f"--option is {option!r}; give a name and a value, such as trees=200")


def _show(trained: Trained) -> None:
    say(f"{trained.name} was trained on {trained.trained_on}.")
    for task, score in trained.scores.items():
        say(f"Macro-F1 for {task}, on samples of held-out canisters: {score:.3f}")
    if calls := trained.facts.get("held_out_called_damaged"):
        show_table(
            ["Held out", "Called damaged"],
            [(severity, f"{count} of {total}") for severity, (count, total) in calls.items()],
        )
    for note in trained.notes:
        say(f"note: {note}", style="yellow")
