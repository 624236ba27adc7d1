"""The power amplifier and the electrodynamic shaker."""

import math
from dataclasses import dataclass

import numpy as np

from virtual_rig.instruments.specs import Specs


@dataclass
class Amplifier:
    """A current amplifier, described by the force that it asks of the shaker's coil."""

    n_per_v: float
    limit_n: float
    on: bool = True

    def coil_force_n(self, drive_v: np.ndarray) -> np.ndarray:
        return np.clip(drive_v * (self.n_per_v * self.on), -self.limit_n, self.limit_n)


def transmitted_force(
    specs: Specs, frequency_hz: np.ndarray, driving_point: np.ndarray
) -> np.ndarray:
    """Return the force at the sensor for each newton asked of the coil.

    Part of the coil's force goes into moving the armature, so the force drops out where the
    structure's driving-point accelerance, in (m/s²)/N, is large.
    """
    s = 1j * frequency_hz
    low, high = specs.amplifier_band_hz
    amplifier = s / (s + low) / (1 + math.sqrt(2) * s / high + (s / high) ** 2)
    natural = specs.suspension_hz
    suspension = s**2 + 2 * specs.suspension_damping * natural * s + natural**2
    loading = np.divide(
        specs.armature_kg * suspension * driving_point, s**2, out=np.zeros_like(s), where=s != 0
    )
    return amplifier / (1 + loading)
