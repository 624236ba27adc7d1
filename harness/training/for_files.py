"""Make detectors ready for recorded files, where the baseline may be all there is to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.detection import Detector, Survey
from harness.setup import Setup
from harness.training.choices import Choice
from harness.training.preparation import prepare, with_thresholds, without_threshold
from harness.training.thresholds import baseline_thresholds
from harness.workers import Workers
from virtual_rig.progress import Progress


@dataclass
class FileDetectors:
    """``detectors`` suit the last baseline given to ``prepare``; ``notes`` say how."""

    choices: Sequence[Choice]
    threshold: float | None
    model: str | None
    progress: Progress
    detectors: dict[str, Detector] = field(init=False)
    notes: dict[str, None] = field(default_factory=dict, init=False)
    _prepared_for: object = field(default=None, init=False)

    def __post_init__(self) -> None:
        self.detectors = self._new_detectors()

    def prepare(self, baseline: Survey, inspection_repeats: int, setup: Setup | None) -> None:
        """With the ``setup`` of a run record, prepare just as that run did."""
        if self._prepared_for == (purpose := setup or (baseline, inspection_repeats)):
            return
        self._prepared_for = purpose
        if setup:
            detectors = prepare(self.choices, setup, Workers(), self.progress)
            self.detectors = with_thresholds(detectors, self._given_threshold())
            self._note(
                "As in the recorded run, thresholds are set for 1 % false calls on simulated "
                f"healthy canisters of the {setup.protocol.name} protocol."
            )
        elif unset := without_threshold(detectors := self._new_detectors()):
            found = self._from_scatter(unset, baseline, inspection_repeats)
            self.detectors = with_thresholds(detectors, found)

    def _new_detectors(self) -> dict[str, Detector]:
        detectors = {choice.label: choice.create() for choice in self.choices}
        return with_thresholds(detectors, self._given_threshold())

    def _given_threshold(self) -> dict[str, float]:
        return {} if self.threshold is None else {self.choices[0].label: self.threshold}

    def _from_scatter(
        self, detectors: dict[str, Detector], baseline: Survey, inspection_repeats: int
    ) -> dict[str, float]:
        if baseline.repeats < 2:
            self._note(
                "One baseline measurement shows no scatter to set a threshold by; "
                "give several repeats, or --threshold."
            )
            return {}
        self._note(
            f"Thresholds aim at 1 % false calls, from splits of the {baseline.repeats} baseline "
            "repeats with 0.2 % stiffness drift and 0.1 dB gain drift added. Remounting that the "
            "baseline did not go through can still read as damage."
        )
        return baseline_thresholds(detectors, baseline, inspection_repeats)

    def _note(self, note: str) -> None:
        self.notes[note] = None
