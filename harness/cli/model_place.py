"""The ``model place`` verb."""

from pathlib import Path
from typing import Annotated

import yaml
from cyclopts import Parameter, validators

from harness.cli.terminal import progress_bars, say, show_table
from harness.setup import MAX_SENSORS, Setup
from harness.workers import Workers, local_cores
from virtual_rig.canister.drawings import DEFAULT_PRESET, BuiltDrawings, load_drawings
from virtual_rig.canister.files import new_folder, refuse_used_folder
from virtual_rig.errors import InputError
from virtual_rig.protocols import PROTOCOLS

_LABELS = ("one missing assembly", "three missing rods")


def place(
    count: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=MAX_SENSORS))],
    /,
    *,
    out: Path,
    model: str = DEFAULT_PRESET,
    avoid: Annotated[tuple[str, ...], Parameter(consume_multiple=True)] = (),
    trials: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=100_000))] = 40,
    jobs: int | None = None,
) -> int:
    """Choose the cells to put sensors under, and show what each further sensor gains.

    Parameters
    ----------
    count
        How many sensors.
    out
        A new folder for the list of cells and a plot.
    model
        A preset's name, a model file or a built model's folder.
    avoid
        Cells that cannot take a sensor, such as those over the frame.
    trials
        Simulated canisters on which to try each number of sensors.
    jobs
        Processes that simulate. By default, one for each core.
    """
    from harness.placement.choice import choose_cells
    from harness.placement.trials import count_right
    from harness.report.model_fit import draw_placement
    from virtual_rig.as_built import Specimen

    drawings, workers = load_drawings(model), Workers(local_cores() if jobs is None else jobs)
    if not isinstance(drawings, BuiltDrawings):
        raise InputError(f"{model} is imported, so cannot predict every cell; give a model file")
    layout = drawings.layout
    avoided = {layout.find_cell(cell) for cell in avoid}
    allowed = [cell for cell in layout.cells if cell not in avoided]
    if count > len(allowed):
        raise InputError(f"only {len(allowed)} cells are free; ask for no more sensors than that")
    refuse_used_folder(out)
    with progress_bars() as progress:
        cells = choose_cells(drawings, count, allowed, progress)
        blind = PROTOCOLS["blind"]
        setup = Setup(
            blind,
            tuple(layout.cells[cell] for cell in cells),
            band_hz=(0, min(2000, drawings.max_frequency_hz)),
            model=model,
        )
        Specimen(blind, 0, cells, model, progress=progress)  # Builds the fine mesh once for all.
        right = dict(zip(_LABELS, count_right(setup, trials, workers, progress), strict=True))
    line = yaml.safe_dump({"sensors": cells}, default_flow_style=None, width=200)
    with new_folder(out) as draft:
        (draft / "sensors.yaml").write_text(line, "utf-8")
        draw_placement(layout, cells, right, trials, draft / "placement.png")
    show_table(
        ("sensors", "added", *_LABELS),
        [
            (index + 1, cell, *(f"{hits[index]} of {trials}" for hits in right.values()))
            for index, cell in enumerate(cells)
        ],
    )
    say("The counts are simulated blind trials in which the likeliest cell was the right one.")
    say(f"Use them in a scenario with: {line.strip()}")
    return 0
