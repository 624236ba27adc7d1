"""The mesher and the elements against exact frequencies of thin plates, cylinders and beams."""

import numpy as np
import pytest

from virtual_rig.canister.design import Steel
from virtual_rig.canister.fem.elements import shell_matrices
from virtual_rig.canister.fem.mesh import ShellMesh, cylinder, disc, extrude
from virtual_rig.canister.reduction import modes_below

pytest.importorskip("pyfe3d")

STEEL = Steel(modulus_gpa=200, density_kg_m3=7800, poisson=0.3)
PLATE_SPEED = np.sqrt(200e9 / 7800 / (1 - 0.3**2))

# Roots λ² of the Bessel frequency equations; those with nodal diameters come in pairs.
PLATES = {
    "clamped": ([2, 3, 4], [10.2158, 21.2604, 21.2604, 34.8770, 34.8770, 39.7711]),
    "simply supported": ([2], [4.9351, 13.8982, 13.8982, 25.6133, 25.6133, 29.7200]),
    "free": ([], [5.3583, 5.3583, 9.0031, 12.4390, 12.4390, 20.4746]),
}


def frequencies_hz(mesh, held, limit_hz, steel=STEEL):
    stiffness, mass = shell_matrices(mesh, steel)
    free = np.flatnonzero(~held.ravel())
    eigenvalues, _ = modes_below(stiffness[free][:, free], mass[free][:, free], limit_hz)
    hertz = np.sqrt(eigenvalues) / (2 * np.pi)
    return hertz[hertz > limit_hz / 100]


def plate_error(edge, elements_in_radius):
    thickness_m = 0.005
    held_at_rim, roots = PLATES[edge]
    exact_hz = np.array(roots) * PLATE_SPEED * thickness_m / np.sqrt(12) / (2 * np.pi)
    mesh = ShellMesh.weld(disc(1.0, 1 / elements_in_radius, 0, thickness_m))
    held = np.zeros((len(mesh.nodes_m), 6), bool)
    held[:, [0, 1, 5]] = True
    held[np.ix_(np.isclose(np.hypot(*mesh.nodes_m[:, :2].T), 1), held_at_rim)] = True
    return max(abs(frequencies_hz(mesh, held, 1.2 * exact_hz[-1])[:6] / exact_hz - 1))


def cylinder_error(elements_round):
    """Flügge's exact Ω for h/R = 0.01 and L/R = 4, with 4, 3 and 5 waves round."""
    exact_hz = np.repeat([0.055479, 0.062376, 0.073140], 2) * PLATE_SPEED / (2 * np.pi)
    levels_m = np.linspace(0, 4, elements_round // 6 + 1)
    mesh = ShellMesh.weld([cylinder(1.0, 2 * np.pi / elements_round, levels_m, 0.01)])
    held = np.zeros((len(mesh.nodes_m), 6), bool)
    held[np.isin(mesh.nodes_m[:, 2], (0, 4)), :2] = True
    return max(abs(frequencies_hz(mesh, held, 1.2 * exact_hz[-1])[:6] / exact_hz - 1))


def double_cross_error(elements_in_arm):
    """NAFEMS FV2, eight pinned beams that bend in their plane, made of walls as the basket is."""
    published_hz = np.repeat([11.336, 17.709, 45.345, 57.390], [1, 7, 1, 7])
    angles = np.arange(8) * np.pi / 4
    along_m = np.linspace(0, 5, elements_in_arm + 1)[:, None]
    arms_m = np.column_stack([np.cos(angles), np.sin(angles)])[:, None] * along_m
    segments = np.stack([arms_m[:, :-1], arms_m[:, 1:]], axis=2).reshape(-1, 2, 2)
    mesh = ShellMesh.weld([(extrude(segments, np.array([0, 0.125])), 0.125)])
    held = np.zeros((len(mesh.nodes_m), 6), bool)
    held[:, 2:5] = True
    held[np.isclose(np.hypot(*mesh.nodes_m[:, :2].T), 5), :2] = True
    beam_steel = Steel(modulus_gpa=200, density_kg_m3=8000, poisson=0)  # A beam bends unconfined.
    return max(abs(frequencies_hz(mesh, held, 70, beam_steel)[:16] / published_hz - 1))


def test_a_frame_of_beams_converges_on_its_published_frequencies():
    coarse, fine = double_cross_error(6), double_cross_error(24)

    assert fine < 0.02
    assert fine < coarse / 2.5


@pytest.mark.parametrize("edge", PLATES)
def test_a_circular_plate_converges_on_its_exact_frequencies(edge):
    coarse, fine = plate_error(edge, 10), plate_error(edge, 20)

    assert fine < 0.02
    assert fine < coarse / 2.5


def test_a_cylinder_converges_on_its_exact_frequencies():
    coarse, fine = cylinder_error(48), cylinder_error(96)

    assert fine < 0.02
    assert fine < coarse / 2.5
