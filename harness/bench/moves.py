"""What must be done to the assemblies to get from one arrangement to the next."""

from collections.abc import Sequence

from virtual_rig.canister.damage import Damage

_PARTS = {"missing_casing": "its casing", "missing_grids": "its interior spacer grids"}


def moved_cells(before: Sequence[Damage], after: Sequence[Damage]) -> list[str]:
    cells = {defect.cell for defect in set(before) ^ set(after)}
    return sorted(cells, key=lambda cell: (len(cell), cell))


def instructions(before: Sequence[Damage] | None, after: Sequence[Damage]) -> list[str]:
    """With ``before`` unknown, as at the start or after a crash, spell out the whole state."""
    lines = [f"{cell}: {_wanted(cell, after)}" for cell in moved_cells(before or (), after)]
    if before is None:
        lines = [f"{line}, unless that is already done" for line in lines]
        return [*lines, f"Every {'other ' * bool(lines)}cell must hold an intact assembly."]
    return lines or ["Lift any one assembly and seat it again, so that this is a new arrangement."]


def _wanted(cell: str, damage: Sequence[Damage]) -> str:
    defects = [defect for defect in damage if defect.cell == cell]
    if not defects:
        return "PUT BACK an intact assembly"
    if defects[0].mode == "missing_assembly":
        return "PULL the assembly out"
    return f"LOAD an assembly {' and '.join(map(_lack, defects))}"


def _lack(defect: Damage) -> str:
    if defect.mode == "fractured_rods":
        return f"with {defect.count} of its rods fractured"
    return f"without {_PARTS.get(defect.mode, f'{defect.count} of its rods')}"
