"""The keys of a scenario file, with their ranges and defaults."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from harness.invariants import Invariant
from harness.setup import MeasurementSettings
from virtual_rig.canister.damage import Mode
from virtual_rig.faults import Fault
from virtual_rig.protocols import AsBuilt, Drift, ProtocolName
from virtual_rig.yaml_file import Settings

MAX_TRIALS = 1_000_000

Name = Annotated[str, Field(min_length=1, max_length=200)]
Rate = Annotated[float, Field(gt=0, lt=1)]
Temperature = Annotated[float, Field(ge=-50, le=300)]
Scale = Annotated[float, Field(ge=0, le=10)]
Band = tuple[Annotated[float, Field(ge=0)], Annotated[float, Field(gt=0)]]
TrainingData = Literal["rig", "clean", "noisy"]
RigCheck = Literal["noise_floor", "tap_test", "rigid_mass", "linearity", "repeatability"]


class Point(Settings):
    """A sensor's place, from the plate's centre: x to the right and y up."""

    x_mm: float
    y_mm: float


Sensors = Annotated[list[str | Point], Field(min_length=1)]


class DamageEntry(Settings):
    """Damage to named cells, or to cells drawn for each trial."""

    cell: list[str] = Field(min_length=1)
    mode: Literal[Mode, "random"]
    count: int = Field(1, ge=1, le=200)


class FaultEntry(Fault):
    during: Literal["baseline", "inspection"] = "inspection"


class Sweep(Settings):
    """The values of one setting, each of which becomes a case of its own."""

    count: list[Annotated[int, Field(ge=1, le=200)]] | None = None
    noise_scale: list[Scale] | None = None
    drift_scale: list[Annotated[float, Field(ge=0, le=5)]] | None = None
    temperature_c: list[Temperature] | None = None
    sensor_count: list[Annotated[int, Field(ge=1)]] | None = None
    repeats: list[int] | None = None
    duration_s: list[float] | None = None

    @model_validator(mode="after")
    def _has_one_setting(self) -> Self:
        given = [values for _, values in self if values is not None]
        if len(given) != 1:
            raise ValueError("a sweep varies exactly one setting; use a case for each")
        if not 1 <= len(given[0]) == len(set(given[0])) <= 100:
            raise ValueError("a sweep takes 1 to 100 different values")
        return self

    @property
    def setting(self) -> str:
        return next(name for name, values in self if values is not None)


class CaseEntry(Settings):
    name: Name
    trials: int = Field(1, ge=1, le=MAX_TRIALS)
    damage: list[DamageEntry] = []
    faults: list[FaultEntry] = []
    expect: Literal["verdict", "invalid"] = "verdict"
    sensors: Sensors | None = None
    temperature_c: Temperature | None = None
    drift_scale: Annotated[float, Field(ge=0, le=5)] | None = None
    noise_scale: Scale | None = None
    invariants: list[Invariant] = []
    sweep: Sweep | None = None


class TrainingSettings(Settings):
    """What a detector learns from. It chooses the sizes that are not given.

    ``rig`` is ``canisters`` of the scenario's own kind. ``clean`` is the nominal model all over the
    plate, and ``noisy`` the same with scatter. ``samples`` is the most that a classifier takes.
    """

    data: Annotated[list[TrainingData], Field(min_length=1)] = ["rig"]
    canisters: int | None = Field(None, ge=8, le=20_000)
    samples: int | None = Field(None, ge=100, le=200_000)
    seed: int = Field(0, ge=0)


class DetectorEntry(Settings):
    name: Name
    label: Name | None = None
    trained: str | None = None
    training: TrainingSettings = TrainingSettings()
    options: dict[str, Any] = {}


class Requirements(Settings):
    """Rates that one-sided 95 % confidence bounds must meet."""

    detection: Rate | None = None
    false_calls: Rate | None = None
    exact_cell: Rate | None = None
    quarter: Rate | None = None
    severity: Rate | None = None

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not self.targets:
            raise ValueError("require is empty; give a rate, such as detection: 0.9, or remove it")
        return self

    @property
    def targets(self) -> dict[str, float]:
        return {name: target for name, target in self if target is not None}


def _name_only(entry: Any) -> Any:
    return {"name": entry} if isinstance(entry, str) else entry


class ScenarioFile(Settings):
    """A canister-hil scenario."""

    format: Literal[1] = 1
    name: Name
    description: str = ""
    seed: int = Field(0, ge=0)
    protocol: ProtocolName = "blind"
    as_built: AsBuilt | None = None
    drift: Drift | None = None
    noise: str | None = None
    noise_scale: Scale = 1.0
    model: str | None = None
    temperature_c: Temperature = 20.0
    fidelity: Literal["samples", "spectra"] = "samples"
    sensors: Sensors = ["uniform-14"]
    measurement: MeasurementSettings = MeasurementSettings()
    band_hz: Band | None = None
    detectors: list[Annotated[DetectorEntry, BeforeValidator(_name_only, str | DetectorEntry)]] = (
        Field([], min_length=1)
    )
    rig_checks: list[RigCheck] = []
    cases: list[CaseEntry] = Field(min_length=1, max_length=1000)
    require: Requirements | None = None
    leak_control: bool = False
    keep: Literal["frfs", "examples", "all"] = "examples"
