"""What is stored beside the numbers."""

from datetime import UTC, datetime
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from harness.measurement import Frf, Problem, Repeat
from harness.setup import Setup

BLOCK_SAMPLES = 32_768


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class SourceFile(BaseModel):
    role: Literal["baseline", "inspection"]
    path: str
    sha256: str


class Header(BaseModel):
    """Who ran what, on which bench, with which software and models."""

    scenario_name: str
    scenario: str | None = None
    bench: str | None = None
    simulated: bool | None = None
    seed: int | None = None
    detectors: list[dict]
    operator: str | None = None
    temperature_c: float | None = None
    stored_baseline_sha256: str | None = None
    files: list[SourceFile] = []
    options: dict[str, str] = {}
    versions: dict[str, str] = {}
    model_hashes: dict[str, str] = {}
    started: datetime = Field(default_factory=now)
    resumed: list[datetime] = []
    finished: datetime | None = None


class RepeatEntry(BaseModel):
    """One measurement. ``setup`` is what detectors are prepared for, and holds no truth."""

    setup: Setup
    samples: int = 0
    averages: int | None = None
    problems: tuple[Problem, ...] = ()
    temperature_c: float | None = None
    taken: datetime = Field(default_factory=now)

    def repeat(self, frequency_hz: np.ndarray, h: np.ndarray, coherence: np.ndarray) -> Repeat:
        frf = Frf(frequency_hz, h, coherence, self.averages)
        positions_m = np.array(self.setup.positions_m)
        return Repeat(self.setup.sensors, frf, positions_m, problems=self.problems)
