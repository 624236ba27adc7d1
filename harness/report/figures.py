"""Which figures a report shows for a trial, and what their captions say."""

from collections.abc import Iterator
from dataclasses import dataclass

from matplotlib.figure import Figure

from harness.report.exhibit import Exhibit
from harness.report.plate import finding_map
from harness.report.spectra import coherence_plot, frf_overlay


@dataclass(frozen=True)
class Plot:
    """Two plots that are not ``wide`` share a row."""

    figure: Figure
    caption: str
    wide: bool = False


def trial_plots(exhibit: Exhibit) -> Iterator[Plot]:
    trial, baseline, inspection = exhibit.trial, exhibit.baseline, exhibit.inspection
    if inspection.layout and inspection.positions_m is not None:
        name, finding = next(iter(trial.findings.items()), ("", None))
        figure = finding_map(inspection, finding, trial.truth.cells if trial.truth else ())
        yield Plot(figure, f"The bottom plate{f', as {name} sees it' if name else ''}.")
    yield Plot(
        frf_overlay(baseline, inspection),
        f"FRF magnitude, averaged over {baseline.repeats} baseline and "
        f"{inspection.repeats} inspection repeats.",
        wide=True,
    )
    if baseline.coherence is not None or inspection.coherence is not None:
        caption = "Coherence: the median over sensors, shaded down to the worst one."
        yield Plot(coherence_plot(baseline, inspection), caption, wide=True)
