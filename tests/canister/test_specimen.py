import numpy as np
import pytest

from virtual_rig.as_built import Specimen
from virtual_rig.canister.damage import Damage
from virtual_rig.protocols import PROTOCOLS, AsBuilt, Protocol

BLIND = PROTOCOLS["blind"]
LINES_HZ = np.linspace(500, 1500, 40)


@pytest.mark.parametrize("protocol", ["ideal", "published"])
def test_without_spread_or_drift_a_specimen_is_the_nominal_model(mock_up, protocol):
    specimen = Specimen(PROTOCOLS[protocol], 3, ["FA5", "FA31"])

    sensors, driving_point = specimen.accelerance([Damage("FA5")], LINES_HZ, survey=1)

    nominal = mock_up.accelerance([Damage("FA5")], ["FA5", "FA31", (0, 0)], LINES_HZ)
    assert np.array_equal(np.vstack([sensors, driving_point]), nominal)
    assert np.all(specimen.gains(1) == 1)


def test_the_fine_mesh_is_another_model_of_the_same_canister(mock_up):
    exact = AsBuilt(modulus=0, damping=0, nose=0, each_nose=0)
    specimen = Specimen(Protocol(name="blind", as_built=exact), 3, "uniform-14")

    sensors, _ = specimen.accelerance([], [10, *LINES_HZ], survey=0)

    change_db = 20 * np.log10(abs(sensors / mock_up.accelerance([], "uniform-14", [10, *LINES_HZ])))
    assert abs(change_db[:, 0]).max() < 0.05
    assert 0.5 < change_db.std() < 5


def test_canisters_spread_as_the_protocol_says():
    still = Protocol(name="blind", as_built=AsBuilt())

    built = [Specimen(still, seed, ["FA1"]).variation(0) for seed in range(300)]

    noses = np.array([variation.nose for variation in built])
    for factors, half_width in [
        ([variation.modulus for variation in built], 0.01),
        ([variation.damping for variation in built], 0.2),
        (noses.mean(axis=1), 0.2),
        (noses / noses.mean(axis=1, keepdims=True), 0.2),
    ]:
        assert np.mean(factors) == pytest.approx(1, abs=half_width / 10)
        assert np.std(factors) == pytest.approx(half_width / np.sqrt(3), rel=0.1)


def test_any_two_surveys_differ_by_the_protocols_drift():
    specimen = Specimen(BLIND, 5, "uniform-14")

    def steps(read):
        return np.diff([read(survey) for survey in range(500)], axis=0)

    assert steps(lambda n: np.log(specimen.variation(n).modulus)).std() == pytest.approx(0.002, 0.1)
    assert steps(lambda n: np.log(specimen.variation(n).nose)).std() == pytest.approx(0.05, 0.03)
    moves_m = np.linalg.norm(steps(specimen.positions_m), axis=2)
    assert np.sqrt(np.mean(moves_m**2)) == pytest.approx(0.002, rel=0.03)
    gains_db = 20 * np.log10([specimen.gains(survey) for survey in range(500)])
    assert gains_db.std() == pytest.approx(0.1, rel=0.03)


def test_a_survey_depends_on_the_seed_and_its_number_alone():
    def measure(seed, survey):
        return Specimen(BLIND, seed, ["FA5"]).accelerance([], LINES_HZ, survey=survey)[0]

    first = measure(1, 0)
    kept = first.copy()
    first *= 2  # A caller's changes must not reach the cache.

    assert not np.allclose(measure(1, 1), kept, rtol=1e-3, atol=0)
    assert not np.allclose(measure(2, 0), kept, rtol=1e-3, atol=0)
    assert np.array_equal(measure(1, 0), kept)


def test_a_sensor_at_the_rim_does_not_drift_off_the_plate():
    specimen = Specimen(BLIND, 1, [(0.597, 0)])

    assert all(np.hypot(*specimen.positions_m(survey)[0]) < 0.5970001 for survey in range(20))
