"""The trials that a report shows in full."""

from dataclasses import dataclass

from harness.detection import Survey
from harness.record import Record
from harness.result import TrialResult
from harness.scoring.outcomes import most_telling
from virtual_rig.canister.layout import Layout

MAX_EXHIBITS = 6


@dataclass(frozen=True)
class Exhibit:
    """A trial with the measurements behind it."""

    trial: TrialResult
    baseline: Survey
    inspection: Survey
    model: str | None = None


def exhibits_from(record: Record, layout: Layout) -> list[Exhibit]:
    exhibits = []
    for trial in most_telling(record.trials, MAX_EXHIBITS):
        assert trial.baseline is not None
        assert trial.inspection is not None
        setup = record.entries(trial.baseline)[0].setup
        baseline, inspection = (
            Survey.of(record.repeats(name), layout).within(*setup.band_hz)
            for name in (trial.baseline, trial.inspection)
        )
        exhibits.append(Exhibit(trial, baseline, inspection, setup.model))
    return exhibits
