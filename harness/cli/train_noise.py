"""``canister-hil train noise``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from harness.cli.terminal import progress_bars, say, show_table
from harness.ingest import ReadOptions, read_groups
from harness.training.noise_recipes import find_recipe
from harness.training.noise_repeats import Repeats
from harness.training.noise_sources import repeats_in, simulated_repeats
from virtual_rig.errors import InputError, import_extra
from virtual_rig.noise.model import FILE_NAME
from virtual_rig.progress import Progress

PAGE_NAME = "report.html"


def train_noise(
    *files: str,
    out: Path,
    band: tuple[float, float] | None = None,
    preset: str = "default",
    seed: int = 0,
    simulated: str | None = None,
    reading: Annotated[ReadOptions | None, Parameter(name="*", negative=())] = None,
) -> int:
    """Learn scatter from repeated measurements, and judge the model on repeats held out.

    After an interruption, the same command carries on where it stopped.

    Parameters
    ----------
    files
        Measurement files that repeat one arrangement, or run records.
    out
        The folder for the model and its page. A scenario names it with `noise:`.
    band
        The lowest and highest frequency in Hz. By default, every line that the drive reached.
    preset
        `default`, or W1 to W9 for the networks and settings of Arcaro (2025).
    seed
        The same seed and repeats give the same model.
    simulated
        Instead of files, the simulated repeats behind a shipped model: `common`, or W1 to W9.
    """
    find_recipe(preset)
    if bool(files) == (simulated is not None):
        raise InputError("give either the files to learn from or --simulated")
    if band and simulated:
        raise InputError("--band is for files; simulated repeats cover the whole passband")
    if out.is_file() or any((out / name).exists() for name in (FILE_NAME, PAGE_NAME)):
        raise InputError(f"{out} already holds results; remove it or choose another --out")

    notes: list[str] = []
    with progress_bars() as progress:
        if simulated is None:
            groups = read_groups(files, reading, progress=progress, notes=notes)
            repeats, trained_on = repeats_in(groups, band, notes)
        else:
            repeats, trained_on = simulated_repeats(simulated, seed, progress)
        import_extra("torch", extra="torch")
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder {out}: {error.strerror}") from None
        try:
            _train(repeats, trained_on, out, preset, seed, notes, progress)
        except KeyboardInterrupt:
            say("run the same command again to carry on", error=True)
            raise
    return 0


def _train(
    repeats: Repeats,
    trained_on: str,
    out: Path,
    preset: str,
    seed: int,
    notes: list[str],
    progress: Progress,
) -> None:
    from harness.report.noise import noise_page
    from harness.training.noise import train_noise_model
    from harness.training.noise_judge import cautions, judge

    training = train_noise_model(repeats, trained_on, preset=preset, seed=seed, progress=progress)
    progress("judging", 0, 1)
    judgement = judge(training)
    page = noise_page(training, judgement, notes)
    progress("judging", 1, 1)
    training.save(out)
    (out / PAGE_NAME).write_text(page, encoding="utf-8")

    say(training.model.description)
    if training.wgan.resumed:
        say("Carried on from an interrupted run.")
    if judgement is not None:
        show_table(
            ["On held-out repeats", "Target", "WGAN", "Gaussian", "Verdict"],
            [(check.name, *check.figures, check.verdict) for check in judgement.checks],
        )
    for note in notes:
        say(f"note: {note}")
    for caution in cautions(training, judgement):
        say(f"caution: {caution}", style="yellow")
    say(f"wrote {out / FILE_NAME} and {out / PAGE_NAME}")
