"""The nominal canister as the locator sees it: by symmetry class, with every part adjustable.

With host receptance H between the noses (n), the sensors (p) and the shaker (s), and c the
compliance of each nose with its assembly, the nose forces are f = (H_nn + diag c)⁻¹ H_ns and the
sensors move by H_ps - H_pn f. Arrays are (line, ...), and compliances are in nm/N.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from virtual_rig.canister.assembly import assembly_modes
from virtual_rig.canister.damage import Condition
from virtual_rig.canister.design import Design
from virtual_rig.canister.host import Host

NANO = 1e9
EMPTY_CELL = 1e9
FAINTEST_MODE = 0.002
"""The peak receptance at the noses and sensors below which a mode is left out."""
SLOPE_STEP_M = 0.002


@dataclass(frozen=True, eq=False)
class SymmetryClass:
    """The host's modes of one symmetry. A port is a set of noses that are mirror images."""

    ports: np.ndarray
    """(cell, port), orthonormal."""
    eigenvalues: np.ndarray
    at_ports: np.ndarray
    at_points: np.ndarray
    """(point, mode): the shaker, the sensors, then the sensors' slopes in x and in y."""
    _products: np.ndarray

    def receptances(self, kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return H from the ports to the ports, and to the shaker and the sensors."""
        ports = len(self.at_ports)
        table = mix(self._products, kernel).reshape(-1, ports, kernel.shape[1]).transpose(2, 0, 1)
        return table[:, :ports].copy(), table[:, ports:].copy()


class Structure:
    """The tables of one design and one set of sensors."""

    def __init__(self, design: Design, host: Host, positions_m: np.ndarray) -> None:
        self.design, self.layout, self.sensors = design, design.layout, len(positions_m)
        self.assemblies = [design.assembly_in(cell) for cell in self.layout.cells]
        self.nose_compliance = np.full(len(self.assemblies), NANO / design.contact.nose_n_per_m)
        for cell, factor in design.contact.nose_factors.items():
            self.nose_compliance[self.layout.index(cell)] /= factor

        steps_m = SLOPE_STEP_M * np.eye(2)
        slopes = [
            host.at_points(positions_m + s) - host.at_points(positions_m - s) for s in steps_m
        ]
        at_sensors = np.vstack([host.at_shaker, host.at_points(positions_m)])
        at_points = np.vstack([at_sensors, *(slope / (2 * SLOPE_STEP_M) for slope in slopes)])
        reach = np.sum(host.at_noses**2, axis=0) + np.sum(at_sensors**2, axis=0)
        heard = NANO * reach > FAINTEST_MODE * 2 * design.damping_ratio * host.eigenvalues
        self.classes = []
        for parity in product((1, -1), repeat=2):
            modes = heard & np.equal(host.parity.T, parity).all(axis=1)
            ports = _ports(np.array(list(self.layout.cells.values())), parity)
            if not ports.size:  # Every nose lies on a node of this class.
                continue
            at_ports, points = ports.T @ host.at_noses[:, modes], at_points[:, modes].astype("f4")
            rows = np.vstack([at_ports, points[: 1 + self.sensors]])
            products = (rows[:, None] * at_ports).reshape(-1, modes.sum())
            eigenvalues = host.eigenvalues[modes]
            self.classes.append(SymmetryClass(ports, eigenvalues, at_ports, points, products))

    def receptance(self, z: np.ndarray, condition: Condition) -> np.ndarray:
        """Return the (line, cell) receptance of the free assemblies, all in one condition.

        It is NaN in a cell whose assembly has too few rods for that condition.
        """
        if condition.missing_assembly:
            return np.full((len(z), len(self.assemblies)), EMPTY_CELL, "c8")
        design, kinds = self.design, list(dict.fromkeys(self.assemblies))
        columns = np.full((len(z), len(kinds)), np.nan, "c8")
        for column, kind in zip(columns.T, kinds, strict=True):
            if condition.missing_rods + condition.fractured_rods <= kind.rods:
                modes = assembly_modes(kind, design.steel, condition, design.mesh.max_frequency_hz)
                column[:] = NANO * np.sum(modes.at_nose**2 / (modes.eigenvalues - z[:, None]), 1)
        return columns[:, [kinds.index(assembly) for assembly in self.assemblies]]


def modal_kernel(eigenvalues: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Return each mode's receptance for a unit shape, as (mode, line)."""
    return np.complex64(NANO) / (eigenvalues.astype("f4")[:, None] - z.astype("c8"))


def mix(real: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Multiply a real matrix by complex ones, in single precision and real arithmetic."""
    return (real.astype("f4", copy=False) @ np.ascontiguousarray(rows, "c8").view("f4")).view("c8")


def _ports(centres_m: np.ndarray, parity: tuple[int, ...]) -> np.ndarray:
    centres_m = centres_m.round(9)
    _, port = np.unique(abs(centres_m), axis=0, return_inverse=True)
    signs = np.where(np.less(parity, 0), np.sign(centres_m), 1).prod(axis=1)
    ports = np.eye(port.max() + 1)[port] * signs[:, None]
    ports = ports[:, ports.any(axis=0)]
    return (ports / np.linalg.norm(ports, axis=0)).astype("f4")
