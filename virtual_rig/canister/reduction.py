"""Craig-Bampton reduction and the eigenproblems beneath it, for any sparse K and M."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, SuperLU, eigsh, splu

from virtual_rig.errors import InputError

DENSE_BELOW = 600
MAX_MODES = 5000
MODES_PER_SLICE = 200
CUTOFF = 1.15
"""Fixed-interface modes are kept up to this multiple of the highest frequency."""
EXACT_AT = (0.65, 0.93)
"""The reduction is exact at 0 Hz, at the cut-off and at these fractions of the top frequency."""


@dataclass(frozen=True)
class Reduced:
    """A component in few coordinates, the boundary's first. ``basis`` is (DOF, coordinate)."""

    stiffness: np.ndarray
    mass: np.ndarray
    basis: np.ndarray
    max_frequency_hz: float

    def modes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return ω² and mass-normalised (DOF, mode) shapes with the boundary free.

        Those above the cut-off are no true modes: they stand in for all that were left out.
        """
        shift = eigenvalue_at(self.max_frequency_hz / 10)
        eigenvalues, vectors = dense_modes(self.stiffness, self.mass, shift)
        return eigenvalues, self.basis @ vectors


def eigenvalue_at(frequency_hz: float) -> float:
    return (2 * np.pi * frequency_hz) ** 2


def craig_bampton(
    stiffness: sparse.sparray,
    mass: sparse.sparray,
    boundary: np.ndarray,
    max_frequency_hz: float,
    exact_at: Sequence[float] = EXACT_AT,
) -> Reduced:
    """Reduce a component that is loaded only at the ``boundary`` DOFs.

    Craig and Bampton (1968), with constraint modes at a few more frequencies: static ones alone
    err by decibels near the top of the band. Holding the boundary must stop all rigid motion.
    """
    stiffness, mass = sparse.csr_array(stiffness), sparse.csr_array(mass)
    interior = np.setdiff1d(np.arange(stiffness.shape[0]), boundary)
    k_ii, m_ii = stiffness[interior][:, interior], mass[interior][:, interior]
    k_ib, m_ib = stiffness[interior][:, boundary], mass[interior][:, boundary]

    constraint_modes = []
    for fraction in (0, *exact_at, CUTOFF):
        eigenvalue = eigenvalue_at(fraction * max_frequency_hz)
        factor = factorise(k_ii - eigenvalue * m_ii)
        constraint_modes.append(factor.solve((eigenvalue * m_ib - k_ib).toarray()))
    count = negative_pivots(factor)
    del factor  # It is large, and the eigensolver makes its own.

    static, *dynamic = constraint_modes
    _, vectors = modes_below(k_ii, m_ii, CUTOFF * max_frequency_hz, count)
    for motion in dynamic:
        vectors = _extend(vectors, motion - static, m_ii)

    basis = np.zeros((stiffness.shape[0], len(boundary) + vectors.shape[1]))
    basis[boundary, np.arange(len(boundary))] = 1
    basis[interior] = np.hstack([static, vectors])
    return Reduced(basis.T @ (stiffness @ basis), basis.T @ (mass @ basis), basis, max_frequency_hz)


def modes_below(
    stiffness: sparse.sparray, mass: sparse.sparray, limit_hz: float, total: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return ω² and mass-normalised (DOF, mode) shapes of every mode below the limit.

    Each slice of the spectrum is counted from a factor's inertia, so no mode is passed over.
    A caller who has the ``total`` already saves one factorisation.
    """
    limit = eigenvalue_at(limit_hz)
    size = stiffness.shape[0]
    if size < DENSE_BELOW:
        eigenvalues, shapes = dense_modes(stiffness.toarray(), mass.toarray(), limit / 100)
        return eigenvalues[eigenvalues < limit], shapes[:, eigenvalues < limit]

    def count_below(eigenvalue: float) -> int:
        return negative_pivots(factorise(stiffness - eigenvalue * mass))

    total = count_below(limit) if total is None else total
    if total > MAX_MODES:
        raise InputError(
            f"the model has {total:,} modes below {limit_hz:g} Hz, over the limit of "
            f"{MAX_MODES:,}; check its units and thicknesses, or lower max_frequency_hz"
        )
    slices = [(np.empty(0), np.empty((size, 0)))]
    pending = [(-1e-6 * limit, 0, limit, total)]
    while pending:
        low, below_low, high, below_high = pending.pop()
        count, middle = below_high - below_low, (low + high) / 2
        if count > MODES_PER_SLICE and high - low > 1e-5 * limit:
            below = count_below(middle)
            pending += [(low, below_low, middle, below), (middle, below, high, below_high)]
        elif count:
            slices.append(_modes_between(stiffness, mass, low, high, count))
    eigenvalues, shapes = (np.hstack(part) for part in zip(*slices, strict=True))
    order = np.argsort(eigenvalues)
    return np.maximum(eigenvalues[order], 0), shapes[:, order]


def _modes_between(
    stiffness: sparse.sparray, mass: sparse.sparray, low: float, high: float, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ``count`` modes in a range. Lanczos can miss twins, so it may run again."""
    centre, size = (low + high) / 2, stiffness.shape[0]
    solve = factorise(stiffness - centre * mass).solve
    eigenvalues, shapes = np.empty(0), np.empty((size, 0))
    starts = np.random.default_rng(0)

    def solve_for_others(load: np.ndarray) -> np.ndarray:
        motion = solve(load)
        return motion - shapes @ (shapes.T @ (mass @ motion))

    inverse = LinearOperator(stiffness.shape, solve_for_others, dtype=float)
    while missing := count - len(eigenvalues):
        start = starts.standard_normal(size)
        values, vectors = eigsh(stiffness, missing, mass, centre, v0=start, OPinv=inverse, tol=1e-9)
        inside = abs(values - centre) <= (high - centre) * (1 + 1e-7)
        if not inside.any():
            raise np.linalg.LinAlgError("fewer modes were found than were counted")
        eigenvalues = np.append(eigenvalues, values[inside])
        shapes = np.hstack([shapes, vectors[:, inside]])
    return eigenvalues, shapes


def dense_modes(
    stiffness: np.ndarray, mass: np.ndarray, shift: float
) -> tuple[np.ndarray, np.ndarray]:
    """Solve for 1 / (ω² + shift), which allows both rigid motion and DOFs without mass."""
    inverse, vectors = linalg.eigh(mass, stiffness + shift * mass)
    inverse = np.maximum(inverse[::-1], 1e-12 / shift)
    return np.maximum(1 / inverse - shift, 0), vectors[:, ::-1] / np.sqrt(inverse)


def factorise(matrix: sparse.sparray) -> SuperLU:
    """Factorise a symmetric matrix without row swaps, which keeps its inertia and its sparsity."""
    return splu(
        sparse.csc_array(matrix),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )


def negative_pivots(factor: SuperLU) -> int:
    """For K - ω² M, this is the number of modes below ω (Sylvester's law of inertia)."""
    return int(np.sum(factor.U.diagonal() < 0))


def _extend(basis: np.ndarray, vectors: np.ndarray, mass: sparse.sparray) -> np.ndarray:
    """Add to a mass-orthonormal basis whatever is new in the vectors."""
    size = np.sqrt(np.einsum("ij,ij->j", vectors, mass @ vectors))
    vectors = vectors[:, size > 0] / size[size > 0]
    for _ in range(2):  # The second pass removes what rounding left of the first.
        vectors = vectors - basis @ (basis.T @ (mass @ vectors))
        weight, directions = np.linalg.eigh(vectors.T @ (mass @ vectors))
        new = weight > 1e-13
        vectors = vectors @ (directions[:, new] / np.sqrt(weight[new]))
    return np.hstack([basis, vectors])
