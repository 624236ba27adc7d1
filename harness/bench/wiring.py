"""Bench files: what is wired where, how it is calibrated, and the limits it must keep to."""

import re
from datetime import date
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, PrivateAttr, model_validator

from harness.measurement import FORCE_CHANNEL, Problem, sensor_names
from harness.setup import MAX_SENSORS
from virtual_rig.errors import InputError
from virtual_rig.yaml_file import Settings, YamlFile

INPUT_RANGE_V = 5.0
OUTPUT_RANGE_V = 4.24
STANDARD_GRAVITY = 9.80665
MIN_CREST_FACTOR = 3.0


class Sensor(Settings):
    """``channel`` is NI's name for the input. ``Mod1/ai0`` is short for ``<chassis>Mod1/ai0``."""

    channel: str
    serial: str = ""
    calibrated: date | None = None
    calibration_due: date | None = None
    column: str | None = Field(None, description="This sensor's name in measurement files")


class ForceSensor(Sensor):
    mv_per_n: float = Field(gt=0, le=10_000)


class Accelerometer(Sensor):
    mv_per_g: float = Field(gt=0, le=100_000)
    cell: str | None = None
    x_mm: float | None = None
    y_mm: float | None = None

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if (self.x_mm is None) != (self.y_mm is None) or (self.cell and self.x_mm is not None):
            raise ValueError("give a sensor's place as a cell, or as both x_mm and y_mm")
        return self

    @property
    def place(self) -> str | tuple[float, float] | None:
        """A cell, or a point in metres."""
        if self.x_mm is None or self.y_mm is None:
            return self.cell
        return self.x_mm / 1e3, self.y_mm / 1e3


class Limits(Settings):
    """Peak values. The drive is clipped to its limit; passing another aborts the measurement."""

    drive_v: float = Field(gt=0, le=OUTPUT_RANGE_V)
    force_n: float = Field(gt=0)
    acceleration_g: float = Field(gt=0)

    @model_validator(mode="before")
    @classmethod
    def _are_filled_in(cls, limits: Any) -> Any:
        empty = (
            [key for key, value in limits.items() if value is None]
            if isinstance(limits, dict)
            else []
        )
        if empty:
            raise ValueError(
                f"nothing moves without limits; fill in {', '.join(empty)} for your rig"
            )
        return limits


class Shaker(Settings):
    channel: str
    drive_rms_v: float = Field(gt=0)


class BenchFile(Settings):
    """A canister-hil bench."""

    format: Literal[1] = 1
    name: str
    simulated: bool = False
    operator: Literal["person", "virtual"] = "person"
    clock: Literal["fast", "wall"] = "fast"
    chassis: str
    take_over: bool = False
    lock_clocks: bool = False
    settle_s: float = Field(12.0, ge=3, le=300)
    limits: Limits
    shaker: Shaker
    force: ForceSensor
    accelerometers: list[Accelerometer] = Field(min_length=1, max_length=MAX_SENSORS)
    calibration_mass_kg: float | None = Field(None, gt=0)
    max_noise_mv: float = Field(1.0, gt=0)
    max_repeat_db: float = Field(2.5, gt=0)
    baseline_max_age_days: float = Field(365.0, gt=0)
    baseline_max_temperature_change_c: float = Field(5.0, gt=0)

    _source: YamlFile | None = PrivateAttr(None)

    @property
    def text(self) -> str:
        """The file as it was typed, unless the bench has been made or changed in Python."""
        if self._source and vars(self._source.validate(BenchFile)) == vars(self):
            return self._source.text
        content = self.model_dump(mode="json", exclude_defaults=True, warnings=False)
        return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)

    def physical_name(self, channel: str) -> str:
        return self.chassis + channel if re.match(r"mod\d", channel, re.IGNORECASE) else channel

    def inputs(self, sensors: int | None = None) -> dict[str, Sensor]:
        """Return the force sensor and the first accelerometers, by their names in reports."""
        used = self.accelerometers[:sensors]
        return {FORCE_CHANNEL: self.force, **dict(zip(sensor_names(len(used)), used, strict=True))}

    def calibration_problems(self, today: date, sensors: int | None = None) -> list[Problem]:
        return [
            Problem(
                "calibration",
                name,
                f"its calibration expired on {sensor.calibration_due}; recalibrate or replace it",
            )
            for name, sensor in self.inputs(sensors).items()
            if sensor.calibration_due and sensor.calibration_due < today
        ]


def built_in_benches() -> dict[str, Path]:
    folder = Path(str(files("harness.scenarios"))) / "benches"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_bench(source: BenchFile | str | PathLike[str]) -> BenchFile:
    """Load a bench file or a built-in one by its name, or give an object a file's checks."""
    if isinstance(source, BenchFile):
        return read_bench(YamlFile.parse(source.text, name=f"the bench {source.name!r}"))
    path = Path(source)
    if not path.is_file():
        path = built_in_benches().get(str(source).lower(), path)
    return read_bench(YamlFile.read(path))


def read_bench(source: YamlFile) -> BenchFile:
    bench = source.validate(BenchFile)
    bench._source = source
    if not bench.simulated:
        _check_physical(bench, source)
    _check_channels(bench, source)
    _check_limits(bench, source)
    return bench


def _places(bench: BenchFile) -> list[tuple[tuple[str | int, ...], Sensor]]:
    places = [(("accelerometers", i), sensor) for i, sensor in enumerate(bench.accelerometers)]
    return [(("force",), bench.force), *places]


def _check_physical(bench: BenchFile, source: YamlFile) -> None:
    for key in {"clock", "operator"} & bench.model_fields_set:
        if (key, getattr(bench, key)) != ("operator", "person"):
            raise source.error((key,), f"this {key} is for a bench with simulated: true")
    for place, sensor in _places(bench):
        if sensor.calibration_due is None:
            raise source.error(place, "a real sensor needs calibration_due, such as 2030-01-31")


def _check_channels(bench: BenchFile, source: YamlFile) -> None:
    with source.at("shaker", "channel"):
        _check_one_channel(bench.shaker.channel, "ao")
    used = set()
    for place, sensor in _places(bench):
        with source.at(*place, "channel"):
            _check_one_channel(sensor.channel, "ai")
            if (name := bench.physical_name(sensor.channel).lower()) in used:
                raise InputError(f"{sensor.channel} has two sensors; give each its own input")
            used.add(name)


def _check_one_channel(channel: str, kind: str) -> None:
    if not re.fullmatch(rf"[\w-]+/{kind}\d+", channel, re.IGNORECASE):
        raise InputError(f"channel is {channel!r}; give one channel, such as Mod1/{kind}0")


def _check_limits(bench: BenchFile, source: YamlFile) -> None:
    limits = bench.limits
    if MIN_CREST_FACTOR * bench.shaker.drive_rms_v > limits.drive_v * (1 + 1e-9):
        raise source.error(
            ("shaker", "drive_rms_v"),
            f"noise of this level would be clipped at the limit of {limits.drive_v:g} V; "
            f"give {limits.drive_v / MIN_CREST_FACTOR:.3g} V or less",
        )
    sensitivities = {
        "force_n": bench.force.mv_per_n,
        "acceleration_g": max(sensor.mv_per_g for sensor in bench.accelerometers),
    }
    for key, millivolts in sensitivities.items():
        if getattr(limits, key) >= (full_scale := 1e3 * INPUT_RANGE_V / millivolts):
            raise source.error(
                ("limits", key),
                f"the input clips at {full_scale:.4g}, so {key} could never be reached; "
                "give a lower limit",
            )
