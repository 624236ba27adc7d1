"""Directly drawn spectra against H1 of the samples that the same rig gives through nidaqmx."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import csd, freqz, lfilter

from harness.measurement import to_db
from virtual_rig.canister.damage import Damage
from virtual_rig.errors import InputError
from virtual_rig.noise.scatter import Scatter
from virtual_rig.protocols import PROTOCOLS
from virtual_rig.rig import VirtualRig
from virtual_rig.spectra import draw_spectra

SENSORS = ["FA5", "FA31", "FA60"]
DURATION_S, REPEATS = 15, 10


def draw(rig, **changes):
    settings = {
        "rate_hz": 5120,
        "window": 2250,
        "duration_s": DURATION_S,
        "repeats": REPEATS,
        "drive_rms_v": 1.0,
        "drive_high_hz": 2000,
    }
    frequency_hz, h, coherence = draw_spectra(rig, **settings | changes)
    return SimpleNamespace(frequency_hz=frequency_hz, h=h, coherence=coherence)


@pytest.mark.parametrize(
    ("protocol", "damage"),
    [("ideal", []), ("blind", [Damage("FA31")]), ("published", [Damage("FA5"), Damage("FA6")])],
)
def test_spectra_have_the_statistics_of_samples(protocol, damage, measure):
    rng = np.random.default_rng(0)
    with VirtualRig(seed=3, protocol=protocol) as rig:
        rig.load(damage)
        sampled = [measure(rig, DURATION_S, rng) for _ in range(REPEATS)]
        drawn = draw(rig)
    h = np.stack([frf.h for frf in sampled])
    coherence = np.stack([frf.coherence for frf in sampled])

    # The notch is where leakage and the sensors' floor matter most.
    for low_hz, high_hz in ((100, 500), (500, 1500), (1100, 1250), (1500, 1990)):
        band = (drawn.frequency_hz > low_hz) & (drawn.frequency_hz < high_hz)
        sampled_db, drawn_db = to_db(h[..., band]), to_db(drawn.h[..., band])
        for percent in (50, 90):
            spreads = [np.percentile(db.std(axis=0), percent) for db in (sampled_db, drawn_db)]
            assert spreads[1] == pytest.approx(spreads[0], rel=0.15)
        lost = [np.median(1 - values[..., band]) for values in (coherence, drawn.coherence)]
        assert lost[1] == pytest.approx(lost[0], rel=0.1)
        assert np.median(np.abs((sampled_db - drawn_db).mean(axis=0))) < 0.15
        assert np.median(np.abs(np.angle(h[..., band] / drawn.h[..., band]))) < 0.06


def test_many_repeats_converge_on_the_true_frf():
    rig = VirtualRig(seed=1, protocol="published", sensors=SENSORS)

    drawn = draw(rig, repeats=200, duration_s=60)

    band = (drawn.frequency_hz > 500) & (drawn.frequency_hz < 1500)
    error_db = to_db(drawn.h[..., band]).mean(axis=0) - to_db(
        rig.true_frf(drawn.frequency_hz[band])
    )
    assert np.median(np.abs(error_db)) < 0.08
    assert abs(np.median(error_db)) < 0.03


def test_the_error_in_a_notch_is_that_of_welchs_method():
    # Two taps that nearly cancel make a notch at a quarter of the rate, and nothing else.
    taps, rng = [1, 0, 0.95], np.random.default_rng(0)
    rig = SimpleNamespace(
        transfer=lambda hz: np.vstack([np.ones(len(hz)), freqz(taps, worN=hz, fs=5120)[1]]),
        noise_density=np.zeros(2),
        scatter=Scatter(PROTOCOLS["ideal"], 0),
        seed=0,
        survey=0,
        damage=(),
    )
    force = rng.standard_normal((1500, 2560))
    gxy, gxx = (csd(force, other, nperseg=64)[1] for other in (lfilter(taps, 1, force), force))

    drawn = draw(rig, window=64, duration_s=0.5, repeats=1500, drive_high_hz=2560)

    at_notch, welch = drawn.h[:, 0, 16], (gxy / gxx)[:, 16]
    assert at_notch.real.std() == pytest.approx(welch.real.std(), rel=0.1)
    assert at_notch.imag.std() == pytest.approx(welch.imag.std(), rel=0.1)
    assert at_notch.mean() == pytest.approx(welch.mean(), rel=0.03)


def test_the_random_error_falls_with_the_root_of_the_duration():
    rig = VirtualRig(seed=1, protocol="ideal", sensors=SENSORS)

    short, long = (np.median(draw(rig, duration_s=s).h[..., 1:870].std(axis=0)) for s in (15, 60))

    assert short / long == pytest.approx(2, rel=0.03)


def test_lines_beyond_the_drive_hold_only_noise():
    drawn = draw(VirtualRig(sensors=SENSORS), drive_high_hz=1000)

    assert drawn.coherence[..., drawn.frequency_hz > 1020].mean() < 0.03
    assert np.isfinite(to_db(drawn.h)).all()


def test_a_seed_and_a_survey_decide_the_draw():
    first, again = (VirtualRig(seed=2, sensors=SENSORS) for _ in range(2))
    assert np.array_equal(draw(first).h, draw(again).h)

    again.load([])
    assert not np.any(draw(first).h == draw(again).h)


def test_a_record_shorter_than_two_windows_is_refused():
    with pytest.raises(InputError, match="too short"):
        draw(VirtualRig(sensors=SENSORS), duration_s=0.5)
