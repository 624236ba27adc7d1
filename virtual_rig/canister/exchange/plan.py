"""The import file: which files hold which condition of the canister, and how to read them."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from virtual_rig.canister.design import DampingRatio, Length, Name, Rows
from virtual_rig.canister.exchange.units import find_units
from virtual_rig.canister.import_index import Defect
from virtual_rig.canister.layout import Layout
from virtual_rig.yaml_file import Settings

MAX_CONDITIONS = 1000


def _known_units(name: str) -> str:
    find_units(name)
    return name


class Source(Settings):
    """The files of one condition: its modes, or its matrices. No damage means healthy."""

    damage: list[Defect] = Field(default_factory=list)
    modes: str | None = None
    stiffness: str | None = None
    mass: str | None = None
    node_order: str | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (bool(self.stiffness), bool(self.mass)) != (not self.modes,) * 2:
            raise ValueError("a condition needs either 'modes', or both 'stiffness' and 'mass'")
        return self


class Plan(Settings):
    format: Literal["1"] = "1"
    name: Name | None = None
    basis: Annotated[str, Field(max_length=300)] | None = None
    units: Annotated[str, AfterValidator(_known_units)] | None = None
    nodes: str | None = None
    vertical: Literal["x", "y", "z"] = "z"
    shaker_node: int | None = None
    damping_ratio: DampingRatio = 0.01
    max_frequency_hz: Annotated[float, Field(ge=1, le=20_000)] = 2000.0
    rows: Rows = Layout.rows
    pitch_mm: Length = 1e3 * Layout.pitch_m
    plate_diameter_mm: Length | None = None
    conditions: Annotated[list[Source], Field(min_length=1, max_length=MAX_CONDITIONS)]
