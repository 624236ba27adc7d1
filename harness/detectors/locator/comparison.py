"""A model tuned to one baseline, against which any number of inspections can be weighed."""

from dataclasses import dataclass

import numpy as np

from harness.detectors.locator.evidence import AMPLITUDE, Change, Likelihood, evidence_of
from harness.detectors.locator.imported import ImportedPredictor
from harness.detectors.locator.misfit import Misfit
from harness.detectors.locator.prediction import BuiltPredictor, Predictor
from harness.detectors.locator.reduction import Reducer, Spectrum, choose_lines
from harness.detectors.locator.structure import Structure
from harness.detectors.locator.tuning import Tuner
from virtual_rig.canister.drawings import BuiltDrawings, Drawings
from virtual_rig.canister.store import find_host
from virtual_rig.errors import InputError
from virtual_rig.progress import no_progress
from virtual_rig.protocols import Drift

STRUCTURES_KEPT = 15

Positions = tuple[tuple[float, float], ...]


@dataclass(frozen=True, eq=False)
class Weighing:
    """One inspection, as it looks if the canister is sound."""

    change: Change
    likelihood: Likelihood
    evidence: np.ndarray
    """(cell, kind), for a single defect."""
    undone: float
    """The most evidence for a defect in the baseline that has since gone."""
    expected: np.ndarray
    """(cell, kind): the evidence that each defect would give, at this noise."""
    shift: float
    """The relative change of all frequencies, which has been undone."""

    @property
    def strongest(self) -> float:
        return float(self.evidence.max(initial=0))


class TunedModel:
    def __init__(self, drawings: Drawings, positions_m: Positions, baseline: Reducer) -> None:
        self.baseline = baseline.at(choose_lines(baseline.frequency_hz, drawings.max_frequency_hz))
        self.predictor = _tune(drawings, positions_m, self.baseline)
        self.misfit = Misfit.of(self.baseline, self.predictor.healthy)
        self._sound = self.predictor.predict({})

    def weigh(self, inspection: Reducer, drift: Drift) -> Weighing:
        low_hz, high_hz = self.baseline.frequency_hz[[0, -1]]
        if inspection.frequency_hz[0] > low_hz or inspection.frequency_hz[-1] < high_hz:
            raise InputError(f"the inspection does not cover {low_hz:.0f} to {high_hz:.0f} Hz")
        spectrum, shift = inspection.aligned_with(self.baseline)
        by_position, misfit = self.predictor.by_position, self.misfit.by_line
        change = Change.between(self.baseline, spectrum, by_position, misfit, drift)
        likelihood = Likelihood(change, self._sound)
        overlap, energy = likelihood.match(self._sound)
        evidence, undone, expected = (
            evidence_of(seen, energy, self._sound)
            for seen in (overlap, -overlap, AMPLITUDE * energy)
        )
        return Weighing(change, likelihood, evidence, float(undone.max(initial=0)), expected, shift)


def _tune(drawings: Drawings, positions_m: Positions, baseline: Spectrum) -> Predictor:
    if not isinstance(drawings, BuiltDrawings):
        return ImportedPredictor(drawings, np.array(positions_m), baseline)
    structure = _structure_of(drawings, positions_m)
    return BuiltPredictor(structure, Tuner(structure, baseline).fit())


_structures: dict[tuple[str, Positions], Structure] = {}


def _structure_of(drawings: BuiltDrawings, positions_m: Positions) -> Structure:
    """Return the tables of a design, keeping the last ones for the next trial."""
    key = drawings.fingerprint, positions_m
    if key not in _structures:
        host = find_host(drawings.design, drawings.folders, no_progress)
        if len(_structures) >= STRUCTURES_KEPT:
            del _structures[next(iter(_structures))]
        _structures[key] = Structure(drawings.design, host, np.array(positions_m))
    return _structures[key]
