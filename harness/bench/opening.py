"""The one way to a bench file's hardware. Commands, Python and pytest all come through here."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from harness.bench.driver import Daq
from harness.bench.person import Person
from harness.bench.station import Station
from harness.bench.steps import Operator
from harness.bench.virtual import virtual_station
from harness.bench.wiring import BenchFile, load_bench
from harness.setup import Setup
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.errors import InputError, RigError
from virtual_rig.streams import derive_seed


@contextmanager
def open_station(
    bench: BenchFile, setup: Setup, seed: int, operator: Operator | None = None
) -> Iterator[Station]:
    """Connect, without moving the shaker. By default the operator is a person at the terminal."""
    person = None
    if operator is None and bench.operator == "person":
        operator = person = Person(load_drawings(setup.model).layout)
    with connected(bench, setup, seed, operator) as station:
        station.monitor = person.watch if person else None
        try:
            yield station
        finally:
            if person:
                person.leave()


@contextmanager
def connected(
    bench: BenchFile, setup: Setup, seed: int, operator: Operator | None
) -> Iterator[Station]:
    bench = load_bench(bench)
    if len(setup.sensors) > len(bench.accelerometers):
        raise InputError(
            f"{len(setup.sensors)} sensors are asked for, and the bench {bench.name!r} "
            f"has {len(bench.accelerometers)}"
        )
    if bench.simulated:
        # As in the lab, it is the same canister on every day, whatever the seed.
        with virtual_station(
            setup, derive_seed(0, "bench", bench.name), bench, operator
        ) as station:
            station.seed = seed
            yield station
        return
    assert operator is not None
    if "PYTEST_XDIST_WORKER" in os.environ:
        raise RigError("a physical bench has one canister, so refuses parallel tests; drop -n")
    daq = Daq(bench, len(setup.sensors), setup.measurement.true_rate_hz)
    daq.connect()
    yield Station(daq, operator, seed)
