"""Plots of what a detector has learned, drawn from its state."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from harness.detectors.features import FEATURE_NAMES
from harness.detectors.learning import Learner
from harness.report.figures import Plot
from harness.report.page import BASELINE_COLOUR, INSPECTION_COLOUR, embed, plot_style, render
from harness.report.panels import SEVERITY_COLOURS, confusion_plot, panel, violin
from virtual_rig.canister.damage import SEVERITIES

if TYPE_CHECKING:
    from harness.training.to_keep import Trained

_SHOWN_POINTS = 1500


def detector_page(trained: "Trained") -> str:
    with plot_style():
        plots = [
            {"image": embed(plot.figure), "caption": plot.caption, "wide": plot.wide}
            for plot in model_plots(trained.name, trained.detector)
        ]
    return render("detector.html.j2", trained=trained, plots=plots)


def model_plots(label: str, detector: object) -> Iterator[Plot]:
    if not isinstance(detector, Learner):
        return
    state, place = detector.state, getattr(detector, "place", "place")
    classes = {"severity": SEVERITIES, "place": ("elsewhere", f"in the\n{place}")}
    for task, names in classes.items():
        if (counts := state.get(f"{task}_confusion")) is not None:
            what = "Severity" if task == "severity" else f"Damage in the sensor's {place}"
            caption = f"{what}, as {label} classes single samples of held-out canisters."
            yield Plot(confusion_plot(counts, names, names), caption)
    if losses := {k.removesuffix("_loss"): v for k, v in state.items() if k.endswith("_loss")}:
        yield Plot(_losses(losses), f"The loss of {label} during training.")
    if "importance" in state:
        caption = f"Each feature's share of the fall in Gini impurity, in {label}."
        yield Plot(_importance(state["importance"]), caption)
    if "points_severity" in state and len(state["explained"]) > 1:
        caption = f"The training samples of {label} on their first two principal components."
        yield Plot(
            _components(state["points"], state["points_severity"], state["explained"]), caption
        )
    if "features_severity" in state:
        caption = f"The standardised features of the training samples of {label}, by severity."
        yield Plot(_features(state["features"], state["features_severity"]), caption, wide=True)


def _losses(losses: dict[str, np.ndarray]) -> Figure:
    figure, axes = panel(xlabel="epoch or round", ylabel="loss")
    for (task, (steps, *curves)), style in zip(losses.items(), ("-", "--", ":"), strict=False):
        roles = (("training", BASELINE_COLOUR), ("held out", INSPECTION_COLOUR))
        for curve, (role, colour) in zip(curves, roles, strict=False):
            axes.plot(steps, curve, style, color=colour, label=f"{task}, {role}")
    axes.legend(fontsize=8)
    return figure


def _importance(shares: np.ndarray) -> Figure:
    figure, axes = panel(xlabel="importance")
    axes.set_position((0.3, 0.14, 0.67, 0.82))
    order = np.argsort(shares)
    axes.barh(np.array(FEATURE_NAMES)[order], shares[order], color=BASELINE_COLOUR)
    return figure


def _components(points: np.ndarray, severity: np.ndarray, explained: np.ndarray) -> Figure:
    x_label, y_label = (f"component {n + 1} ({explained[n]:.0%} of variance)" for n in range(2))
    figure, axes = panel(xlabel=x_label, ylabel=y_label)
    step = -(-len(points) // _SHOWN_POINTS)
    for index in np.unique(severity)[::-1]:
        x, y = points[severity == index][::step, :2].T
        axes.scatter(x, y, 6, SEVERITY_COLOURS[index], alpha=0.6, lw=0, label=SEVERITIES[index])
    axes.legend(fontsize=8, markerscale=2, reverse=True)
    return figure


def _features(values: np.ndarray, severity: np.ndarray) -> Figure:
    figure = Figure((9, 5))
    margins = {"left": 0.05, "right": 0.99, "bottom": 0.03, "top": 0.94}
    *panels, corner = figure.subplots(3, 4, gridspec_kw={"hspace": 0.3, **margins}).flat
    for axes, name, column in zip(panels, FEATURE_NAMES, values.T, strict=True):
        for index in np.unique(severity):
            violin(axes, index, column[severity == index], SEVERITY_COLOURS[index])
        axes.set_xticks([])
        axes.set_title(name, size=9)
    corner.set_axis_off()
    for index in np.unique(severity):
        corner.plot([], [], "s", color=SEVERITY_COLOURS[index], label=SEVERITIES[index])
    corner.legend(loc="center")
    return figure
