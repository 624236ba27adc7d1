"""One condition of a canister as a list of modes, and the FRF that they add up to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from virtual_rig.canister.damping import complex_modulus
from virtual_rig.canister.surface import Surface
from virtual_rig.canister.variation import NOMINAL, Variation

DampingLaw = Literal["viscous", "constant-loss"]


@dataclass(frozen=True, eq=False)
class ModalData:
    """Modes on the nodes of the plate. One node lies at (0, 0), where the shaker is."""

    natural_hz: np.ndarray
    damping_ratio: np.ndarray
    damping_law: DampingLaw
    nodes_m: np.ndarray
    """(node, 2)."""
    shapes: np.ndarray
    """(node, mode) vertical motion for unit modal mass; if complex, for a modal A of 2iω."""

    def accelerance(
        self, points_m: np.ndarray, frequency_hz: np.ndarray, variation: Variation = NOMINAL
    ) -> np.ndarray:
        """Return acceleration per shaker force in (m/s²)/N, shaped (point, frequency).

        Arcaro (2025), Eq. 17-18, with the sign kept for phase. Modes know nothing of noses, so
        only the variation's modulus, damping and temperature count.
        """
        natural_hz = self.natural_hz[:, None] * np.sqrt(
            variation.modulus * variation.thermal_factor
        )
        ratio = np.minimum(self.damping_ratio[:, None] * variation.damping, 0.99)
        lines_hz = np.where(frequency_hz > 0, frequency_hz, 1)  # A rigid mode is 0 / 0 at 0 Hz.
        if self.damping_law == "viscous":
            stiffness = natural_hz**2 + 2j * ratio * natural_hz * lines_hz
        else:
            reference_hz = np.maximum(natural_hz, 1e-9)
            stiffness = natural_hz**2 * complex_modulus(lines_hz, ratio, reference_hz)
        kernel = frequency_hz**2 / (lines_hz**2 - stiffness)
        at_shaker = self.shapes[np.argmin(np.hypot(*self.nodes_m.T)), :, None]
        shapes = self._surface.at(points_m)
        if not np.iscomplexobj(shapes):
            return real_times_complex(shapes, (at_shaker * kernel).astype("c8")).astype(complex)
        # With its conjugate, a complex mode's imaginary residue acts on the velocity.
        lead = (1j * lines_hz / np.maximum(natural_hz, 1e-9) + ratio) / np.sqrt(1 - ratio**2)
        residues = shapes * at_shaker.T
        return residues.real @ kernel + residues.imag @ (lead * kernel)

    @cached_property
    def _surface(self) -> Surface:
        return Surface(self.nodes_m, self.shapes)


def real_times_complex(real: np.ndarray, complex_rows: np.ndarray) -> np.ndarray:
    """Multiply a real matrix by a complex one at half the cost of a complex product."""
    return (real @ complex_rows.view(real.dtype)).view(complex_rows.dtype)
