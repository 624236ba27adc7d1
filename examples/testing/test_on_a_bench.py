"""Tests that run on a virtual canister, and with --bench FILE -s on the mock-up."""

import numpy as np
import pytest

from virtual_rig import Damage

pytestmark = pytest.mark.bench(
    sensors=["FA5", "FA31"], measurement={"duration_s": 10, "repeats": 3}
)


def test_a_missing_assembly_moves_the_sensor_under_it_most(bench):
    baseline = bench.survey()
    inspection = bench.survey([Damage("FA31", "missing_assembly")])

    far_db, under_db = np.std(inspection.magnitude_db - baseline.magnitude_db, axis=1)

    assert under_db > far_db


@pytest.mark.hardware
def test_the_mounted_sensors_are_coherent(bench):
    assert np.median(bench.survey().frf.coherence, axis=1).min() > 0.9
