"""What can be wrong with a fuel assembly, and how severe that is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, cast, get_args

from virtual_rig.canister.layout import Layout
from virtual_rig.errors import InputError

Mode = Literal[
    "missing_assembly", "missing_casing", "missing_grids", "missing_rods", "fractured_rods"
]
Severity = Literal["none", "slight", "moderate", "severe"]
MODES: tuple[Mode, ...] = get_args(Mode)
ROD_MODES: tuple[Mode, ...] = ("missing_rods", "fractured_rods")
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


@dataclass(frozen=True)
class Damage:
    """One defect in one cell. ``count`` is the number of rods, for the rod modes."""

    cell: str
    mode: Mode = "missing_assembly"
    count: int = 1

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise InputError(
                f"there is no damage mode {self.mode!r}; choose from {', '.join(MODES)}"
            )
        if self.count < 1:
            raise InputError(f"count is {self.count}; give 1 or more rods")
        if self.count != 1 and self.mode not in ROD_MODES:
            raise InputError(
                f"{self.mode} takes no count; list each damaged cell as an entry of its own"
            )

    def __str__(self) -> str:
        rods = f" ({self.count})" if self.mode in ROD_MODES else ""
        return f"{self.cell}: {self.mode.replace('_', ' ')}{rods}"


@dataclass(frozen=True)
class Condition:
    """All that is wrong in one cell: the count of each damage mode. The default is sound."""

    missing_assembly: int = 0
    missing_casing: int = 0
    missing_grids: int = 0
    missing_rods: int = 0
    fractured_rods: int = 0


def parse_damage(text: str) -> Damage:
    """Read ``FA14``, ``FA14:missing_casing`` or ``FA14:missing_rods:3``."""
    typed = re.fullmatch(r"([^:]+)(?::([^:]+)(?::\s*(\d{1,6})\s*)?)?", text)
    if not typed:
        raise InputError(f"{text!r} is no damage; write it as FA14 or FA14:missing_rods:3")
    mode = re.sub(r"[\s-]+", "_", (typed[2] or "missing_assembly").strip().lower())
    return Damage(typed[1], cast(Mode, mode), int(typed[3] or 1))


def conditions_of(damage: Iterable[Damage]) -> dict[str, Condition]:
    """Return the condition of each damaged cell."""
    counts: dict[str, dict[str, int]] = {}
    for defect in damage:
        counts.setdefault(defect.cell, {})[defect.mode] = defect.count
    return {cell: Condition(**modes) for cell, modes in counts.items()}


def check_damage(damage: Iterable[Damage], layout: Layout) -> tuple[Damage, ...]:
    """Return the damage with proper cell names in basket order, refusing contradictions."""
    named = [replace(defect, cell=layout.find_cell(defect.cell)) for defect in damage]
    for cell in {defect.cell for defect in named}:
        modes = [defect.mode for defect in named if defect.cell == cell]
        if len(modes) > len(set(modes)):
            raise InputError(f"{cell} has the same damage mode twice; list it once")
        if len(modes) > 1 and "missing_assembly" in modes:
            raise InputError(f"{cell} is missing, so it can have no other damage")
    return tuple(sorted(named, key=lambda defect: (layout.index(defect.cell), defect.mode)))


def severity_of(damage: Iterable[Damage]) -> Severity:
    """Mixed damage has the severity of its worst part."""
    modes = [defect.mode for defect in damage]
    missing = modes.count("missing_assembly")
    if missing:
        return "severe" if missing > 1 else "moderate"
    return "slight" if modes else "none"
