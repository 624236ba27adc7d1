"""Which figures a report shows for a trial, and what their captions say."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from matplotlib.figure import Figure

from harness.detection import Finding
from harness.report.exhibit import Exhibit
from harness.report.finding_plots import (
    dropout_violins,
    feature_series,
    shift_histograms,
    vote_table,
)
from harness.report.plate import cell_map, field_map, finding_map
from harness.report.spectra import coherence_plot, frf_overlay
from virtual_rig.canister.damage import Damage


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
    for place, (name, finding) in enumerate(trial.findings.items()):
        # A user's detector may give the same keys another meaning, which must not cost the report.
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            yield from _maps(name, finding, exhibit)
            yield from _working(name, finding, exhibit, decides=place == 0)
    if trial.truth and trial.truth.damage:
        yield _prediction(exhibit.model, trial.truth.damage)


def _prediction(model: str | None, damage: Sequence[Damage]) -> Plot:
    from virtual_rig.canister.model import Canister

    canister = Canister(model)
    rmse_db = canister.rmse_map(damage)
    figure = field_map(canister.layout, canister.observation_points_m, rmse_db, "RMSE (dB)")
    caption = "The model's noise-free prediction for the true damage, not a measurement."
    return Plot(figure, f"{caption} The rim barely moves, so can read high whatever the damage.")


def _maps(name: str, finding: Finding, exhibit: Exhibit) -> Iterator[Plot]:
    survey, details, truth = exhibit.inspection, finding.details, exhibit.trial.truth
    if survey.layout is None:
        return
    if "cell_probabilities" in details:
        values = dict.fromkeys(survey.layout.cells, 0.0) | details["cell_probabilities"]
        caption = f"The probability of damage in each cell, by {name}."
        if cells := details.get("cell_set"):
            caption += f" Its likely cells: {', '.join(cells)}."
    elif "place_probabilities" in details:
        pairs = zip(survey.cells, details["place_probabilities"], strict=True)
        values = {cell: probability for cell, probability in pairs if cell}
        caption = (
            f"The probability, by {name}, of damage in each sensor's {details['place']}. "
            "Blank cells have no sensor."
        )
    else:
        return
    yield Plot(
        cell_map(survey.layout, values, "probability", truth.cells if truth else ()), caption
    )


def _working(name: str, finding: Finding, exhibit: Exhibit, *, decides: bool) -> Iterator[Plot]:
    survey, details = exhibit.inspection, finding.details
    if "mean_db" in details and (decides or finding.damaged):
        caption = f"The change in each FRF over all lines, and the Gaussian that {name} fits to it."
        yield Plot(shift_histograms(exhibit.baseline, survey), caption, wide=True)
    if "dsf_baseline" in details:
        caption = (
            f"The feature of each segment's ARMA model, by {name}. The p-values treat segments "
            "as independent, so do not allow for scatter or drift."
        )
        yield Plot(feature_series(survey, details), caption, wide=True)
    if "votes" in details:
        caption = f"How {name} classed the {survey.repeats} repeats of each sensor."
        yield Plot(vote_table(survey, details), caption, wide=True)
    if "dropout" in details:
        caption = f"The probabilities of {name}: the middle 90 % of its passes with dropout on."
        yield Plot(dropout_violins(survey, details["dropout"]), caption, wide=True)
