"""Thresholds for 1 % false calls, from the scores of comparisons that hold no damage."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from harness.detection import Detector, Finding, Survey
from harness.judging import judge
from harness.setup import Setup
from harness.training.examples import simulate_example
from harness.workers import Workers
from virtual_rig.progress import Progress
from virtual_rig.protocols import Drift
from virtual_rig.streams import derive_seed, stream

FALSE_CALL_RATE = 0.01
HEALTHY_CANISTERS = 200
BASELINE_SPLITS = 100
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


def baseline_thresholds(
    detectors: Mapping[str, Detector], baseline: Survey, inspection_repeats: int
) -> dict[str, float]:
    """Set thresholds on splits of a baseline's own repeats. It needs two or more."""
    pairs = _splits(baseline, inspection_repeats)
    return thresholds_from([judge(detectors, *pair) for pair in pairs])


def _splits(survey: Survey, inspection_repeats: int) -> Iterator[tuple[Survey, Survey]]:
    rng = stream(0, "baseline splits")
    held = min(inspection_repeats, survey.repeats // 2)
    # Sorted by content, so that the order of the files does not matter.
    order = np.argsort(survey.repeats_db.sum(axis=(1, 2)))
    for split in range(BASELINE_SPLITS):
        if split % (survey.repeats // held) == 0:
            order = rng.permutation(order)
        order = np.roll(order, held)
        yield survey.select(order[held:]), _drifted(survey.select(order[:held]), rng)


def _drifted(survey: Survey, rng: np.random.Generator) -> Survey:
    """Add the drift that repeats of one survey cannot show: stiffness, and each sensor's gain."""
    drift = Drift()
    stretch = np.sqrt(1 + drift.modulus * rng.standard_normal())
    gain_db = np.sqrt(2) * drift.gain_db * rng.standard_normal((len(survey.sensors), 1))
    lines = np.arange(len(survey.frequency_hz))
    place = np.interp(survey.frequency_hz / stretch, survey.frequency_hz, lines)
    # Move whole lines and add the mean's slope for the rest: interpolating would smooth scatter.
    nearest = np.rint(place).astype(int)
    slope_db = np.gradient(survey.magnitude_db, axis=-1)[:, nearest]
    change_db = gain_db + slope_db * (place - nearest)
    return replace(survey, h=survey.h[..., nearest] * 10 ** (change_db / 20))
