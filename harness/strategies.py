"""Hypothesis strategies for what can be done to a canister and its rig. All values are valid."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from hypothesis import reject
from hypothesis import strategies as st

from harness.measurement import FORCE_CHANNEL, sensor_names
from harness.scenario import Scenario
from harness.scenario_text import scenario_from
from harness.setup import MAX_SENSORS
from virtual_rig.canister.damage import MODES, ROD_MODES, Damage, Mode
from virtual_rig.canister.drawings import Model, load_drawings
from virtual_rig.errors import InputError
from virtual_rig.faults import CHASSIS_KINDS, FAULT_KINDS, Fault, FaultKind
from virtual_rig.protocols import PROTOCOLS, Drift

__all__ = ["cells", "damage", "drift", "faults", "layouts", "levels", "points", "scenarios"]

_STEPS = 20
_MOST_RODS = 4


def levels(simplest: float, farthest: float) -> st.SearchStrategy[float]:
    """Twenty even steps from one value to the other, shrinking to the first.

    Every example costs a simulation, and ``floats`` would spend most of them next to zero.
    """
    step = (farthest - simplest) / _STEPS
    if not step:
        return st.just(simplest)
    return st.integers(0, _STEPS).map(lambda steps: float(f"{simplest + steps * step:.12g}"))


def cells(model: Model = None) -> st.SearchStrategy[str]:
    """A cell's name, shrinking to FA1."""
    return st.sampled_from(list(load_drawings(model).layout.cells))


def points(model: Model = None) -> st.SearchStrategy[tuple[float, float]]:
    """A place on the plate as (x, y) in metres, to the millimetre, shrinking to the centre."""
    layout = load_drawings(model).layout
    reach_mm = int(1e3 * layout.plate_radius_m)
    along = st.integers(-reach_mm, reach_mm).map(lambda mm: mm / 1e3)
    return st.tuples(along, along).filter(lambda point: layout.covers(np.array([point]))[0])


def layouts(
    min_sensors: int = 1,
    max_sensors: int = MAX_SENSORS,
    *,
    anywhere: bool = True,
    model: Model = None,
) -> st.SearchStrategy[list[str | tuple[float, float]]]:
    """Distinct places for sensors: cells and, if ``anywhere``, points. Shrinks to one, on FA1."""
    if not 1 <= min_sensors <= max_sensors <= MAX_SENSORS:
        raise InputError(f"{min_sensors} to {max_sensors} sensors; give 1 to {MAX_SENSORS}")
    layout = load_drawings(model).layout
    return st.lists(
        cells(model) | points(model) if anywhere else cells(model),
        min_size=min_sensors,
        max_size=max_sensors,
        unique_by=lambda place: tuple(layout.positions_m([place])[0].round(6)),
    )


def damage(
    modes: Mode | Sequence[Mode] = MODES,
    *,
    min_cells: int = 1,
    max_cells: int = 4,
    model: Model = None,
) -> st.SearchStrategy[tuple[Damage, ...]]:
    """One defect in each of some cells, shrinking to the first mode in FA1."""
    drawings = load_drawings(model)
    modes = [modes] if isinstance(modes, str) else list(modes)
    for mode in modes:
        drawings.check([Damage("FA1", mode)])

    def defect(cell: str, mode: Mode, rods: int) -> Damage:
        try:
            return drawings.check([Damage(cell, mode, rods if mode in ROD_MODES else 1)])[0]
        except InputError:  # Another model's assemblies may have fewer rods.
            reject()

    defects = st.builds(defect, cells(model), st.sampled_from(modes), st.integers(1, _MOST_RODS))
    return st.lists(
        defects, min_size=min_cells, max_size=max_cells, unique_by=lambda defect: defect.cell
    ).map(drawings.check)


def drift(up_to: Drift | None = None) -> st.SearchStrategy[Drift]:
    """Each kind of drift from none up to its size in ``up_to``, by default the blind protocol's."""
    return st.builds(Drift, **{name: levels(0.0, sigma) for name, sigma in up_to or Drift()})


@st.composite
def faults(
    draw: st.DrawFn,
    kinds: FaultKind | Sequence[FaultKind] = FAULT_KINDS,
    *,
    sensors: int = 14,
    latest_start_s: float = 1.0,
) -> Fault:
    """One fault of the instruments, at its default size, on a rig with this many sensors."""
    kind = draw(st.sampled_from([kinds] if isinstance(kinds, str) else list(kinds)))
    options: dict[str, Any] = {"kind": kind}
    accelerometers = sensor_names(sensors)
    channels = accelerometers if kind == "loose_mount" else (*accelerometers, FORCE_CHANNEL)
    if kind not in (*CHASSIS_KINDS, "rattling_stinger"):
        options["channel"] = draw(st.sampled_from(channels))
    if kind == "swapped":
        options["with"] = draw(st.sampled_from([c for c in channels if c != options["channel"]]))
    if kind == "gain":
        options["factor"] = draw(st.sampled_from([0.5, 2.0, 0.1, 10.0]))
    return Fault(**options, start_s=draw(levels(0.0, latest_start_s)))


def scenarios(**keys: Any) -> st.SearchStrategy[Scenario]:
    """Short scenarios, ready for ``harness.run``; ``.source.text`` is the file.

    Each keyword is a scenario's key, with a value or a strategy to use in place of the default.
    The default detector has a fixed threshold, since every new set-up would need its own.
    """
    given = {k: v if isinstance(v, st.SearchStrategy) else st.just(v) for k, v in keys.items()}
    model = None if isinstance(keys.get("model"), st.SearchStrategy) else keys.get("model")
    defaults: dict[str, st.SearchStrategy[Any]] = {
        "name": st.just("generated"),
        "seed": st.integers(0, 999),
        "protocol": st.sampled_from(list(PROTOCOLS)),
        "fidelity": st.sampled_from(["spectra", "samples"]),
        "sensors": layouts(model=model),
        "measurement": st.fixed_dictionaries(
            {"duration_s": st.integers(5, 15), "repeats": st.integers(2, 4)}
        ),
        "detectors": st.just([{"name": "rmse", "options": {"threshold": 3}}]),
        "cases": st.lists(damage(min_cells=0, model=model), min_size=1, max_size=3).map(_cases),
    }
    return st.fixed_dictionaries(defaults | given).map(_generated)


def _cases(states: list[tuple[Damage, ...]]) -> list[dict[str, Any]]:
    return [
        {"name": f"case {number}"} | ({"damage": state} if state else {})
        for number, state in enumerate(states, start=1)
    ]


def _generated(content: dict[str, Any]) -> Scenario:
    keys = sorted(content, key=lambda key: (key != "name", key == "cases", key))
    return scenario_from({key: content[key] for key in keys}, Path(), name="a generated scenario")
