"""What a model says of its canister before anything is solved. Loads quickly, without SciPy."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from virtual_rig.canister.damage import Damage, check_damage, conditions_of
from virtual_rig.canister.design import Design
from virtual_rig.canister.import_index import IMPORT_INDEX, ImportedDrawings
from virtual_rig.canister.layout import Layout
from virtual_rig.errors import InputError
from virtual_rig.yaml_file import YamlFile

DEFAULT_PRESET = "mock-up"
PRESETS = Path(__file__).parent / "presets"
MODEL_FILE = "model.yaml"


@dataclass(frozen=True)
class BuiltDrawings:
    """A canister that is described by a model file and solved by finite elements."""

    design: Design
    folders: tuple[Path, ...] = ()
    """Where its built host may lie, besides the package and the cache."""

    @cached_property
    def layout(self) -> Layout:
        return self.design.layout

    @cached_property
    def fingerprint(self) -> str:
        return self.design.fingerprint

    @property
    def max_frequency_hz(self) -> float:
        return self.design.mesh.max_frequency_hz

    @property
    def description(self) -> str:
        return (
            f"Finite-element model '{self.design.name}' of {len(self.layout.cells)} cells on a "
            f"{self.design.element_mm:.3g} mm mesh: {self.design.basis}."
        )

    def check(self, damage: Iterable[Damage]) -> tuple[Damage, ...]:
        """Return the damage in its proper form, refusing what these assemblies cannot have."""
        damage = check_damage(damage, self.layout)
        for cell, condition in conditions_of(damage).items():
            rods = self.design.assembly_in(cell).rods
            affected = condition.missing_rods + condition.fractured_rods
            if affected > rods:
                raise InputError(
                    f"{cell} has {rods} rods, so {affected} cannot be missing or fractured; "
                    f"give {rods} or fewer in all"
                )
            if condition.missing_casing and condition.missing_rods == rods:
                raise InputError(
                    f"{cell} has neither casing nor rods left; give it as missing_assembly"
                )
        return damage


Drawings = BuiltDrawings | ImportedDrawings
Model = str | Path | Design | Drawings | None
"""A preset's name, a model file, a built or imported model's folder, or None for the mock-up."""


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def load_drawings(model: Model = None) -> Drawings:
    if isinstance(model, Drawings):
        return model
    if isinstance(model, Design):
        return BuiltDrawings(model)
    path = find_model_file(model)
    if path.name == IMPORT_INDEX:
        return ImportedDrawings.read(path)
    if path.parent == PRESETS:
        return _preset(path)
    return BuiltDrawings(read_design(path), (path.parent.resolve(),))


def find_model_file(model: str | Path | None) -> Path:
    name = DEFAULT_PRESET if model is None else str(model)
    if (preset := name.strip().lower().replace("_", "-")) in preset_names():
        return PRESETS / f"{preset}.yaml"
    path = Path(name)
    if not path.exists():
        raise InputError(
            f"there is no model {name!r}; give a model file, a model's folder or one of the "
            f"presets {', '.join(preset_names())}"
        )
    if not path.is_dir():
        return path
    for file in (path / MODEL_FILE, path / IMPORT_INDEX):
        if file.is_file():
            return file
    raise InputError(
        f"{path} holds no {MODEL_FILE} or {IMPORT_INDEX}; give a folder made by "
        "`canister-hil model build` or `canister-hil model import`"
    )


def read_design(path: Path) -> Design:
    importing = "run `canister-hil model import` on it, and give the folder that this makes"
    if path.suffix.lower() in (".uff", ".unv", ".npz", ".mat", ".mtx", ".pch"):
        raise InputError(f"{path} is no model file; {importing}")
    file = YamlFile.read(path)
    if "conditions" in file.content:
        raise file.error(("conditions",), f"this is an import file; {importing}")
    design = file.validate(Design)
    if misfit := design.misfit():
        raise file.error(*misfit)
    for index, cell in enumerate(design.detailed.cells):
        with file.at("detailed", "cells", index):
            design.layout.find_cell(cell)
    for cell in design.contact.nose_factors:
        with file.at("contact", "nose_factors", cell):
            design.layout.find_cell(cell)
    return design


@cache
def _preset(path: Path) -> BuiltDrawings:
    return BuiltDrawings(read_design(path))
