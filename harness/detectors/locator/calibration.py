"""What training learns for one set-up: how large each statistic gets on healthy canisters."""

from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter

from harness.detectors.learning import State
from harness.detectors.locator.comparison import Positions
from harness.detectors.locator.evidence import SIGNS
from harness.detectors.locator.reduction import LARGEST_SHIFT
from virtual_rig.protocols import Drift

LEEWAY = 2.0
"""How far past its limit a sign may stay once defects are fitted, as no signature is exact."""
SHARE_LEFT = 0.5
"""Nor is a change explained while this share of what stood out overall is still there."""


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
    temperature: float
    """Divides the evidence, to make probabilities that come true as often as they say."""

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

    def score(self, evidence: float, signs: np.ndarray) -> float:
        return max(evidence, self.evidence_limit * float(self.excess(signs).max()))

    def leftover(self, before: np.ndarray, after: np.ndarray) -> str:
        """Return which of ``SIGNS`` the fitted defects have failed to remove, if any."""
        was, left = self.excess(before), self.excess(after)
        failed = (left > LEEWAY) | ((left > 1) & (left > SHARE_LEFT * was))
        return SIGNS[int(np.argmax(left * failed))] if failed.any() else ""


_JSON = TypeAdapter(Calibration)
