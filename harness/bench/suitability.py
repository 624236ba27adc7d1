"""Whether a scenario can run on a bench with one canister, and what it will cost there."""

import math
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from harness.bench.moves import moved_cells
from harness.bench.wiring import BenchFile
from harness.scenario import Scenario
from harness.setup import PRETEST_S
from virtual_rig.canister.damage import Damage
from virtual_rig.errors import InputError
from virtual_rig.yaml_file import Place

_PLACE_TOLERANCE_M = 0.005
_RIG_CHECK_S = {
    "noise_floor": 2,
    "tap_test": 60,
    "rigid_mass": 36,
    "linearity": 44,
    "repeatability": 22,
}


def check_suits(scenario: Scenario, bench: BenchFile) -> None:
    for place, reason in _objections(scenario, bench):
        raise scenario.source.error(place, f"on the bench {bench.name!r}, {reason}")


def estimate_work(scenario: Scenario, bench: BenchFile, seed: int) -> dict[str, Any]:
    """Return the measuring time, without the operator's, and the assemblies to be moved."""
    settings = scenario.settings.measurement
    survey_s = bench.settle_s + PRETEST_S + settings.repeats * settings.duration_s
    seconds = (1 + scenario.trial_count) * survey_s
    seconds += sum(_RIG_CHECK_S[name] for name in scenario.settings.rig_checks)
    moves, before = 0, tuple[Damage, ...]()
    for trial in scenario.trials(seed):
        moves += max(len(moved_cells(before, trial.damage)), 1)
        before = trial.damage
    return {
        "bench": bench.name,
        "measuring_time": str(timedelta(seconds=round(seconds))),
        "measuring_time_s": seconds,
        "assemblies_to_move": moves,
    }


def _objections(scenario: Scenario, bench: BenchFile) -> Iterator[tuple[Place, str]]:
    settings = scenario.settings
    if settings.fidelity == "spectra":
        yield ("fidelity",), "everything is measured; set fidelity: samples"
    if settings.leak_control:
        yield ("leak_control",), "damage cannot be labelled without being done; remove leak_control"
    if "rigid_mass" in settings.rig_checks and bench.calibration_mass_kg is None:
        yield ("rig_checks",), "rigid_mass needs calibration_mass_kg in the bench file"
    yield from _sensor_objections(scenario, bench)
    for index, case in enumerate(settings.cases):
        at = ("cases", index)
        if case.sensors or (case.sweep and case.sweep.setting != "count"):
            key = "sensors" if case.sensors else "sweep"
            yield (*at, key), "all trials share one baseline, so must be measured alike"
        for key in {"drift_scale", "noise_scale"} & case.model_fields_set:
            yield (*at, key), f"a bench brings its own drift and noise; remove {key}"
        if any(fault.during == "baseline" for fault in case.faults):
            yield (*at, "faults"), "all trials share one baseline, so it can have no faults"
        if bench.simulated:
            continue
        if case.faults or case.temperature_c is not None:
            key = "faults" if case.faults else "temperature_c"
            yield (*at, key), f"{key} can only be simulated; remove it"
        for number, entry in enumerate(case.damage):
            if entry.mode in ("fractured_rods", "random"):
                yield (*at, "damage", number), "rods cannot be fractured; name another mode"


def _sensor_objections(scenario: Scenario, bench: BenchFile) -> Iterator[tuple[Place, str]]:
    setup = scenario.cases[0].setup
    if len(setup.sensors) > len(bench.accelerometers):
        yield ("sensors",), f"there are only {len(bench.accelerometers)} accelerometers"
    for name, wanted, sensor in zip(
        setup.sensors, setup.positions_m, bench.accelerometers, strict=False
    ):
        if sensor.place is None:
            continue
        try:
            (mounted,) = scenario.layout.positions_m([sensor.place])
        except InputError as error:
            yield ("sensors",), f"the bench file puts {name} nowhere: {error}"
        else:
            if math.dist(wanted, mounted) > _PLACE_TOLERANCE_M:
                yield ("sensors",), f"{name} is mounted elsewhere; move it, or correct either file"
