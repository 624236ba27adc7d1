"""Probabilities for cells and damage modes, given that there is damage."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from harness.detectors.locator.prediction import Predictor
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.layout import Layout

COVERAGE = 0.95
SURE = 0.6
"""The least probability of a named cell. Above a half, so that a mirror image is no guess."""
SMALLEST_SHOWN = 0.001
EVIDENCE_AT_DOUBLE_TEMPERATURE = 60.0
"""A signature's error grows with its size, so strong evidence is discounted more."""


def probabilities(evidence: np.ndarray, for_cells: float, for_kinds: float) -> np.ndarray:
    """Return one defect's (cell, kind) probabilities, all having been equally likely before."""
    discount = 1 + max(evidence.max(), 0) / EVIDENCE_AT_DOUBLE_TEMPERATURE
    evidence = np.maximum(evidence.astype(float) / discount, -1e9)
    cells = softmax(evidence / for_cells).sum(axis=1, keepdims=True)
    return cells * softmax(evidence / for_kinds, axis=1)


class Beliefs:
    """Each defect's place is judged with the others held where they are likeliest."""

    def __init__(
        self,
        predictor: Predictor,
        evidence: Sequence[np.ndarray],
        temperatures: tuple[float, float],
        layout: Layout,
    ) -> None:
        self._predictor = predictor
        evidence = sorted(evidence, key=lambda table: -table.max())
        self._tables = [probabilities(table, *temperatures) for table in evidence]
        self.likeliest: list[Damage] = []
        held: list[Damage] = []
        for table in self._tables:
            ranked = np.argsort(-table.sum(axis=1), kind="stable")
            reached = np.cumsum(table.sum(axis=1)[ranked])
            needed = 1 + np.searchsorted(reached, 1 - (1 - COVERAGE) / len(evidence))
            damage = predictor.damage(ranked[0], table[ranked[0]].argmax())
            if _may_be_an_echo(damage[0], self.likeliest, layout):
                table /= 2
            self.likeliest += damage
            held += [defect for column in ranked[:needed] for defect in predictor.damage(column, 0)]
        self.cell_set = list(dict.fromkeys(defect.cell for defect in held))
        self.is_sure = all(table.sum(axis=1).max() >= SURE for table in self._tables)

    def details(self) -> dict[str, Any]:
        cells: dict[str, float] = defaultdict(float)
        modes: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for table in self._tables:
            for column, kind in np.argwhere(table > SMALLEST_SHOWN / 100):
                damage = self._predictor.damage(column, kind)
                for defect in damage:
                    modes[defect.cell][defect.mode] += table[column, kind]
                for cell in {defect.cell for defect in damage}:
                    cells[cell] += table[column, kind]
        shown = _shown(cells)
        return {
            "cell_probabilities": shown,
            "mode_probabilities": {cell: _shown(modes[cell]) for cell in shown},
            "cell_set": self.cell_set,
        }


def _may_be_an_echo(defect: Damage, stronger: list[Damage], layout: Layout) -> bool:
    """A defect of no listed kind looks like a listed one with a slight one beside it."""
    gaps_m = [math.dist(layout.cells[defect.cell], layout.cells[other.cell]) for other in stronger]
    return (
        defect.mode != "missing_assembly" and min(gaps_m, default=math.inf) < 1.5 * layout.pitch_m
    )


def _shown(chances: dict[str, float]) -> dict[str, float]:
    """Largest first, and never 1: no model deserves that."""
    ranked = sorted(chances.items(), key=lambda pair: (-pair[1], pair[0]))
    top = 1 - SMALLEST_SHOWN
    return {name: round(min(float(p), top), 3) for name, p in ranked if p >= SMALLEST_SHOWN}
