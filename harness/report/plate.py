"""Maps of the bottom plate, with FA1 in the top row."""

from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch, Rectangle

from harness.detection import Finding, Survey
from virtual_rig.canister.layout import Layout

_COLOURS = "YlOrRd"
_HEADROOM = 3
"""With no change found, the scale reaches this far past the scores, so the plate stays pale."""
_TRUE = {"facecolor": "#c9d3dc", "edgecolor": "none"}
_UNKNOWN = {"facecolor": "white", "edgecolor": "#8b96a0", "hatch": "////", "linewidth": 0}
_FOUND = {"facecolor": "none", "edgecolor": "#b42318", "linewidth": 2.0}
_TRUE_OUTLINE = {"facecolor": "none", "edgecolor": "black", "linewidth": 2.0}


def finding_map(survey: Survey, finding: Finding | None, true_cells: Iterable[str]) -> Figure:
    """Show each sensor's score, the cells that the detector named and those truly damaged."""
    layout, positions_m = survey.layout, survey.positions_m
    assert layout is not None
    assert positions_m is not None
    figure, axes = _plate(layout)
    key = [_mark(axes, layout, true_cells, "truly damaged", _TRUE)]
    key.append(
        _mark(axes, layout, (finding and finding.cells) or (), "named by the detector", _FOUND)
    )
    scores = [finding.sensor_scores.get(s, np.nan) if finding else np.nan for s in survey.sensors]
    x_mm, y_mm = 1e3 * positions_m.T
    if np.isfinite(scores).all():
        top = max(*scores, 1e-9) * (1 if finding and finding.damaged else _HEADROOM)
        scale = Normalize(min(0, *scores), top)
        dots = axes.scatter(x_mm, y_mm, 230, scores, cmap=_COLOURS, norm=scale, ec="k", zorder=4)
        figure.colorbar(dots, figure.add_axes((0.87, 0.2, 0.03, 0.65)), label="sensor score")
        inks = ["white" if scale(score) > 0.6 else "black" for score in scores]
    else:
        axes.scatter(x_mm, y_mm, 230, "white", ec="k", zorder=4)
        inks = ["black"] * len(scores)
    for name, x, y, ink in zip(survey.sensors, x_mm, y_mm, inks, strict=True):
        axes.text(x, y, name[:4], ha="center", va="center", size=6, color=ink, zorder=5)
    _add_key(figure, key)
    return figure


def cell_map(
    layout: Layout, values: Mapping[str, float], label: str, true_cells: Iterable[str] = ()
) -> Figure:
    """Colour each cell by a value from 0 to 1, such as a probability or a rate."""
    figure, axes = _plate(layout)
    squares = PatchCollection(_squares(layout, values), cmap="Blues", norm=Normalize(0, 1.6))
    squares.set_array(list(values.values()))
    axes.add_collection(squares)
    bar = figure.colorbar(squares, figure.add_axes((0.87, 0.2, 0.03, 0.65)), label=label)
    bar.ax.set_ylim(0, 1)
    unknown = [cell for cell in layout.cells if cell not in values]
    marks = [(true_cells, "truly damaged", _TRUE_OUTLINE), (unknown, "no value", _UNKNOWN)]
    _add_key(figure, [_mark(axes, layout, *mark) for mark in marks])
    return figure


def field_map(layout: Layout, points_m: np.ndarray, values: np.ndarray, label: str) -> Figure:
    """Colour the whole plate by a value known at many points."""
    figure, axes = _plate(layout)
    x_mm, y_mm = 1e3 * points_m.T
    filled = axes.tricontourf(x_mm, y_mm, values, levels=12, cmap=_COLOURS, zorder=0)
    figure.colorbar(filled, figure.add_axes((0.87, 0.2, 0.03, 0.65)), label=label)
    return figure


def _plate(layout: Layout) -> tuple[Figure, Axes]:
    figure = Figure((5.4, 4.9))
    radius_mm = 1e3 * layout.plate_radius_m
    reach = (-1.02 * radius_mm, 1.02 * radius_mm)
    axes = figure.add_axes((0.0, 0.06, 0.85, 0.93), aspect="equal", xlim=reach, ylim=reach)
    axes.set_axis_off()
    axes.add_patch(Circle((0, 0), radius_mm, fill=False, color="#56616b"))
    grid = PatchCollection(
        _squares(layout, layout.cells), fc="none", ec="#8b96a0", lw=0.5, zorder=2
    )
    axes.add_collection(grid)
    for name, (x, y) in layout.cells.items():
        corner = 1e3 * (x - 0.45 * layout.pitch_m), 1e3 * (y + 0.45 * layout.pitch_m)
        axes.text(*corner, name.removeprefix("FA"), va="top", size=5.5, color="#39424a", zorder=3)
    return figure, axes


def _squares(layout: Layout, cells: Iterable[str]) -> list[Rectangle]:
    side_mm = 1e3 * layout.pitch_m
    centres_mm = (1e3 * np.array(layout.cells[cell]) for cell in cells)
    return [Rectangle(tuple(centre - side_mm / 2), side_mm, side_mm) for centre in centres_mm]


def _mark(
    axes: Axes, layout: Layout, cells: Iterable[str], label: str, style: dict
) -> Patch | None:
    squares = _squares(layout, cells)
    axes.add_collection(
        PatchCollection(squares, zorder=3 if style["facecolor"] == "none" else 1, **style)
    )
    return Patch(label=label, **style) if squares else None


def _add_key(figure: Figure, entries: Iterable[Patch | Line2D | None]) -> None:
    if handles := [entry for entry in entries if entry]:
        figure.legend(handles=handles, loc="lower center", ncols=2)
