"""Train a detector to keep: for a scenario, on a table of labelled files, or on healthy files."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from harness.detection import Detector
from harness.detectors import find_built_in
from harness.detectors.classifier import Classifier
from harness.detectors.differences import Samples
from harness.ingest import ReadOptions
from harness.scenario import Scenario, built_in_scenarios, load_scenario
from harness.scenario.schema import DetectorEntry, TrainingSettings
from harness.setup import Setup
from harness.training.cache_keys import model_hashes
from harness.training.choices import Choice
from harness.training.classifiers import band_for, held_out_scores, simulated_samples
from harness.training.cross_validation import FOUND_ENOUGH, CrossValidation
from harness.training.for_files import FileDetectors, needs_damage_to_learn
from harness.training.label_table import read_table
from harness.training.labelled_files import SurveyReader, read_labelled
from harness.training.preparation import describe_simulation, prepare
from harness.training.stored import save_detector
from harness.training.thresholds import Unprepared, lacks_threshold
from harness.training.trainers import Lesson
from harness.workers import Workers
from virtual_rig.canister.layout import Layout
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress, no_progress
from virtual_rig.protocols import PROTOCOLS
from virtual_rig.yaml_file import validate_options

_FEW_HEALTHY = 30


@dataclass(frozen=True)
class Trained:
    """A ready detector. Its threshold suits inspections of ``repeats``."""

    name: str
    detector: Detector
    trained_on: str
    repeats: int
    facts: dict[str, Any]
    notes: Sequence[str] = ()

    @property
    def scores(self) -> dict[str, float]:
        return held_out_scores(self.detector)

    def save(self, folder: Path) -> None:
        facts = {"version": version("canister-hil"), **self.facts}
        if len(lines_hz := getattr(self.detector, "state", {}).get("frequency_hz", ())):
            facts |= {"band_hz": lines_hz[[0, -1]].tolist(), "lines": len(lines_hz)}
        if self.scores:
            facts["held_out_macro_f1"] = self.scores
        save_detector(
            folder, self.name, self.detector, self.trained_on, facts, self.repeats, self.notes
        )


@dataclass(frozen=True)
class Request:
    """``options`` and ``training`` replace those that a scenario gives the detector."""

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)
    training: Mapping[str, Any] = field(default_factory=dict)
    band_hz: tuple[float, float] | None = None
    folds: int = 5
    repeats: int = 1
    reading: ReadOptions = field(default_factory=ReadOptions)
    workers: Workers = field(default_factory=Workers)
    progress: Progress = no_progress

    def train(self, sources: Sequence[str]) -> Trained:
        """With no sources, train for the blind protocol and the default sensors."""
        names = [source for source in sources if _is_scenario(source)]
        files = [source for source in sources if source not in names]
        if len(names) > 1:
            raise InputError(f"give one scenario, not both {names[0]} and {names[1]}")
        scenario = load_scenario(names[0]) if names else None
        entry = self._entry(scenario)
        detector = Choice(entry).create()
        if self.band_hz and isinstance(detector, Classifier):
            detector.band_hz = entry.options["band_hz"] = self.band_hz
        elif self.band_hz and not files:
            raise InputError(f"{entry.name} takes the scenario's band_hz; leave out --band")
        if not files:
            return self._for_setup(entry, _setup_of(scenario))
        if isinstance(detector, Classifier):
            if len(files) > 1:
                raise InputError(f"{entry.name} learns from one table that lists and labels files")
            is_mixed = scenario or "data" in self.training
            return self._on_table(entry, detector, Path(files[0]), scenario, bool(is_mixed))
        if scenario or needs_damage_to_learn(detector):
            raise InputError(f"{entry.name} cannot learn from both a model and files; give one")
        return self._on_healthy_files(entry, detector, files)

    def _entry(self, scenario: Scenario | None) -> DetectorEntry:
        if ":" in self.name:
            raise InputError("only built-in detectors can be stored; run and analyze fit your own")
        written = {entry.label: entry for entry in scenario.detectors} if scenario else {}
        name = self.name if self.name in written else find_built_in(self.name)
        entry = written.get(name) or DetectorEntry(name=name)
        training = validate_options(TrainingSettings, **{**dict(entry.training), **self.training})
        options = {**entry.options, **self.options}
        return DetectorEntry(name=entry.name, training=training, options=options)

    def _for_setup(self, entry: DetectorEntry, setup: Setup) -> Trained:
        (detector,) = prepare([Choice(entry)], setup, self.workers, self.progress).values()
        trained_on, facts = _simulation_facts(entry, setup)
        return Trained(entry.name, _ready(detector), trained_on, setup.measurement.repeats, facts)

    def _on_table(
        self,
        entry: DetectorEntry,
        detector: Classifier,
        path: Path,
        scenario: Scenario | None,
        is_mixed: bool,
    ) -> Trained:
        rows, setup = (
            read_table(path, scenario.layout if scenario else Layout()),
            _setup_of(scenario),
        )
        reader = SurveyReader(
            self.reading, band_for(detector, setup) if is_mixed else detector.band_hz
        )
        surveys = read_labelled(rows, reader, self.progress)
        trained_on = f"{len(rows)} labelled inspections of {path.name}"
        simulated, facts = None, dict[str, Any]()
        if is_mixed:
            lesson = Lesson(setup, entry.training, self.workers, self.progress)
            parts = simulated_samples(detector, lesson, band_for(detector, setup))
            simulated, (source, facts) = Samples.join(list(parts)), _simulation_facts(entry, setup)
            trained_on += f", and {source}"
        validation = CrossValidation(surveys, entry.training, self.folds, simulated, self.progress)
        facts["held_out_called_damaged"] = validation.train(detector)
        facts["table_sha256"] = hashlib.sha256(path.read_bytes()).hexdigest()
        facts["files"] = [[Path(row.file).name, row.severity, row.canister] for row in rows]
        healthy = [survey for survey in surveys if survey.row.severity == "none"]
        notes = [
            f"Scores are from {self.folds}-fold cross-validation by canister. The threshold was "
            "set on the same healthy scores, so their count of false calls does not test it."
        ]
        notes += [
            f"At its threshold it MISSED {total - count} of {total} held-out inspections with "
            f"{severity} damage. Scores like theirs get no answer, unless healthy ones are alike."
            for severity, (count, total) in facts["held_out_called_damaged"].items()
            if severity != "none" and count < FOUND_ENOUGH * total
        ]
        if len(healthy) < _FEW_HEALTHY:
            notes += [f"{len(healthy)} healthy inspections are few to set a 1 % threshold by."]
        repeats = min(survey.inspection.repeats for survey in healthy)
        return Trained(entry.name, detector, trained_on, repeats, facts, notes)

    def _on_healthy_files(
        self, entry: DetectorEntry, detector: Detector, files: Sequence[str]
    ) -> Trained:
        reader = SurveyReader(self.reading, self.band_hz)
        healthy, preparer = reader.read(*files), FileDetectors((), None, None, self.progress)
        detector = preparer.on_baseline(detector, healthy, self.repeats)
        if lacks_threshold(detector):
            raise InputError("one measurement shows no scatter to learn; give several repeats")
        trained_on = f"{healthy.repeats} healthy measurements"
        facts = {"band_hz": reader.band_hz, "files": [Path(file).name for file in files]}
        return Trained(
            entry.name, _ready(detector), trained_on, self.repeats, facts, list(preparer.notes)
        )


def _is_scenario(source: str) -> bool:
    is_built_in = source.lower() in built_in_scenarios() and not Path(source).exists()
    return is_built_in or Path(source).suffix.lower() in (".yaml", ".yml")


def _setup_of(scenario: Scenario | None) -> Setup:
    if scenario is None:
        positions_m = Layout().positions_m("uniform-14").tolist()
        return Setup(PROTOCOLS["blind"], tuple((x, y) for x, y in positions_m))
    setup, *others = dict.fromkeys(case.prepared_for for case in scenario.cases)
    if others:
        raise InputError(
            f"the cases of {scenario.name} differ in their sensors or measurement, and a detector "
            "is trained for one set-up; give a scenario with one"
        )
    return setup


def _simulation_facts(entry: DetectorEntry, setup: Setup) -> tuple[str, dict[str, Any]]:
    sources = [
        describe_simulation(setup) if data == "rig" else f"{data} samples of the model"
        for data in entry.training.data
    ]
    return " and ".join(sources), {
        "training": entry.training.model_dump(mode="json"),
        "setup": TypeAdapter(Setup).dump_python(setup, mode="json"),
        "model_hashes": model_hashes(setup),
    }


def _ready(detector: Detector) -> Detector:
    if isinstance(detector, Unprepared):
        raise InputError(detector.reason)
    return detector
