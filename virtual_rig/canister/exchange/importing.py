"""``model import``: a folder of modal data, one file for each condition, that can drive the rig."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from virtual_rig.canister.damage import Damage
from virtual_rig.canister.exchange.conditions import ImportedCondition, read_condition
from virtual_rig.canister.exchange.plan import Plan
from virtual_rig.canister.exchange.plate import Plate
from virtual_rig.canister.exchange.tables import read_nodes
from virtual_rig.canister.files import new_folder, save_record
from virtual_rig.canister.import_index import (
    IMPORT_INDEX,
    ImportedDrawings,
    ImportIndex,
    condition_file,
    damage_of,
    describe,
)
from virtual_rig.canister.imported import sha256_of
from virtual_rig.canister.layout import Layout
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress, no_progress
from virtual_rig.yaml_file import YamlFile, validate_options

SAME_NODE_M = 1e-4

Locate = Callable[..., AbstractContextManager[object]]
"""Given keys of the plan, adds their place to an error."""


@dataclass(frozen=True)
class Imported:
    drawings: ImportedDrawings
    plate: Plate
    natural_hz: list[np.ndarray]
    """For each condition."""


def import_file(path: Path, out: Path, progress: Progress = no_progress) -> Imported:
    """Import what an import file lists. Its paths start from its own folder."""
    file = YamlFile.read(path)
    return _import(file.validate(Plan), path, out, file.at, progress)


def import_one(files: dict[str, Path], out: Path, **settings: object) -> Imported:
    """Import the healthy condition alone, from the ``modes``, or the ``stiffness`` and ``mass``."""
    source = {role: str(path) for role, path in files.items()}
    plan = validate_options(Plan, conditions=[source], **settings)
    return _import(plan, Path(next(iter(files.values())).name), out, _nowhere, no_progress)


def _import(plan: Plan, origin: Path, out: Path, at: Locate, progress: Progress) -> Imported:
    damages = _damages(plan, at)
    with at("nodes"):
        nodes = read_nodes(origin.parent / plan.nodes) if plan.nodes else None
    hashes: list[str] = []
    natural_hz, assumptions, top_hz = [], [], plan.max_frequency_hz
    plate: Plate | None = None
    with new_folder(out) as draft:
        for number, source in enumerate(plan.conditions):
            progress("Importing conditions", number, len(damages))
            with at("conditions", number):
                condition = read_condition(source, plan, nodes, origin.parent)
                plate = _same_plate(plate, condition)
                hashes.append(_store(condition, condition_file(draft, number), hashes))
            natural_hz.append(condition.data.natural_hz)
            assumptions += condition.assumptions
            top_hz = min(top_hz, condition.max_frequency_hz)
        progress("Importing conditions", len(damages), len(damages))
        assert plate is not None
        with at("plate_diameter_mm"):
            diameter_mm = _diameter_mm(plan, plate)
        basis = plan.basis or f"from {origin.name}, not validated by this program"
        index = ImportIndex.model_validate(
            plan.model_dump(include={"format", "rows", "pitch_mm"})
            | {
                "name": plan.name or origin.stem[:80],
                "basis": "; ".join(
                    [basis, f"{len(plate.numbers)} nodes", *dict.fromkeys(assumptions)]
                ),
                "plate_diameter_mm": diameter_mm,
                "outline_m": plate.outline_m.tolist(),
                "max_frequency_hz": top_hz,
                "conditions": [
                    {"damage": [*map(asdict, damage)], "sha256": sha256}
                    for damage, sha256 in zip(damages, hashes, strict=True)
                ],
            }
        )
        text = index.model_dump_json(indent=1)
        (draft / IMPORT_INDEX).write_text(text, encoding="utf-8")
    return Imported(ImportedDrawings(index, out.resolve()), plate, natural_hz)


def _damages(plan: Plan, at: Locate) -> list[tuple[Damage, ...]]:
    layout = Layout(plan.rows)
    damages: list[tuple[Damage, ...]] = []
    for number, source in enumerate(plan.conditions):
        with at("conditions", number):
            if (damage := damage_of(source.damage, layout)) in damages:
                raise InputError(f"the condition {describe(damage)!r} is listed twice")
        damages.append(damage)
    with at("conditions"):
        if () not in damages:
            raise InputError("add the healthy condition, with no 'damage': it is every baseline")
    return damages


def _same_plate(first: Plate | None, condition: ImportedCondition) -> Plate:
    """Interpolating between other nodes would itself look like damage."""
    plate = first or condition.plate
    nodes_m = condition.plate.nodes_m
    apart_m = KDTree(plate.nodes_m).query(nodes_m)[0]
    if len(nodes_m) != len(plate.nodes_m) or apart_m.max() > SAME_NODE_M:
        raise InputError("its plate has other nodes than the first condition's; use the same ones")
    return plate


def _store(condition: ImportedCondition, path: Path, earlier: list[str]) -> str:
    save_record(path, condition.data)
    if (sha256 := sha256_of(path)) in earlier:
        raise InputError(
            f"its modes are those of condition {earlier.index(sha256) + 1}; is the file right?"
        )
    return sha256


def _diameter_mm(plan: Plan, plate: Plate) -> float:
    spanned_mm = 2e3 * plate.reach_m
    if spanned_mm < plan.pitch_mm:
        raise InputError(f"its plate is {spanned_mm:.3g} mm wide; are the units right?")
    if plan.plate_diameter_mm and spanned_mm > 1.01 * plan.plate_diameter_mm:
        raise InputError(
            f"the nodes span {spanned_mm:.4g} mm, more than the plate; check units and shaker_node"
        )
    return plan.plate_diameter_mm or max(2e3 * Layout.plate_radius_m, spanned_mm)


def _nowhere(*keys: str | int) -> AbstractContextManager[object]:
    return nullcontext()
