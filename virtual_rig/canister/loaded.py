"""A finite-element canister with its load of assemblies, in any condition."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from virtual_rig.canister.assembly import assembly_modes
from virtual_rig.canister.coupling import EMPTY_CELL, Coupling
from virtual_rig.canister.damage import Condition, Damage, conditions_of
from virtual_rig.canister.damping import complex_modulus
from virtual_rig.canister.design import Assembly, Design
from virtual_rig.canister.host import Host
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
        shapes, conditions = self._shapes(points_m), self._conditions(damage)

        def solve(lines_hz: np.ndarray) -> np.ndarray:
            z = self._eigenvalue(lines_hz, variation)
            return self._coupling.accelerance(z, self._compliance(z, conditions, variation), shapes)

        return sweep(solve, frequency_hz, self._design.damping_ratio * variation.damping)

    def each_cell(
        self,
        condition: Condition,
        points_m: np.ndarray,
        frequency_hz: np.ndarray,
        variation: Variation,
    ) -> np.ndarray:
        """Return (line, cell, point) accelerance with each cell alone in the condition."""
        shapes, cells = self._shapes(points_m), len(self._assemblies)

        def solve(lines_hz: np.ndarray) -> np.ndarray:
            z = self._eigenvalue(lines_hz, variation)
            sound = self._compliance(z, [Condition()] * cells, variation)
            changed = self._compliance(z, [condition] * cells, variation)
            response = self._coupling.with_each_changed(z, sound, changed, shapes)
            return response.reshape(len(z), cells * len(shapes))

        response = sweep(solve, frequency_hz, self._design.damping_ratio * variation.damping)
        return response.reshape(len(frequency_hz), cells, len(shapes))

    def _conditions(self, damage: Sequence[Damage]) -> list[Condition]:
        damaged, sound = conditions_of(damage), Condition()
        return [damaged.get(cell, sound) for cell in self._assemblies]

    def _shapes(self, points_m: np.ndarray) -> np.ndarray:
        return _shapes_at(self._host, points_m.tobytes())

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
        pairs = zip(self._assemblies.values(), conditions, strict=True)
        kind = [kinds.setdefault(pair, len(kinds)) for pair in pairs]
        receptance = np.column_stack([self._receptance(z, *pair) for pair in kinds])
        # z has the modulus in it already, which the noses do not share.
        return receptance[:, kind] + self._modulus(variation) / self._nose_n_per_m / variation.nose

    def _receptance(self, z: np.ndarray, assembly: Assembly, condition: Condition) -> np.ndarray:
        if condition.missing_assembly:
            return np.full_like(z, EMPTY_CELL)
        design = self._design
        modes = assembly_modes(assembly, design.steel, condition, design.mesh.max_frequency_hz)
        return np.sum(modes.at_nose**2 / (modes.eigenvalues - z[:, None]), axis=1)


@lru_cache(maxsize=8)
def _shapes_at(host: Host, points: bytes) -> np.ndarray:
    return host.at_points(np.frombuffer(points).reshape(-1, 2))
