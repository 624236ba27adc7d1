"""The mean of a Gaussian fitted to the FRF's change, after Arcaro (2025), section 3.5."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat

from harness.detection import Finding, Survey
from harness.detectors.per_sensor import change_db, judge_sensors


@dataclass
class MeanShiftDetector:
    """Scores are the size of the mean in dB.

    The plate moves more where an assembly is gone, so a cell is named when its sensor's level has
    risen by ``cell_db`` or more.
    """

    threshold: PositiveFloat | None = None
    cell_db: PositiveFloat = 1.0

    blind_spots: ClassVar[str] = (
        "It misses changes that raise some frequencies and lower others, which includes most "
        "slight damage and anything far from a sensor, and it reads a gain error as damage."
    )

    def assess(self, baseline: Survey, inspection: Survey) -> Finding:
        change = change_db(baseline, inspection)
        mean_db = change.mean(axis=-1)
        finding = judge_sensors(
            inspection, np.abs(mean_db), self.threshold, -mean_db >= self.cell_db
        )
        if finding.score is None:
            return finding
        fit = {"mean_db": mean_db.tolist(), "deviation_db": change.std(axis=-1).tolist()}
        return replace(finding, details=fit)
