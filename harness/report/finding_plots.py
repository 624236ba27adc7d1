"""Plots of the working behind one finding, drawn from its details."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from harness.detection import Survey
from harness.detectors.per_sensor import change_db
from harness.report.page import BASELINE_COLOUR, INSPECTION_COLOUR
from harness.report.panels import shaded_table, violin
from harness.report.spectra import sensor_panels
from virtual_rig.canister.damage import SEVERITIES

MAX_COLUMNS = 24


def shift_histograms(baseline: Survey, inspection: Survey) -> Figure:
    figure, panels = sensor_panels(inspection, "healthy minus inspected (dB)", "density")
    changes_db = change_db(baseline, inspection)
    reach_db = max(np.quantile(np.abs(changes_db), 0.99), 1e-3)
    x_db = np.linspace(-reach_db, reach_db, 201)
    for axes, change in zip(panels, changes_db, strict=False):
        counts, edges = np.histogram(change, x_db[::5])
        density = counts / len(change) / np.diff(edges)
        axes.stairs(density, edges, fill=True, color=BASELINE_COLOUR, alpha=0.5)
        mean_db, deviation_db = change.mean(), max(change.std(), reach_db / 100)
        bell = np.exp(-(((x_db - mean_db) / deviation_db) ** 2) / 2)
        axes.plot(x_db, bell / deviation_db / np.sqrt(2 * np.pi), color=INSPECTION_COLOUR)
        axes.text(0.98, 0.97, f"μ = {mean_db:.2f}", transform=axes.transAxes, ha="right", va="top")
    return figure


def feature_series(survey: Survey, details: Mapping[str, Sequence]) -> Figure:
    """Draw the ARMA feature of each segment, about the baseline's mean."""
    figure, panels = sensor_panels(survey, "segment", "feature minus the baseline's mean")
    series = (details[key] for key in ("dsf_baseline", "dsf_inspection", "p_values"))
    for axes, before, after, p_value in zip(panels, *series, strict=False):
        roles = (("baseline", before, BASELINE_COLOUR), ("inspection", after, INSPECTION_COLOUR))
        for role, values, colour in roles:
            change = np.subtract(values, np.mean(before))
            axes.plot(np.arange(len(change)) + 1, change, ".", color=colour, label=role)
            axes.axhline(change.mean(), color=colour, linestyle="--")
        axes.margins(y=0.2)
        axes.text(0.98, 0.97, f"p = {p_value:.2g}", transform=axes.transAxes, ha="right", va="top")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="upper center", ncols=2)
    return figure


def vote_table(survey: Survey, details: Mapping[str, Sequence]) -> Figure:
    rows, counts = list[str](SEVERITIES), np.array(details["votes"]).T
    if "place_votes" in details:
        rows.append(f"in its {details['place']}")
        counts = np.vstack([counts, details["place_votes"]])
    counts, figure = counts[:, :MAX_COLUMNS], Figure((9, 1.7))
    axes = figure.add_axes((0.12, 0.17, 0.87, 0.8))
    axes.set_xticks(range(counts.shape[1]), _short_names(survey))
    axes.set_yticks(range(len(rows)), rows)
    axes.axhline(len(SEVERITIES) - 0.5, color="black")
    shaded_table(axes, counts / survey.repeats, counts)
    return figure


def dropout_violins(survey: Survey, quantiles: Mapping[str, Sequence[Sequence[float]]]) -> Figure:
    figure = Figure((9, 0.4 + 1.4 * len(quantiles)), layout="constrained")
    panels = figure.subplots(len(quantiles), sharex=True, squeeze=False).flat
    titles = {"damage": "damage", "place": "in its quarter"}
    for axes, (task, sensors) in zip(panels, quantiles.items(), strict=True):
        for column, values in enumerate(sensors[:MAX_COLUMNS]):
            violin(axes, column, values, INSPECTION_COLOUR)
        axes.set(ylim=(-0.05, 1.05), ylabel=f"P({titles[task]})")
        axes.set_xticks(range(min(len(sensors), MAX_COLUMNS)), _short_names(survey))
    return figure


def _short_names(survey: Survey) -> list[str]:
    return [sensor[:7] for sensor in survey.sensors[:MAX_COLUMNS]]
