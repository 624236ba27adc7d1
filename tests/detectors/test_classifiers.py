import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import confusion_matrix, f1_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness import load_detector, load_scenario
from harness.detectors import cnn, create_built_in
from harness.detectors.differences import Samples, samples_of
from harness.detectors.features import features, median_of_three
from harness.detectors.networks import parameter_count
from harness.judging import ask
from harness.report.exhibit import Exhibit
from harness.report.figures import trial_plots
from harness.report.model_plots import model_plots
from harness.result import TrialResult
from harness.training.classifiers import macro_f1
from harness.training.plate_data import plate_samples, training_cases
from harness.training.stored import save_detector
from harness.training.thresholds import tail_threshold
from virtual_rig.canister.damage import SEVERITIES
from virtual_rig.errors import InputError

QUICK = {
    "forest": {},
    "bayes": {},
    "knn": {},
    "ann": {"epochs": 30, "rate": 0.01},
    "cnn": {"epochs": 40, "rate": 0.004, "passes": 50},
    "xgboost": {"trees": 25, "rate": 0.3},
}


@pytest.fixture(scope="module")
def trained(toy):
    examples = [toy.example(SEVERITIES[seed % 4], seed) for seed in range(24)]
    detectors = {name: create_built_in(name, {"threshold": 0, **o}) for name, o in QUICK.items()}
    for detector in detectors.values():
        detector.fit(examples)
    return detectors


def test_features_match_a_hand_calculation():
    (found,) = features(np.array([[1.0, -2, 4, 3]]), np.array([10.0, 12, 14, 16]))

    assert found == pytest.approx([1.5, 5.25**0.5, 30, 6, 4, -2, 14, 2, 1 / 3, 0.25, 2])


def test_the_median_filter_and_macro_f1_agree_with_scipy_and_scikit_learn():
    rng = np.random.default_rng(0)
    rows, (true, found) = rng.normal(size=(3, 20)), rng.integers(4, size=(2, 200))

    assert median_of_three(rows) == pytest.approx(ndimage.median_filter(rows, (1, 3)))
    expected = f1_score(true, found, average="macro")
    assert macro_f1(confusion_matrix(true, found)) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["forest", "bayes", "knn"])
def test_stored_models_predict_as_scikit_learn_does(toy, name):
    rng, lines_hz = np.random.default_rng(0), toy.example("none", 0).baseline.frequency_hz[:40]
    severity = rng.choice([0, 1, 3], 500)
    change_db = (rng.normal(size=(500, 40)) + 0.2 * severity[:, None]).astype(np.float32)
    samples = Samples(lines_hz, change_db, severity, *[np.zeros(500, int)] * 3)
    inputs = median_of_three(change_db) if name == "knn" else features(change_db, lines_hz)
    steps = {
        "forest": [RandomForestClassifier(9, max_depth=5, random_state=0)],
        "bayes": [GaussianNB()],
        "knn": [PCA(15), KNeighborsClassifier(3)],
    }
    peer = make_pipeline(StandardScaler(), *steps[name]).fit(inputs[:450], severity[:450])

    detector = create_built_in(name, {})
    detector.learn(samples[np.arange(450)])

    found = detector.predict(change_db[450:]).severity[:, [0, 1, 3]]
    assert found == pytest.approx(peer.predict_proba(inputs[450:]), abs=2e-3)


def test_the_networks_have_the_published_numbers_of_parameters(trained):
    assert parameter_count(trained["ann"].state) == 132
    assert parameter_count(trained["cnn"].state) == 13_926


def test_the_convolution_is_that_of_torch(trained):
    import torch

    state = trained["cnn"].state
    maps = np.random.default_rng(0).normal(size=(2, 73, 8)).astype(np.float32)
    kernels = torch.tensor(state["second.weight"].reshape(3, 8, 16)).permute(2, 1, 0)

    convolved = torch.conv1d(torch.tensor(maps).mT, kernels, torch.tensor(state["second.bias"]), 3)

    expected = torch.max_pool1d(convolved.relu(), 2).mT.numpy()
    assert cnn._convolve(state, "second", maps) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", QUICK)
def test_a_stored_classifier_grades_new_canisters_without_torch(
    trained, toy, name, tmp_path, monkeypatch
):
    save_detector(tmp_path, name, trained[name], "toys")
    monkeypatch.delitem(sys.modules, "torch")
    detector = load_detector(tmp_path)

    findings = [detector.assess(*toy.example(severity, 99)[:2]) for severity in SEVERITIES]

    assert "torch" not in sys.modules
    assert [finding.severity for finding in findings] == list(SEVERITIES)
    assert [finding.damaged for finding in findings] == [False, True, True, True]
    if name in ("knn", "cnn"):
        assert findings[3].quarters == (1, 4)
    if name == "xgboost":
        assert findings[3].cells == ("FA14", "FA58")


def test_a_change_unlike_any_in_training_is_never_called_no_change(trained, toy):
    rng = np.random.default_rng(1)
    baseline, fallen = toy.survey(rng), toy.survey(rng, -8)

    for detector in trained.values():
        assert detector.assess(baseline, fallen).damaged is not False


def test_a_missing_value_or_another_grid_gets_no_verdict(trained, toy):
    baseline, inspection, _ = toy.example("none", 5)
    inspection.h[0, 2, 7] = np.nan
    stretched = replace(baseline, frequency_hz=1.01 * baseline.frequency_hz)

    assert trained["forest"].assess(baseline, inspection).note == "no usable FRF from S3"
    with pytest.raises(InputError, match="another frequency grid"):
        trained["forest"].assess(stretched, stretched)


def test_a_split_keeps_each_canister_whole(toy):
    examples = [toy.example(SEVERITIES[seed % 4], seed) for seed in range(20)]
    parts = [samples_of(e, (0, 2000), paired=True, canister=n) for n, e in enumerate(examples)]

    seen, held = Samples.join(parts).split(0.2)

    assert set(seen.canister).isdisjoint(held.canister)
    assert set(held.severity) == {0, 1, 2, 3}


def test_the_plate_gives_the_published_training_set_and_marks_the_damaged_cell():
    setup = load_scenario("published-ch6").cases[0].setup
    cases = training_cases(setup, 0)

    (clean,) = plate_samples(setup, cases[-6:-5], (500, 1498), noisy=False, paired=True, seed=0)

    assert (len(cases) * len(clean), clean.change_db.shape[1]) == (23_380, 439)
    rms_db = np.sqrt(np.mean(clean.change_db**2, axis=1))
    assert np.median(rms_db[clean.cell == 1]) > 3 * np.median(rms_db[clean.quarter == 0])


@pytest.mark.parametrize("law", ["normal", "exponential", "gumbel"])
def test_a_threshold_from_200_scores_gives_about_one_false_call_in_100(law):
    draw = getattr(np.random.default_rng(0), law)

    rates = [np.mean(draw(size=2000) > tail_threshold(draw(size=200))) for _ in range(100)]

    assert 0.004 < np.mean(rates) < 0.015


def test_the_report_shows_what_each_classifier_learned_and_how_it_voted(trained, toy):
    baseline, inspection, _ = toy.example("severe", 7)
    odd = replace(ask(trained["bayes"], baseline, inspection), details={"votes": 3})
    findings = {"own": odd, "cnn": ask(trained["cnn"], baseline, inspection)}
    trial = TrialResult(number=1, case="toy", outcome="fail", reason="", findings=findings)

    plots = list(trial_plots(Exhibit(trial, baseline, inspection)))
    plots += [
        plot for name in ("forest", "knn", "cnn") for plot in model_plots(name, trained[name])
    ]

    captions = " ".join(plot.caption for plot in plots)
    for words in ("cnn classed", "dropout", "quarter", "Gini", "features", "principal", "loss"):
        assert words in captions
