"""The small plots that several parts of a report share."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

SEVERITY_COLOURS = ("#0072b2", "#009e73", "#e69f00", "#b42318")


def panel(**settings: Any) -> tuple[Figure, Axes]:
    figure = Figure((4.8, 3.8))
    return figure, figure.add_axes((0.19, 0.14, 0.78, 0.82), **settings)


def confusion_plot(counts: np.ndarray, true: Sequence[str], found: Sequence[str]) -> Figure:
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure, axes = panel(xlabel="found", ylabel="true")
    axes.set_position((0.23, 0.17, 0.74, 0.79))
    axes.set_xticks(range(len(found)), found)
    axes.set_yticks(range(len(true)), true)
    shaded_table(axes, shares, counts)
    return figure


def shaded_table(axes: Axes, shares: np.ndarray, counts: np.ndarray) -> None:
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        ink = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=ink)


def violin(
    axes: Axes,
    place: float,
    values: ArrayLike,
    colour: str,
    orientation: Literal["vertical", "horizontal"] = "vertical",
) -> None:
    """Draw the spread of values with a dot at their median."""
    # Quantiles stand in for a long campaign's values, so that drawing stays quick.
    shown = np.quantile(np.asarray(values, float), np.linspace(0, 1, min(np.size(values), 500)))
    if np.ptp(shown) > 1e-9:
        drawn = axes.violinplot(
            shown, [place], orientation=orientation, widths=0.8, showextrema=False
        )
        drawn["bodies"][0].set(color=colour, alpha=0.5)  # type: ignore[index]
    point = (place, np.median(shown))
    axes.plot(*point[:: 1 if orientation == "vertical" else -1], "o", color=colour, markersize=4)
