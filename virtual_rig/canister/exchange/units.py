"""The consistent systems of units that finite-element models are kept in."""

import re
from dataclasses import dataclass

from virtual_rig.errors import InputError


@dataclass(frozen=True)
class Units:
    """One unit of the system, in SI."""

    length_m: float
    mass_kg: float
    time_s: float = 1.0


SYSTEMS = {
    "SI": Units(1, 1),
    "mm-t-s": Units(1e-3, 1e3),
    "mm-kg-s": Units(1e-3, 1),
    "mm-kg-ms": Units(1e-3, 1, 1e-3),
    "mm-g-ms": Units(1e-3, 1e-3, 1e-3),
    "in-lbf-s": Units(0.0254, 4.4482216152605 / 0.0254),
    "ft-lbf-s": Units(0.3048, 4.4482216152605 / 0.3048),
}
_OTHER_NAMES = {"m-kg-s": "SI", "m-N-s": "SI", "MKS": "SI", "mm-N-s": "mm-t-s"}
_OTHER_NAMES |= {"mm-tonne-s": "mm-t-s", "in-slinch-s": "in-lbf-s", "ft-slug-s": "ft-lbf-s"}
CHOICES = ", ".join(SYSTEMS)


def find_units(name: str) -> Units:
    """Return a system by its name, whose parts may come in any order and letter case."""
    for known in (*SYSTEMS, *_OTHER_NAMES):
        if _parts(known) == _parts(name):
            return SYSTEMS[_OTHER_NAMES.get(known, known)]
    raise InputError(f"the units {name!r:.40} are unknown; choose from {CHOICES}")


def _parts(name: str) -> list[str]:
    return sorted(re.findall(r"[a-z\d]+", name.lower()))
