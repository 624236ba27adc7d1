"""What the ``bench`` fixture gives: surveys of one canister, on either kind of bench."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from harness.bench import BenchFile
from harness.bench.opening import open_station
from harness.bench.station import Station
from harness.bench.steps import Loading, Operator
from harness.bench.suitability import check_suits
from harness.bench.virtual import VirtualOperator, virtual_station
from harness.campaign.checked import CheckedSurvey
from harness.campaign.surveying import Surveyor
from harness.detection import Survey
from harness.measurement import Problem
from harness.pytest_plugin.guards import check_operator, refuse_generated_examples
from harness.record.journal import Journal
from harness.scenario import Scenario
from harness.scenario.loading import check_fault
from harness.scenario_text import scenario_from
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.errors import CanisterHilError, InputError, RigError
from virtual_rig.faults import Fault
from virtual_rig.rig import VirtualRig
from virtual_rig.streams import derive_seed

_KEYS = (
    *("seed", "protocol", "sensors", "measurement", "band_hz", "model"),
    *("as_built", "drift", "noise", "noise_scale", "temperature_c"),
)


class InvalidSurvey(RigError):
    """A survey failed the validity checks, for the reasons in ``problems``."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("the survey is invalid: " + "; ".join(map(str, self.problems)))


@dataclass
class Bench:
    """One canister for the length of a test. ``station`` has the driver and the operator."""

    station: Station
    _scenario: Scenario = field(repr=False)
    _journal: Journal = field(repr=False)
    _first: CheckedSurvey | None = field(default=None, init=False, repr=False)
    _taken: int = field(default=0, init=False, repr=False)

    @property
    def simulated(self) -> bool:
        return self.station.daq.bench.simulated

    @property
    def rig(self) -> VirtualRig:
        """The virtual rig behind this bench. On a physical bench the test is skipped."""
        if not isinstance(self.station.operator, VirtualOperator):
            pytest.skip("needs a virtual rig, and this bench is physical")
        return self.station.operator.rig

    def survey(self, damage: Iterable[Damage] = (), *, faults: Iterable[Fault] = ()) -> Survey:
        """Have the canister arranged, and measure it. An invalid survey raises InvalidSurvey.

        Later surveys are also checked against the first, as an inspection is against its baseline.
        """
        setup, faults = self._scenario.cases[0].setup, tuple(faults)
        damage = load_drawings(setup.model).check(damage)
        if not self.simulated and (faults or any(d.mode == "fractured_rods" for d in damage)):
            pytest.skip("faults and fractured rods can only be simulated")
        for fault in faults:
            check_fault(fault, setup)
        self.station.daq.check_permitted()
        self._taken += 1
        number = derive_seed(self.station.seed, "survey", self._taken)
        loading = Loading(damage, number, setup.temperature_c, faults)
        surveyor = Surveyor(self.station, self._journal, self._scenario.layout)
        checked = surveyor.take(f"survey-{self._taken}", setup, loading, self._first)
        if checked.problems:
            raise InvalidSurvey(checked.problems)
        self._first = self._first or checked
        return checked.survey


@contextmanager
def open_bench(
    item: pytest.Item,
    file: BenchFile | None,
    keys: Mapping[str, Any],
    operator: Operator | None,
    folder: Path,
) -> Iterator[Bench]:
    with ExitStack() as stack:
        try:
            scenario = _scenario(item, file, keys)
            setup, seed = scenario.cases[0].setup, scenario.settings.seed
            if file:
                _check_may_open(item, file, scenario, operator)
                station = stack.enter_context(open_station(file, setup, seed, operator))
            else:
                station = stack.enter_context(virtual_station(setup, seed, person=operator))
        except CanisterHilError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if file and not file.simulated:
            # A plain test may start a property or a state machine after the bench is open.
            station.daq.guards.append(partial(refuse_generated_examples, item))
        folder.mkdir()
        yield Bench(station, scenario, Journal(folder, durable=False))


def _scenario(item: pytest.Item, file: BenchFile | None, keys: Mapping[str, Any]) -> Scenario:
    for key in keys.keys() - _KEYS:
        raise InputError(f"the bench marker has no key {key!r}; choose from {', '.join(_KEYS)}")
    places = [sensor.place for sensor in file.accelerometers] if file else [None]
    mounted = {} if None in places else {"sensors": places}
    content = {"name": "bench", **mounted, **keys, "cases": [{"name": "bench"}]}
    return scenario_from(content, item.path.parent, name="the bench marker")


def _check_may_open(
    item: pytest.Item, file: BenchFile, scenario: Scenario, operator: Operator | None
) -> None:
    if not file.simulated:
        try:
            refuse_generated_examples(item)
        except RigError as refusal:
            pytest.skip(str(refusal))
    check_operator(item.config, file, operator)
    check_suits(scenario, file)
    if expired := file.calibration_problems(date.today(), len(scenario.cases[0].setup.sensors)):
        raise RigError("; ".join(map(str, expired)))
