"""What is connected to a bench and what is wrong with it, found without moving the shaker."""

from dataclasses import asdict
from datetime import date
from typing import Any

from nidaqmx.system import System

from harness.bench.ni_errors import explained
from harness.bench.opening import connected
from harness.bench.person import Person
from harness.bench.rig_checks import noise_problems, resting_noise_mv
from harness.bench.wiring import BenchFile
from harness.measurement import Problem
from harness.setup import Setup
from virtual_rig.canister.layout import Layout
from virtual_rig.errors import RigError
from virtual_rig.protocols import PROTOCOLS


def inspect_bench(bench: BenchFile) -> dict[str, Any]:
    inputs, layout = bench.inputs(), Layout()
    problems = bench.calibration_problems(date.today())
    # Where the sensors are does not matter to a canister at rest.
    setup = Setup(PROTOCOLS["ideal"], tuple(layout.cells.values())[: len(bench.accelerometers)])
    devices: list[dict[str, Any]] = []
    noise_mv: dict[str, float] = {}
    try:
        with connected(bench, setup, 0, Person(layout)) as station, explained():
            devices = [{"name": d.name, "product": d.product_type} for d in System.local().devices]
            station.settle()
            noise_mv = resting_noise_mv(station)
            problems += noise_problems(noise_mv, bench)
    except RigError as error:
        problems.append(Problem("connection", None, str(error)))
    return {
        "bench": bench.name,
        "simulated": bench.simulated,
        "chassis": bench.chassis,
        "shaker": bench.shaker.model_dump(),
        "limits": bench.limits.model_dump(),
        "devices": devices,
        "channels": [
            {
                "name": name,
                "input": bench.physical_name(sensor.channel),
                "serial": sensor.serial,
                "calibration_due": sensor.calibration_due and str(sensor.calibration_due),
                "noise_mv": noise_mv.get(name),
            }
            for name, sensor in inputs.items()
        ],
        "problems": [asdict(problem) for problem in problems],
    }
