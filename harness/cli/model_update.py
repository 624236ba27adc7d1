"""The ``model update`` verb."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from harness import ingest
from harness.cli.terminal import progress_bars, say, show_table
from harness.model_update.update import Dimension, update_model
from virtual_rig.canister.drawings import DEFAULT_PRESET
from virtual_rig.canister.files import new_folder, refuse_used_folder
from virtual_rig.errors import InputError, RigError


def update(
    *files: str,
    out: Path,
    model: str = DEFAULT_PRESET,
    dimension: Dimension | None = None,
    reading: Annotated[ingest.ReadOptions | None, Parameter(name="*", negative=())] = None,
) -> int:
    """Fit a model's stiffness, contact and damping to a survey of the full, healthy canister.

    Parameters
    ----------
    files
        The repeats of one survey. Of a run record, the first survey is used.
    out
        A new folder for the fitted model, its intervals and a plot.
    model
        The model to start from: a preset's name, a model file or a built model's folder.
    dimension
        A thickness to fit as well. It takes up to five more builds of the mesh, a minute each.
    """
    from harness.report.model_fit import draw_update

    if not files:
        raise InputError("give the files of a healthy survey")
    refuse_used_folder(out)
    with progress_bars() as progress:
        notes: list[str] = []
        healthy, *others = ingest.read_groups(files, reading, progress=progress, notes=notes)
        if others:
            notes.append(f"only {healthy.name} was used; choose another survey with FILE#PART")
        for note in notes:
            say(f"note: {note}", error=True)
        for name, repeat in healthy.repeats:
            if repeat.problems:
                raise RigError(f"{name} is invalid: {'; '.join(map(str, repeat.problems))}")
        result = update_model(
            model, healthy.survey(), dimension, simulated=healthy.simulated, progress=progress
        )
    with new_folder(out) as draft:
        result.write(draft)
        draw_update(result, draft / "fit.png")
    show_table(
        ("key", "was", "fitted", "95 % interval"),
        [
            (e.key, f"{e.was:.4g}", f"{e.value:.4g}", f"{e.low:.4g} to {e.high:.4g}")
            for e in result.estimates
        ],
    )
    before, after = result.error_db(result.before), result.error_db(result.after)
    say(f"The model's FRFs were {before:.1f} dB rms from the survey, and are now {after:.1f} dB.")
    say(f"Use it in a scenario with: model: {out}")
    return 0
