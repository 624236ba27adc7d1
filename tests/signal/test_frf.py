import tracemalloc

import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from harness.signal.frf import Spectra, estimate_frf, random_error
from virtual_rig.errors import InputError

RATE_HZ = 5120
RESONANCE = scipy.signal.iirpeak(700, 10, fs=RATE_HZ)


@pytest.fixture(scope="module")
def record():
    rng = np.random.default_rng(0)
    force = rng.standard_normal(40_000)
    responses = np.array([scipy.signal.lfilter(*RESONANCE, force), np.roll(force, 2)])
    return force + 3, responses + 0.01 * rng.standard_normal(responses.shape) - 2


@pytest.mark.parametrize(
    ("window", "taper", "overlap", "detrend"),
    [(2250, "hann", 1125, "constant"), (501, "hann", 250, "constant"), (512, "boxcar", 0, False)],
)
def test_densities_are_scipys(record, window, taper, overlap, detrend):
    force, responses = record
    welch = {"fs": RATE_HZ, "window": taper, "nperseg": window, "noverlap": overlap}

    spectra = Spectra(RATE_HZ, window, taper).add(force, responses)

    for ours, x, y in [
        (spectra.gxx, force, force),
        (spectra.gyy, responses, responses),
        (spectra.gxy, force, responses),
    ]:
        frequency_hz, expected = scipy.signal.csd(x, y, detrend=detrend, **welch)
        np.testing.assert_allclose(ours, expected, rtol=1e-3)
    np.testing.assert_allclose(spectra.frequency_hz, frequency_hz)


@pytest.mark.parametrize("estimator", ["H1", "H2", "Hv"])
def test_each_estimator_is_pyfrfs(record, estimator):
    pyfrf = pytest.importorskip("pyFRF")
    force, response = record[0], record[1][0]
    peer = pyfrf.FRF(
        RATE_HZ, force, response, window="hann", fft_len=2250, nperseg=2250, noverlap=1125
    )

    frf = estimate_frf(force, response, RATE_HZ, estimator=estimator)

    expected = peer.get_FRF(estimator, frf_form="accelerance")[0, 0]
    np.testing.assert_allclose(frf.h[0, 200:500], expected[200:500], rtol=1e-3)


def test_a_filter_is_recovered_with_its_phase_on_the_published_lines(record):
    frf = estimate_frf(*record, RATE_HZ)

    _, expected = scipy.signal.freqz(*RESONANCE, frf.frequency_hz, fs=RATE_HZ)
    np.testing.assert_allclose(frf.h[0, 250:370], expected[250:370], rtol=0.04)
    assert (len(frf.frequency_hz), frf.averages) == (1126, 34)


def test_noise_on_the_force_biases_h1_down_and_leaves_h2():
    rng = np.random.default_rng(1)
    force, noise = rng.standard_normal((2, 200_000))

    h1, h2 = (
        estimate_frf(force + noise, 3 * force, RATE_HZ, window=64, estimator=name)
        for name in ("H1", "H2")
    )

    assert abs(h1.h).mean() == pytest.approx(1.5, rel=0.01)
    assert abs(h2.h).mean() == pytest.approx(3, rel=0.01)
    assert h1.coherence.mean() == pytest.approx(0.5, rel=0.01)


def test_random_error_predicts_the_scatter_between_lines():
    rng = np.random.default_rng(2)
    force, noise = rng.standard_normal((2, 100 * 2048))

    frf = estimate_frf(force, force + noise, RATE_HZ, window=2048, taper="boxcar")

    assert abs(frf.h).std() == pytest.approx(random_error(0.5, frf.averages), rel=0.08)


@given(st.lists(st.integers(0, 5000), max_size=6))
def test_the_bits_do_not_depend_on_the_blocks(record, cuts):
    force, responses = record[0][:5000], record[1][:, :5000]
    spectra, edges = Spectra(RATE_HZ, 128), sorted(cuts)

    for block in np.split(np.vstack([force, responses]), edges, axis=1):
        spectra.add(block[0], block[1:])

    assert np.array_equal(spectra.frf().h, estimate_frf(force, responses, RATE_HZ, window=128).h)


def test_the_bits_do_not_depend_on_the_threads(record):
    with threadpool_limits(1):
        alone = estimate_frf(*record, RATE_HZ)
    with threadpool_limits(4), scipy.fft.set_workers(4):
        assert np.array_equal(estimate_frf(*record, RATE_HZ).h, alone.h)


@pytest.mark.parametrize("estimator", ["H1", "H2", "Hv"])
@pytest.mark.parametrize("fault", ["stuck", np.nan, np.inf])
@pytest.mark.parametrize("channel", [0, 1])
def test_a_bad_channel_never_gives_a_plausible_value(record, estimator, fault, channel):
    samples = np.vstack(record)
    if fault == "stuck":
        samples[channel] = 0.1
    else:
        samples[channel, 5000] = fault

    frf = estimate_frf(samples[0], samples[1:], RATE_HZ, estimator=estimator)

    assert not (abs(frf.h[0]) > 0).any()
    assert np.isnan(frf.coherence[0]).all()
    assert np.isfinite(frf.h[1]).all() == (channel == 1)


def test_the_window_keeps_its_duration_and_shrinks_for_a_short_record(record):
    force, responses = record

    assert estimate_frf(force, responses, 25_600).frequency_hz[1] == pytest.approx(5120 / 2250)
    assert estimate_frf(force[:1000], responses[:, :1000], RATE_HZ).averages == 3


def test_one_segment_claims_no_coherence(record):
    assert estimate_frf(*record, RATE_HZ, window=40_000, taper="boxcar").coherence is None


def test_memory_does_not_grow_with_the_record():
    samples = np.random.default_rng(3).standard_normal((2, 2_000_000))

    tracemalloc.start()
    estimate_frf(samples[0], samples[1], RATE_HZ)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < samples.nbytes / 20


@pytest.mark.parametrize(
    ("shape", "keywords", "message"),
    [
        ((100, 2), {}, "of one length"),
        ((2, 100), {"window": 200}, "do not fill one window"),
        ((2, 100), {"estimator": "H3"}, "choose H1"),
        ((2, 100), {"taper": "flattop"}, "choose hann"),
        ((2, 100), {"rate_hz": 0}, "sample rate"),
    ],
)
def test_wrong_arguments_are_explained(shape, keywords, message):
    with pytest.raises(InputError, match=message):
        estimate_frf(np.ones(100), np.ones(shape), **{"rate_hz": RATE_HZ, **keywords})


@pytest.mark.parametrize("taper", ["hann", "boxcar"])
def test_sharing_the_sensors_between_threads_changes_no_bit(taper):
    force, *responses = np.random.default_rng(1).standard_normal((6, 120_000))

    shared = estimate_frf(force, responses, RATE_HZ, taper=taper)

    alone = Spectra(RATE_HZ, taper=taper).add(force, responses).frf()
    np.testing.assert_array_equal(shared.h, alone.h)
    np.testing.assert_array_equal(shared.coherence, alone.coherence)
