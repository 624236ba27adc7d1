import numpy as np
import pytest
from scipy import linalg

from virtual_rig.canister import assembly as assembly_module
from virtual_rig.canister.assembly import assembly_matrices, assembly_modes
from virtual_rig.canister.damage import Condition
from virtual_rig.canister.design import Assembly, Steel

STEEL = Steel()
CASING_KG = (0.089**2 - 0.0829**2) * 2.87 * 7830
ROD_KG = np.pi / 4 * 0.019**2 * 2.84 * 7830
GRID_KG = 0.0829**2 * 0.0095 * 7830
BARE_ROD = Assembly(rods=1, rod_length_mm=2800).model_copy(update={"grid_mm": 0})


@pytest.mark.parametrize(
    ("condition", "lost_kg"),
    [
        (Condition(), 0),
        (Condition(missing_casing=1), CASING_KG),
        (Condition(missing_grids=1), 3 * GRID_KG),
        (Condition(missing_rods=3), 3 * ROD_KG),
        (Condition(missing_rods=4, missing_grids=1), 4 * ROD_KG + 3 * GRID_KG),
        (Condition(fractured_rods=2), 0),
    ],
)
def test_a_missing_part_takes_its_mass_with_it(condition, lost_kg):
    modes = assembly_modes(Assembly(), STEEL, condition, 2000)

    assert modes.at_nose[0] ** -2 == pytest.approx(CASING_KG + 4 * ROD_KG + 5 * GRID_KG - lost_kg)


@pytest.mark.parametrize(("fractured", "modulus"), [(0, 207e9), (1, 103.5e9)])
def test_a_bare_rod_rings_at_the_exact_frequencies_of_a_bar(fractured, modulus):
    condition = Condition(missing_casing=1, fractured_rods=fractured)

    modes = assembly_modes(BARE_ROD, STEEL, condition, 2000)

    exact_hz = np.sqrt(modulus / 7830) / (2 * 2.8) * np.array([1, 2])
    assert np.sqrt(modes.eigenvalues[1:3]) / (2 * np.pi) == pytest.approx(exact_hz, rel=1e-5)


def test_the_bar_converges_at_fourth_order(monkeypatch):
    errors = []
    for element_mm in (350, 175):
        monkeypatch.setattr(assembly_module, "ELEMENT_MM", element_mm)
        stiffness, mass = assembly_matrices(BARE_ROD, STEEL, Condition(missing_casing=1))
        second = linalg.eigvalsh(stiffness.toarray(), mass.toarray())[2]
        errors.append(np.sqrt(second * 7830 / 207e9) * 2.8 / (2 * np.pi) - 1)

    assert errors[0] / errors[1] == pytest.approx(16, rel=0.05)


def test_the_reduced_assembly_matches_the_exact_solution_of_its_bars():
    """Each rod by itself, each span by the exact dynamic stiffness of a bar, and no mesh."""
    condition = Condition(missing_rods=1, fractured_rods=1)
    rod_m2, casing_m2 = np.pi / 4 * 0.019**2, 0.089**2 - 0.0829**2
    bars = [(casing_m2, 207e9, 0.07), *[(rod_m2, e, 0.04) for e in (207e9, 207e9, 103.5e9)]]
    modes = assembly_modes(Assembly(), STEEL, condition, 2000)

    for frequency_hz in (50, 430, 1200, 1990):
        z = (2 * np.pi * frequency_hz) ** 2 / (1 + 0.02j)
        dynamic = -z * GRID_KG * np.eye(5)
        for area_m2, modulus, overhang_m in bars:
            k = np.sqrt(z * 7830 / modulus)
            span = np.array([[np.cos(0.7 * k), -1], [-1, np.cos(0.7 * k)]]) / np.sin(0.7 * k)
            for grid in range(4):
                dynamic[grid : grid + 2, grid : grid + 2] += modulus * area_m2 * k * span
            dynamic[4, 4] -= modulus * area_m2 * k * np.tan(k * overhang_m)

        ours = np.sum(modes.at_nose**2 / (modes.eigenvalues - z))
        assert ours == pytest.approx(np.linalg.inv(dynamic)[0, 0], rel=2e-3, abs=0)
