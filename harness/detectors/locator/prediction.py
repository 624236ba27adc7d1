"""What the tuned model expects of any damage, and of one more defect on top of it.

Damage changes the compliance of a few cells, so each case is a low-rank update (Woodbury) of one
solution of the healthy canister.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from harness.detectors.locator.structure import Structure, mix, modal_kernel
from harness.detectors.locator.tuning import Tuning
from virtual_rig.canister.damage import Condition, Damage, Mode

KINDS: tuple[tuple[Mode, int], ...] = (
    ("missing_assembly", 1),
    ("missing_casing", 1),
    ("missing_grids", 1),
    ("missing_rods", 1),
    ("missing_rods", 2),
    ("missing_rods", 3),
    ("fractured_rods", 1),
    ("fractured_rods", 2),
)
"""The defects that are looked for: a mode and a count of rods."""
MISSING = KINDS.index(("missing_assembly", 1))

Defects = dict[int, int]
"""The index in ``KINDS`` for the index of each damaged cell."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """The FRF with some defects. One more adds ``directions[..., c] * amounts[:, c, kind]``."""

    change: np.ndarray
    """(line, sensor), from the healthy FRF."""
    directions: np.ndarray
    """(line, sensor, cell)."""
    amounts: np.ndarray
    """(line, cell, kind), and zero for a defect that the cell cannot have."""
    nose_compliance: np.ndarray
    """(cell,): the amount by which a nose adds to the FRF when it is softened by a factor e."""


@dataclass(frozen=True, eq=False)
class _Solution:
    """``inverse`` is (H_nn + diag c)⁻¹, and ``forces`` are those of a load at each point."""

    inverse: np.ndarray
    forces: np.ndarray
    """(line, point, cell): the shaker, then the sensors."""

    def core(self, cells: list[int], steps: np.ndarray) -> np.ndarray:
        """Return the (line, cell, cell) core of the update for (line, cell) compliance steps."""
        among = self.inverse[:, cells][..., cells]
        return (
            np.linalg.inv(np.eye(len(cells), dtype="f4") + steps[..., None] * among)
            * steps[:, None]
        )

    def motion(self, cells: list[int], core: np.ndarray) -> np.ndarray:
        """Return what the update adds to the (line, sensor) displacement."""
        forces = self.forces[..., cells]
        return (forces[:, 1:] @ (core @ forces[:, 0, :, None]))[..., 0]

    def losses(self, cells: list[int], core: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the loss to the forces, and two factors of the loss to the inverse."""
        rows = self.inverse[:, cells]
        right = core @ rows
        return self.forces[..., cells] @ right, rows, right


class Predictor(Protocol):
    """A model that has been tuned to a baseline."""

    healthy: np.ndarray
    """(line, sensor)."""
    by_position: np.ndarray
    """(axis, line, sensor): the derivative against each sensor's place, for each metre."""
    most_defects: int

    def change(self, defects: Defects) -> np.ndarray: ...

    def predict(self, defects: Defects) -> Prediction: ...

    def damage(self, column: int, kind: int) -> tuple[Damage, ...]: ...


class BuiltPredictor:
    """Predicts any set of defects from a finite-element model."""

    most_defects = 7

    def __init__(self, structure: Structure, tuning: Tuning) -> None:
        self._cells = list(structure.layout.cells)
        z, self._scale = tuning.z, tuning.scale
        sound = structure.receptance(z, Condition())
        damaged = [structure.receptance(z, Condition(**{mode: count})) for mode, count in KINDS]
        self._steps = np.nan_to_num(np.stack(damaged, axis=2) - sound[..., None])
        self._noses = tuning.nose_compliance.astype("f4")
        compliance = sound + self._noses

        # Mirror-image cells that are alike keep the classes apart; any others are added after.
        twin = np.argmax(structure.classes[0].ports > 0, axis=0)
        symmetric = compliance[:, twin[np.argmax(structure.classes[0].ports, axis=1)]]
        inverses, forces = [], []
        for part, eigenvalues in zip(structure.classes, tuning.eigenvalues, strict=True):
            kernel = modal_kernel(eigenvalues, z)
            matrix, to_points = part.receptances(kernel)
            np.einsum("lii->li", matrix)[:] += symmetric @ part.ports**2
            inverse = np.linalg.inv(matrix)
            at_ports = to_points @ inverse
            inverses.append(mix(part.ports, inverse).transpose(0, 2, 1))
            forces.append(at_ports)
            if part is structure.classes[0]:
                loads = part.at_points[0][:, None] - mix(part.at_ports.T, at_ports[:, 0].T)
                motion = np.stack(np.split(mix(part.at_points[1:], kernel * loads), 3))
                motion = motion.transpose(0, 2, 1) * self._scale
        ports = np.hstack([part.ports for part in structure.classes])
        solution = _Solution(
            mix(ports, np.concatenate(inverses, axis=1)), np.concatenate(forces, axis=2) @ ports.T
        )
        if unlike := np.flatnonzero((compliance != symmetric).any(axis=0)).tolist():
            core = solution.core(unlike, (compliance - symmetric)[:, unlike])
            motion[0] += solution.motion(unlike, core) * self._scale
            lost, left, right = solution.losses(unlike, core)
            inverse = solution.inverse - left.transpose(0, 2, 1) @ right
            solution = _Solution(inverse, solution.forces - lost)
        self._solution, self.healthy, self.by_position = solution, motion[0], motion[1:]

    def damage(self, column: int, kind: int) -> tuple[Damage, ...]:
        return (Damage(self._cells[column], *KINDS[kind]),)

    def change(self, defects: Defects) -> np.ndarray:
        return self._solution.motion(list(defects), self._core(defects)) * self._scale

    def predict(self, defects: Defects) -> Prediction:
        cells, healthy, core = list(defects), self._solution, self._core(defects)
        lost, left, right = healthy.losses(cells, core)
        forces = healthy.forces - lost
        own = healthy.inverse.diagonal(axis1=1, axis2=2) - np.sum(left * right, axis=1)
        directions = forces[:, 1:] * forces[:, :1] * self._scale[..., None]
        steps = self._steps.copy()
        steps[:, cells] = 0
        amounts = steps / (1 + steps * own[..., None])
        change = healthy.motion(cells, core) * self._scale
        return Prediction(change, directions, amounts, self._noses)

    def _core(self, defects: Defects) -> np.ndarray:
        cells = list(defects)
        return self._solution.core(cells, self._steps[:, cells, list(defects.values())])
