"""Checks on the FRFs of a survey, and on whether two surveys can be compared."""

import numpy as np

from harness.detection import Survey
from harness.measurement import Problem

MIN_COHERENCE = 0.5


def check_survey(survey: Survey) -> list[Problem]:
    """Check a survey that is cut to the band in which it will be judged."""
    problems = []
    for index, sensor in enumerate(survey.sensors):
        if not np.isfinite(survey.repeats_db[:, index]).all():
            problems.append(Problem("non_finite", sensor, "its FRF is zero or not a number"))
        elif survey.coherence is not None:
            worst = np.median(survey.coherence[:, index], axis=-1).min()
            if not worst >= MIN_COHERENCE:
                message = f"its median coherence is {worst:.2f}; check its cable and mounting"
                problems.append(Problem("low_coherence", sensor, message))
    return problems


def check_pair(baseline: Survey, inspection: Survey) -> list[Problem]:
    """Check two surveys that have each passed on their own."""
    same_lines = np.array_equal(baseline.frequency_hz, inspection.frequency_hz)
    if baseline.sensors != inspection.sensors or not same_lines:
        return [Problem("layout", None, "the sensors or the rate differ from the baseline's")]
    return []
