"""The pictures that ``model update`` and ``model place`` leave beside their results."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from harness.measurement import to_db
from harness.model_update.update import Update
from harness.report.page import BASELINE_COLOUR, INSPECTION_COLOUR, plot_style
from harness.scoring.confidence import lower_bound
from virtual_rig.canister.layout import Layout

_SENSORS_SHOWN = 4


def draw_update(update: Update, path: Path) -> None:
    shown = np.unique(np.linspace(0, len(update.sensors) - 1, _SENSORS_SHOWN).round().astype(int))
    curves = {
        "measured": (update.measured.h, "black"),
        "model before": (update.before, INSPECTION_COLOUR),
        "model after": (update.after, BASELINE_COLOUR),
    }
    with plot_style():
        figure = Figure((9, 1 + 1.8 * len(shown)), layout="constrained")
        panels = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
        for axes, sensor in zip(panels, shown, strict=True):
            for label, (h, colour) in curves.items():
                axes.plot(update.measured.frequency_hz, to_db(h[:, sensor]), c=colour, label=label)
            axes.set_ylabel(f"{update.sensors[sensor]}, dB re 1 (m/s²)/N")
        panels[-1].set_xlabel("Frequency (Hz)")
        figure.legend(handles=panels[0].lines, loc="outside upper center", ncols=3)
        figure.savefig(path, dpi=120)


def draw_placement(
    layout: Layout, cells: Sequence[str], right: Mapping[str, np.ndarray], trials: int, path: Path
) -> None:
    """``right`` holds, for each defect, the count of right cells with 1, 2, ... sensors."""
    counts = np.arange(1, len(cells) + 1)
    with plot_style():
        figure = Figure((10, 4.6), layout="constrained")
        plate, curve = figure.subplots(1, 2)
        plate.scatter(*1e3 * layout.positions_m(list(layout.cells)).T, 12, "#b8c0c7", marker="s")
        for number, (x, y) in zip(counts, 1e3 * layout.positions_m(cells), strict=True):
            disc = {"boxstyle": "circle", "fc": BASELINE_COLOUR, "ec": "none"}
            plate.text(x, y, str(number), ha="center", va="center", color="white", bbox=disc)
        plate.set(
            aspect="equal", xlabel="x (mm)", ylabel="y (mm)", title="Sensors in order of choice"
        )
        for (label, hits), colour in zip(
            right.items(), (BASELINE_COLOUR, INSPECTION_COLOUR), strict=True
        ):
            bounds = [100 * lower_bound(int(hit), trials) for hit in hits]
            curve.plot(counts, 100 * hits / trials, "o-", color=colour, label=label)
            curve.fill_between(counts, bounds, 100 * hits / trials, color=colour, alpha=0.15, lw=0)
        curve.set(
            xticks=counts, ylim=(0, 102), xlabel="Sensors", ylabel="Likeliest cell is right (%)"
        )
        curve.set_title(f"{trials} simulated trials, with the 95 % lower bound")
        curve.legend(loc="lower right")
        figure.savefig(path, dpi=120)
