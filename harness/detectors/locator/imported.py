"""Predictions from an imported model, which knows only the conditions that it has modes for."""

from itertools import product

import numpy as np

from harness.detectors.locator.misfit import Misfit, level_of
from harness.detectors.locator.prediction import Defects, Prediction
from harness.detectors.locator.reduction import Spectrum
from harness.detectors.locator.structure import SLOPE_STEP_M
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.import_index import ImportedDrawings
from virtual_rig.canister.model import Canister, Variation

MODULI = np.exp(np.linspace(-0.04, 0.04, 9))
DAMPINGS = (0.8, 1.0, 1.25)


class ImportedPredictor:
    """Each imported condition takes the place of a cell, and has a single kind."""

    most_defects = 1

    def __init__(self, drawings: ImportedDrawings, positions_m: np.ndarray, baseline: Spectrum):
        canister, lines_hz = Canister(drawings), baseline.frequency_hz

        def respond(damage: tuple[Damage, ...], state: Variation, at_m: np.ndarray) -> np.ndarray:
            return canister.accelerance(damage, at_m, lines_hz, state).T.astype("c8")

        def misfit(state: Variation) -> float:
            h = respond((), state, positions_m)
            return float(np.log(Misfit.of(baseline, h * level_of(baseline, h)).by_line).mean())

        state = min((Variation(*factors) for factors in product(MODULI, DAMPINGS)), key=misfit)
        level = level_of(baseline, respond((), state, positions_m))
        self.healthy = level * respond((), state, positions_m)
        self._conditions = [damage for damage in drawings.conditions if damage]
        self._changes = np.empty((*self.healthy.shape, len(self._conditions)), "c8")
        for column, damage in enumerate(self._conditions):
            self._changes[..., column] = level * respond(damage, state, positions_m) - self.healthy
        inwards_m = -np.copysign(SLOPE_STEP_M, positions_m)  # Only the slope's size matters.
        moved = [respond((), state, positions_m + inwards_m * axis) for axis in np.eye(2)]
        self.by_position = (level * np.stack(moved) - self.healthy) / SLOPE_STEP_M

    def change(self, defects: Defects) -> np.ndarray:
        return self._changes[..., list(defects)].sum(axis=2)

    def predict(self, defects: Defects) -> Prediction:
        changes = self._changes
        amounts = np.full((len(changes), changes.shape[2], 1), not defects, "c8")
        return Prediction(
            changes[..., list(defects)].sum(axis=2),
            changes,
            amounts,
            np.zeros(changes.shape[2], "f4"),
        )

    def damage(self, column: int, kind: int) -> tuple[Damage, ...]:
        return self._conditions[column]
