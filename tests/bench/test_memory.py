import gc
import weakref

from harness import load_scenario
from harness.bench.virtual import virtual_station


def test_a_used_rig_is_freed_before_the_next_is_built():
    setup = load_scenario("four-missing").cases[0].setup
    gc.disable()
    try:
        with virtual_station(setup, seed=0) as station:
            used = weakref.ref(station.operator.rig)
        del station
        with virtual_station(setup, seed=1):
            assert used() is None
    finally:
        gc.enable()
