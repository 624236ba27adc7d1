"""Plots of a baseline and an inspection against frequency."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.detection import Survey
from harness.report.page import BASELINE_COLOUR, INSPECTION_COLOUR

MAX_PANELS = 16
_ROLES = (("baseline", BASELINE_COLOUR), ("inspection", INSPECTION_COLOUR))


def frf_overlay(baseline: Survey, inspection: Survey) -> Figure:
    figure, panels = sensor_panels(inspection, "frequency (Hz)", "FRF (dB)")
    for survey, (role, colour) in zip((baseline, inspection), _ROLES, strict=True):
        for axes, level_db in zip(panels, survey.magnitude_db, strict=False):
            axes.plot(survey.frequency_hz, level_db, color=colour, label=role, linewidth=0.8)
    levels = np.concatenate([baseline.magnitude_db, inspection.magnitude_db], axis=None)
    if len(levels := levels[np.isfinite(levels)]):
        panels[0].set_ylim(np.quantile(levels, 0.005) - 3, levels.max() + 8)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="upper center", ncols=2)
    return figure


def coherence_plot(baseline: Survey, inspection: Survey) -> Figure:
    """Draw the median over sensors, with a band down to the worst sensor."""
    figure = Figure((9, 2.0))
    axes = figure.add_axes((0.07, 0.23, 0.91, 0.7), ylim=(0, 1.03))
    for survey, (role, colour) in zip((baseline, inspection), _ROLES, strict=True):
        if survey.coherence is not None:
            coherence = np.nan_to_num(survey.coherence).mean(axis=0)
            median = np.median(coherence, axis=0)
            axes.plot(survey.frequency_hz, median, color=colour, label=role)
            worst = coherence.min(axis=0)
            axes.fill_between(survey.frequency_hz, worst, median, color=colour, alpha=0.25, lw=0)
    axes.set(xlabel="frequency (Hz)", ylabel="coherence")
    axes.legend(loc="lower center", ncols=2)
    return figure


def sensor_panels(survey: Survey, x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    """Return a titled panel for each sensor, all on the same scales."""
    count = min(len(survey.sensors), MAX_PANELS)
    columns = 1 if count == 1 else 2 if count <= 8 else 3
    rows = math.ceil(count / columns)
    height = 0.9 + rows * (1.25 if count > 2 else 2.4)
    figure = Figure((9, height))
    margins = {"left": 0.07, "right": 0.98, "bottom": 0.5 / height, "top": 1 - 0.35 / height}
    grid = figure.add_gridspec(rows, columns, hspace=0.12, wspace=0.06, **margins)
    panels: list[Axes] = []
    for index, (sensor, cell) in enumerate(zip(survey.sensors[:count], survey.cells, strict=False)):
        first = panels[0] if panels else None
        axes = figure.add_subplot(grid[index], sharex=first, sharey=first)
        axes.tick_params(labelleft=index % columns == 0, labelbottom=index + columns >= count)
        title = f"{sensor[:40]} under {cell}" if cell else sensor[:40]
        axes.text(0.02, 0.97, title, transform=axes.transAxes, va="top", weight="bold", size=8)
        panels.append(axes)
    figure.supxlabel(x_label, size=9, y=0.05 / height)
    figure.supylabel(y_label, size=9, x=0.005)
    return figure, panels
