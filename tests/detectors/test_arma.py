import numpy as np
import pytest
from scipy import signal, stats

from harness import Survey, fit_arma
from harness.detectors import create_built_in
from harness.measurement import Measurement
from harness.signal.arma import select_orders
from harness.training.for_files import FileDetectors
from virtual_rig.errors import InputError
from virtual_rig.progress import no_progress


def process(ar, ma, count, seed=0):
    shocks = np.random.default_rng(seed).standard_normal(count)
    return signal.lfilter([1, *ma], [1, *-np.array(ar)], shocks)


def survey_of(ar, seeds):
    records = [Measurement(np.ones(9000), process(ar, [], 9000, s)[None], 1000.0) for s in seeds]
    h = np.ones((len(records), 1, 50)) + 1e-3j * np.array(seeds)[:, None, None]
    return Survey(("S1",), np.linspace(10, 500, 50), h, measurements=records)


def test_a_known_process_is_recovered_whatever_its_mean_and_unit():
    fit = fit_arma(1e-6 * (7 + process([1.2, -0.7], [0.5], 100_000)), 2, 1)

    assert fit.ar == pytest.approx([1.2, -0.7], abs=0.01)
    assert fit.ma == pytest.approx([0.5], abs=0.015)
    assert fit.variance == pytest.approx(1e-12, rel=0.02)


@pytest.mark.parametrize(("p", "q"), [(100, 30), (2, 5), (0, 3), (4, 0)])
def test_coefficients_agree_with_statsmodels(p, q):
    peer = pytest.importorskip("statsmodels.tsa.arima.estimators.hannan_rissanen")
    y = process([1.2, -0.7], [0.5], 3000)

    expected, _ = peer.hannan_rissanen(y, p, q, unbiased=False, initial_ar_order=300)
    fit = fit_arma(y, p, q, long_order=300)

    assert fit.ar == pytest.approx(expected.ar_params, abs=1e-7)
    assert fit.ma == pytest.approx(expected.ma_params, abs=1e-7)


def test_aic_prefers_the_true_orders_to_too_few_and_far_too_many():
    y = process([1.2, -0.7], [0.8], 20_000)

    assert select_orders(y, [(1, 0), (2, 0), (2, 1), (30, 10)]) == (2, 1)


@pytest.mark.parametrize(
    ("samples", "p", "cause"),
    [
        (np.ones(500), 2, "constant"),
        ([1, np.nan] * 250, 2, "not finite"),
        (np.arange(20), 10, "at least"),
        (np.eye(30), 2, "one channel"),
        (np.arange(500), -1, "orders"),
    ],
)
def test_samples_that_fit_no_model_are_refused(samples, p, cause):
    with pytest.raises(InputError, match=cause):
        fit_arma(samples, p, 1)


def test_the_published_test_is_students_t_test_on_thirty_segments():
    detector = create_built_in("arma", {"test": "published", "orders": [3, 0]})

    finding = detector.assess(survey_of([1.2, -0.7], [1]), survey_of([1.2, -0.5], [2]))

    (before,), (after,) = finding.details["dsf_baseline"], finding.details["dsf_inspection"]
    assert len(before) == len(after) == 30
    assert np.mean(before) == pytest.approx(1.2 / np.hypot(1.2, 0.7), abs=0.02)
    assert finding.score == pytest.approx(abs(stats.ttest_ind(before, after).statistic), rel=1e-3)
    assert finding.threshold == pytest.approx(2.002, abs=1e-3)
    assert finding.damaged


def test_a_threshold_from_the_baseline_tells_a_changed_process_from_the_same_one():
    baseline = survey_of([1.2, -0.7], range(8))
    preparer = FileDetectors((), None, None, no_progress)

    detector = preparer.on_baseline(create_built_in("arma", {"orders": [3, 0]}), baseline, 2)

    assert detector.assess(baseline, survey_of([1.2, -0.7], [20, 21])).damaged is False
    assert detector.assess(baseline, survey_of([1.2, -0.3], [20, 21])).damaged is True


def test_spectra_fidelity_is_told_that_arma_needs_samples(cli, tmp_path):
    scenario = tmp_path / "s.yaml"
    scenario.write_text(
        "{name: s, protocol: ideal, fidelity: spectra, sensors: [FA5], detectors: [arma], "
        "cases: [{name: healthy}]}"
    )

    done = cli("run", scenario, "--out", tmp_path / "out")

    assert done.status == 3
    assert "fidelity: samples" in (tmp_path / "out" / "result.json").read_text()
