"""The page that judges a scatter model."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.utils.extmath import randomized_svd

from harness.report.page import BASELINE_COLOUR, INSPECTION_COLOUR, embed, plot_style, render
from harness.training.noise import Training
from harness.training.noise_judge import Judgement, cautions, line_correlation, rms
from harness.training.noise_wgan import Round, best_round

EXAMPLES = 3
MAPPED_ROWS = 150


class _Source(NamedTuple):
    label: str
    colour: str
    rows_db: np.ndarray
    nearest_db: np.ndarray


def noise_page(training: Training, judgement: Judgement | None, notes: list[str]) -> str:
    """Return the page. ``judgement`` is None where no repeat could be held out."""
    frequency_hz = training.model.frequency_hz
    history = training.wgan.history
    with plot_style():
        figures = {"losses": embed(_losses(history))}
        if judgement is not None:
            nearest = judgement.nearest
            sources = [
                _Source("held out", "#1c2329", judgement.held_db, nearest["held"]),
                _Source("Gaussian", INSPECTION_COLOUR, judgement.gaussian_db, nearest["gaussian"]),
                _Source("WGAN", BASELINE_COLOUR, judgement.wgan_db, nearest["wgan"]),
            ]
            figures["lines"] = embed(_along_lines(frequency_hz, sources))
            figures["laws"] = embed(_laws(sources, judgement.scale_db))
    return render(
        "noise.html.j2",
        training=training,
        judgement=judgement,
        notes=notes,
        cautions=cautions(training, judgement),
        figures=figures,
        kept=history[best_round(history)],
    )


def _along_lines(frequency_hz: np.ndarray, sources: list[_Source]) -> Figure:
    figure = Figure(figsize=(9, 7), layout="constrained")
    top, *below = figure.subplots(4, sharex=True, height_ratios=[2, 1, 1, 1])
    for axes, source in zip(below, sources, strict=True):
        top.plot(frequency_hz, rms(source.rows_db, axis=0), color=source.colour, label=source.label)
        for row, alpha in zip(source.rows_db[:EXAMPLES], (1, 0.55, 0.3), strict=False):
            axes.plot(frequency_hz, row, color=source.colour, alpha=alpha, linewidth=0.7)
        axes.set_ylabel(f"{source.label}, dB")
        axes.sharey(below[0])
    top.set_ylabel("deviation, dB")
    top.set_ylim(bottom=0)
    top.legend(ncols=3)
    below[-1].set_xlabel("frequency, Hz")
    return figure


def _laws(sources: list[_Source], scale_db: np.ndarray) -> Figure:
    figure = Figure(figsize=(9, 6.4), layout="constrained")
    correlation, tails, copies, overlap = figure.subplots(2, 2).flat
    lags = np.unique(np.geomspace(1, len(scale_db) // 2, 30).astype(int))
    for source in sources:
        style = {"color": source.colour, "label": source.label}
        standard = source.rows_db / scale_db
        correlation.semilogx(lags, [line_correlation(standard, lag) for lag in lags], **style)
        beyond = np.geomspace(1, max(1e-4, 1 / standard.size), 60)
        tails.semilogy(np.quantile(np.abs(standard), 1 - beyond) / rms(standard), beyond, **style)
        copies.ecdf(source.nearest_db, **style)
    correlation.set(title="Correlation between lines", xlabel="lines apart", ylabel="correlation")
    correlation.legend()
    for logarithmic in (correlation.xaxis, tails.yaxis):
        logarithmic.set_major_formatter("{x:g}")
        logarithmic.set_minor_formatter("")
    tails.set(title="Tails", xlabel="standardised size", ylabel="share of values beyond")
    copies.set(title="Nearest training repeat", xlabel="distance, dB rms", ylabel="share nearer")
    copies.set_xlim(left=0)
    _overlap(overlap, sources)
    return figure


def _overlap(axes: Axes, sources: list[_Source]) -> None:
    count = min(MAPPED_ROWS, max(40, len(sources[0].rows_db)))
    parts = [source.rows_db[:count] for source in sources]
    rows = np.concatenate(parts)
    scores = rows @ randomized_svd(rows, min(50, rows.shape[1]), random_state=0)[2].T
    points = TSNE(perplexity=20, max_iter=500, random_state=0).fit_transform(scores)
    ends = np.cumsum([len(part) for part in parts])
    for source, (x, y) in zip(sources, np.split(points.T, ends[:-1], axis=1), strict=True):
        axes.scatter(x, y, s=12, color=source.colour, linewidths=0, alpha=0.8)
    axes.set(title="t-SNE", xticks=[], yticks=[])


def _losses(history: list[Round]) -> Figure:
    figure = Figure(figsize=(9, 2.6), layout="constrained")
    step, *curves = zip(*history, strict=True)
    titles = ("Critic's loss", "Generator's loss", "Held-out score, lower is better")
    for axes, curve, title in zip(figure.subplots(1, 3), curves, titles, strict=True):
        axes.plot(step, curve, color=BASELINE_COLOUR)
        axes.axvline(step[best_round(history)], color="#56616b", linestyle=":")
        axes.set(title=title, xlabel="step")
    return figure
