"""Pass, fail, invalid or error: for a trial, and for all of them together."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from harness.detection import Finding, Truth
from harness.measurement import Problem
from harness.result import Check, Outcome, Rates, Requirement, TrialResult

_WORST_FIRST: tuple[Outcome, ...] = ("error", "invalid", "fail", "pass")


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=_WORST_FIRST.index, default="pass")


def describe(finding: Finding) -> str:
    if finding.damaged is None:
        return f"no answer: {finding.note}"
    if not finding.damaged:
        return "no change detected"
    severity = f"{finding.severity} " if finding.severity else ""
    return f"{severity}damage" + (f" at {', '.join(finding.cells)}" if finding.cells else "")


def judge_trial(
    truth: Truth | None,
    problems: Sequence[Problem],
    findings: Mapping[str, Finding],
    *,
    expects_invalid: bool = False,
) -> tuple[Outcome, str]:
    """The first detector decides. Without a truth, as in an analysis, damage is a fail."""
    if problems:
        reason = "; ".join(map(str, problems))
        return (
            ("pass", f"invalid, as expected: {reason}") if expects_invalid else ("invalid", reason)
        )
    if expects_invalid:
        return "fail", "the measurement should have been refused as invalid, and was accepted"
    finding = next(iter(findings.values()))
    if finding.damaged is None:
        return "error", describe(finding)
    if truth is None:
        return "fail" if finding.damaged else "pass", describe(finding)
    if mistake := _mistake(truth, finding):
        return "fail", f"{describe(finding)}, but {mistake}"
    return "pass", describe(finding)


def _mistake(truth: Truth, finding: Finding) -> str:
    if finding.damaged and not truth.damaged:
        return "the canister is healthy"
    wrong_cells = finding.cells is not None and set(finding.cells) != set(truth.cells)
    if finding.damaged != truth.damaged or wrong_cells:
        return f"the damage is at {', '.join(truth.cells)}"
    if finding.severity not in (None, truth.severity):
        return f"the severity is {truth.severity}"
    return ""


def check_requirements(targets: Mapping[str, float], rates: Rates) -> tuple[Requirement, ...]:
    requirements = []
    for name, target in targets.items():
        bound = getattr(rates, name).bound
        met = bound is not None and (bound <= target if name == "false_calls" else bound >= target)
        requirements.append(Requirement(name=name, target=target, bound=bound, met=met))
    return tuple(requirements)


def deciding_trials(
    trials: Sequence[TrialResult], requirements: Sequence[Requirement]
) -> list[TrialResult]:
    """With requirements the bounds decide, but a bad measurement must still always be refused."""
    return [trial for trial in trials if trial.expects_invalid or not requirements]


def judge_run(
    trials: Sequence[TrialResult], requirements: Sequence[Requirement], checks: Sequence[Check]
) -> tuple[Outcome, str]:
    outcomes = [trial.outcome for trial in deciding_trials(trials, requirements)]
    outcomes += [check.outcome for check in checks]
    outcomes += ["fail" for requirement in requirements if not requirement.met]
    counts = Counter(trial.outcome for trial in trials)
    tally = ", ".join(f"{counts[o]} {o}" for o in reversed(_WORST_FIRST) if counts[o])
    sentences = [f"Trials: {tally}." if trials else "No trial was run."]
    if requirements:
        missed = [r.name.replace("_", " ") for r in requirements if not r.met]
        sentences.append(
            f"Not met: {', '.join(missed)}." if missed else "Every requirement is met."
        )
        named = {requirement.name for requirement in requirements}
        if named == {"false_calls"}:
            sentences.append("No requirement asks that damage be found.")
        elif "false_calls" not in named:
            sentences.append("No requirement limits false calls.")
    sentences += [f"{check.name}: {check.summary}" for check in checks if check.outcome != "pass"]
    return worst(outcomes), " ".join(sentences)


def most_telling(trials: Iterable[TrialResult], count: int) -> list[TrialResult]:
    """Take the first of each case and outcome, then the second, with those that passed last."""
    seen = Counter[tuple[str, str]]()

    def rank(trial: TrialResult) -> tuple[bool, int, bool]:
        seen[trial.case, trial.outcome] += 1
        place, passed = seen[trial.case, trial.outcome], trial.outcome == "pass"
        return passed and place > 1, place, passed

    return sorted(sorted(trials, key=rank)[:count], key=lambda trial: trial.number)
