"""Plots of a whole campaign."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from harness.report.figures import Plot
from harness.report.page import BASELINE_COLOUR, INSPECTION_COLOUR
from harness.report.panels import confusion_plot, panel, violin
from harness.report.plate import cell_map
from harness.result import Result, Sweep
from harness.scoring.metrics import answers_of, roc, severity_confusion
from harness.scoring.pod import pod_curve
from virtual_rig.canister.damage import SEVERITIES
from virtual_rig.canister.layout import Layout

MIN_TRIALS = 10
_MAX_CASES = 20
_MAX_SWEEPS = 12


def campaign_plots(result: Result, layout: Layout) -> Iterator[Plot]:
    if len(result.trials) < MIN_TRIALS:
        return
    first = next(iter(result.metrics))
    if any(metrics.auc is not None for metrics in result.metrics.values()):
        yield Plot(_roc(result), "Detection against false calls, over every threshold.")
    if cells := result.metrics[first].cells:
        rates = {cell: rate.count / rate.trials for cell, rate in cells.items()}
        caption = f"How often {first} found damage in one cell. Hatched: never damaged alone."
        yield Plot(cell_map(layout, rates, "detection rate"), caption)
    for detector in result.metrics:
        if severity_confusion(answers_of(result.trials, detector)):
            yield Plot(_confusion(result, detector), f"Severity, as {detector} found it.")
    for sweep in result.sweeps[:_MAX_SWEEPS]:
        yield Plot(_sweep(result, sweep), _sweep_caption(result, sweep))
    if figure := _scores(result, first):
        yield Plot(figure, f"The scores of {first}. A dash marks the threshold.", wide=True)


def _roc(result: Result) -> Figure:
    figure, axes = panel(xlabel="false-call rate", ylabel="detection rate", ylim=(0, 1.02))
    for detector, metrics in result.metrics.items():
        if curve := roc(answers_of(result.trials, detector)):
            axes.plot(*curve, label=f"{detector[:30]} (AUC {metrics.auc:.3f})")
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.legend(loc="lower right", fontsize=8)
    return figure


def _confusion(result: Result, detector: str) -> Figure:
    pairs = severity_confusion(answers_of(result.trials, detector))
    found_as = [*SEVERITIES, *{found for _, found in pairs} - set(SEVERITIES)]
    counts = np.array([[pairs[truth, found] for found in found_as] for truth in SEVERITIES])
    return confusion_plot(counts, SEVERITIES, found_as)


def _sweep(result: Result, sweep: Sweep) -> Figure:
    name = "detection" if sweep.damaged else "false_calls"
    figure, axes = panel(xlabel=sweep.setting, ylabel=name.replace("_", " "), ylim=(-0.03, 1.03))
    for detector, metrics in result.metrics.items():
        rates = [getattr(metrics.cases[case], name) for case in sweep.cases]
        rate, bound = np.array([(r.rate, r.bound) for r in rates], float).T
        order, values = np.argsort(sweep.values), np.array(sweep.values)
        pod = metrics.pod.get(sweep.name)
        style = "o" if pod and not pod.declined else "o-"
        (line,) = axes.plot(values[order], rate[order], style, markersize=4, label=detector[:30])
        axes.vlines(values, rate, bound, color=line.get_color(), alpha=0.6)
        if pod and pod.a90_95:
            sizes = np.linspace(values.min(), values.max(), 100)
            axes.plot(sizes, pod_curve(pod, sizes), color=line.get_color())
            axes.axvline(pod.a90_95, color=line.get_color(), linestyle=":")
    if len(sweep.values) <= 10:
        axes.set_xticks(sweep.values, [f"{value:g}" for value in sweep.values])
    axes.legend(fontsize=8)
    return figure


def _sweep_caption(result: Result, sweep: Sweep) -> str:
    sentences = [f"{sweep.name}: rates, each with a line to its 95 % bound."]
    for detector, metrics in result.metrics.items():
        if pod := metrics.pod.get(sweep.name):
            sentences.append(f"{detector}: {pod}.")
    return " ".join(sentences)


def _scores(result: Result, detector: str) -> Figure | None:
    scores: dict[str, list[float]] = defaultdict(list)
    thresholds, colours = {}, {}
    for trial in result.trials:
        if (finding := trial.findings.get(detector)) and finding.score is not None:
            scores[trial.case].append(finding.score)
            thresholds[trial.case] = finding.threshold
            is_damaged = trial.truth and trial.truth.cells
            colours[trial.case] = INSPECTION_COLOUR if is_damaged else BASELINE_COLOUR
    if not (cases := list(scores)[:_MAX_CASES]):
        return None
    height = 0.8 + 0.4 * len(cases)
    figure = Figure((9, height))
    axes = figure.add_axes((0.3, 0.5 / height, 0.68, 1 - 0.6 / height), xlabel="score")
    for row, case in enumerate(cases):
        violin(axes, row, scores[case], colours[case], "horizontal")
        if (threshold := thresholds[case]) is not None:
            axes.vlines(threshold, row - 0.45, row + 0.45, color="black")
    axes.set_yticks(range(len(cases)), [case[:44] for case in cases])
    axes.invert_yaxis()
    return figure
