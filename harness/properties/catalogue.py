"""Each property: the scenarios that put it to the test, and what in their trials breaks it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from harness.detection import Finding
from harness.invariants import Invariant
from harness.properties.envelope import Envelope
from harness.result import TrialResult
from harness.scenario import Scenario
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.canister.layout import Layout

_MIRRORS = {"mirrored left to right": (-1, 1), "mirrored top to bottom": (1, -1)}
_MIRROR_TRIALS = 4
"""Even an ideal rig has sensor noise, which tips a borderline answer but not every time."""
_SAME_BUT_FOR_NOISE = 0.05


@dataclass(frozen=True)
class Property:
    """``breach`` is given trials that are all valid and answered."""

    claim: str
    content: Callable[[st.DrawFn, Envelope], dict[str, Any]]
    breach: Callable[[Scenario, Sequence[TrialResult]], str | None]
    examples: int = 25


def _healthy(draw: st.DrawFn, envelope: Envelope) -> dict[str, Any]:
    return draw(envelope.settings()) | {
        "cases": [{"name": "healthy"} | draw(envelope.conditions())]
    }


def _damaged(draw: st.DrawFn, envelope: Envelope) -> dict[str, Any]:
    case = {"name": "damaged", "damage": draw(envelope.damages().filter(bool))}
    return draw(envelope.settings()) | {"cases": [case | draw(envelope.conditions())]}


def _either(invariant: Invariant, draw: st.DrawFn, envelope: Envelope) -> dict[str, Any]:
    content = (_damaged if draw(st.booleans()) else _healthy)(draw, envelope)
    content["cases"][0]["invariants"] = [invariant]
    return content | ({"fidelity": "samples"} if invariant == "common_scale" else {})


def _mirror_pair(draw: st.DrawFn, envelope: Envelope) -> dict[str, Any]:
    """Only the ideal canister is symmetric. Its sensors are mirrored with its damage."""
    settings = draw(envelope.settings()) | {"protocol": "ideal"}
    for key in ("as_built", "drift", "noise"):
        settings.pop(key, None)
    layout = load_drawings(settings.get("model")).layout
    name, damage = draw(st.sampled_from(list(_MIRRORS))), draw(envelope.damages().filter(bool))
    sensors = settings.get("sensors", "uniform-14")
    if not isinstance(sensors, str):
        sensors = [
            (p["x_mm"] / 1e3, p["y_mm"] / 1e3) if isinstance(p, dict) else p for p in sensors
        ]
    centres = {centre: cell for cell, centre in layout.cells.items()}
    places = [(x, y) for x, y in (layout.positions_m(sensors) * _MIRRORS[name]).tolist()]
    assume(layout.covers(np.array(places)).all())
    mirrored = {
        "name": name,
        "trials": _MIRROR_TRIALS,
        "damage": [replace(d, cell=_mirror_of(d.cell, name, layout)) for d in damage],
        "sensors": [centres.get(place, place) for place in places],
    }
    plain = {"name": "damaged", "trials": _MIRROR_TRIALS, "damage": damage}
    return settings | {"cases": [plain, mirrored]}


def _mirror_of(cell: str, mirror: str, layout: Layout) -> str:
    return str(layout.cell_at(*np.multiply(layout.cells[cell], _MIRRORS[mirror])))


def _finding(trial: TrialResult) -> Finding:
    return next(iter(trial.findings.values()))


def _wrong_verdict(scenario: Scenario, trials: Sequence[TrialResult]) -> str | None:
    (trial,) = trials
    assert trial.truth is not None
    return None if _finding(trial).damaged == bool(trial.truth.damage) else trial.reason


def _broken(name: Invariant, scenario: Scenario, trials: Sequence[TrialResult]) -> str | None:
    (trial,) = trials
    return trial.reason if trial.reason.startswith(f"{name}: ") else None


def _asymmetry(scenario: Scenario, trials: Sequence[TrialResult]) -> str | None:
    """Where two answers differ, one is wrong, so the scenario also fails when it is run."""
    plain, mirrored = trials[:_MIRROR_TRIALS], trials[_MIRROR_TRIALS:]
    mirror = mirrored[0].case
    for one, other in product(map(_finding, plain), map(_finding, mirrored)):
        if _agree(one, other, mirror, scenario.layout):
            return None
    return f"{plain[0].reason}; {mirror}: {mirrored[0].reason}"


def _agree(one: Finding, other: Finding, mirror: str, layout: Layout) -> bool:
    if one.damaged != other.damaged:  # Each set-up has a threshold of its own.
        scores = one.score or math.nan, other.score or math.nan
        return math.isclose(*scores, rel_tol=_SAME_BUT_FOR_NOISE)
    if one.cells is None or other.cells is None:
        return True
    return {_mirror_of(cell, mirror, layout) for cell in one.cells} == set(other.cells)


def _invariant(name: Invariant, claim: str, examples: int) -> dict[str, Property]:
    return {name: Property(claim, partial(_either, name), partial(_broken, name), examples)}


CATALOGUE = {
    "no_false_call": Property("no healthy canister is called damaged", _healthy, _wrong_verdict),
    "finds_damage": Property("the envelope's damage is always found", _damaged, _wrong_verdict),
    **_invariant("sensor_order", "the order of the sensors does not change the finding", 25),
    **_invariant("common_scale", "scaling force and responses together changes nothing", 3),
    **_invariant("non_finite", "data with NaN or infinity never reads as no change", 10),
    "mirror": Property("mirrored damage gives mirrored cells", _mirror_pair, _asymmetry),
}
PROPERTIES = tuple(CATALOGUE)
