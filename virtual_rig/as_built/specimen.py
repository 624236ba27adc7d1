"""One canister as it was really made, and as it drifts from survey to survey."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from virtual_rig.canister.damage import Damage
from virtual_rig.canister.drawings import BuiltDrawings, Drawings, Model, load_drawings
from virtual_rig.canister.layout import Points
from virtual_rig.canister.model import Canister
from virtual_rig.canister.variation import REFERENCE_C, Variation
from virtual_rig.progress import Progress, no_progress
from virtual_rig.protocols import Protocol
from virtual_rig.streams import stream

SHIPPED = Path(__file__).parent / "data"
EACH_SURVEY = 0.5**0.5
"""Two surveys that each stray by this share of a sigma differ by one sigma."""


class Specimen:
    """An as-built canister with its sensors. Everything random follows from the seed."""

    def __init__(
        self,
        protocol: Protocol,
        seed: int,
        points_m: Points,
        model: Model = None,
        *,
        progress: Progress = no_progress,
    ) -> None:
        drawings = load_drawings(model)
        spread = protocol.as_built
        self._canister = Canister(
            fine_drawings(drawings) if spread.fine_mesh else drawings, progress=progress
        )
        self.layout = drawings.layout
        self._points_m = self.layout.positions_m(points_m)
        self._drift, self._seed = protocol.drift, seed

        def factor(name: str, half_width: float, count: int | None = None) -> np.ndarray:
            return np.asarray(1 + half_width * stream(seed, "as-built", name).uniform(-1, 1, count))

        each_nose = factor("each nose", spread.each_nose, len(self.layout.cells))
        self._as_built = Variation(
            modulus=float(factor("modulus", spread.modulus)),
            damping=float(factor("damping", spread.damping)),
            nose=factor("nose", spread.nose) * each_nose,
        )

    def accelerance(
        self,
        damage: Iterable[Damage],
        frequency_hz: ArrayLike,
        *,
        survey: int,
        temperature_c: float = REFERENCE_C,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (m/s²)/N at the sensors, as (sensor, frequency), and at the driving point."""
        variation = self.variation(survey, temperature_c)
        points_m = np.vstack([self.positions_m(survey), (0, 0)])
        response = _solve(
            self._canister,
            self._canister.drawings.check(damage),
            points_m.tobytes(),
            np.asarray(frequency_hz, float).tobytes(),
            (variation.modulus, variation.damping, temperature_c),
            np.asarray(variation.nose).tobytes(),
        ).copy()
        return response[:-1], response[-1]

    def variation(self, survey: int, temperature_c: float = REFERENCE_C) -> Variation:
        """Return how the structure differs from its drawings during one survey."""
        modulus = self._stray(survey, "modulus", self._drift.modulus, 1).item()
        noses = self._stray(survey, "each nose", self._drift.each_nose, len(self.layout.cells))
        return replace(
            self._as_built,
            modulus=self._as_built.modulus * np.exp(modulus),
            nose=self._as_built.nose * np.exp(noses),
            temperature_c=temperature_c,
        )

    def positions_m(self, survey: int) -> np.ndarray:
        """Return where the sensors really are during one survey, as (sensor, 2)."""
        each_axis_m = self._drift.sensor_mm / 1e3 / 2**0.5
        moves_m = self._stray(survey, "sensors", each_axis_m, self._points_m.size).reshape(-1, 2)
        points_m = self._points_m + moves_m
        return np.where(self.layout.covers(points_m)[:, None], points_m, self._points_m)

    def gains(self, survey: int) -> np.ndarray:
        """Return the factor by which each sensor misreads during one survey."""
        errors = stream(self._seed, "drift", survey, "gain").standard_normal(len(self._points_m))
        return 10 ** (self._drift.gain_db * errors / 20)

    def _stray(self, survey: int, name: str, sigma: float, count: int) -> np.ndarray:
        draws = stream(self._seed, "drift", survey, name).standard_normal(count)
        return EACH_SURVEY * sigma * draws + 0.0  # Adding zero turns -0.0 into 0.0 for the cache.


def fine_drawings(drawings: Drawings) -> Drawings:
    """Return the same canister on a finer mesh than the detectors' model has, if it has one."""
    if not isinstance(drawings, BuiltDrawings):
        return drawings
    return BuiltDrawings(drawings.design.refined(), (SHIPPED, *drawings.folders))


@lru_cache(maxsize=64)
def _solve(
    canister: Canister,
    damage: tuple[Damage, ...],
    points_m: bytes,
    frequency_hz: bytes,
    scalars: tuple[float, float, float],
    noses: bytes,
) -> np.ndarray:
    """Solve a state once, however many specimens and surveys are in it."""
    modulus, damping, temperature_c = scalars
    variation = Variation(modulus, damping, np.frombuffer(noses), temperature_c)
    points = np.frombuffer(points_m).reshape(-1, 2)
    return canister.accelerance(damage, points, np.frombuffer(frequency_hz), variation)
