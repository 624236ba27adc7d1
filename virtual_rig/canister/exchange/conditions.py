"""From the files of one condition to its modes on the plate, in SI units."""

from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from virtual_rig.canister.exchange import arrays, uff
from virtual_rig.canister.exchange.contents import Modes, Nodes, reading
from virtual_rig.canister.exchange.matrix_files import read_node_order
from virtual_rig.canister.exchange.matrix_modes import MatrixModel
from virtual_rig.canister.exchange.plan import Plan, Source
from virtual_rig.canister.exchange.plate import Plate
from virtual_rig.canister.exchange.units import CHOICES, Units, find_units
from virtual_rig.canister.modal import ModalData
from virtual_rig.errors import InputError

MODAL_SUFFIXES = (*uff.SUFFIXES, *arrays.SUFFIXES)


@dataclass(frozen=True)
class ImportedCondition:
    data: ModalData
    plate: Plate
    max_frequency_hz: float
    assumptions: list[str]


def read_modes(path: Path) -> Modes:
    with reading(path):
        if path.suffix.lower() not in MODAL_SUFFIXES:
            raise InputError(f"a file of modes ends in {', '.join(MODAL_SUFFIXES)}")
        return (uff if path.suffix.lower() in uff.SUFFIXES else arrays).read_modes(path)


def read_condition(
    source: Source, plan: Plan, nodes: Nodes | None, folder: Path
) -> ImportedCondition:
    """``nodes`` are those of the plan's own file, and paths start from ``folder``."""
    if not source.modes:
        return _from_matrices(source, plan, nodes, folder)
    modes = read_modes(folder / source.modes)
    with reading(folder / source.modes):
        return _from_modes(modes, plan, nodes or modes.nodes)


def _from_modes(modes: Modes, plan: Plan, nodes: Nodes | None) -> ImportedCondition:
    units = _units(plan, modes.units)
    plate = Plate.among(_needed(nodes), modes.node_numbers, plan, units)
    component = "xyz".index(plan.vertical) if modes.shapes.shape[1] >= 3 else 0
    shapes = modes.shapes[_places(plate.numbers, modes.node_numbers), component]
    if not shapes[plate.numbers == plate.shaker].any():
        raise InputError(
            f"node {plate.shaker}, the shaker's, moves vertically in none of its modes"
        )
    assumptions = []
    if not modes.modal_mass.all():
        peaks = abs(modes.shapes).max(axis=(0, 1))
        assumptions.append(
            "shapes peak at 1 and have no modal mass, so the levels of the FRF are arbitrary"
            if np.allclose(peaks, 1, rtol=1e-4)
            else "shapes taken as mass-normalised"
        )
    if not modes.damping_ratio[modes.natural_hz > 0].all():
        assumptions.append(_assumed_damping(plan))
    data = ModalData(
        natural_hz=modes.natural_hz,
        damping_ratio=np.where(modes.damping_ratio, modes.damping_ratio, plan.damping_ratio),
        damping_law=modes.damping_law,
        nodes_m=plate.nodes_m,
        shapes=shapes / np.sqrt(np.where(modes.modal_mass, modes.modal_mass, 1) * units.mass_kg),
    )
    top_hz = min(plan.max_frequency_hz, float(modes.natural_hz.max()))
    if top_hz < plan.max_frequency_hz:
        assumptions.append(f"no modes above {top_hz:.4g} Hz")
    return ImportedCondition(data, plate, top_hz, assumptions)


def _from_matrices(
    source: Source, plan: Plan, nodes: Nodes | None, folder: Path
) -> ImportedCondition:
    units = _units(plan, None)
    model = MatrixModel.read(folder / str(source.stiffness), folder / str(source.mass), units)
    nodes = _needed(nodes)
    order = read_node_order(folder / source.node_order) if source.node_order else nodes.numbers
    numbers, rows = _vertical_rows(model, order, "xyz".index(plan.vertical))
    plate = Plate.among(nodes, numbers, plan, units)
    shaker_row = rows[numbers == plate.shaker].item()
    natural_hz, shapes = model.reduced_modes(shaker_row, plan.max_frequency_hz)
    data = ModalData(
        natural_hz=natural_hz,
        damping_ratio=np.full(len(natural_hz), plan.damping_ratio),
        damping_law="viscous",
        nodes_m=plate.nodes_m,
        shapes=shapes[rows[_places(plate.numbers, numbers)]],
    )
    return ImportedCondition(data, plate, plan.max_frequency_hz, [_assumed_damping(plan)])


def _vertical_rows(model: MatrixModel, order: np.ndarray, up: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes that can move vertically, and the matrix row of that motion."""
    if model.dofs is not None:
        rows = np.flatnonzero(model.dofs[:, 1] == up + 1)
        return model.dofs[rows, 0], rows
    each = model.size / len(order)
    if each not in (1, 3, 6):
        raise InputError(
            f"{model.name}: {model.size} rows are not 1, 3 or 6 for each of {len(order)} nodes; "
            "list every node of the matrices in 'node_order' or 'nodes'"
        )
    return order, np.arange(len(order)) * int(each) + (up if each > 1 else 0)


def _places(wanted: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    order = np.argsort(numbers)
    return order[np.searchsorted(numbers, wanted, sorter=order)]


def _units(plan: Plan, stated: Units | None) -> Units:
    given = find_units(plan.units) if plan.units else None
    if given and stated and not np.allclose(astuple(given)[:2], astuple(stated)[:2], rtol=1e-3):
        raise InputError(
            f"its own units ({stated.length_m:.4g} m, {stated.mass_kg:.4g} kg) are not {plan.units}"
        )
    if units := stated or given:
        return units
    raise InputError(f"the units are unknown; give 'units' as one of {CHOICES}")


def _needed(nodes: Nodes | None) -> Nodes:
    if nodes is None:
        raise InputError("the nodes have no coordinates; give 'nodes', a table of node, x, y, z")
    return nodes


def _assumed_damping(plan: Plan) -> str:
    return f"damping assumed to be {100 * plan.damping_ratio:g} %"
