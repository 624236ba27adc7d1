import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

from virtual_rig.canister import reduction
from virtual_rig.canister.reduction import craig_bampton, modes_below


def chain(masses, spring=1e9):
    """Unit masses joined by equal springs, free at both ends."""
    stretch = sparse.eye_array(masses - 1, masses) - sparse.eye_array(masses - 1, masses, k=1)
    return sparse.csr_array(spring * stretch.T @ stretch), sparse.eye_array(masses, format="csr")


@pytest.mark.parametrize("masses", [200, 900])
def test_every_mode_below_the_limit_is_found_once(masses, monkeypatch):
    monkeypatch.setattr(reduction, "MODES_PER_SLICE", 30)
    stiffness, mass = chain(masses)
    exact = 4e9 * np.sin(np.arange(masses) * np.pi / (2 * masses)) ** 2

    eigenvalues, shapes = modes_below(stiffness, mass, 2000)

    assert eigenvalues == pytest.approx(exact[exact < (2 * np.pi * 2000) ** 2], rel=1e-8, abs=1e-3)
    assert shapes.T @ shapes == pytest.approx(np.eye(len(eigenvalues)), abs=1e-7)


def test_dofs_without_mass_add_no_modes():
    stiffness, _ = chain(3)

    eigenvalues, _ = modes_below(stiffness, sparse.diags_array([1.0, 0, 1]), 1e5)

    assert eigenvalues == pytest.approx([0, 1e9], abs=1)


@pytest.mark.parametrize("frequency_hz", [3, 400, 1500, 1990])
def test_a_reduced_component_answers_loads_on_its_boundary_as_the_whole_does(frequency_hz):
    stiffness, mass = chain(700)
    boundary = np.array([310, 0])
    z = (2 * np.pi * frequency_hz) ** 2 / (1 + 0.02j)

    eigenvalues, shapes = craig_bampton(stiffness, mass, boundary, 2000).modes()

    direct = spsolve(stiffness - z * mass, np.eye(700)[310])
    assert len(eigenvalues) < 120
    assert shapes @ (shapes[310] / (eigenvalues - z)) == pytest.approx(
        direct, abs=5e-3 * abs(direct).max()
    )


def test_the_boundary_keeps_its_static_stiffness():
    reduced = craig_bampton(*chain(11), np.array([0, 10]), 2000)

    assert reduced.stiffness[:2, :2] == pytest.approx(1e8 * np.array([[1, -1], [-1, 1]]))


def test_like_parts_give_each_of_their_modes_as_often_as_there_are_parts():
    stiffness, mass = (sparse.block_diag([matrix] * 30, format="csr") for matrix in chain(25))

    eigenvalues, shapes = modes_below(stiffness, mass, 1500)

    exact = 4e9 * np.sin(np.arange(3) * np.pi / 50) ** 2
    assert eigenvalues == pytest.approx(np.repeat(exact, 30), rel=1e-8, abs=1e-2)
    assert shapes.T @ shapes == pytest.approx(np.eye(90), abs=1e-6)
