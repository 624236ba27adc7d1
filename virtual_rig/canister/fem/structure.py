"""The unreduced host: its matrices, and the places where the shaker and the noses load it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from virtual_rig.canister.design import Design
from virtual_rig.canister.fem.elements import DOFS, VERTICAL, shell_matrices
from virtual_rig.canister.fem.mesh import MIRRORS, ShellMesh, host_mesh


@dataclass(frozen=True)
class Structure:
    """``noses`` (cell, DOF) and ``shaker`` (1, DOF) spread a unit force, and read the motion."""

    mesh: ShellMesh
    stiffness: sparse.csr_array
    mass: sparse.csr_array
    noses: sparse.csr_array
    shaker: sparse.csr_array
    quarter_plate: np.ndarray
    """The plate's nodes whose x and y are not negative."""

    @classmethod
    def of(cls, design: Design) -> "Structure":
        mesh = host_mesh(design)
        stiffness, mass = shell_matrices(mesh, design.steel)
        plate_nodes = np.flatnonzero(mesh.nodes_m[:, 2] == 0)
        radius_mm = np.hypot(*mesh.nodes_m[plate_nodes, :2].T) * 1e3
        rim = plate_nodes[np.isclose(radius_mm, design.shell.mid_radius_mm)]
        frame = np.zeros((len(mesh.nodes_m), DOFS))
        frame[rim, :3] = design.contact.frame_n_per_m / len(rim)
        stiffness += sparse.diags_array(frame.ravel())
        shaker = _vertical_loads(mesh, np.zeros((1, 1, 2)), np.ones(1))
        quarter = plate_nodes[np.all(mesh.nodes_m[plate_nodes] > -1e-9, axis=1)]
        return cls(mesh, stiffness, mass, _nose_patches(design, mesh), shaker, quarter)

    def symmetry_basis(self, parity: np.ndarray) -> sparse.csc_array:
        """Return the (DOF, coordinate) basis of motions that are even (1) or odd (-1) in x and y.

        The host is symmetric, so these four classes of motion never mix, whatever is put in it.
        """
        nodes_m = self.mesh.nodes_m
        quarter = nodes_m[np.all(nodes_m[:, :2] > -1e-9, axis=1)]
        columns = np.arange(DOFS * len(quarter))
        basis = sparse.csc_array((DOFS * len(nodes_m), len(columns)))
        for x, y in MIRRORS:
            rows = DOFS * self.mesh.nodes_at(quarter * (x, y, 1))[:, None] + np.arange(DOFS)
            # A mirror reverses the translation across it and the rotations in it.
            signs = np.array([x, y, 1, y, x, x * y]) * np.prod(np.maximum(parity, (x, y)))
            entries = np.tile(signs, len(quarter)), (rows.ravel(), columns)
            basis += sparse.csc_array(entries, basis.shape)
        return basis[:, abs(basis).sum(axis=0) > 0]


def _nose_patches(design: Design, mesh: ShellMesh) -> sparse.csr_array:
    """Share each Gaussian patch among its cell's nodes as the elements' shape functions do."""
    half = design.mesh.divisions // 2
    steps = np.arange(-half, half + 1)
    quantiles = special.ndtri((np.arange(400) + 0.5) / 400)
    samples = np.clip(quantiles * design.contact.patch_sigma_mm / design.element_mm, -half, half)
    share = np.maximum(1 - abs(samples - steps[:, None]), 0).mean(axis=1)
    offsets_m = (
        np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * design.element_mm / 1e3
    )
    centres_m = np.array(list(design.layout.cells.values()))
    return _vertical_loads(mesh, centres_m[:, None] + offsets_m, np.outer(share, share).ravel())


def _vertical_loads(mesh: ShellMesh, points_m: np.ndarray, shares: np.ndarray) -> sparse.csr_array:
    """Return one row for each (load, point, 2) group of points on the plate."""
    dofs = DOFS * mesh.nodes_at(np.insert(points_m, 2, 0, axis=2)) + VERTICAL
    loads = np.repeat(np.arange(len(points_m)), len(shares))
    entries = np.tile(shares, len(points_m)), (loads, dofs.ravel())
    return sparse.csr_array(entries, (len(points_m), DOFS * len(mesh.nodes_m)))
