"""Whether detectors beat chance on canisters whose damage is only a label."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from harness.result import Check, TrialResult
from harness.scoring.metrics import Answer, answers_of
from virtual_rig.canister.damage import SEVERITIES
from virtual_rig.streams import stream

SIGNIFICANCE = 0.01
PERMUTATIONS = 9999
_NAME = "Leak control"


def check_for_leaks(trials: Sequence[TrialResult], detectors: Sequence[str]) -> Check:
    """Test each detector's AUC and macro-F1 by permuting the labels, at 1 % for all together."""
    answers = {
        detector: [a for a in answers_of(trials, detector) if a[1].damaged is not None]
        for detector in detectors
    }
    tests = {
        f"{detector} {statistic}": tested
        for detector in detectors
        for statistic, test in (("AUC", _test_auc), ("macro-F1", _test_macro_f1))
        if (tested := test(answers[detector]))
    }
    level = SIGNIFICANCE / max(len(tests), 1)
    leaks = {name: test for name, test in tests.items() if test[1] <= level}
    if not leaks and _least_p(answers[detectors[0]]) > level:
        summary = (
            f"Not even a perfect score would show a leak: {detectors[0]} answered too few healthy "
            "or damaged trials."
        )
        return Check(name=_NAME, outcome="error", summary=summary)
    figures = "; ".join(
        f"{n} {value:.2f} (p = {p:.2g})" for n, (value, p) in (leaks or tests).items()
    )
    if not leaks:
        summary = f"With the damage taken out, every score is at chance: {figures}."
        return Check(name=_NAME, outcome="pass", summary=summary)
    summary = (
        f"With the damage taken out, scores stay above chance: {figures}. Something other than "
        "the damage gives the label away, such as noise that depends on it, so these rates "
        "overstate the detectors."
    )
    return Check(name=_NAME, outcome="fail", summary=summary)


def _least_p(answers: Sequence[Answer]) -> float:
    """Return the chance of sorting the trials rightly by guessing."""
    grades = any(finding.severity for _, finding in answers)
    labels = Counter(truth.severity if grades else bool(truth.cells) for truth, _ in answers)
    alike = sum(math.lgamma(count + 1) for count in labels.values())
    return math.exp(alike - math.lgamma(len(answers) + 1))


def _test_auc(answers: Sequence[Answer]) -> tuple[float, float] | None:
    from scipy.stats import rankdata  # Slow to import, and few runs need it.

    damaged = np.array([bool(truth.cells) for truth, _ in answers])
    if damaged.all() or not damaged.any():
        return None
    ranks = rankdata([float(bool(f.damaged)) if f.score is None else f.score for _, f in answers])
    positives, negatives = damaged.sum(), (~damaged).sum()
    return _permute(damaged, lambda d: ((d @ ranks) / positives - (positives + 1) / 2) / negatives)


def _test_macro_f1(answers: Sequence[Answer]) -> tuple[float, float] | None:
    if not any(finding.severity for _, finding in answers):
        return None
    true = np.array([SEVERITIES.index(truth.severity) for truth, _ in answers], np.int8)
    found = np.array([SEVERITIES.index(f.severity or "none") for _, f in answers], np.int8)

    def macro_f1(labels: np.ndarray) -> np.ndarray:
        scores = [
            2 * ((labels == c) & (found == c)).sum(-1) / ((true == c).sum() + (found == c).sum())
            for c in np.unique(true)
        ]
        return np.mean(scores, axis=0)

    return _permute(true, macro_f1)


def _permute(
    labels: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray]
) -> tuple[float, float]:
    from scipy.stats import permutation_test

    test = permutation_test(
        (labels,),
        lambda shuffled, axis: statistic(shuffled),
        permutation_type="pairings",
        vectorized=True,
        n_resamples=PERMUTATIONS,
        batch=200,
        alternative="greater",
        rng=stream(0, "leak control"),
    )
    return float(test.statistic), float(test.pvalue)
