"""Stiffness and mass of a shell mesh, from pyfe3d's elements. Each node has six DOFs."""

from typing import Any

import numpy as np
from scipy import sparse

from virtual_rig.canister.design import Steel
from virtual_rig.canister.fem.mesh import ShellMesh
from virtual_rig.errors import import_extra

DOFS = 6
VERTICAL = 2
ELEMENTS_AT_ONCE = 4000


def shell_matrices(mesh: ShellMesh, steel: Steel) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return K and M. M is the mean of the consistent and lumped masses, whose errors oppose."""
    properties = import_extra("pyfe3d.shellprop_utils", extra="fem")
    size = DOFS * len(mesh.nodes_m)
    stiffness, mass = sparse.csr_array((size, size)), sparse.csr_array((size, size))
    for corners, thickness_m in mesh.groups:
        section = properties.isotropic_plate(
            thickness=thickness_m,
            E=steel.modulus_gpa * 1e9,
            nu=steel.poisson,
            rho=steel.density_kg_m3,
        )
        for start in range(0, len(corners), ELEMENTS_AT_ONCE):
            batch = corners[start : start + ELEMENTS_AT_ONCE]
            elastic, consistent, lumped = _assemble(mesh.nodes_m, batch, section)
            stiffness += elastic
            mass += (consistent + lumped) / 2
    return stiffness, mass


def _assemble(nodes_m: np.ndarray, corners: np.ndarray, section: Any) -> list[sparse.csr_array]:
    pyfe3d = import_extra("pyfe3d", extra="fem")
    if corners.shape[1] == 4:
        element, sizes = pyfe3d.Quad4(pyfe3d.Quad4Probe()), pyfe3d.Quad4Data()
    else:
        element, sizes = pyfe3d.Tria3R(pyfe3d.Tria3RProbe()), pyfe3d.Tria3RData()
    elastic, consistent, lumped = triplets = [
        [np.zeros(len(corners) * entries, kind) for kind in (pyfe3d.INT, pyfe3d.INT, float)]
        for entries in (sizes.KC0_SPARSE_SIZE, sizes.M_SPARSE_SIZE, sizes.M_SPARSE_SIZE)
    ]
    coordinates = nodes_m.ravel()
    for number, nodes in enumerate(corners.tolist()):
        for corner, node in enumerate(nodes, start=1):
            setattr(element, f"c{corner}", DOFS * node)
        element.init_k_KC0 = number * sizes.KC0_SPARSE_SIZE
        element.init_k_M = number * sizes.M_SPARSE_SIZE
        element.update_rotation_matrix(coordinates)
        element.update_probe_xe(coordinates)
        element.update_area()
        element.update_KC0(*elastic, section)
        element.update_M(*consistent, section, mtype=0)
        element.update_M(*lumped, section, mtype=1)
    shape = (DOFS * len(nodes_m),) * 2
    return [
        sparse.csr_array((values, (rows, columns)), shape) for rows, columns, values in triplets
    ]
