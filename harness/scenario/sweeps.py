"""Turn one case into a case for each value of a setting."""

from dataclasses import replace

import numpy as np

from harness.scenario.cases import Case
from harness.scenario.schema import Sweep
from harness.setup import MeasurementSettings
from virtual_rig.errors import InputError
from virtual_rig.protocols import Drift, Protocol
from virtual_rig.yaml_file import validate_options


def sweep_case(case: Case, sweep: Sweep) -> list[Case]:
    setting = sweep.setting
    return [
        replace(
            vary(case, setting, value),
            name=f"{case.name}, {setting} {value:g}",
            swept=(case.name, setting, value),
        )
        for value in getattr(sweep, setting)
    ]


def vary(case: Case, setting: str, value: float) -> Case:
    """Detectors are prepared again for what an inspector chooses, and not for what befalls them."""
    setup, protocol = case.setup, case.setup.protocol
    if setting == "temperature_c":
        return replace(case, temperature_c=value)
    if setting == "count":
        if len(case.damage) != 1:
            raise InputError("a sweep over count needs exactly one entry under damage")
        return replace(case, damage=(case.damage[0].model_copy(update={"count": value}),))
    if setting == "noise_scale":
        if not protocol.scatter_scale or (protocol.scatter == "none" and not setup.noise):
            raise InputError("this scenario has no scatter to scale; give it some, or remove this")
        scaled = dict(protocol) | {"scatter_scale": protocol.scatter_scale * value}
        protocol = validate_options(Protocol, **scaled)
        return replace(case, setup=replace(setup, protocol=protocol))
    if setting == "drift_scale":
        if not any(sigma for _, sigma in protocol.drift):
            raise InputError(f"the {protocol.name} protocol has no drift to scale; use blind")
        drift = validate_options(Drift, **{name: sigma * value for name, sigma in protocol.drift})
        protocol = protocol.model_copy(update={"drift": drift})
        return replace(case, setup=replace(setup, protocol=protocol))
    if setting == "sensor_count":
        setup = replace(setup, positions_m=_spread_out(setup.positions_m, int(value)))
    else:
        settings = setup.measurement.model_dump() | {setting: value}
        setup = replace(setup, measurement=validate_options(MeasurementSettings, **settings))
    told = replace(setup, protocol=case.prepared_for.protocol)
    return replace(case, setup=setup, prepared_for=told)


def _spread_out(
    positions_m: tuple[tuple[float, float], ...], count: int
) -> tuple[tuple[float, float], ...]:
    """Keep the first sensor, then again and again the one farthest from those kept."""
    if count > len(positions_m):
        raise InputError(f"sensor_count is {count}, but only {len(positions_m)} sensors are given")
    points = np.array(positions_m)
    distances = np.linalg.norm(points[:, None] - points, axis=-1)
    kept = [0]
    while len(kept) < count:
        kept.append(int(distances[kept].min(axis=0).argmax()))
    return tuple(positions_m[index] for index in sorted(kept))
