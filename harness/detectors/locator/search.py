"""The set of defects that explains a change best: add the likeliest, then question the others."""

from dataclasses import dataclass

import numpy as np

from harness.detectors.locator.empty_cells import empty_cells
from harness.detectors.locator.evidence import Change, Likelihood
from harness.detectors.locator.prediction import MISSING, Defects, Predictor

FURTHER_DEFECT = 1.0
"""Each defect raises the evidence that the next needs by this many thresholds: none is exact."""
BESIDE_MISSING = 0.08
"""The share of a missing assembly's evidence that its error can lend to a slight defect."""
MOST_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class Explanation:
    """``evidence`` has a (cell, kind) table for each defect, with the others held as they are."""

    defects: Defects
    evidence: list[np.ndarray]
    likelihood: Likelihood
    complete: bool
    """False if there may be more defects than the search can hold."""
    doubtful: Defects
    """Slight defects that may be no more than the error of a missing assembly's signature."""


def explain(
    change: Change, predictor: Predictor, first: np.ndarray, threshold: float
) -> Explanation:
    """Search from the likeliest defect in ``first``, the evidence against a sound canister."""
    defects = dict([_best(first)])
    price = (1 + FURTHER_DEFECT) * threshold
    seen: list[Defects] = []
    doubtful: Defects = {}
    while True:
        seen.append(defects)
        prediction = predictor.predict(defects)
        likelihood = Likelihood(change, prediction, defects.values())
        further = likelihood.evidence(prediction)
        wants_more = bool(further.max() > _needed(defects, threshold))
        if wants_more and len(defects) < predictor.most_defects:
            emptied = empty_cells(change, predictor, price) if len(seen) == 1 else {}
            grown = emptied if len(emptied) > 1 else defects | dict([_best(further)])
            if grown not in seen:
                defects = grown
                continue
        revised, tables, doubts = _reconsider(
            likelihood, predictor, defects, threshold, first.max()
        )
        doubtful |= doubts
        if revised in seen or len(seen) >= MOST_ROUNDS:
            full = 1 < predictor.most_defects == len(revised)
            doubtful = {cell: kind for cell, kind in doubtful.items() if cell not in revised}
            return Explanation(revised, tables, likelihood, not (wants_more or full), doubtful)
        defects = revised


def _needed(others: Defects, threshold: float) -> float:
    return threshold * (1 + FURTHER_DEFECT * len(others))


def _reconsider(
    likelihood: Likelihood,
    predictor: Predictor,
    defects: Defects,
    threshold: float,
    strongest: float,
) -> tuple[Defects, list[np.ndarray], Defects]:
    """Take each defect out in turn, and put the likeliest in its place if one is needed."""
    tables, doubtful = [], []
    for cell in list(defects):
        defects = {other: kind for other, kind in defects.items() if other != cell}
        evidence = likelihood.evidence(predictor.predict(defects))
        needed = _needed(defects, threshold)
        if MISSING in defects.values() and _best(evidence)[1] != MISSING:
            needed += BESIDE_MISSING * strongest
        if not defects or evidence.max() > needed:
            defects |= dict([_best(evidence)])
            tables.append(evidence)
        elif evidence.max() > _needed(defects, threshold):
            doubtful.append(_best(evidence))
    return defects, tables, dict(doubtful)


def _best(evidence: np.ndarray) -> tuple[int, int]:
    return divmod(int(evidence.argmax()), evidence.shape[1])
