"""The likeliest set of missing assemblies.

Several look much like one that lies between them, so adding one at a time goes astray. Their
signatures nearly add up, which ranks thousands of sets quickly; the best are then solved exactly.
"""

import numpy as np

from harness.detectors.locator.evidence import AMPLITUDE, Change, Likelihood
from harness.detectors.locator.prediction import MISSING, Defects, Predictor

BEAM, SOLVED = 600, 24
SUSPECTS = 6


def empty_cells(change: Change, predictor: Predictor, price: float) -> Defects:
    """Return the set with the most evidence, once each cell in it has paid ``price``."""
    sound = predictor.predict({})
    likelihood = Likelihood(change, sound, [MISSING] * SUSPECTS)
    singles = sound.directions * sound.amounts[:, None, :, MISSING]
    overlap, gram = likelihood.products(singles)
    ranked = _beam(_gain(overlap, gram) - price, AMPLITUDE**2 * gram, predictor.most_defects)
    rivals = [dict.fromkeys(cells, MISSING) for cells in ranked[:SOLVED]]
    gains = _gain(*likelihood.products(np.dstack([predictor.change(rival) for rival in rivals])))
    return rivals[np.argmax(gains - price * np.array([len(rival) for rival in rivals]))]


def _gain(overlap: np.ndarray, gram: np.ndarray) -> np.ndarray:
    return AMPLITUDE * overlap - AMPLITUDE**2 * gram.diagonal() / 2


def _beam(alone: np.ndarray, clash: np.ndarray, most: int) -> list[tuple[int, ...]]:
    """Rank sets by the sum of their members' values ``alone``, less the ``clash`` of each pair."""
    sets, values = np.empty((1, 0), int), np.zeros(1)
    found: list[tuple[float, tuple[int, ...]]] = []
    for _ in range(min(most, len(alone))):
        grown = values[:, None] + alone - clash[sets].sum(axis=1)
        np.put_along_axis(grown, sets, -np.inf, axis=1)
        kept = min(BEAM, np.isfinite(grown).sum())
        best = np.argpartition(-grown, kept - 1, axis=None)[:kept]
        larger = np.column_stack([sets[best // len(alone)], best % len(alone)])
        sets, first = np.unique(np.sort(larger, axis=1), axis=0, return_index=True)
        values = grown.ravel()[best[first]]
        found += zip(values.tolist(), map(tuple, sets.tolist()), strict=True)
    return [cells for _, cells in sorted(found, reverse=True)]
