"""What an imported model's folder holds: its layout, and the conditions that it has modes for."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from virtual_rig.canister.damage import Damage, Mode, check_damage
from virtual_rig.canister.design import Length, Name, Rows, digest
from virtual_rig.canister.layout import Layout
from virtual_rig.errors import InputError
from virtual_rig.yaml_file import Settings, YamlFile

IMPORT_INDEX = "imported.json"
CONDITIONS_NAMED = 8


class Defect(Settings):
    cell: str
    mode: Mode = "missing_assembly"
    count: Annotated[int, Field(ge=1)] = 1


class StoredCondition(Settings):
    damage: list[Defect]
    sha256: str
    """Of the condition's file, so that the model's fingerprint covers its data."""


class ImportIndex(Settings):
    format: Literal["1"]
    name: Name
    basis: str
    rows: Rows
    pitch_mm: Length
    plate_diameter_mm: Length
    outline_m: tuple[tuple[float, float], ...]
    max_frequency_hz: float
    conditions: list[StoredCondition]


@dataclass(frozen=True)
class ImportedDrawings:
    """A canister that is known only by its modes, in a fixed list of conditions."""

    index: ImportIndex
    folder: Path

    @classmethod
    def read(cls, path: Path) -> "ImportedDrawings":
        return cls(YamlFile.read(path).validate(ImportIndex), path.parent.resolve())

    @cached_property
    def layout(self) -> Layout:
        index = self.index
        radius_m = index.plate_diameter_mm / 2e3
        return Layout(index.rows, index.pitch_mm / 1e3, radius_m, index.outline_m)

    @cached_property
    def conditions(self) -> list[tuple[Damage, ...]]:
        return [damage_of(stored.damage, self.layout) for stored in self.index.conditions]

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.index.model_dump(exclude={"name", "basis"}))

    @property
    def max_frequency_hz(self) -> float:
        return self.index.max_frequency_hz

    @property
    def description(self) -> str:
        return (
            f"Imported model '{self.index.name}': {self.index.basis}; it has no finer mesh and no "
            "noses to vary, so the blind protocol is easier on it than on a built model."
        )

    def check(self, damage: Iterable[Damage]) -> tuple[Damage, ...]:
        """Return the damage in its proper form, refusing a condition that was not imported."""
        damage = check_damage(damage, self.layout)
        if damage not in self.conditions:
            held = [describe(condition) for condition in self.conditions[:CONDITIONS_NAMED]]
            more = len(self.conditions) - len(held)
            raise InputError(
                f"the imported model {self.index.name!r} has no modes for {describe(damage)}; "
                f"it has: {'; '.join(held)}{f'; and {more} more' if more else ''}"
            )
        return damage


def condition_file(folder: Path, number: int) -> Path:
    return folder / f"condition-{number + 1}.npz"


def damage_of(defects: Iterable[Defect], layout: Layout) -> tuple[Damage, ...]:
    return check_damage([Damage(**defect.model_dump()) for defect in defects], layout)


def describe(damage: Iterable[Damage]) -> str:
    return " + ".join(map(str, damage)) or "healthy"
