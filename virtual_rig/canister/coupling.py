"""The assemblies on the host: at each line, one small solve for the forces in the noses.

With host receptance H between the noses (n) and the shaker (s), and c the compliance of each
nose and its assembly, the forces follow from (H_nn + diag c) f = H_ns. All is a function of
z = ω² / (complex modulus), since damping scales every stiffness alike. Single precision
halves the time and errs by far less than the reduction does.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from virtual_rig.canister.host import Host
from virtual_rig.canister.layout import Layout
from virtual_rig.canister.modal import real_times_complex

EMPTY_CELL = 1e6
"""A compliance in m/N so great that the nose carries no force."""
LINES_AT_ONCE = 64

_MIRROR_SIGNS = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]], "f4")
"""The sign of each symmetry class under no mirror, that in x, that in y, and both."""


class Coupling:
    """Tables of one host for fast solves. Arrays over lines are (line, ...)."""

    def __init__(self, host: Host, layout: Layout) -> None:
        self._eigenvalues = host.eigenvalues.astype("f4")[:, None]
        self._at_noses = host.at_noses
        self._at_shaker = host.at_shaker[:, None]

        # By symmetry, the receptances between the ports of one quarter give all the others.
        ports_m = np.array([*layout.cells.values(), (0, 0)]).round(9)
        is_shaker = np.arange(len(ports_m)) == len(layout.cells)  # It may lie under a nose.
        folded = np.column_stack([abs(ports_m), is_shaker])
        _, ports, twin = np.unique(folded, axis=0, return_index=True, return_inverse=True)
        mirror = (ports_m < 0) @ (1, 2)
        symmetry_class = (1, 2) @ (host.parity < 0)
        shapes = np.vstack([host.at_noses, host.at_shaker])[ports]
        shapes *= _MIRROR_SIGNS[mirror[ports]][:, symmetry_class]
        first, second = np.triu_indices(len(ports))
        products = shapes[first] * shapes[second]
        self._class_ends = np.cumsum(np.bincount(symmetry_class, minlength=4))[:-1]
        self._products = [part.copy() for part in np.split(products, self._class_ends, axis=1)]
        pair = np.empty((len(ports), len(ports)), int)
        pair[first, second] = pair[second, first] = np.arange(len(first))
        place = (mirror[:, None] ^ mirror) * len(first) + pair[twin[:, None], twin]
        self._between_noses, self._to_shaker = place[:-1, :-1].copy(), place[:-1, -1].copy()

    def accelerance(self, z: np.ndarray, compliance: np.ndarray, shapes: np.ndarray) -> np.ndarray:
        """Return (line, point) values from (line, cell) compliance and (point, mode) shapes."""
        response = np.empty((len(z), len(shapes)), "c8")
        for lines, kernel, matrices, forces in self._systems(z, compliance):
            for matrix, force in zip(matrices, forces, strict=True):
                force[:] = lapack.cgesv(matrix.T, force, overwrite_a=True)[2]
            response[lines] = real_times_complex(shapes, self._motion(kernel, forces)).T
        response *= -z[:, None].astype("c8")
        return response

    def with_each_changed(
        self, z: np.ndarray, compliance: np.ndarray, changed: np.ndarray, shapes: np.ndarray
    ) -> np.ndarray:
        """Return (line, cell, point) accelerance with each cell in turn ``changed``.

        Each is a rank-one update of one solution (Sherman and Morrison).
        """
        cells = len(self._at_noses)
        response = np.empty((len(z), cells, len(shapes)), "c8")
        for lines, kernel, matrices, loads in self._systems(z, compliance):
            inverse = np.linalg.inv(matrices)
            forces = (inverse @ loads[..., None])[..., 0]
            from_noses = [real_times_complex(shapes * nose, kernel).T for nose in self._at_noses]
            change = changed[lines] - compliance[lines]
            gaps = forces * change / (1 + change * inverse.diagonal(axis1=1, axis2=2))
            response[lines] = inverse @ np.stack(from_noses, axis=1) * gaps[..., None]
            response[lines] += real_times_complex(shapes, self._motion(kernel, forces)).T[:, None]
        response *= -z[:, None, None].astype("c8")
        return response

    def _systems(
        self, z: np.ndarray, compliance: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray, np.ndarray]]:
        """Yield a batch of lines, its (mode, line) kernel, and H_nn + diag c and H_ns."""
        cells = len(self._at_noses)
        for start in range(0, len(z), LINES_AT_ONCE):
            lines = slice(start, start + LINES_AT_ONCE)
            kernel = _kernel(self._eigenvalues, z[lines].astype("c8"))
            by_class = np.stack(
                [*map(real_times_complex, self._products, np.split(kernel, self._class_ends))]
            )
            by_mirror = real_times_complex(_MIRROR_SIGNS, by_class.reshape(4, -1))
            table = by_mirror.reshape(-1, kernel.shape[1]).T.copy()
            matrices = table.take(self._between_noses, axis=1, mode="wrap")  # Skips checks.
            matrices.reshape(len(table), -1)[:, :: cells + 1] += compliance[lines]
            yield lines, kernel, matrices, table.take(self._to_shaker, axis=1)

    def _motion(self, kernel: np.ndarray, forces: np.ndarray) -> np.ndarray:
        """Return the host's (mode, line) displacement under the shaker and the noses."""
        return kernel * (self._at_shaker - real_times_complex(self._at_noses.T, forces.T.copy()))


def _kernel(eigenvalues: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Return 1 / (eigenvalues - z) in real arithmetic, which NumPy vectorises."""
    detuning = eigenvalues - z.real
    scale = 1 / (detuning**2 + z.imag**2)
    kernel = np.empty(detuning.shape, z.dtype)
    kernel.real, kernel.imag = detuning * scale, z.imag * scale
    return kernel
