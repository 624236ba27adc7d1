"""The scatter filter: its level, its causality and which model acts when."""

import numpy as np
import pytest
from scipy.signal import correlate, windows

from harness.measurement import to_db
from virtual_rig.canister.damage import Damage
from virtual_rig.noise.scatter import Scatter
from virtual_rig.protocols import PROTOCOLS

GRID_HZ = np.fft.rfftfreq(8192, 1 / 5120)
BAND = (GRID_HZ > 500) & (GRID_HZ < 1500)


def draw(scatter, damage=(), sensors=200, grid_hz=GRID_HZ, survey=0, measurement=0):
    return scatter.response(damage, sensors, grid_hz, survey=survey, measurement=measurement)


def missing(count):
    return [Damage(f"FA{number}") for number in range(1, count + 1)]


def analysed_db(response):
    """What H1 shows of a filter: its impulse response times the window's autocorrelation."""
    hann = windows.hann(2250, sym=False)
    lag_window = correlate(hann, hann)[2249:] / np.sum(hann**2)
    return to_db(np.fft.rfft(np.fft.irfft(response)[:, :2250] * lag_window, 8192))


def test_the_filter_has_minimum_phase():
    response = draw(Scatter(PROTOCOLS["blind"], 1), sensors=20)

    # Only then is the first tap the geometric mean of the gain (Jensen's formula).
    mean_log_gain = np.fft.irfft(np.log(np.abs(response)))[:, 0]
    assert np.fft.irfft(response)[:, 0] == pytest.approx(np.exp(mean_log_gain), rel=1e-4)


def test_the_filter_is_causal():
    impulse = np.fft.irfft(draw(Scatter(PROTOCOLS["published"], 1), missing(2), sensors=20))

    assert np.sum(impulse[:, 4096:] ** 2) < 1e-4 * np.sum(impulse**2)


@pytest.mark.parametrize(
    ("damage", "published_difference_db"),
    [
        ([], 0.984),
        ([Damage("FA1", "missing_casing")], 0.215),
        ([Damage("FA1", "missing_grids")], 0.952),
        ([Damage("FA1", "missing_rods", 3)], 0.101),
        ([Damage("FA1", "fractured_rods")], 0.481),
        ([Damage("FA1", "missing_casing"), Damage("FA2", "missing_grids")], 0.481),
        ([Damage("FA9", "missing_casing"), *missing(1)], 0.921),
        (missing(2), 2.94),
        (missing(3), 0.095),
        (missing(4), 1.74),
        (missing(9), 1.74),
    ],
)
def test_each_mode_scatters_at_its_published_level(damage, published_difference_db):
    scatter_db = analysed_db(draw(Scatter(PROTOCOLS["published"], 1), damage))[:, BAND]

    gaussian_rms_db = published_difference_db * np.sqrt(np.pi) / 2
    assert scatter_db.std() == pytest.approx(gaussian_rms_db, rel=0.05)


def test_blind_scatter_says_nothing_about_the_damage():
    scatter = Scatter(PROTOCOLS["blind"], 1)

    assert np.array_equal(draw(scatter, sensors=3), draw(scatter, missing(2), sensors=3))


def test_scatter_averages_out_at_every_line():
    scatter_db = to_db(draw(Scatter(PROTOCOLS["blind"], 1), sensors=1000))

    assert np.all(np.abs(scatter_db.mean(axis=0)) < 5 * scatter_db.std(axis=0) / np.sqrt(1000))


@pytest.mark.parametrize("rate_hz", [1651.6, 5120, 51200])
def test_scatter_covers_the_whole_passband_at_any_rate(rate_hz):
    grid_hz = np.fft.rfftfreq(8192, 1 / rate_hz)

    scatter_db = to_db(draw(Scatter(PROTOCOLS["blind"], 1), sensors=30, grid_hz=grid_hz))

    assert scatter_db.std(axis=0).min() > 0.1


def test_every_seed_survey_measurement_and_sensor_has_its_own_draw():
    scatter = Scatter(PROTOCOLS["blind"], 1)
    draws = np.concatenate(
        [
            draw(scatter, sensors=2),
            draw(scatter, sensors=2, survey=1),
            draw(scatter, sensors=2, measurement=1),
            draw(Scatter(PROTOCOLS["blind"], 2), sensors=2),
        ]
    )

    assert np.abs(np.corrcoef(to_db(draws)) - np.eye(8)).max() < 0.7
    assert np.array_equal(draws[:2], draw(Scatter(PROTOCOLS["blind"], 1), sensors=2))


def test_the_scale_multiplies_the_decibels():
    doubled = Scatter(PROTOCOLS["blind"].model_copy(update={"scatter_scale": 2}), 1)
    plain = Scatter(PROTOCOLS["blind"], 1)

    assert to_db(draw(doubled, sensors=2)) == pytest.approx(
        2 * to_db(draw(plain, sensors=2)), abs=1e-3
    )
    assert "multiplied by 2" in doubled.description


def test_the_ideal_protocol_has_no_scatter():
    assert draw(Scatter(PROTOCOLS["ideal"], 1)) is None
