"""Thresholds for 1 % false calls, from the scores of comparisons that hold no damage."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from harness.detection import Detector, Finding, Survey
from harness.detectors.learning import needs_samples
from harness.judging import judge
from harness.setup import Setup
from harness.training.examples import measure_healthy, simulate_example
from harness.workers import Workers
from virtual_rig.progress import Progress
from virtual_rig.streams import derive_seed

FALSE_CALL_RATE = 0.01
HEALTHY_CANISTERS = 200
HEALTHY_WITH_SAMPLES = 50
_TAIL = 0.2


@dataclass(frozen=True)
class Unprepared:
    """Stands in for a detector that could not be made ready, so that the others still run."""

    reason: str

    def assess(self, baseline: Survey, inspection: Survey) -> Finding:
        return Finding.inconclusive(self.reason)


def lacks_threshold(detector: Detector) -> bool:
    return getattr(detector, "threshold", 0) is None


def with_threshold(detector: Detector, threshold: float) -> Detector:
    ready = copy(detector)
    object.__setattr__(ready, "threshold", threshold)  # Frozen dataclasses too.
    return ready


def calibrated(detector: Detector, healthy: Sequence[Finding], margin: float = 0) -> Detector:
    """One that failed to score any healthy comparison gets no threshold, so gives no answer."""
    scores = []
    for finding in healthy:
        if finding.score is None:
            return Unprepared(f"no threshold could be set: {finding.note or 'it gives no score'}")
        scores.append(finding.score)
    return with_threshold(detector, tail_threshold(scores) + margin)


def tail_threshold(scores: Sequence[float]) -> float:
    """Extend an exponential tail from the highest fifth of the scores.

    This varies less from one sample to the next than the top few scores do. Scores that are
    mostly tied have no such tail, so the result is never below their own 98th percentile.
    """
    ordered = np.sort(scores)
    start = np.quantile(ordered, 1 - _TAIL)
    mean_excess = np.maximum(ordered - start, 0).mean() / _TAIL
    extended = start + mean_excess * np.log(_TAIL / FALSE_CALL_RATE)
    return float(max(extended, np.quantile(ordered, 1 - 2 * FALSE_CALL_RATE, method="higher")))


def small_sample_margin(scores: Sequence[float], independent: int) -> float:
    """Return how far Student's prediction limit lies beyond that for a known spread."""
    from scipy.special import ndtri, stdtrit

    if min(independent, len(scores)) < 2:
        return 0.0
    limit = stdtrit(independent - 1, 1 - FALSE_CALL_RATE) * math.sqrt(1 + 1 / independent)
    return float((limit - ndtri(1 - FALSE_CALL_RATE)) * np.std(scores, ddof=1))


def healthy_findings(
    detectors: Mapping[str, Detector], setup: Setup, workers: Workers, progress: Progress
) -> dict[str, list[Finding]]:
    """Judge simulated healthy canisters, which have the protocol's variation and drift."""
    findings: dict[str, list[Finding]] = {label: [] for label in detectors}
    for with_samples, count in ((False, HEALTHY_CANISTERS), (True, HEALTHY_WITH_SAMPLES)):
        group = {label: d for label, d in detectors.items() if needs_samples(d) == with_samples}
        if not group:
            continue
        title = f"Setting thresholds on healthy {'time records' if with_samples else 'canisters'}"
        work = partial(_judge_healthy, group, _shortened(setup, group), with_samples)
        for done, found in enumerate(workers.map(work, range(count), count), start=1):
            for label, finding in found.items():
                findings[label].append(finding)
            progress(title, done, count)
    return findings


def _shortened(setup: Setup, detectors: Mapping[str, Detector]) -> Setup:
    """Measure no longer than the detectors read."""
    settings = setup.measurement
    needed_s = max(
        getattr(detector, "seconds_read", lambda repeats: math.inf)(settings.repeats)
        for detector in detectors.values()
    )
    duration_s = min(settings.duration_s, max(needed_s, 2))
    return replace(setup, measurement=settings.model_copy(update={"duration_s": duration_s}))


def _judge_healthy(
    detectors: Mapping[str, Detector], setup: Setup, with_samples: bool, number: int
) -> dict[str, Finding]:
    simulate = measure_healthy if with_samples else simulate_example
    baseline, inspection, _ = simulate(setup, derive_seed(0, "threshold", number))
    return judge(detectors, baseline, inspection)
