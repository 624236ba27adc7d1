"""Make detectors ready for recorded files, where the baseline may be all there is to learn from."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from harness.detection import Detector, Survey
from harness.detectors.learning import NO_SAMPLES, Learner, needs_samples
from harness.ingest import Group
from harness.scenario.schema import DetectorEntry
from harness.setup import MeasurementSettings, Setup
from harness.training.baseline_splits import calibrated_on_baseline, healthy_examples
from harness.training.choices import Choice, usable_cores
from harness.training.preparation import describe_simulation, fit_own, prepare
from harness.training.stored import is_trained_detector, read_card
from harness.training.thresholds import Unprepared, lacks_threshold, with_threshold
from harness.workers import Workers
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress
from virtual_rig.protocols import PROTOCOLS

FEW_REPEATS = 10
_DRIVEN_COHERENCE = 0.8


@dataclass
class FileDetectors:
    """``detectors`` suit the last baseline given to ``prepare``; ``notes`` say how.

    ``model`` is the folder of a trained detector, or else a canister model to simulate with.
    """

    choices: Sequence[Choice]
    threshold: float | None
    model: str | None
    progress: Progress
    detectors: dict[str, Detector] = field(init=False)
    notes: dict[str, None] = field(default_factory=dict, init=False)
    _prepared_for: object = field(default=None, init=False)

    def __post_init__(self) -> None:
        if self.model and is_trained_detector(self.model):
            self.choices, self.model = _with_trained(self.choices, self.model), None
        elif self.model:
            try:
                load_drawings(self.model)
            except InputError as error:
                raise InputError(
                    f"--model {self.model} is neither a trained detector nor a canister: {error}"
                ) from None
        self.detectors = {c.label: self._with_given(c, c.create()) for c in self.choices}

    def band_for(self, baseline: Group) -> tuple[float, float]:
        """Return the default band, widened to hold the lines that trained detectors read."""
        low_hz, high_hz = default_band(baseline)
        for choice in self.choices:
            detector = self.detectors[choice.label]
            if choice.entry.trained and isinstance(detector, Learner):
                lines_hz = detector.state.get("frequency_hz")
                if lines_hz is not None:
                    margin_hz = (lines_hz[1] - lines_hz[0]) / 2
                    low_hz = min(low_hz, max(0.0, float(lines_hz[0] - margin_hz)))
                    high_hz = max(high_hz, float(lines_hz[-1] + margin_hz / 100))
        return low_hz, high_hz

    def prepare(self, baseline: Survey, inspection_repeats: int, setup: Setup | None) -> None:
        """With the ``setup`` of a run record, prepare just as that run did."""
        if self._prepared_for == (purpose := setup or (baseline, inspection_repeats)):
            return
        self._prepared_for = purpose
        detectors, simulated = dict[str, Detector](), []
        for choice in self.choices:
            detector = self._with_given(choice, choice.create())
            if needs_samples(detector) and not baseline.measurements:
                detectors[choice.label] = Unprepared(NO_SAMPLES)
            elif choice.entry.trained:
                self._check_trained(choice, detector, baseline, inspection_repeats)
                detectors[choice.label] = detector
            elif needs_damage_to_learn(detector) or (setup and not _is_ready(detector)):
                simulated.append(choice)
            else:
                detectors[choice.label] = self.on_baseline(detector, baseline, inspection_repeats)
        if simulated:
            setup = setup or _setup_like(baseline, inspection_repeats, simulated[0].label)
            setup = replace(setup, model=self.model or setup.model)
            detectors |= prepare(simulated, setup, Workers(usable_cores(simulated)), self.progress)
            self._note(
                f"Prepared for 1 % false calls on {describe_simulation(setup)}: "
                f"{', '.join(choice.label for choice in simulated)}."
            )
        self.detectors = {c.label: self._with_given(c, detectors[c.label]) for c in self.choices}

    def on_baseline(self, detector: Detector, baseline: Survey, repeats: int) -> Detector:
        """Fit one that learns, and set a missing threshold, for inspections of ``repeats``."""
        refit = partial(_fitted, detector, repeats) if _learns(detector) else None
        if refit:
            detector = refit(baseline)
            self._note(f"Detectors that learn were fitted to the {baseline.repeats} baselines.")
        if not lacks_threshold(detector):
            return detector
        if baseline.repeats < 2:
            self._note(
                "One baseline measurement shows no scatter to set a threshold by; "
                "give several repeats, or --threshold."
            )
            return detector
        self._note(
            "Thresholds that were not given or stored aim at 1 % false calls, from splits of the "
            f"{baseline.repeats} baseline repeats with drift added to their resonances and gains. "
            "Remounting that the baseline did not go through can still read as damage."
        )
        if baseline.repeats == 2:
            self._note(
                "Two baseline repeats do not show how much the scatter varies, so false calls can "
                f"be frequent; give {FEW_REPEATS} or more."
            )
        elif baseline.repeats < FEW_REPEATS:
            self._note(
                f"With fewer than {FEW_REPEATS} baseline repeats the scatter is poorly known, so "
                "both false calls and misses are more likely."
            )
        return calibrated_on_baseline(detector, baseline, repeats, refit, self.progress)

    def _with_given(self, choice: Choice, detector: Detector) -> Detector:
        is_given = self.threshold is not None and choice is self.choices[0]
        return with_threshold(detector, self.threshold or 0.0) if is_given else detector

    def _check_trained(
        self, choice: Choice, detector: Detector, baseline: Survey, inspection_repeats: int
    ) -> None:
        folder = str(choice.entry.trained)
        if isinstance(detector, Learner) and "frequency_hz" in detector.state:
            try:
                detector.lines_in(baseline)
            except InputError as error:
                raise InputError(f"{folder}: {error}") from None
        card = read_card(folder)
        self._note(f"{choice.label} was trained on {card.trained_on}.")
        for note in card.notes:
            self._note(f"{choice.label}: {note}")
        if card.repeats and inspection_repeats < card.repeats:
            self._note(
                f"The threshold of {choice.label} was set for inspections of {card.repeats} "
                "repeats; with fewer, false calls are more likely."
            )

    def _note(self, note: str) -> None:
        self.notes[note] = None


def default_band(baseline: Group) -> tuple[float, float]:
    """Take a record's own band, or else the lines that the baseline shows to have been driven."""
    if baseline.setup:
        return baseline.setup.band_hz
    survey = baseline.survey()
    lines = survey.frequency_hz
    if survey.coherence is not None:
        typical = np.median(np.nan_to_num(survey.coherence), axis=(0, 1))
        driven = np.flatnonzero(typical >= _DRIVEN_COHERENCE)
        if len(driven) >= len(lines) / 20:
            return float(lines[max(driven[0] - 1, 0)]), float(lines[driven[-1]])
    return 0.0, float(lines[-1])


def needs_damage_to_learn(detector: Detector) -> bool:
    is_untrained = isinstance(detector, Learner) and not detector.state
    return is_untrained and not hasattr(detector, "fit_baseline")


def _with_trained(choices: Sequence[Choice], folder: str) -> list[Choice]:
    """A trained detector that was not asked for by name goes first, and so decides."""
    trained = Choice(DetectorEntry(name=read_card(folder).detector, trained=folder))
    if all(choice.label != trained.label for choice in choices):
        return [trained, *choices]
    return [trained if choice.label == trained.label else choice for choice in choices]


def _learns(detector: Detector) -> bool:
    if isinstance(detector, Learner) and detector.state:
        return False
    return hasattr(detector, "fit_baseline") or hasattr(detector, "fit")


def _is_ready(detector: Detector) -> bool:
    return not (_learns(detector) or lacks_threshold(detector))


def _fitted(untrained: Detector, inspection_repeats: int, healthy: Survey) -> Detector:
    try:
        detector = deepcopy(untrained)
        if not hasattr(detector, "fit_baseline"):
            return fit_own(detector, healthy_examples(healthy, inspection_repeats))
        detector.fit_baseline(healthy)
    except Exception as error:
        return Unprepared(f"it cannot learn from this baseline: {error}")
    return detector


def _setup_like(baseline: Survey, inspection_repeats: int, label: str) -> Setup:
    if baseline.positions_m is None:
        raise InputError(
            f"{label} learns from damage, which a baseline does not show. Give --model with a "
            "folder from `train detector`, or the sensors' positions so that it can be simulated"
        )
    lines_hz, standard = baseline.frequency_hz, MeasurementSettings()
    margin_hz = (lines_hz[1] - lines_hz[0]) / 2
    return Setup(
        protocol=PROTOCOLS["blind"],
        positions_m=tuple((x, y) for x, y in baseline.positions_m.tolist()),
        measurement=MeasurementSettings(repeats=min(baseline.repeats, inspection_repeats, 200)),
        band_hz=(
            max(0.0, float(lines_hz[0] - margin_hz)),
            min(standard.high_hz, float(lines_hz[-1] + margin_hz)),
        ),
    )
