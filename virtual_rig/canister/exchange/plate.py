"""Finding the bottom plate and the shaker among a model's nodes."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from virtual_rig.canister.exchange.contents import Nodes
from virtual_rig.canister.exchange.plan import Plan
from virtual_rig.canister.exchange.units import Units
from virtual_rig.errors import InputError

NEAR_AXIS_M = 0.01
LEVEL_WITHIN_M = 0.001
MAX_REACH_M = 5.0


@dataclass(frozen=True)
class Plate:
    """The nodes that are level with the shaker's, and their (node, 2) places with it as origin."""

    shaker: int
    numbers: np.ndarray
    nodes_m: np.ndarray
    outline_m: np.ndarray

    @classmethod
    def among(cls, nodes: Nodes, with_motion: np.ndarray, plan: Plan, units: Units) -> "Plate":
        known = np.isin(nodes.numbers, with_motion)
        if not known.any():
            raise InputError("none of its node numbers is among the nodes that have coordinates")
        numbers = nodes.numbers[known]
        up = "xyz".index(plan.vertical)
        places_m = np.roll(nodes.coordinates[known], 2 - up, axis=1) * units.length_m
        shaker = _shaker(numbers, places_m, plan.shaker_node)
        places_m = (places_m - places_m[shaker]).round(7)
        level = np.flatnonzero(abs(places_m[:, 2]) <= LEVEL_WITHIN_M)
        level = level[np.argsort(level != shaker, kind="stable")]  # Of twin nodes the first stays.
        nodes_m, first = np.unique(places_m[level, :2], axis=0, return_index=True)
        plate = cls(int(numbers[shaker]), numbers[level[first]], nodes_m, _outline_m(nodes_m))
        if plate.reach_m > MAX_REACH_M:
            raise InputError(f"its plate is {2 * plate.reach_m:.4g} m wide; are the units right?")
        if plan.shaker_node is None and not plate.surrounds_shaker:
            raise InputError(f"the origin is at the plate's edge; {_middle(numbers, places_m)}")
        return plate

    @property
    def reach_m(self) -> float:
        return float(np.hypot(*self.nodes_m.T).max())

    @property
    def surrounds_shaker(self) -> bool:
        return bool(np.all(ConvexHull(self.outline_m).equations[:, -1] < 0))


def _shaker(numbers: np.ndarray, places_m: np.ndarray, given: int | None) -> int:
    """Return the index of the given node, or else of the lowest on the vertical axis."""
    if given is not None:
        if given not in numbers:
            raise InputError(f"it has no motion or no coordinates for shaker_node {given}")
        return int(np.flatnonzero(numbers == given)[0])
    off_axis_m = np.hypot(*places_m[:, :2].T)
    if off_axis_m.min() > NEAR_AXIS_M:
        raise InputError(f"no node lies on the vertical axis; {_middle(numbers, places_m)}")
    return int(np.lexsort((off_axis_m, places_m[:, 2].round(4), off_axis_m > NEAR_AXIS_M))[0])


def _middle(numbers: np.ndarray, places_m: np.ndarray) -> str:
    low, high = places_m.min(axis=0), places_m.max(axis=0)
    middle = [*(low + high)[:2] / 2, low[2]]
    nearest = numbers[np.argmin(np.linalg.norm(places_m - middle, axis=1))]
    return f"give shaker_node, the node at the plate's centre (the middle one is {nearest})"


def _outline_m(nodes_m: np.ndarray) -> np.ndarray:
    try:
        return nodes_m[ConvexHull(nodes_m).vertices]
    except QhullError:
        raise InputError(
            f"the nodes level with the shaker's ({len(nodes_m)}) do not span a plate; "
            "check 'vertical' and 'shaker_node'"
        ) from None
