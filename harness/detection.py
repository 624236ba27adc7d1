"""What a detector is given and what it answers. It never sees a name, a path, a seed or truth."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from harness.measurement import Frf, Measurement, Repeat, StoredMeasurements, to_db
from virtual_rig.canister.damage import Damage, Severity, severity_of
from virtual_rig.canister.layout import Layout
from virtual_rig.errors import InputError


@dataclass(frozen=True, eq=False)
class Survey:
    """Repeated measurements of one arrangement.

    ``h`` and ``coherence`` are shaped (repeat, sensor, frequency). ``measurements`` holds each
    repeat's samples, and is empty for FRF tables and at ``spectra`` fidelity. ``positions_m`` is
    (sensor, 2); it and ``layout`` are None where the data does not say.
    """

    sensors: tuple[str, ...]
    frequency_hz: np.ndarray
    h: np.ndarray
    coherence: np.ndarray | None = None
    positions_m: np.ndarray | None = None
    layout: Layout | None = None
    measurements: Sequence[Measurement] = ()

    @classmethod
    def of(cls, repeats: Sequence[Repeat], layout: Layout | None = None) -> "Survey":
        """Stack repeats that share their sensors and frequency lines."""
        first = repeats[0]
        coherence = [r.frf.coherence for r in repeats if r.frf.coherence is not None]
        loaders = [r.load_samples for r in repeats if r.load_samples is not None]
        return cls(
            sensors=first.sensors,
            frequency_hz=first.frf.frequency_hz,
            h=np.stack([repeat.frf.h for repeat in repeats]),
            coherence=np.stack(coherence) if len(coherence) == len(repeats) else None,
            positions_m=first.positions_m,
            layout=layout,
            measurements=StoredMeasurements(loaders) if len(loaders) == len(repeats) else (),
        )

    @property
    def repeats(self) -> int:
        return len(self.h)

    @cached_property
    def repeats_db(self) -> np.ndarray:
        """Each repeat's magnitude, shaped (repeat, sensor, frequency)."""
        return to_db(self.h)

    @cached_property
    def magnitude_db(self) -> np.ndarray:
        """The mean over repeats, shaped (sensor, frequency). Scatter is multiplicative."""
        return self.repeats_db.mean(axis=0, dtype=float)

    @cached_property
    def frf(self) -> Frf:
        """The averaged FRF: the mean magnitude in dB, with the phase of the complex mean."""
        h = 10 ** (self.magnitude_db / 20) * np.exp(1j * np.angle(self.h.mean(axis=0)))
        coherence = None if self.coherence is None else self.coherence.mean(axis=0)
        return Frf(self.frequency_hz, h, coherence)

    @cached_property
    def cells(self) -> tuple[str | None, ...]:
        """The cell above each sensor, or None."""
        if self.layout is None or self.positions_m is None:
            return (None,) * len(self.sensors)
        return tuple(self.layout.cell_at(x, y) for x, y in self.positions_m)

    def select(self, repeats: Sequence[int] | np.ndarray) -> "Survey":
        """Keep some of the repeats."""
        chosen = list(repeats)
        loaders = [partial(self.measurements.__getitem__, index) for index in chosen]
        return replace(
            self,
            h=self.h[chosen],
            coherence=None if self.coherence is None else self.coherence[chosen],
            measurements=StoredMeasurements(loaders) if self.measurements else (),
        )

    def freeze(self) -> None:
        """Make the arrays read-only, so that one detector cannot change what the next one sees."""
        arrays = (self.h, self.coherence, self.repeats_db, self.magnitude_db, self.positions_m)
        for array in (self.frequency_hz, *arrays):
            if array is not None:
                array.flags.writeable = False

    def within(self, low_hz: float, high_hz: float) -> "Survey":
        """Keep the lines in (low, high]."""
        first, end = np.searchsorted(self.frequency_hz, [low_hz, high_hz], side="right")
        if end - first < 2:
            raise InputError(
                f"the band {low_hz:g} to {high_hz:g} Hz holds fewer than two lines; the data "
                f"covers {self.frequency_hz[0]:g} to {self.frequency_hz[-1]:g} Hz"
            )
        return replace(
            self,
            frequency_hz=self.frequency_hz[first:end],
            h=self.h[..., first:end],
            coherence=None if self.coherence is None else self.coherence[..., first:end],
        )


@dataclass(frozen=True)
class Finding:
    """A detector's answer. ``damaged`` is None when it could not answer; ``note`` says why.

    False means "no change detected", never "healthy". A higher score means more damage.
    ``severity``, ``cells`` and ``quarters`` (1 to 4, anticlockwise from the upper right) are None
    for a detector that does not give them. ``details`` holds any further JSON values.
    """

    damaged: bool | None
    score: float | None = None
    severity: Severity | None = None
    cells: Sequence[str] | None = None
    sensor_scores: Mapping[str, float] = field(default_factory=dict)
    threshold: float | None = None
    quarters: Sequence[int] | None = None
    note: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def inconclusive(cls, reason: str) -> "Finding":
        return cls(damaged=None, note=reason)

    @property
    def is_finite(self) -> bool:
        scores = [self.score, self.threshold, *self.sensor_scores.values()]
        return all(math.isfinite(score) for score in scores if score is not None)


@dataclass(frozen=True)
class Truth:
    """What was really done to the canister."""

    damage: tuple[Damage, ...] = ()

    @property
    def damaged(self) -> bool:
        return bool(self.damage)

    @property
    def severity(self) -> Severity:
        return severity_of(self.damage)

    @property
    def cells(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(defect.cell for defect in self.damage))


class Example(NamedTuple):
    """One canister to learn from."""

    baseline: Survey
    inspection: Survey
    truth: Truth


@runtime_checkable
class Detector(Protocol):
    """Anything that compares an inspection with its baseline.

    One that learns also has ``fit(examples)``. One whose ``threshold`` attribute is None has it
    set for 1 % false calls, from the scores that it gives to healthy canisters. A ``blind_spots``
    sentence, if it has one, is shown wherever it finds no change.
    """

    def assess(self, baseline: Survey, inspection: Survey) -> Finding: ...
