"""Search an envelope for a scenario that breaks a property, and shrink it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from random import Random
from typing import Any

from hypothesis import Phase, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample, Unsatisfiable

from harness.campaign.trial import SimulatedTrials
from harness.detection import Detector
from harness.properties.catalogue import CATALOGUE, Property
from harness.properties.counterexample import save_counterexample
from harness.properties.envelope import Envelope, anchored
from harness.result import TrialResult
from harness.scenario import Scenario
from harness.scenario_text import scenario_from
from harness.setup import Setup
from harness.training.choices import choose
from harness.training.preparation import prepare
from harness.workers import Workers
from virtual_rig.errors import InputError
from virtual_rig.progress import no_progress


class PropertyBroken(AssertionError):
    """``scenario`` is the shrunk file, ``reason`` its failure and ``replay`` how to run it."""

    def __init__(self, summary: str, reason: str, scenario: Path, replay: str) -> None:
        super().__init__(summary, reason, scenario, replay)
        self.summary, self.reason, self.scenario, self.replay = summary, reason, scenario, replay

    def __str__(self) -> str:
        return f"{self.summary}\nReplay it with: {self.replay}"


class Properties:
    """The properties of one detector. They run on the virtual rig only, whatever --bench says.

    Parameters
    ----------
    detector
        An object, a class, ``package.module:Class``, a built-in name, or a scenario's entry such
        as ``{"name": "rmse", "options": {"threshold": 1.2}}``. It is trained and given a
        threshold as ``run`` would do it, once for all examples and properties.
    envelope
        The conditions to search.
    examples
        How many scenarios to try. By default 25, and fewer where each costs more.
    seed
        Decides the search. Another seed tries other scenarios.
    out
        The folder for counterexamples.
    """

    def __init__(
        self,
        detector: Detector | type | str | Mapping[str, Any],
        envelope: Envelope | None = None,
        *,
        examples: int | None = None,
        seed: int = 0,
        out: str | PathLike[str] = "counterexamples",
    ) -> None:
        if examples is not None and examples < 1:
            raise InputError(f"examples is {examples}; give 1 or more")
        self._envelope, self._examples, self._seed = envelope or Envelope(), examples, seed
        self._out, self._prepared = Path(out), dict[Setup, dict[str, Detector]]()
        self._own: Detector | type | str | None = None
        self._keys: dict[str, Any] = {}
        if isinstance(detector, Mapping):
            entry = {k: anchored(v) if k == "trained" else v for k, v in detector.items()}
            self._keys["detectors"] = [entry]
        elif isinstance(detector, str) and ":" not in detector:
            self._keys["detectors"] = [detector]
        else:
            self._own = detector

    def check(self, name: str) -> int:
        """Raise PropertyBroken, or return the number of scenarios in which the property held."""
        __tracebackhide__ = True
        if name not in CATALOGUE:
            raise InputError(f"there is no property {name!r}; choose from {', '.join(CATALOGUE)}")
        wanted = CATALOGUE[name]
        search = _Search(wanted, partial(self._scenario, name), self._run)
        content = st.composite(lambda draw: wanted.content(draw, self._envelope))()
        effort = settings(
            max_examples=self._examples or wanted.examples,
            phases=[Phase.generate, Phase.shrink],
            database=None,
            deadline=None,
        )
        smallest = None
        with suppress(NoSuchExample, Unsatisfiable):
            smallest = find(content, search.breaks, settings=effort, random=Random(self._seed))
        if search.error:
            raise search.error
        if smallest is not None:
            scenario = self._scenario(name, smallest)
            raise self._report(name, scenario, str(search.breaches[scenario.source.text]))
        if not search.breaches:
            raise InputError(f"{name} could not be tested: the envelope gives no scenario for it")
        if len(search.refusals) >= (held := len(search.breaches) - len(search.refusals)):
            raise InputError(
                f"{name} could not be tested: {len(search.refusals)} of {len(search.breaches)} "
                f"scenarios in the envelope gave an invalid measurement ({search.refusals[0]})"
            )
        return held

    def _scenario(self, name: str, content: Mapping[str, Any]) -> Scenario:
        keys = {"name": name, **content, **self._keys}
        keys["cases"] = keys.pop("cases")
        return scenario_from(keys, Path(), name="a scenario of the envelope")

    def _run(self, scenario: Scenario) -> list[TrialResult]:
        """Take the runner's own path, but keep the prepared detector for the next scenario."""
        for setup in {case.prepared_for for case in scenario.cases} - self._prepared.keys():
            choices = choose(() if self._own is None else [self._own], scenario.detectors)
            learns = hasattr(choices[0].own, "fit")
            self._prepared[setup] = prepare(choices, setup, Workers(), no_progress, copy_own=learns)
        draws_spectra = scenario.settings.fidelity == "spectra"
        work = SimulatedTrials(self._prepared, scenario.layout, draws_spectra, None)
        jobs = [(trial, False) for trial in scenario.trials(scenario.settings.seed)]
        return [result for result, _ in Workers().map(work, jobs, len(jobs))]

    def _report(self, name: str, scenario: Scenario, reason: str) -> PropertyBroken:
        heading = f"Claimed: {CATALOGUE[name].claim}.\nFound: {reason}"
        path, replay = save_counterexample(scenario, self._own, self._out, heading)
        return PropertyBroken(f"{name}\n{heading}\n\n{scenario.source.text}", reason, path, replay)


@dataclass
class _Search:
    """Remembers each scenario's result, since shrinking comes back to the same ones."""

    wanted: Property
    read: Callable[[Mapping[str, Any]], Scenario]
    run: Callable[[Scenario], list[TrialResult]]
    breaches: dict[str, str | None] = field(default_factory=dict)
    refusals: list[str] = field(default_factory=list)
    error: InputError | None = None

    def breaks(self, content: Mapping[str, Any]) -> bool:
        if self.error:
            return False
        try:
            scenario = self.read(content)
            if (text := scenario.source.text) not in self.breaches:
                self.breaches[text] = self._breach(scenario)
        except InputError as error:  # A wrong envelope is no counterexample to be shrunk.
            self.error = error
            return False
        return self.breaches[text] is not None

    def _breach(self, scenario: Scenario) -> str | None:
        trials = self.run(scenario)
        for trial in trials:
            if trial.outcome == "invalid":
                self.refusals.append(trial.reason)
                return None
            if trial.outcome == "error":  # A detector that never answers would break nothing.
                return trial.reason
        return self.wanted.breach(scenario, trials)
