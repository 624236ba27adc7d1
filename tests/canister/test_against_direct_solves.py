"""The whole fast path against one sparse solve of the unreduced canister."""

import numpy as np
import pytest
from scipy import sparse

from virtual_rig.as_built.specimen import fine_drawings
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.damping import complex_modulus
from virtual_rig.canister.fem.build import reduce_class
from virtual_rig.canister.fem.structure import Structure
from virtual_rig.canister.model import Canister, Variation
from virtual_rig.canister.reduction import eigenvalue_at, factorise
from virtual_rig.canister.store import find_host
from virtual_rig.progress import no_progress

pytest.importorskip("pyfe3d")

MIXED = [
    Damage("FA1", "missing_assembly"),
    Damage("FA2", "missing_rods", 20),
    Damage("FA3", "missing_grids"),
    Damage("FA3", "fractured_rods", 2),
    Damage("FA4", "missing_casing"),
]
LINES_HZ = np.arange(2001.0)


@pytest.fixture(scope="module")
def small_structure(small):
    return Structure.of(small.drawings.design)


def vertical_dofs(structure, points_m):
    return 6 * structure.mesh.nodes_at(np.insert(points_m, 2, 0, axis=1)) + 2


def direct(stiffness, mass, loaded_dof, frequency_hz, damping_ratio=0.01):
    squared = eigenvalue_at(frequency_hz)
    dynamic = complex_modulus(frequency_hz, damping_ratio) * stiffness - squared * mass
    return -squared * factorise(dynamic).solve(np.arange(mass.shape[0]) == loaded_dof + 0j)


@pytest.mark.parametrize("frequency_hz", [20, 333, 871, 1204, 1650, 2000])
def test_mixed_damage_is_within_a_twentieth_of_a_decibel(
    small, small_structure, unreduced, frequency_hz
):
    nodes_m = small_structure.mesh.nodes_m
    points_m = nodes_m[nodes_m[:, 2] == 0, :2]
    matrices = unreduced(small.drawings.design, small_structure, MIXED)

    ours = small.accelerance(MIXED, points_m, LINES_HZ)[:, frequency_hz]

    whole = direct(*matrices, small_structure.shaker.indices[0], frequency_hz)
    assert ours == pytest.approx(whole[vertical_dofs(small_structure, points_m)], rel=0.0057)


def test_reciprocity_a_force_at_a_sensor_moves_the_centre_as_the_shaker_moves_the_sensor(
    small, small_structure, unreduced
):
    matrices = unreduced(small.drawings.design, small_structure, MIXED)
    (sensor,) = vertical_dofs(small_structure, small.layout.positions_m(["FA4"]))

    at_centre = direct(*matrices, sensor, 940)[small_structure.shaker.indices[0]]

    assert small.accelerance(MIXED, ["FA4"], [940]).item() == pytest.approx(at_centre, rel=1e-3)


def test_the_shipped_host_is_what_a_new_build_gives(mock_up):
    design = mock_up.drawings.design
    host = find_host(design, (), no_progress)
    even = np.all(host.parity == 1, axis=0)

    eigenvalues, _, at_noses, at_nodes = reduce_class(Structure.of(design), 2000, np.array([1, 1]))

    for z in eigenvalue_at(np.array([100, 700, 1300, 1950])) / (1 + 0.02j):
        built = at_nodes / (eigenvalues - z) @ at_noses.T
        shipped = host.at_nodes[:, even] / (host.eigenvalues[even] - z) @ host.at_noses[:, even].T
        assert abs(shipped - built).max() < 1e-4 * abs(built).max()


def test_the_shipped_fine_host_answers_as_its_unreduced_mesh_does(mock_up):
    drawings = fine_drawings(mock_up.drawings)
    host = find_host(drawings.design, drawings.folders, no_progress)
    structure = Structure.of(drawings.design)
    basis, z = structure.symmetry_basis(np.array([1, 1])), eigenvalue_at(1234)

    dynamic = basis.T @ (structure.stiffness - z * structure.mass) @ basis
    motion = basis @ factorise(dynamic).solve((structure.shaker @ basis).toarray()[0])

    at_noses = structure.noses @ motion
    shipped = host.at_noses @ (host.at_shaker / (host.eigenvalues - z))
    assert abs(shipped - at_noses).max() < 1e-3 * abs(at_noses).max()


def test_a_whole_canisters_imported_matrices_answer_as_they_do_unreduced(
    cli, small, small_structure, unreduced, tmp_path
):
    matrices = unreduced(small.drawings.design, small_structure, MIXED)
    for name, matrix in zip(("k.mtx", "m.mtx"), matrices, strict=True):
        lower = sparse.tril(matrix, format="coo")
        places = np.column_stack([*np.divmod(lower.row, 6), *np.divmod(lower.col, 6)]) + 1
        np.savetxt(tmp_path / name, np.column_stack([places, lower.data]), "%d,%d, %d,%d, %.15e")
    nodes_m = small_structure.mesh.nodes_m
    np.savetxt(tmp_path / "nodes.txt", np.column_stack([np.arange(len(nodes_m)) + 1, nodes_m]))
    files = [tmp_path / "k.mtx", tmp_path / "m.mtx", "--nodes", tmp_path / "nodes.txt"]
    points_m = nodes_m[nodes_m[:, 2] == 0, :2]

    cli("model", "import", *files, "--units", "SI", "--out", tmp_path / "model")

    for frequency_hz in (10, 871, 1990):
        canister = Canister(tmp_path / "model")
        ours = canister.accelerance([], points_m, [frequency_hz], Variation(damping=1e-9))[:, 0]
        whole = direct(*matrices, small_structure.shaker.indices[0], frequency_hz, damping_ratio=0)
        assert ours == pytest.approx(whole[vertical_dofs(small_structure, points_m)], rel=0.0057)
