"""A finite-element canister with its load of assemblies, in any condition."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg

from virtual_rig.canister.assembly import AssemblyModes, assembly_modes
from virtual_rig.canister.coupling import EMPTY_CELL, Coupling
from virtual_rig.canister.damage import Condition, Damage, conditions_of
from virtual_rig.canister.damping import complex_modulus, resonance_hz
from virtual_rig.canister.design import Assembly, Design
from virtual_rig.canister.host import Host
from virtual_rig.canister.modal import ModalData
from virtual_rig.canister.sweep import sweep
from virtual_rig.canister.variation import Variation
from virtual_rig.errors import InputError


class LoadedCanister:
    """Joins a reduced host to reduced assemblies. Arguments are taken as already checked."""

    def __init__(self, design: Design, host: Host) -> None:
        self._design, self._host = design, host
        layout = design.layout
        self._coupling = Coupling(host, layout)
        self._assemblies = {cell: design.assembly_in(cell) for cell in layout.cells}
        self._nose_n_per_m = np.full(len(layout.cells), design.contact.nose_n_per_m)
        for cell, factor in design.contact.nose_factors.items():
            self._nose_n_per_m[layout.index(cell)] *= factor

    def accelerance(
        self,
        damage: Sequence[Damage],
        points_m: np.ndarray,
        frequency_hz: np.ndarray,
        variation: Variation,
    ) -> np.ndarray:
        """Return (line, point) accelerance."""
        shapes, conditions = self._host.at_points(points_m), self._conditions(damage)

        def solve(lines_hz: np.ndarray) -> np.ndarray:
            z = self._eigenvalue(lines_hz, variation)
            return self._coupling.accelerance(z, self._compliance(z, conditions, variation), shapes)

        return sweep(solve, frequency_hz, self._design.damping_ratio * variation.damping)

    def each_cell(
        self,
        cases: Sequence[Sequence[Damage]],
        points_m: np.ndarray,
        frequency_hz: np.ndarray,
        variation: Variation,
    ) -> np.ndarray:
        """Return (line, cell, point) accelerance for the same damage in each cell in turn."""
        (condition,) = conditions_of(cases[0]).values()
        shapes, cells = self._host.at_points(points_m), len(self._assemblies)

        def solve(lines_hz: np.ndarray) -> np.ndarray:
            z = self._eigenvalue(lines_hz, variation)
            sound = self._compliance(z, [Condition()] * cells, variation)
            changed = self._compliance(z, [condition] * cells, variation)
            response = self._coupling.with_each_changed(z, sound, changed, shapes)
            return response.reshape(len(z), cells * len(shapes))

        response = sweep(solve, frequency_hz, self._design.damping_ratio * variation.damping)
        return response.reshape(len(frequency_hz), cells, len(shapes))

    def modal_data(self, damage: Sequence[Damage]) -> ModalData:
        """Return the modes of the loaded canister, with those that stand in for higher ones."""
        design, host = self._design, self._host
        present = {
            cell: self._modes(assembly, condition)
            for cell, (assembly, condition) in enumerate(self._load(self._conditions(damage)))
            if not condition.missing_assembly
        }
        cells = list(present)
        feet = linalg.block_diag(np.empty((0, 0)), *(modes.at_nose for modes in present.values()))
        stretch = np.hstack([host.at_noses[cells], -feet])
        free = np.concatenate([host.eigenvalues, *(m.eigenvalues for m in present.values())])
        stiffness = stretch.T * self._nose_n_per_m[cells] @ stretch
        stiffness += np.diag(design.steel.modulus_factor * free)
        eigenvalues, vectors = np.linalg.eigh(stiffness)
        nodes_m, shapes = host.whole_plate()
        return ModalData(
            natural_hz=resonance_hz(np.sqrt(abs(eigenvalues)) / (2 * np.pi), design.damping_ratio),
            damping_ratio=np.full(len(eigenvalues), design.damping_ratio),
            damping_law="constant-loss",
            nodes_m=nodes_m,
            shapes=shapes @ vectors[: len(host.eigenvalues)],
        )

    def _load(self, conditions: list[Condition]) -> Iterator[tuple[Assembly, Condition]]:
        return zip(self._assemblies.values(), conditions, strict=True)

    def _modes(self, assembly: Assembly, condition: Condition) -> AssemblyModes:
        design = self._design
        return assembly_modes(assembly, design.steel, condition, design.mesh.max_frequency_hz)

    def _conditions(self, damage: Sequence[Damage]) -> list[Condition]:
        damaged, sound = conditions_of(damage), Condition()
        return [damaged.get(cell, sound) for cell in self._assemblies]

    def _modulus(self, variation: Variation) -> float:
        return self._design.steel.modulus_factor * variation.modulus

    def _eigenvalue(self, frequency_hz: np.ndarray, variation: Variation) -> np.ndarray:
        """Return the complex ω² at which the nominal, undamped structure answers the same."""
        damped = complex_modulus(frequency_hz, self._design.damping_ratio * variation.damping)
        stiffness = damped * self._modulus(variation) * variation.thermal_factor
        return (2 * np.pi * frequency_hz) ** 2 / stiffness

    def _compliance(
        self, z: np.ndarray, conditions: list[Condition], variation: Variation
    ) -> np.ndarray:
        """Return the (line, cell) compliance of each nose in series with its assembly."""
        if np.shape(variation.nose) not in ((), self._nose_n_per_m.shape):
            raise InputError(f"nose needs one factor, or {len(conditions)}: one for each cell")
        kinds: dict[tuple[Assembly, Condition], int] = {}
        kind = [kinds.setdefault(pair, len(kinds)) for pair in self._load(conditions)]
        receptance = np.column_stack([self._receptance(z, *pair) for pair in kinds])
        # z has the modulus in it already, which the noses do not share.
        return receptance[:, kind] + self._modulus(variation) / self._nose_n_per_m / variation.nose

    def _receptance(self, z: np.ndarray, assembly: Assembly, condition: Condition) -> np.ndarray:
        if condition.missing_assembly:
            return np.full_like(z, EMPTY_CELL)
        modes = self._modes(assembly, condition)
        return np.sum(modes.at_nose**2 / (modes.eigenvalues - z[:, None]), axis=1)
