"""``canister-hil model``: build, import or export a canister model."""

from pathlib import Path
from typing import Literal

import numpy as np
from cyclopts import App

from harness.cli.terminal import progress_bars, say, show_table
from virtual_rig.canister.damage import parse_damage
from virtual_rig.canister.drawings import DEFAULT_PRESET
from virtual_rig.canister.import_index import describe
from virtual_rig.errors import InputError

app = App(name="model", help="Build, import, export or tune a canister model.")
app.command(
    "harness.cli.model_update:update",
    name="update",
    help="Fit a model to a survey of the healthy canister.",
)
app.command("harness.cli.model_place:place", name="place", help="Choose where to put sensors.")


@app.command
def build(model: str = DEFAULT_PRESET, *, out: Path | None = None, fine: bool = False) -> int:
    """Mesh and reduce the canister of a model file. The result is kept in the cache.

    Parameters
    ----------
    model
        A model file, or a preset's name.
    out
        A new folder to write the model to as well. It runs on any machine, without pyfe3d.
    fine
        Also build the finer mesh of the blind protocol, which is otherwise built on first use.
    """
    from virtual_rig.canister.store import build_model

    with progress_bars() as progress:
        built = build_model(model, out, fine=fine, progress=progress)
    for design, host in built:
        say(
            f"{design.name}: {len(design.layout.cells)} cells, {design.element_mm:.3g} mm mesh, "
            f"{host.dofs:,} DOFs reduced to {len(host.eigenvalues):,}, inputs {host.stamp}"
        )
    say(f"Use it in a scenario with: model: {out or model}")
    return 0


@app.command(name="import")
def import_(
    file: Path,
    mass: Path | None = None,
    /,
    *,
    out: Path,
    units: str | None = None,
    nodes: Path | None = None,
    node_order: Path | None = None,
    shaker_node: int | None = None,
    vertical: Literal["x", "y", "z"] | None = None,
) -> int:
    """Make a model from another program's modes or matrices.

    An import file (YAML) lists the files of each condition. Any other file gives the healthy
    condition alone, and takes its settings from the options.

    Parameters
    ----------
    file
        An import file; modes (UFF, NPZ, MAT); or stiffness (Matrix Market, Abaqus, Nastran DMIG).
    mass
        The mass matrix, unless it is in the same DMIG file.
    out
        A new folder for the model.
    units
        Such as SI, mm-t-s or in-lbf-s. Needed unless the file states them.
    nodes
        The nodes' coordinates, if the file lacks them: a table, UFF, Abaqus or Nastran file.
    node_order
        The nodes in the order of the matrices' rows, if that differs from the table's.
    shaker_node
        The node at the plate's centre. The default is the lowest on the vertical axis.
    vertical
        The canister's axis. The default is z.
    """
    from virtual_rig.canister.exchange.importing import import_file, import_one

    options = {"units": units, "nodes": nodes, "shaker_node": shaker_node, "vertical": vertical}
    settings = {key: str(value) for key, value in options.items() if value is not None}
    if file.suffix.lower() not in (".yaml", ".yml"):
        files = _files(file, mass) | ({"node_order": node_order} if node_order else {})
        imported = import_one(files, out, **settings)
    elif settings or mass or node_order:
        raise InputError(f"{file} is an import file; put every setting in it, and give only --out")
    else:
        with progress_bars() as progress:
            imported = import_file(file, out, progress)
    drawings, layout = imported.drawings, imported.drawings.layout
    show_table(
        ("condition", "modes", "lowest, Hz"),
        [
            (describe(damage), len(natural_hz), ", ".join(f"{hz:.6g}" for hz in natural_hz[:8]))
            for damage, natural_hz in zip(drawings.conditions, imported.natural_hz, strict=True)
        ],
    )
    covered = sum(layout.covers(np.array(list(layout.cells.values()))))
    say(drawings.description)
    say(
        f"The shaker is at node {imported.plate.shaker}. The nodes reach "
        f"{1e3 * imported.plate.reach_m:.0f} mm from it and cover {covered} of "
        f"{len(layout.cells)} cells."
    )
    say(f"Use it in a scenario with: model: {out}")
    return 0


@app.command
def modes(
    file: Path, mass: Path | None = None, /, *, units: str = "SI", up_to_hz: float = 2000
) -> int:
    """List the natural frequencies in a file of modes or of a pair of matrices, to check them.

    Parameters
    ----------
    file
        Modes (UFF, NPZ, MAT), or stiffness (Matrix Market, Abaqus, Nastran DMIG).
    mass
        The mass matrix, unless it is in the same DMIG file.
    units
        The matrices' units. Only the unit of time bears on a frequency.
    up_to_hz
        The highest frequency to list.
    """
    from virtual_rig.canister.exchange.conditions import read_modes
    from virtual_rig.canister.exchange.matrix_modes import MatrixModel
    from virtual_rig.canister.exchange.units import find_units

    if not 0 < up_to_hz <= 1e6:
        raise InputError(f"--up-to-hz is {up_to_hz:g}; give a frequency above 0, up to 1e6")
    files, system = _files(file, mass), find_units(units)
    if "modes" in files:
        natural_hz = read_modes(file).natural_hz
    else:
        natural_hz = MatrixModel.read(file, files["mass"], system).natural_hz(up_to_hz)
    listed = [(n, f"{hz:.6f}") for n, hz in enumerate(natural_hz, start=1) if hz <= up_to_hz]
    show_table(("mode", "Hz"), listed)
    say(f"{len(listed)} modes up to {up_to_hz:g} Hz")
    return 0


@app.command
def export(model: str = DEFAULT_PRESET, *, out: Path, damage: list[str] | None = None) -> int:
    """Write the modes of one condition, on the nodes of the bottom plate.

    Parameters
    ----------
    model
        A preset's name, a model file or a model's folder.
    out
        A new file: .uff (data sets 164, 2411 and 55), .npz or .mat.
    damage
        A defect, as CELL, CELL:MODE or CELL:MODE:COUNT, such as FA14:missing_rods:3. May be
        repeated. The default is healthy, and the default mode is missing_assembly.
    """
    from virtual_rig.canister.exchange.exporting import export_modes

    defects = [parse_damage(text) for text in damage or ()]
    with progress_bars() as progress:
        data = export_modes(model, defects, out, progress)
    say(f"{out}: {len(data.natural_hz):,} modes at {len(data.nodes_m):,} nodes, in SI units")
    say("Keep the highest modes: they stand in for all those above the model's band.")
    return 0


def _files(file: Path, mass: Path | None) -> dict[str, Path]:
    from virtual_rig.canister.exchange.conditions import MODAL_SUFFIXES

    if file.suffix.lower() not in MODAL_SUFFIXES:
        return {"stiffness": file, "mass": mass or file}
    if mass:
        raise InputError(f"{file} holds modes, so it comes alone; list several in an import file")
    return {"modes": file}
