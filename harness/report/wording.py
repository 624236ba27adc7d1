"""Phrases that the terminal and the page share."""

from harness.result import Rate, Result

RATE_TITLES = {
    "detection": "Detection",
    "false_calls": "False calls",
    "exact_cell": "Exact cells",
    "quarter": "Quarter",
    "severity": "Severity",
}
_ANALYSIS_HEADLINES = {"pass": "NO CHANGE DETECTED", "fail": "DAMAGE DETECTED"}


def headline(result: Result) -> str:
    wording = _ANALYSIS_HEADLINES if result.basis.source == "files" else {}
    return wording.get(result.outcome, result.outcome.upper())


def format_rate(name: str, rate: Rate) -> str:
    if rate.bound is None:
        return "–"
    side = "≤" if name == "false_calls" else "≥"
    return f"{rate.count}/{rate.trials} ({side} {100 * rate.bound:.1f} %)"
