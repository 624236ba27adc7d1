"""Root-mean-square change of the FRF, after Arcaro (2025), sections 2.5 and 3.5."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat

from harness.detection import Finding, Survey
from harness.detectors.per_sensor import change_db, judge_sensors


@dataclass
class RmseDetector:
    """Scores are in dB. A cell is named when its sensor reads ``cell_db`` beyond the scatter.

    In the model, sensors under a block of missing assemblies mostly read above the default, and
    those two cells or more away below it.
    """

    threshold: PositiveFloat | None = None
    cell_db: PositiveFloat = 2.2

    blind_spots: ClassVar[str] = (
        "Under realistic drift it misses most single missing assemblies and slight damage that is "
        "not right above a sensor, and it can name only cells that have a sensor."
    )

    def assess(self, baseline: Survey, inspection: Survey) -> Finding:
        mean_square = np.mean(change_db(baseline, inspection) ** 2, axis=-1)
        beyond_scatter = mean_square - _variance_of_mean(baseline) - _variance_of_mean(inspection)
        over_damage = beyond_scatter >= self.cell_db**2
        return judge_sensors(inspection, np.sqrt(mean_square), self.threshold, over_damage)


def _variance_of_mean(survey: Survey) -> np.ndarray | float:
    if survey.repeats == 1:
        return 0.0
    return survey.repeats_db.var(axis=0, ddof=1).mean(axis=-1) / survey.repeats
