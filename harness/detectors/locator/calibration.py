"""What training learns for one set-up: how large each statistic gets on healthy canisters."""

from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter

from harness.detectors.learning import State
from harness.detectors.locator.comparison import Positions
from harness.detectors.locator.evidence import SIGNS
from harness.detectors.locator.reduction import LARGEST_SHIFT
from virtual_rig.protocols import Drift

ALLOWED_LEFT = (2, 4, 30), (1, 2, 7)
"""How far a sign may stand out after defects are fitted (second row), for how far it did before.

Both are in limits. No signature is exact, so a larger change leaves more.
"""
ALLOWED_IN_A_NARROW_BAND = (3.5, 20), (3, 16)
"""More, since the baseline cannot tune the sharp modes that only uneven damage brings out."""
NARROW = SIGNS.index("a difference in one narrow band")
UNDONE_WEIGHT = 0.5
"""Damage that has gone is a change too, but is not to use up the share of false calls."""


@dataclass(frozen=True)
class Calibration:
    """``typical`` and ``limits`` hold a value for each of ``SIGNS``."""

    model: str
    fingerprint: str
    positions_m: Positions
    drift: Drift
    evidence_limit: float
    """The log likelihood ratio that 1 % of healthy canisters exceed."""
    typical: tuple[float, ...]
    limits: tuple[float, ...]
    temperatures: tuple[float, float]
    """Divide the evidence for cells and for kinds, so that probabilities mean what they say."""

    def to_state(self) -> State:
        return {"calibration": np.array(_JSON.dump_json(self).decode())}

    @classmethod
    def from_state(cls, state: State) -> "Calibration":
        return _JSON.validate_json(state["calibration"].item())

    def excess(self, signs: np.ndarray) -> np.ndarray:
        """Return ``SIGNS`` and the frequency shift on a scale from 0, typical, to 1, the limit."""
        typical, limits = (
            np.array([*self.typical, 0]),
            np.array([*self.limits, 0.99 * LARGEST_SHIFT]),
        )
        return (signs - typical[: len(signs)]) / (limits - typical)[: len(signs)]

    def score(self, evidence: float, undone: float, signs: np.ndarray) -> float:
        return max(
            evidence, undone * UNDONE_WEIGHT, self.evidence_limit * float(self.excess(signs).max())
        )

    def leftover(self, before: np.ndarray, after: np.ndarray) -> str:
        """Return which of ``SIGNS`` the fitted defects have failed to remove, if any."""
        was, left = self.excess(before), self.excess(after)
        allowed = np.interp(was, *ALLOWED_LEFT)
        allowed[NARROW] = np.interp(was[NARROW], *ALLOWED_IN_A_NARROW_BAND)
        failed = left > allowed
        return SIGNS[int(np.argmax(left * failed))] if failed.any() else ""


_JSON = TypeAdapter(Calibration)
