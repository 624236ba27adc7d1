"""The scatter models that come with the rig, and which one a canister's damage calls for."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from virtual_rig.canister.damage import Damage
from virtual_rig.noise.model import NoiseModel

COMMON = "common"
LEVEL_BAND_HZ = (500.0, 1500.0)

# Arcaro (2025), figure 6-9: mean absolute difference between real and generated scatter, in dB.
PUBLISHED_DIFFERENCE_DB = {
    "W1": 0.984,
    "W2": 0.215,
    "W3": 0.952,
    "W4": 0.101,
    "W5": 0.481,
    "W6": 0.921,
    "W7": 2.94,
    "W8": 0.095,
    "W9": 1.74,
}
_FOR_ONE_SLIGHT_MODE = {"missing_casing": "W2", "missing_grids": "W3", "missing_rods": "W4"}
_FOR_MISSING_ASSEMBLIES = ("W6", "W7", "W8", "W9")


def level_db(name: str) -> float:
    """Return the rms scatter at which two Gaussian draws differ by the published amount."""
    return PUBLISHED_DIFFERENCE_DB["W1" if name == COMMON else name] * math.sqrt(math.pi) / 2


def published_name(damage: Sequence[Damage]) -> str:
    """Return the model of table 7. Mixed slight damage gets W5, which pools the slight modes."""
    modes = [defect.mode for defect in damage]
    if missing := modes.count("missing_assembly"):
        return _FOR_MISSING_ASSEMBLIES[min(missing, len(_FOR_MISSING_ASSEMBLIES)) - 1]
    if len(set(modes)) == 1:
        return _FOR_ONE_SLIGHT_MODE.get(modes[0], "W5")
    return "W5" if modes else "W1"


@cache
def shipped_model(name: str) -> NoiseModel:
    return NoiseModel.load(Path(__file__).parent / "data" / name)
