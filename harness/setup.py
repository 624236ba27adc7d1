"""How a canister is measured: all that a detector is prepared for, and nothing of the damage."""

import math
from dataclasses import dataclass, field
from typing import Literal, Self

from pydantic import Field, model_validator

from harness.measurement import sensor_names
from virtual_rig.protocols import Protocol
from virtual_rig.yaml_file import Settings

MAX_SENSORS = 15
"""The chassis has 16 inputs, and one carries the force."""
FASTEST_RATE_HZ = 51_200
PASSBAND = 0.45
WINDOW_S = 2250 / 5120
PRETEST_S = 2.0


class MeasurementSettings(Settings):
    """One survey. ``level`` is a fraction of the bench's drive voltage."""

    duration_s: float = Field(60.0, ge=2, le=1200)
    repeats: int = Field(10, ge=1, le=200)
    rate_hz: float = Field(5120.0, ge=1651, le=FASTEST_RATE_HZ)
    drive: Literal["random", "burst_random", "multisine", "chirp"] = "random"
    high_hz: float = Field(2000.0, ge=100)
    level: float = Field(1.0, ge=0.01, le=1)
    estimator: Literal["H1", "H2", "Hv"] = "H1"

    @model_validator(mode="after")
    def _suits_the_converters(self) -> Self:
        divisor = FASTEST_RATE_HZ / self.rate_hz
        if abs(divisor - round(divisor)) > 1e-4 * divisor:
            raise ValueError(
                f"the converters cannot run at rate_hz {self.rate_hz:g}, only at 51200 / n; "
                f"the next rate is {FASTEST_RATE_HZ / math.floor(divisor):.6g}"
            )
        if self.high_hz > PASSBAND * self.rate_hz:
            raise ValueError(
                f"high_hz is {self.high_hz:g}, above the passband at this rate; "
                f"give {math.floor(PASSBAND * self.rate_hz)} or less"
            )
        return self

    @property
    def true_rate_hz(self) -> float:
        return FASTEST_RATE_HZ / round(FASTEST_RATE_HZ / self.rate_hz)

    @property
    def samples(self) -> int:
        return round(self.duration_s * self.true_rate_hz)

    @property
    def window(self) -> int:
        return 2 * round(WINDOW_S * self.true_rate_hz / 2)


@dataclass(frozen=True)
class Setup:
    """A canister design, its sensors and the way it is surveyed.

    With ``sham`` the damage keeps its label and its scatter but leaves the structure untouched.
    """

    protocol: Protocol
    positions_m: tuple[tuple[float, float], ...]
    measurement: MeasurementSettings = field(default_factory=MeasurementSettings)
    band_hz: tuple[float, float] = (0.0, 2000.0)
    model: str | None = None
    noise: str | None = None
    temperature_c: float = 20.0
    sham: bool = False

    @property
    def sensors(self) -> tuple[str, ...]:
        return sensor_names(len(self.positions_m))
