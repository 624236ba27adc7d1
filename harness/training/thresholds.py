"""Thresholds for 1 % false calls, from the scores of comparisons that hold no damage."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from harness.detection import Detector, Finding
from harness.judging import judge
from harness.setup import Setup
from harness.training.examples import simulate_example
from harness.workers import Workers
from virtual_rig.progress import Progress
from virtual_rig.streams import derive_seed

FALSE_CALL_RATE = 0.01
HEALTHY_CANISTERS = 200
_TAIL = 0.2


def tail_threshold(scores: Sequence[float]) -> float:
    """Extend an exponential tail from the highest fifth of the scores.

    This varies less from one sample to the next than the top few scores do.
    """
    start = np.quantile(scores, 1 - _TAIL)
    mean_excess = np.maximum(np.subtract(scores, start), 0).mean() / _TAIL
    return float(start + mean_excess * np.log(_TAIL / FALSE_CALL_RATE))


def thresholds_from(findings: Sequence[Mapping[str, Finding]]) -> dict[str, float]:
    """A detector that failed to score any comparison gets no threshold, so can give no answer."""
    scores = {name: [found[name].score for found in findings] for name in findings[0]}
    return {
        name: tail_threshold(sorted(score for score in values if score is not None))
        for name, values in scores.items()
        if None not in values
    }


def protocol_thresholds(
    detectors: Mapping[str, Detector], setup: Setup, workers: Workers, progress: Progress
) -> dict[str, float]:
    """Set thresholds on simulated healthy canisters, with the protocol's variation and drift."""
    findings = []
    work = partial(_judge_healthy, detectors, setup)
    for found in workers.map(work, range(HEALTHY_CANISTERS), HEALTHY_CANISTERS):
        findings.append(found)
        progress("Setting thresholds on healthy canisters", len(findings), HEALTHY_CANISTERS)
    return thresholds_from(findings)


def _judge_healthy(
    detectors: Mapping[str, Detector], setup: Setup, number: int
) -> dict[str, Finding]:
    baseline, inspection, _ = simulate_example(setup, derive_seed(0, "threshold", number))
    return judge(detectors, baseline, inspection)
