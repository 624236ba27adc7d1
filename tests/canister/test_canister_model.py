"""What must hold of the mock-up's response, whatever is in it."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from virtual_rig.canister.damage import Damage
from virtual_rig.canister.design import Design
from virtual_rig.canister.layout import Layout
from virtual_rig.canister.model import Canister, Variation
from virtual_rig.errors import InputError

LAYOUT = Layout()
CELLS = list(LAYOUT.cells)
LINES_HZ = np.arange(1, 879) * 5120 / 2250
KINDS = [("missing_assembly", 1), ("missing_casing", 1), ("missing_grids", 1)] + [
    (mode, count) for mode in ("missing_rods", "fractured_rods") for count in (1, 2, 3, 4)
]

damages = st.dictionaries(st.sampled_from(CELLS), st.sampled_from(KINDS), max_size=6).map(
    lambda kinds: [Damage(cell, *kind) for cell, kind in kinds.items()]
)
some_lines_hz = st.lists(st.floats(1, 2560), min_size=5, max_size=20)
points_m = st.lists(st.tuples(st.floats(-0.4, 0.4), st.floats(-0.4, 0.4)), min_size=1, max_size=4)


@given(damages, some_lines_hz)
def test_the_shaker_always_does_work_on_the_canister(mock_up, damage, frequency_hz):
    assert np.all(mock_up.accelerance(damage, [(0, 0)], frequency_hz).imag > 0)


@given(damages, points_m, some_lines_hz, st.sampled_from([(-1, 1), (1, -1), (-1, -1)]))
def test_mirrored_damage_gives_the_mirrored_response(mock_up, damage, points, lines_hz, mirror):
    mirrored = [
        Damage(LAYOUT.cell_at(*np.multiply(LAYOUT.cells[d.cell], mirror)), d.mode, d.count)
        for d in damage
    ]

    image = mock_up.accelerance(mirrored, np.multiply(points, mirror), lines_hz)

    assert image == pytest.approx(mock_up.accelerance(damage, points, lines_hz), rel=2e-3)


@given(st.sets(st.sampled_from([("FA1", "FA5"), ("FA3",)])), st.sampled_from(KINDS[:7]))
def test_on_a_soft_frame_the_shaker_feels_the_whole_mass(small, balanced_cells, kind):
    """Dynamic stiffness is k - ω² m, so its change between two low lines weighs the canister."""
    host_m3 = 2 * np.pi * 0.215 * (0.215 * 0.02 + 0.9 * 0.01)
    host_m3 += (4 * 0.00952 + 12 * 0.00476) * 0.101 * 0.85
    part_m3 = {
        "missing_casing": (0.089**2 - 0.0829**2) * 0.83,
        "missing_grids": 0.0829**2 * 0.0095,
        "missing_rods": np.pi / 4 * 0.019**2 * 0.81,
    }
    part_m3["missing_assembly"] = np.dot(list(part_m3.values()), (1, 3, 4))
    detailed_m3 = np.pi / 4 * (36 * 0.00645**2 - 4 * 0.019**2) * 0.81
    damage = [Damage(cell, *kind) for cells in balanced_cells for cell in cells]
    lost_m3 = len(damage) * part_m3[kind[0]] * kind[1]
    squared = (2 * np.pi * np.array([1.0, 8.0])) ** 2

    response = small.accelerance(damage, [(0, 0)], [1, 8], Variation(damping=1e-4))[0]

    weighed_kg = np.diff(squared / response.real).item() / np.diff(squared).item()
    total_m3 = host_m3 + 5 * part_m3["missing_assembly"] + detailed_m3 - lost_m3
    assert weighed_kg == pytest.approx(7830 * total_m3, rel=0.005)


def test_missing_blocks_show_as_in_the_published_measurements(mock_up):
    centres_m = LAYOUT.positions_m(CELLS)
    healthy = mock_up.accelerance([], CELLS, LINES_HZ)
    under, far = [], []
    for x, y in centres_m[(centres_m[:, 0] > -0.06) & (centres_m[:, 1] > -0.06)]:
        block = [LAYOUT.cell_at(x + a, y + b) for a in (0, 0.101) for b in (0, 0.101)]
        if all(block):
            damaged = mock_up.accelerance(map(Damage, block), CELLS, LINES_HZ)
            rmse_db = np.sqrt(np.mean((20 * np.log10(abs(healthy / damaged))) ** 2, axis=1))
            distance_m = np.linalg.norm(centres_m[:, None] - LAYOUT.positions_m(block), axis=2)
            under.extend(rmse_db[distance_m.min(axis=1) == 0])
            far.extend(rmse_db[distance_m.min(axis=1) > 0.2])

    assert 3.5 < np.median(under) < 5.5
    assert np.median(far) < 1.6


def test_the_response_is_finite_from_zero_and_does_not_come_before_the_force(mock_up):
    frequency_hz = np.fft.rfftfreq(16384, 1 / 5120)
    damped = Variation(damping=5)  # So that no ringing wraps round.
    response = mock_up.accelerance([Damage("FA9")], [(0, 0), "FA9"], frequency_hz, damped)
    taper = np.cos(np.pi * frequency_hz / 5120) ** 8  # Spreads an impulse by four samples.

    energy = np.fft.irfft(response * taper) ** 2

    assert np.all(response[:, 0] == 0)
    assert np.all(energy[:, -2000:-12].sum(axis=1) < 1e-8 * energy.sum(axis=1))


@pytest.mark.parametrize("damping", [0.5, 1, 3])
def test_a_dense_grid_gives_what_single_lines_give(mock_up, error_db, damping):
    noses = np.random.default_rng(1).uniform(0.7, 1.3, 68)
    state = ([Damage("FA4"), Damage("FA21", "missing_rods")], CELLS)
    variation = Variation(damping=damping, nose=noses)

    dense = mock_up.accelerance(*state, LINES_HZ[::-1], variation)[:, ::-1]

    for start in range(0, 40, 5):
        single = mock_up.accelerance(*state, LINES_HZ[start::40], variation)
        assert error_db(dense[:, start::40], single) < 0.05


@pytest.mark.parametrize(("mode", "count"), [("missing_assembly", 1), ("fractured_rods", 2)])
def test_all_single_cell_cases_at_once_equal_each_alone(mock_up, error_db, mode, count):
    variation = Variation(nose=np.linspace(0.8, 1.2, 68))
    state = ("uniform-14", LINES_HZ[219:658], variation)

    every = mock_up.single_cell_accelerance(mode, *state, count=count)

    for cell in ("FA1", "FA30", "FA47"):
        alone = mock_up.accelerance([Damage(cell, mode, count)], *state)
        assert error_db(every[LAYOUT.index(cell)], alone) < 0.02


def test_making_everything_stiffer_raises_every_frequency_by_the_square_root(mock_up):
    faint = 1e-6  # Damping also makes the modulus depend on frequency.
    lines_hz = np.array([200.0, 640.0, 1500.0])

    stiffer = mock_up.accelerance([], ["FA9"], 1.1 * lines_hz, Variation(1.21, faint, nose=1.21))

    nominal = mock_up.accelerance([], ["FA9"], lines_hz, Variation(damping=faint))
    assert stiffer == pytest.approx(nominal, rel=1e-3)


def test_a_hundred_degrees_cost_three_per_cent_of_every_stiffness(mock_up):
    hot = mock_up.accelerance([], ["FA9"], [640, 1500], Variation(temperature_c=120))

    softer = mock_up.accelerance([], ["FA9"], [640, 1500], Variation(modulus=0.97, nose=0.97))
    assert hot == pytest.approx(softer, rel=1e-4)


def test_a_model_file_can_hold_what_a_variation_does(mock_up):
    tuned = Design(steel={"modulus_factor": 1.02}, contact={"nose_factors": {"fa 9": 0.5}})
    noses = np.where(np.arange(68) == 8, 0.5, 1)

    response = Canister(tuned).accelerance([], ["FA9"], [640, 1100])

    varied = mock_up.accelerance([], ["FA9"], [640, 1100], Variation(modulus=1.02, nose=noses))
    assert response == pytest.approx(varied, rel=1e-5)


def test_results_are_the_same_to_the_bit_on_any_number_of_threads(mock_up):
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            canister = pickle.loads(pickle.dumps(mock_up))
            results.append(canister.accelerance([Damage("FA7")], CELLS, LINES_HZ).tobytes())

    assert results[0] == results[1]


def test_drawings_load_without_scipy_and_shipped_models_run_without_pyfe3d():
    script = """
import sys
sys.modules["pyfe3d"] = None
from virtual_rig.canister.drawings import load_drawings, preset_names
load_drawings().check([])
assert "scipy" not in sys.modules
from virtual_rig.as_built import Specimen
from virtual_rig.protocols import PROTOCOLS
for protocol, model in [("blind", None), *(("ideal", name) for name in preset_names())]:
    Specimen(PROTOCOLS[protocol], 1, ["FA1"], model).accelerance([], [100], survey=0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("damage", "points", "frequency_hz", "cause"),
    [
        ([Damage("FA1", "missing_rods", 5)], ["FA1"], [1], "has 4 rods"),
        (
            [Damage("FA1", "missing_rods", 3), Damage("FA1", "fractured_rods", 2)],
            ["FA1"],
            [1],
            "5 cannot be missing or fractured",
        ),
        (
            [Damage("FA1", "missing_rods", 4), Damage("FA1", "missing_casing")],
            ["FA1"],
            [1],
            "give it as missing_assembly",
        ),
        ([], [(0.5, 0.5)], [1], "off the plate"),
        ([], ["FA1"], [-1], "from 0 Hz"),
        ([], ["FA1"], [np.nan], "from 0 Hz"),
    ],
)
def test_impossible_requests_are_refused(mock_up, damage, points, frequency_hz, cause):
    with pytest.raises(InputError, match=cause):
        mock_up.accelerance(damage, points, frequency_hz)


@pytest.mark.parametrize("wrong", [{"modulus": 0}, {"nose": [1, 1]}, {"temperature_c": 900}])
def test_impossible_variations_are_refused(mock_up, wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        mock_up.accelerance([], ["FA1"], [1], Variation(**wrong))


def test_the_map_covers_the_plate_and_stands_out_under_the_missing_assemblies(mock_up):
    block = ["FA19", "FA20", "FA28", "FA29"]
    points_m = mock_up.observation_points_m

    rmse_db = mock_up.rmse_map(map(Damage, block))

    cells = np.array([LAYOUT.cell_at(*point) or "rim" for point in points_m])
    under, elsewhere = np.isin(cells, block), ~np.isin(cells, [*block, "rim"])
    assert rmse_db.shape == (1169,)
    assert np.mean(np.hypot(*points_m.T) < 0.597 / 2) == pytest.approx(1 / 4, abs=0.02)
    assert np.median(rmse_db[under]) > 2 * np.median(rmse_db[elsewhere])
