"""A result in the terminal."""

from pathlib import Path

from harness.cli.terminal import as_text, say, show_table
from harness.report.wording import RATE_TITLES, format_rate, headline
from harness.result import Result
from harness.scoring.outcomes import most_telling

MAX_LISTED_TRIALS = 20
_STYLES = {"pass": "green", "fail": "red", "invalid": "yellow", "error": "yellow"}


def show_result(result: Result, out: Path | None) -> None:
    first = next(iter(result.detectors))
    _show_trials(result, first)
    for check in result.checks:
        say(f"{check.name}: {check.outcome}. {check.summary}")
    if result.metrics and result.trials:
        names = list(RATE_TITLES)[:3]
        say()
        show_table(
            ["Detector", *(RATE_TITLES[name] for name in names), "Unanswered"],
            (
                [label, *(format_rate(n, getattr(rates, n)) for n in names), rates.unanswered]
                for label, rates in result.metrics.items()
            ),
        )
    for label, metrics in result.metrics.items():
        for sweep, pod in metrics.pod.items():
            say(f"{sweep}, {label}: {pod}")
    say()
    for label, note in _unanswered(result).items():
        say(f"{label} gave no answer: {note}", style="yellow")
    if result.basis.source == "files":
        for note in result.basis.notes:
            say(note)
    if any(t.findings and t.findings[first].damaged is False for t in result.trials):
        say(f"No change detected does not mean healthy. {first}: {result.detectors[first]}")
    basis = result.basis
    rests_on = f" ({basis.source}, {basis.protocol} protocol, seed {result.seed})"
    say(
        f"{headline(result)}{rests_on if basis.source != 'files' else ''}. {result.summary}",
        style=f"bold {_STYLES[result.outcome]}",
    )
    if out:
        say(f"Report: {out / 'report.html'}")


def _show_trials(result: Result, first: str) -> None:
    limit = len(result.trials) if result.basis.source == "files" else MAX_LISTED_TRIALS
    rows = []
    for trial in most_telling(result.trials, limit):
        finding = trial.findings.get(first)
        numbers = (finding.score, finding.threshold) if finding else (None, None)
        outcome = as_text(trial.outcome, _STYLES[trial.outcome])
        shown = ["" if number is None else f"{number:.4g}" for number in numbers]
        rows.append([trial.number, trial.case, outcome, *shown, trial.reason])
    if rows:
        show_table(["Trial", "Case", "Outcome", "Score", "Threshold", f"Finding of {first}"], rows)
    if len(rows) < len(result.trials):
        say(f"... and {len(result.trials) - len(rows)} more")


def _unanswered(result: Result) -> dict[str, str]:
    """The first detector's reasons are in the table."""
    return {
        label: finding.note
        for trial in reversed(result.trials)
        for label, finding in list(trial.findings.items())[1:]
        if finding.damaged is None
    }
