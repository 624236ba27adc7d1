"""How one canister, on one day, differs from its drawings."""

from dataclasses import dataclass

import numpy as np

from virtual_rig.errors import InputError

REFERENCE_C = 20.0
TEMPERATURE_RANGE_C = (-50.0, 350.0)
MODULUS_PER_KELVIN = -3e-4
"""Carbon steel loses about 3 % of its modulus for each 100 K."""


@dataclass(frozen=True, eq=False)
class Variation:
    """Factors on the nominal values. ``nose`` is one for all noses, or one for each cell."""

    modulus: float = 1.0
    damping: float = 1.0
    nose: float | np.ndarray = 1.0
    temperature_c: float = REFERENCE_C

    def __post_init__(self) -> None:
        for name in ("modulus", "damping", "nose"):
            factor = np.asarray(getattr(self, name))
            if not np.all(np.isfinite(factor) & (factor > 0)):
                raise InputError(f"{name} is a factor on the nominal value; keep it above 0")
        low, high = TEMPERATURE_RANGE_C
        if not low <= self.temperature_c <= high:
            raise InputError(
                f"temperature_c is {self.temperature_c:g}; the model holds from {low:g} to {high:g}"
            )

    @property
    def thermal_factor(self) -> float:
        """What an even temperature does to every stiffness, the noses' too."""
        return 1 + MODULUS_PER_KELVIN * (self.temperature_c - REFERENCE_C)


NOMINAL = Variation()
