"""Root-mean-square change of the FRF, after Arcaro (2025), sections 2.5 and 3.5."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat

from harness.detection import Finding, Survey
from harness.detectors.per_sensor import change_db, judge_sensors


@dataclass
class RmseDetector:
    """Scores are in dB. A cell is named when its sensor reads ``cell_db`` or more."""

    threshold: PositiveFloat | None = None
    cell_db: PositiveFloat = 2.5

    blind_spots: ClassVar[str] = (
        "Under realistic drift it misses most single missing assemblies and slight damage that is "
        "not right above a sensor, and it can name only cells that have a sensor."
    )

    def assess(self, baseline: Survey, inspection: Survey) -> Finding:
        rmse_db = np.sqrt(np.mean(change_db(baseline, inspection) ** 2, axis=-1))
        return judge_sensors(inspection, rmse_db, self.threshold, rmse_db >= self.cell_db)
