"""From the evidence to a finding, with the limits and the calibration that training has set."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from pydantic import PositiveFloat
from scipy.optimize import linear_sum_assignment

from harness.detection import Finding, Survey
from harness.detectors.learning import Learner
from harness.detectors.locator.beliefs import Beliefs
from harness.detectors.locator.calibration import Calibration
from harness.detectors.locator.comparison import TunedModel, Weighing
from harness.detectors.locator.evidence import SIGNS
from harness.detectors.locator.prediction import MISSING
from harness.detectors.locator.reduction import LARGEST_SHIFT, Reducer
from harness.detectors.locator.search import explain
from virtual_rig.canister.damage import severity_of
from virtual_rig.canister.drawings import Drawings, load_drawings
from virtual_rig.canister.layout import quarter_of
from virtual_rig.canister.variation import MODULUS_PER_KELVIN
from virtual_rig.errors import InputError

SAME_PLACE_M = 0.005
CLEAR_OF_THRESHOLD = 3
SHIFT_WORTH_A_NOTE = 0.004
UNDONE = "it looks like damage in the baseline that has since gone"


@dataclass
class Locator(Learner):
    """Weighs every defect in every cell against drift, with a model tuned to the baseline.

    The score is the log likelihood ratio of the likeliest single defect, or more if the change
    is unlike both drift and damage.
    """

    threshold: PositiveFloat | None = None

    blind_spots: ClassVar[str] = (
        "It misses most missing grids and some single missing rods, and sees less with fewer "
        "sensors or repeats. It takes an even shift of all frequencies by up to 2 % for "
        "temperature, and ignores the lowest twentieth of the band."
    )

    def assess(self, baseline: Survey, inspection: Survey) -> Finding:
        if not self.state:
            raise InputError("the detector has not been trained")
        calibration = Calibration.from_state(self.state)
        drawings = _drawings(calibration.model, calibration.fingerprint)
        before, after = (_order_of(survey, calibration) for survey in (baseline, inspection))
        if unusable := _unusable(baseline) or _unusable(inspection):
            return Finding.inconclusive(f"no usable FRF from {', '.join(unusable)}")
        model = TunedModel(drawings, calibration.positions_m, Reducer(baseline, before))
        weighing = model.weigh(Reducer(inspection, after), calibration.drift)

        names, likelihood = [inspection.sensors[index] for index in after], weighing.likelihood
        score = calibration.score(weighing.strongest, weighing.undone, _signs(weighing))
        finding = Finding(
            None,
            score,
            sensor_scores=dict(zip(names, likelihood.sensor_residuals.tolist(), strict=True)),
            threshold=self.threshold,
            details={"model_misfit": round(model.misfit.typical, 3)},
        )
        if self.threshold is None:
            return replace(finding, note="it has no threshold")
        if not model.misfit.is_acceptable:
            complaint = model.misfit.describe([baseline.sensors[index] for index in before])
            complaint += "; check the sensors' places and order, or run `canister-hil model update`"
            if score > self.threshold:
                return _unexplained(finding, complaint)
            return replace(finding, note=complaint)
        if score <= self.threshold:
            notes = _warmth(weighing), _out_of_reach(model, weighing, self.threshold)
            note = "; ".join(filter(None, notes))
            return replace(finding, damaged=False, severity="none", cells=(), note=note)
        return self._locate(finding, model, weighing, calibration, drawings)

    def _locate(
        self,
        finding: Finding,
        model: TunedModel,
        weighing: Weighing,
        calibration: Calibration,
        drawings: Drawings,
    ) -> Finding:
        if abs(weighing.shift) >= LARGEST_SHIFT:
            return _unexplained(finding, "all frequencies have moved by more than 2 %")
        if weighing.strongest <= min(self.threshold or 0, calibration.evidence_limit):
            if weighing.undone > calibration.evidence_limit:
                return _unexplained(finding, UNDONE)
            worst = SIGNS[int(np.argmax(calibration.excess(_signs(weighing))[:-1]))]
            return _unexplained(finding, f"it is like no known defect, and shows as {worst}")
        found = explain(
            weighing.change, model.predictor, weighing.evidence, calibration.evidence_limit
        )
        if weighing.undone > max(weighing.strongest, sum(table.max() for table in found.evidence)):
            return _unexplained(finding, UNDONE)
        if not found.complete:
            return _unexplained(finding, "it would take more defects than the search allows")
        if leftover := calibration.leftover(weighing.likelihood.signs, found.likelihood.signs):
            return _unexplained(finding, f"the likeliest defects still leave {leftover}")

        beliefs = Beliefs(
            model.predictor, found.evidence, calibration.temperatures, drawings.layout
        )
        details: dict[str, Any] = {**finding.details, **beliefs.details()}
        doubtful = [d for defect in found.doubtful.items() for d in model.predictor.damage(*defect)]
        candidates = list(dict.fromkeys([*beliefs.cell_set, *(defect.cell for defect in doubtful)]))
        details["cell_set"], damage = candidates, beliefs.likeliest
        finding = replace(finding, damaged=True, severity=severity_of(damage), details=details)
        if not beliefs.is_sure:
            return replace(finding, note=f"the cell is uncertain: {', '.join(candidates)}")
        cells = tuple(dict.fromkeys(defect.cell for defect in damage))
        return replace(
            finding,
            cells=cells,
            quarters=sorted({quarter_of(*drawings.layout.cells[cell]) for cell in cells}),
            note=f"likeliest: {'; '.join(map(str, damage))}"
            + "".join(f"; possibly also {defect}" for defect in doubtful),
        )


def _signs(weighing: Weighing) -> np.ndarray:
    return np.append(weighing.likelihood.signs, abs(weighing.shift))


def _unexplained(finding: Finding, reason: str) -> Finding:
    details = {**finding.details, "unexplained": True}
    note = f"a change that it cannot explain: {reason}"
    return replace(finding, damaged=True, note=note, details=details)


def _warmth(weighing: Weighing) -> str:
    if abs(weighing.shift) < SHIFT_WORTH_A_NOTE:
        return ""
    kelvin = 2 * weighing.shift / MODULUS_PER_KELVIN
    return (
        f"all frequencies moved by {100 * weighing.shift:+.1f} %, "
        f"which is taken for a change of {kelvin:+.0f} K"
    )


def _out_of_reach(model: TunedModel, weighing: Weighing, threshold: float) -> str:
    """Warn when these sensors, at this noise, would not show even a missing assembly."""
    expected = weighing.expected[:, MISSING]
    if not (faint := int(np.sum(expected < CLEAR_OF_THRESHOLD * threshold))):
        return ""
    example = "; ".join(map(str, model.predictor.damage(int(expected.argmin()), MISSING)))
    return f"these surveys could miss {faint} of {len(expected)} cases such as {example}"


@lru_cache(maxsize=4)
def _drawings(model: str, fingerprint: str) -> Drawings:
    drawings = load_drawings(model or None)
    if drawings.fingerprint != fingerprint:
        raise InputError(f"the model {model or 'mock-up'} has changed since training; train again")
    return drawings


def _order_of(survey: Survey, calibration: Calibration) -> np.ndarray:
    """Return the index in the survey of each sensor that the detector was prepared for."""
    if survey.positions_m is None:
        raise InputError("it needs the sensors' positions; give --bench or --position")
    prepared_m = np.array(calibration.positions_m)
    gaps_m = np.linalg.norm(prepared_m[:, None] - survey.positions_m, axis=2)
    rows, order = linear_sum_assignment(gaps_m)
    if len(prepared_m) != len(survey.sensors) or gaps_m[rows, order].max() > SAME_PLACE_M:
        raise InputError("it was prepared for sensors in other places; prepare it for these")
    return order


def _unusable(survey: Survey) -> list[str]:
    h = survey.h[..., survey.frequency_hz > 0]
    usable = np.isfinite(h).all(axis=(0, 2)) & (h != 0).all(axis=(0, 2))
    return [name for name, good in zip(survey.sensors, usable, strict=True) if not good]
