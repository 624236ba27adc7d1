"""How often a detector is right. No trial is dropped: one without an answer is a miss."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from harness.detection import Finding
from harness.result import Metrics, Rate, Rates, TrialResult, TruthSummary
from harness.scoring.confidence import lower_bound, upper_bound
from virtual_rig.canister.layout import Layout, quarter_of

Answer = tuple[TruthSummary, Finding]
_UNANSWERED = Finding.inconclusive("the measurement is invalid")


def answers_of(trials: Iterable[TrialResult], detector: str) -> list[Answer]:
    return [
        (trial.truth, trial.findings.get(detector, _UNANSWERED))
        for trial in trials
        if trial.truth and not trial.expects_invalid
    ]


def measure_detector(trials: Sequence[TrialResult], detector: str, layout: Layout) -> Metrics:
    by_case: dict[str, list[Answer]] = defaultdict(list)
    for trial in trials:
        by_case[trial.case] += answers_of([trial], detector)
    answers = answers_of(trials, detector)
    by_cell = defaultdict(list)
    for truth, finding in answers:
        if len(truth.cells) == 1:
            by_cell[truth.cells[0]].append(bool(finding.damaged))
    curve = roc(answers)
    return Metrics(
        **dict(_rates(answers, layout)),
        macro_f1=macro_f1(severity_confusion(answers)),
        auc=None if curve is None else float(np.trapezoid(curve[1], curve[0])),
        cases={case: _rates(found, layout) for case, found in by_case.items() if found},
        cells={c: _rate(sum(by_cell[c]), len(by_cell[c])) for c in layout.cells if c in by_cell},
    )


def _rates(answers: Sequence[Answer], layout: Layout) -> Rates:
    def quarters(cells: Iterable[str]) -> set[int]:
        return {quarter_of(*layout.cells[cell]) for cell in cells}

    damaged = [(truth, finding) for truth, finding in answers if truth.cells]
    found = [(truth, finding) for truth, finding in damaged if finding.damaged]
    healthy = [f for truth, f in answers if not truth.cells and f.damaged is not None]
    graded = len(damaged) if any(finding.severity for _, finding in answers) else 0
    right_quarter = sum(
        (set(f.quarters or ()) or quarters(f.cells or ())) == quarters(t.cells) for t, f in found
    )
    return Rates(
        detection=_rate(len(found), len(damaged)),
        false_calls=_rate(sum(bool(f.damaged) for f in healthy), len(healthy), is_error=True),
        exact_cell=_rate(sum(set(f.cells or ()) == set(t.cells) for t, f in found), len(damaged)),
        quarter=_rate(right_quarter, len(damaged)),
        severity=_rate(sum(f.severity == t.severity for t, f in found), graded),
        unanswered=sum(finding.damaged is None for _, finding in answers),
    )


def _rate(count: int, trials: int, *, is_error: bool = False) -> Rate:
    if not trials:
        return Rate(count=0, trials=0, rate=None, bound=None)
    bound = upper_bound(count, trials) if is_error else lower_bound(count, trials)
    return Rate(count=count, trials=trials, rate=count / trials, bound=bound)


def severity_confusion(answers: Sequence[Answer]) -> Counter[tuple[str, str]]:
    """Count (true, found) pairs, or nothing for a detector that gives no severities."""
    if not any(finding.severity for _, finding in answers):
        return Counter()
    return Counter(
        (truth.severity, finding.severity or ("none" if finding.damaged is False else "unknown"))
        for truth, finding in answers
    )


def macro_f1(confusion: Counter[tuple[str, str]]) -> float | None:
    """Return the mean F1 over the classes that truly occur."""
    true, found = Counter[str](), Counter[str]()
    for (truth, finding), count in confusion.items():
        true[truth] += count
        found[finding] += count
    scores = [2 * confusion[name, name] / (true[name] + found[name]) for name in sorted(true)]
    return float(np.mean(scores)) if scores else None


def roc(answers: Sequence[Answer]) -> tuple[np.ndarray, np.ndarray] | None:
    """Return false-call and detection rates for every threshold, from the strictest down."""
    scores = [(bool(t.cells), -np.inf if f.score is None else f.score) for t, f in answers]
    damaged = np.sort([score for is_damaged, score in scores if is_damaged])
    healthy = np.sort([s for is_damaged, s in scores if not is_damaged and s > -np.inf])
    if not len(damaged) or not len(healthy):
        return None
    thresholds = np.append(np.inf, np.unique(np.concatenate([damaged, healthy]))[::-1])
    thresholds = thresholds[thresholds > -np.inf]
    false_calls, detection = (
        1 - np.searchsorted(s, thresholds) / len(s) for s in (healthy, damaged)
    )
    return false_calls, detection
