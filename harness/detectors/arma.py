"""A t-test on a feature of ARMA models of the time records, after Arcaro (2025), chapter 4."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.special import stdtr, stdtrit

from harness.detection import Finding, Survey
from harness.detectors.learning import NO_SAMPLES
from harness.detectors.per_sensor import judge_sensors
from harness.signal.arma import MAX_ORDER, fit_arma, select_orders

_STEADY_SHARE = 0.9
"""The ends of a record hold the drive's ramps."""
_AIC_CANDIDATES = [(p, q) for p in range(20, 101, 20) for q in range(0, 41, 10)]


@dataclass
class ArmaDetector:
    """A sensor's score is the size of the t statistic between its two sets of segments.

    By default the segments are spread over all repeats, and the threshold is set on healthy
    canisters. The ``published`` test takes one record of each survey and tests each sensor at
    ``alpha``, which allows neither for scatter and drift nor for the number of sensors.
    """

    threshold: PositiveFloat | None = None
    test: Literal["calibrated", "published"] = "calibrated"
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    orders: (
        tuple[Annotated[int, Field(ge=3, le=MAX_ORDER)], Annotated[int, Field(ge=0, le=MAX_ORDER)]]
        | Literal["aic"]
    ) = (100, 30)
    segments: Annotated[int, Field(ge=3, le=1000)] = 30
    segment_s: PositiveFloat = 2.0

    needs_samples: ClassVar[bool] = True
    blind_spots: ClassVar[str] = (
        "On simulated canisters with drift it misses nearly all damage, even blocks of four "
        "missing assemblies. Its published test flags most healthy canisters."
    )

    def __post_init__(self) -> None:
        if self.test == "published" and self.threshold is None:
            self.threshold = float(stdtrit(2 * self.segments - 2, 1 - self.alpha / 2))

    def seconds_read(self, repeats: int) -> float:
        """How long a record must be for whole segments. The rest of a longer one is not read."""
        return self._per_record(repeats) * self.segment_s / _STEADY_SHARE

    def assess(self, baseline: Survey, inspection: Survey) -> Finding:
        if not baseline.measurements or not inspection.measurements:
            return Finding.inconclusive(NO_SAMPLES)
        (before, before_hz), (after, after_hz) = self._cut(baseline), self._cut(inspection)
        if len(rates_hz := {round(rate_hz, 1) for rate_hz in before_hz + after_hz}) > 1:
            return Finding.inconclusive(f"the records differ in rate: {sorted(rates_hz)} Hz")
        length = min(segment.shape[1] for segment in before + after)
        if self.orders == "aic":
            p, q = select_orders(before[0][:, :length], _AIC_CANDIDATES)
        else:
            p, q = self.orders
        features = [
            np.array([[damage_feature(fit_arma(y[:length], p, q).ar) for y in s] for s in segments])
            for segments in (before, after)
        ]
        t, freedom = t_statistic(*features)
        finding = judge_sensors(inspection, np.abs(t), self.threshold, np.isfinite(t))
        if finding.score is None:
            return finding
        details = {
            "orders": [p, q],
            "p_values": (2 * stdtr(freedom, -np.abs(t))).tolist(),
            "dsf_baseline": features[0].T.round(5).tolist(),
            "dsf_inspection": features[1].T.round(5).tolist(),
        }
        return replace(finding, details=details)

    def _per_record(self, repeats: int) -> int:
        return math.ceil(self.segments / (1 if self.test == "published" else repeats))

    def _cut(self, survey: Survey) -> tuple[list[np.ndarray], list[float]]:
        """Return segments shaped (sensor, sample) from the middle of each record, and the rates."""
        count = self._per_record(survey.repeats)
        segments, rates_hz = [], []
        for record in survey.measurements[:1] if self.test == "published" else survey.measurements:
            samples = record.responses.shape[1]
            steady = int(_STEADY_SHARE * samples)
            length = min(round(self.segment_s * record.rate_hz), steady // count)
            start = (samples - count * length) // 2
            segments += np.hsplit(record.responses[:, start : start + count * length].copy(), count)
            rates_hz.append(record.rate_hz)
        return segments, rates_hz


def damage_feature(ar: np.ndarray) -> float:
    """Return the first autoregressive coefficient over the length of the first three."""
    return float(ar[0] / np.linalg.norm(ar[:3]))


def t_statistic(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, int]:
    """Return Student's two-sample t for each column, and its degrees of freedom."""
    freedom = len(before) + len(after) - 2
    pooled = (len(before) * before.var(axis=0) + len(after) * after.var(axis=0)) / freedom
    error = np.sqrt(pooled * (1 / len(before) + 1 / len(after)))
    with np.errstate(divide="ignore", invalid="ignore"):
        return (before.mean(axis=0) - after.mean(axis=0)) / error, freedom
