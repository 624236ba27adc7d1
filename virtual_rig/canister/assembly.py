"""The inner Craig-Bampton step: one fuel assembly, sound or damaged, reduced to its nose.

The basket holds an assembly sideways and against turning but lets it slide, so only axial
motion reaches the plate. Like rods move as one bar with their summed section.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy import sparse

from virtual_rig.canister.damage import Condition
from virtual_rig.canister.design import Assembly, Steel
from virtual_rig.canister.reduction import craig_bampton

FRACTURED_MODULUS = 0.5
"""A fractured rod keeps this share of its modulus. Arcaro (2025), section 6.2.2."""
ELEMENT_MM = 50
NOSE = 0
"""The DOF of the lowest grid, which stands on the nose."""

_STIFFNESS = np.array([[1, -1], [-1, 1]])
_MASS = np.array([[5, 1], [1, 5]]) / 12  # Half consistent, half lumped: fourth-order accurate.


@dataclass(frozen=True)
class AssemblyModes:
    """ω² and the mass-normalised motion at the nose of a free assembly, each shaped (mode,)."""

    eigenvalues: np.ndarray
    at_nose: np.ndarray


@lru_cache(maxsize=1024)
def assembly_modes(
    assembly: Assembly, steel: Steel, condition: Condition, max_frequency_hz: float
) -> AssemblyModes:
    stiffness, mass = assembly_matrices(assembly, steel, condition)
    eigenvalues, shapes = craig_bampton(stiffness, mass, np.array([NOSE]), max_frequency_hz).modes()
    eigenvalues[0] = 0  # Rigid motion, free of rounding.
    return AssemblyModes(eigenvalues, shapes[NOSE])


def assembly_matrices(
    assembly: Assembly, steel: Steel, condition: Condition
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the unreduced K and M. The grids are the first DOFs; missing parts are left out."""
    grids_mm = np.arange(assembly.grids) * assembly.grid_spacing_mm
    if condition.missing_grids:
        grids_mm = grids_mm[[0, -1]]
    grid_mm3 = (assembly.casing_side_mm - 2 * assembly.casing_wall_mm) ** 2 * assembly.grid_mm
    size = len(grids_mm)
    elements = []
    for area_mm2, length_mm, modulus in _bars(assembly, condition):
        stations = [*enumerate(grids_mm)]
        if length_mm > grids_mm[-1]:
            stations.append((size, length_mm))
            size += 1
        for (lower, lower_mm), (upper, upper_mm) in pairwise(stations):
            count = math.ceil((upper_mm - lower_mm) / ELEMENT_MM)
            step_mm = (upper_mm - lower_mm) / count
            spring = modulus * steel.modulus_gpa * 1e6 * area_mm2 / step_mm
            nodes = [lower, *range(size, size + count - 1), upper]
            elements += [(ends, spring, area_mm2 * step_mm) for ends in pairwise(nodes)]
            size += count - 1
    ends, springs, volumes_mm3 = (np.array(column) for column in zip(*elements, strict=True))
    places = np.repeat(ends, 2, axis=1).ravel(), np.tile(ends, 2).ravel()
    stiffness = sparse.csr_array((np.outer(springs, _STIFFNESS).ravel(), places))
    volume_mm3 = sparse.csr_array((np.outer(volumes_mm3, _MASS).ravel(), places))
    volume_mm3 += sparse.diags_array(grid_mm3 * (np.arange(size) < len(grids_mm)))
    return stiffness, volume_mm3 * steel.density_kg_m3 / 1e9


def _bars(assembly: Assembly, condition: Condition) -> list[tuple[float, float, float]]:
    """Return the section in mm², the length in mm and the share of the modulus of each bar."""
    casing_mm2 = 4 * (assembly.casing_side_mm - assembly.casing_wall_mm) * assembly.casing_wall_mm
    rod_mm2 = math.pi / 4 * assembly.rod_diameter_mm**2
    sound_rods = assembly.rods - condition.missing_rods - condition.fractured_rods
    bars = [
        (0 if condition.missing_casing else casing_mm2, assembly.casing_length_mm, 1.0),
        (sound_rods * rod_mm2, assembly.rod_length_mm, 1.0),
        (condition.fractured_rods * rod_mm2, assembly.rod_length_mm, FRACTURED_MODULUS),
    ]
    return [bar for bar in bars if bar[0]]
