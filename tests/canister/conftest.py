import numpy as np
import pytest
from scipy import sparse

from virtual_rig.canister.assembly import NOSE, assembly_matrices
from virtual_rig.canister.damage import Condition, conditions_of
from virtual_rig.canister.model import Canister

SMALL_MODEL = """\
name: small
shell: {diameter_mm: 440, height_mm: 900, wall_mm: 10, plate_mm: 20, lid_mm: 20}
basket: {rows: [1, 3, 1], height_mm: 850}
assembly: {grids: 3, grid_spacing_mm: 400, rod_length_mm: 810, casing_length_mm: 830}
detailed: {cells: [FA2]}
contact: {nose_n_per_m: 3e8, frame_n_per_m: 1e5}
"""


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    """A model file of five cells, which builds in a second."""
    pytest.importorskip("pyfe3d")
    path = tmp_path_factory.mktemp("small") / "small.yaml"
    path.write_text(SMALL_MODEL)
    return path


@pytest.fixture(scope="session")
def small(small_model):
    return Canister(small_model)


@pytest.fixture(scope="session")
def mock_up():
    return Canister()


@pytest.fixture(scope="session")
def error_db():
    return lambda ours, reference: np.max(abs(20 * np.log10(abs(ours / reference))))


@pytest.fixture(scope="session")
def unreduced():
    """Return K and M of a whole canister, host first, with no reduction and no symmetry."""

    def assemble(design, structure, damage=()):
        conditions = [conditions_of(damage).get(cell, Condition()) for cell in design.layout.cells]
        cells = [n for n, condition in enumerate(conditions) if not condition.missing_assembly]
        parts = [
            assembly_matrices(design.assembly_in(f"FA{n + 1}"), design.steel, conditions[n])
            for n in cells
        ]
        feet = sparse.block_diag([sparse.eye_array(1, k.shape[0], k=NOSE) for k, _ in parts])
        stretch = sparse.hstack([structure.noses[cells], -feet])
        stiffness = sparse.block_diag([structure.stiffness, *(k for k, _ in parts)])
        mass = sparse.block_diag([structure.mass, *(m for _, m in parts)])
        springs = design.contact.nose_n_per_m * stretch.T @ stretch
        return sparse.csc_array(stiffness + springs), sparse.csc_array(mass)

    return assemble
