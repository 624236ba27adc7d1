"""The model file: geometry, materials, cells, contact and damping. Defaults are the mock-up's."""

import hashlib
import json
import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from virtual_rig.canister.layout import Layout
from virtual_rig.errors import InputError
from virtual_rig.yaml_file import Settings

HOST_RECIPE = 1
"""Raise this whenever a change to the mesher or the reduction changes a built host."""

RIM_CLEARANCE = 0.6
"""The least gap between the plate's square grid and the shell, in element widths."""

MAX_NODES = 120_000

Thickness = Annotated[float, Field(ge=0.5, le=500)]
Length = Annotated[float, Field(ge=20, le=10_000)]
Stiffness = Annotated[float, Field(ge=1e5, le=1e14)]
Factor = Annotated[float, Field(ge=0.01, le=100)]
Rows = Annotated[tuple[Annotated[int, Field(ge=1, le=16)], ...], Field(min_length=1, max_length=16)]
Name = Annotated[str, Field(min_length=1, max_length=80)]
DampingRatio = Annotated[float, Field(ge=0.001, le=0.1)]
RodCount = Annotated[int, Field(ge=1, le=400)]


class Steel(Settings):
    """``modulus_factor`` tunes the whole structure's stiffness without a new build."""

    modulus_gpa: Annotated[float, Field(ge=10, le=1000)] = 207.0
    density_kg_m3: Annotated[float, Field(ge=500, le=25_000)] = 7830.0
    poisson: Annotated[float, Field(ge=0, le=0.45)] = 0.3
    modulus_factor: Annotated[float, Field(ge=0.25, le=4)] = 1.0


class Shell(Settings):
    diameter_mm: Length = 1194.0
    height_mm: Length = 3137.0
    wall_mm: Thickness = 12.7
    plate_mm: Thickness = 44.5
    lid_mm: Thickness = 44.5

    @property
    def mid_radius_mm(self) -> float:
        return (self.diameter_mm - self.wall_mm) / 2


class Basket(Settings):
    rows: Rows = Layout.rows
    pitch_mm: Length = 101.0
    height_mm: Length = 2972.0
    inner_wall_mm: Thickness = 9.52
    outer_wall_mm: Thickness = 4.76

    @model_validator(mode="after")
    def _is_symmetric(self) -> Self:
        if self.rows != self.rows[::-1] or len({width % 2 for width in self.rows}) > 1:
            raise ValueError(
                f"rows is {list(self.rows)}; it must read the same from both ends and be all "
                "odd or all even, such as [3, 5, 7, 7, 7, 5, 3]"
            )
        return self


class Assembly(Settings):
    """A bundle of solid rods and a square casing, joined at evenly spaced grids."""

    rods: RodCount = 4
    rod_diameter_mm: Thickness = 19.0
    rod_length_mm: Length = 2840.0
    casing_side_mm: Length = 89.0
    casing_wall_mm: Thickness = 3.05
    casing_length_mm: Length = 2870.0
    grids: Annotated[int, Field(ge=3, le=20)] = 5
    grid_spacing_mm: Length = 700.0
    grid_mm: Thickness = 9.5

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        span_mm = (self.grids - 1) * self.grid_spacing_mm
        if span_mm > min(self.rod_length_mm, self.casing_length_mm):
            raise ValueError(
                f"the grids span {span_mm:g} mm, more than the rods or the casing; "
                "lower grids or grid_spacing_mm"
            )
        if 2 * self.casing_wall_mm >= self.casing_side_mm:
            raise ValueError("casing_wall_mm must be less than half of casing_side_mm")
        return self


class DetailedAssemblies(Settings):
    """The cells whose assemblies have another bundle of rods."""

    cells: list[str] = Field(default_factory=list)
    rods: RodCount = 36
    rod_diameter_mm: Thickness = 6.45


class Contact(Settings):
    """Each nose is a vertical spring on a Gaussian patch; the frame is springs round the rim."""

    nose_n_per_m: Stiffness = 1e9
    nose_factors: dict[str, Factor] = Field(default_factory=dict)
    patch_sigma_mm: Annotated[float, Field(ge=0, le=200)] = 20.0
    frame_n_per_m: Stiffness = 2.1e8


class Mesh(Settings):
    divisions: Annotated[int, Field(ge=2, le=16, multiple_of=2)] = 2
    """Elements across one cell."""
    layer_mm: Length = 100.0
    """The tallest element of the walls."""
    max_frequency_hz: Annotated[float, Field(ge=100, le=5000)] = 2000.0


class Design(Settings):
    """One canister, as its model file describes it."""

    format: Literal["1"] = "1"
    name: Name = "unnamed"
    basis: Annotated[str, Field(max_length=300)] = "not validated against measurements"
    """What the figures rest on. Reports quote it."""
    steel: Steel = Steel()
    shell: Shell = Shell()
    basket: Basket = Basket()
    assembly: Assembly = Assembly()
    detailed: DetailedAssemblies = DetailedAssemblies()
    contact: Contact = Contact()
    damping_ratio: DampingRatio = 0.01
    mesh: Mesh = Mesh()

    @property
    def layout(self) -> Layout:
        return Layout(self.basket.rows, self.basket.pitch_mm / 1e3, self.shell.diameter_mm / 2e3)

    @property
    def element_mm(self) -> float:
        return self.basket.pitch_mm / self.mesh.divisions

    @property
    def fingerprint(self) -> str:
        """A hash of everything that bears on the response."""
        return digest(self.model_dump(exclude={"name", "basis"}))

    @property
    def host_stamp(self) -> str:
        """A hash of the inputs of the built host: the plate, shell, lid, basket and frame."""
        inputs = self.model_dump(include={"shell", "basket", "mesh"})
        inputs |= self.steel.model_dump(exclude={"modulus_factor"})
        inputs |= self.contact.model_dump(include={"patch_sigma_mm", "frame_n_per_m"})
        return digest(inputs)

    def assembly_in(self, cell: str) -> Assembly:
        if self.detailed.cells and cell in map(self.layout.find_cell, self.detailed.cells):
            return self.assembly.model_copy(update=self.detailed.model_dump(exclude={"cells"}))
        return self.assembly

    def refined(self) -> "Design":
        """Return the same canister with elements half as wide."""
        mesh = self.mesh.model_copy(update={"divisions": 2 * self.mesh.divisions})
        design = self.model_copy(update={"mesh": mesh})
        if misfit := design.misfit():
            raise InputError(f"the model {self.name!r} cannot have a finer mesh: {misfit[1]}")
        return design

    def misfit(self) -> tuple[tuple[str, ...], str] | None:
        """Return the key and the cause if the parts do not go together."""
        basket, shell = self.basket, self.shell
        reach_mm = max(
            math.hypot(abs(x) * 1e3 + basket.pitch_mm / 2, abs(y) * 1e3 + basket.pitch_mm / 2)
            for x, y in self.layout.cells.values()
        )
        needed_mm = 2 * (reach_mm + RIM_CLEARANCE * self.element_mm) + shell.wall_mm
        if shell.diameter_mm < needed_mm:
            return ("basket",), (
                f"this basket and mesh need a shell of diameter_mm {math.ceil(needed_mm)} or "
                f"more, but it is {shell.diameter_mm:g}"
            )
        if basket.height_mm >= shell.height_mm:
            return ("basket", "height_mm"), "the basket must be lower than the shell"
        if self.assembly.casing_side_mm > basket.pitch_mm:
            return ("assembly", "casing_side_mm"), "the casing must be narrower than pitch_mm"
        if self.node_estimate > MAX_NODES:
            return ("mesh",), (
                f"this mesh has about {self.node_estimate:,} nodes, over the limit of "
                f"{MAX_NODES:,}; lower divisions or raise layer_mm"
            )
        return None

    @property
    def node_estimate(self) -> int:
        across = self.shell.diameter_mm / self.element_mm
        section = math.pi * across + 2 * sum(self.basket.rows) * self.mesh.divisions
        return round(section * self.shell.height_mm / self.mesh.layer_mm + math.pi / 2 * across**2)


def digest(inputs: dict[str, object]) -> str:
    text = json.dumps([HOST_RECIPE, inputs], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
