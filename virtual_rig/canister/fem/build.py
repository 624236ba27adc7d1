"""The outer Craig-Bampton step: the host, reduced to the noses of its assemblies and the shaker."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits

from virtual_rig.canister.design import Design
from virtual_rig.canister.fem.elements import DOFS, VERTICAL
from virtual_rig.canister.fem.mesh import MIRRORS
from virtual_rig.canister.fem.structure import Structure
from virtual_rig.canister.host import Host
from virtual_rig.canister.reduction import craig_bampton
from virtual_rig.progress import Progress, no_progress

THREADS = 2
"""Each holds a factorisation, so more would cost memory that a lab PC may not have."""


def build_host(design: Design, progress: Progress = no_progress) -> Host:
    """Mesh and reduce the host, one symmetry class at a time."""
    label, steps = f"Building the {design.element_mm:.3g} mm mesh", 1 + len(MIRRORS)
    progress(label, 0, steps)
    structure = Structure.of(design)
    progress(label, 1, steps)
    reduce = partial(reduce_class, structure, design.mesh.max_frequency_hz)
    classes = []
    with threadpool_limits(1):
        pool = ThreadPoolExecutor(THREADS)
        try:
            for reduced in pool.map(reduce, MIRRORS):
                classes.append(reduced)
                progress(label, 1 + len(classes), steps)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for the rest.
    eigenvalues, parity, at_noses, at_nodes = map(np.hstack, zip(*classes, strict=True))
    return Host(
        stamp=design.host_stamp,
        dofs=structure.stiffness.shape[0],
        eigenvalues=eigenvalues,
        parity=parity.astype(np.int8),
        at_noses=at_noses.astype(np.float32),
        nodes_m=structure.mesh.nodes_m[structure.quarter_plate, :2].round(9),
        at_nodes=at_nodes.astype(np.float32),
    )


def reduce_class(
    structure: Structure, max_frequency_hz: float, parity: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return one class's ω², its parity and its shapes at the noses and on a quarter plate."""
    basis = structure.symmetry_basis(parity)
    change, boundary = _with_boundary(sparse.vstack([structure.shaker, structure.noses]) @ basis)
    basis = sparse.csr_array(basis @ change)
    stiffness, mass = basis.T @ structure.stiffness @ basis, basis.T @ structure.mass @ basis
    eigenvalues, shapes = craig_bampton(stiffness, mass, boundary, max_frequency_hz).modes()
    return (
        eigenvalues,
        np.repeat(parity[:, None], len(eigenvalues), axis=1),
        structure.noses @ basis @ shapes,
        basis[DOFS * structure.quarter_plate + VERTICAL] @ shapes,
    )


def _with_boundary(loads: sparse.sparray) -> tuple[sparse.csr_array, np.ndarray]:
    """Return a change of coordinates after which the loads act on a few DOFs only, and those.

    A patch loads many nodes. One of them gives up its place to the patch's mean motion.
    """
    loaded = np.unique(loads.nonzero()[1])
    shares = loads.tocsc()[:, loaded].toarray()
    if not loaded.size:
        return sparse.eye_array(loads.shape[1], format="csr"), loaded
    _, upper, order = linalg.qr(shares, mode="economic", pivoting=True)
    rank = np.sum(abs(upper.diagonal()) > 1e-9)
    boundary, others = loaded[order[:rank]], loaded[order[rank:]]
    follow = linalg.solve_triangular(upper[:rank, :rank], upper[:rank, rank:])
    rows, columns = np.nonzero(abs(follow) > 1e-12)
    entries = follow[rows, columns], (boundary[rows], others[columns])
    identity = sparse.eye_array(loads.shape[1], format="csr")
    return identity - sparse.csr_array(entries, identity.shape), boundary
