"""``canister-hil model``: build, import or export a canister model."""

from pathlib import Path

from cyclopts import App

from harness.cli.terminal import progress_bars, say
from virtual_rig.canister.drawings import DEFAULT_PRESET

app = App(name="model", help="Build, import or export a canister model.")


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
