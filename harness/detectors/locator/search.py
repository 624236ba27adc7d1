"""The set of defects that explains a change best: add the likeliest, then question the others."""

from dataclasses import dataclass

import numpy as np

from harness.detectors.locator.evidence import Change, Likelihood
from harness.detectors.locator.prediction import Defects, Predictor

FURTHER_DEFECT = 2.0
"""In thresholds: the evidence that a second defect needs, since the first is never exact."""
SWEEPS = 3


@dataclass(frozen=True, eq=False)
class Explanation:
    """``evidence`` has a (cell, kind) table for each defect, with the others held as they are."""

    defects: Defects
    evidence: list[np.ndarray]
    likelihood: Likelihood
    complete: bool
    """False if yet another defect would have been added."""


def explain(
    change: Change, predictor: Predictor, first: np.ndarray, threshold: float
) -> Explanation:
    """Search from the likeliest defect in ``first``, the evidence against a sound canister."""
    needed = FURTHER_DEFECT * threshold
    defects = dict([_best(first)])
    seen: list[Defects] = []
    while True:
        seen.append(defects)
        prediction = predictor.predict(defects)
        likelihood = Likelihood(change, prediction, list(defects.values()))
        further = likelihood.evidence(prediction)
        wants_more = bool(further.max() > needed)
        if wants_more and len(defects) < predictor.most_defects:
            if (grown := defects | dict([_best(further)])) not in seen:
                defects = grown
                continue
        revised, tables = _reconsider(likelihood, predictor, defects, needed)
        if revised in seen or len(seen) > SWEEPS * predictor.most_defects:
            return Explanation(revised, tables, likelihood, complete=not wants_more)
        defects = revised


def _reconsider(
    likelihood: Likelihood, predictor: Predictor, defects: Defects, needed: float
) -> tuple[Defects, list[np.ndarray]]:
    """Take each defect out in turn, and put the likeliest in its place if one is needed."""
    tables = []
    for cell in list(defects):
        defects = {other: kind for other, kind in defects.items() if other != cell}
        evidence = likelihood.evidence(predictor.predict(defects))
        if evidence.max() > needed or not defects:
            defects |= dict([_best(evidence)])
            tables.append(evidence)
    return defects, tables


def _best(evidence: np.ndarray) -> tuple[int, int]:
    return divmod(int(evidence.argmax()), evidence.shape[1])
