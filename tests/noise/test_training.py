"""What the WGAN learns, on scatter whose law is known."""

import zipfile
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.spatial.distance import cdist
from scipy.stats import kurtosis

pytest.importorskip("torch")

from harness.training.noise import train_noise_model
from harness.training.noise_judge import AS_GOOD, cautions, judge
from harness.training.noise_recipes import RECIPES
from harness.training.noise_repeats import Repeats
from virtual_rig.noise.model import NoiseModel


def train(rows_db, folder, **options):
    repeats = Repeats.of(np.arange(1, rows_db.shape[1] + 1), [rows_db])
    training = train_noise_model(repeats, "a test", **options)
    training.save(folder)
    return training


def correlated(rng, count, lines, correlation):
    white = rng.standard_normal((count, lines + 2000))
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], white)[:, 2000:]


def neighbour_correlation(rows):
    standard = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    return np.mean(standard[:, 1:] * standard[:, :-1], axis=0)


def deviation_miss(rows, deviation):
    return np.mean(np.abs(rows.std(axis=0, ddof=1) / deviation - 1))


@pytest.mark.parametrize(("count", "correlation"), [(2, 0), (5, 0.5), (12, 0.99), (60, -0.3)])
def test_deviation_and_correlation_are_learned_without_copies(
    count, correlation, tmp_path, brief_training
):
    rng = np.random.default_rng(count)
    deviation = 0.3 + 2 / (1 + ((np.arange(1500) - 400) / 20) ** 2)
    real, new = (deviation * correlated(rng, n, 1500, correlation) for n in (count, 100))

    train(real - 60, tmp_path)
    made = NoiseModel.load(tmp_path).sample(500, rng)

    assert deviation_miss(made, deviation) < deviation_miss(real, deviation) + 0.02
    assert neighbour_correlation(made).mean() == pytest.approx(correlation, abs=0.05)
    assert abs(np.mean(made / deviation)) < 0.05
    centred = real - real.mean(axis=0)
    assert cdist(made, centred).min() > 0.6 * cdist(new, centred).min()


def test_a_band_can_be_rough_in_one_half_and_smooth_in_the_other(tmp_path, brief_training):
    rng = np.random.default_rng(0)
    real = np.hstack([correlated(rng, 20, 600, 0), correlated(rng, 20, 600, 0.98)])

    found = neighbour_correlation(train(real, tmp_path).model.sample(500, rng))

    assert found[:500].mean() == pytest.approx(0, abs=0.1)
    assert found[700:].mean() == pytest.approx(0.98, abs=0.05)


def test_a_resonance_that_shifts_moves_its_two_flanks_against_each_other(tmp_path, brief_training):
    rng = np.random.default_rng(0)
    detuning = (np.arange(400) - rng.normal(200, 1, (40, 1))) / 20
    real = -10 * np.log10(1 + detuning**2) + rng.normal(0, 0.02, (40, 400))

    made = train(real, tmp_path).model.sample(500, rng)

    assert np.corrcoef(made[:, 180], made[:, 220])[0, 1] < -0.9


def test_the_critic_teaches_heavy_tails_that_a_gaussian_lacks(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.training.noise_wgan.ROUNDS", 5)
    real = np.random.default_rng(0).laplace(size=(100, 300))

    training = train(real, tmp_path)

    # Laplace's law has an excess kurtosis of 3, and Gauss's has 0.
    assert 1.5 < kurtosis(training.model.sample(1000, 0), axis=None) < 6
    verdicts = {check.name: check.verdict for check in judge(training).checks}
    assert verdicts["Tails"] == "the WGAN is better"
    assert verdicts["Neighbour correlation"] == AS_GOOD


def test_training_stops_when_the_held_out_score_does_not_improve(
    tmp_path, brief_training, monkeypatch
):
    monkeypatch.setattr("harness.training.noise_wgan.ROUNDS", 24)
    monkeypatch.setattr("harness.training.noise_wgan.PATIENCE_ROUNDS", 2)
    monkeypatch.setitem(RECIPES, "default", replace(RECIPES["default"], learning_rate=0))

    training = train(np.random.default_rng(0).normal(size=(10, 64)), tmp_path)

    assert len(training.wgan.history) == 1 + 2


def test_an_interrupted_training_carries_on_to_the_same_model(tmp_path, brief_training):
    real = np.random.default_rng(0).laplace(size=(10, 64))

    def interrupt(label, done, total):
        if done == 2:
            raise KeyboardInterrupt

    whole = train(real, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(real, tmp_path / "cut", progress=interrupt)
    rounds = []
    resumed = train(real, tmp_path / "cut", progress=lambda _, done, __: rounds.append(done))

    assert rounds == [2, 3]
    assert resumed.wgan.history[1:] == whole.wgan.history[1:]
    assert NoiseModel.load(tmp_path / "cut").fingerprint == whole.model.fingerprint
    assert train(real, tmp_path / "other", seed=1).model.fingerprint != whole.model.fingerprint


def test_the_judged_model_owes_nothing_to_the_held_out_repeats(tmp_path, brief_training):
    real = np.random.default_rng(0).normal(size=(10, 64))
    first = train(real, tmp_path / "first")
    held = cdist(first.held_db, real - real.mean(axis=0)).argmin(axis=1)
    real[held] *= 5

    second = train(real, tmp_path / "second")

    assert second.judged.fingerprint == first.judged.fingerprint
    assert second.model.sample(100, 0).std() > 1.5 * first.model.sample(100, 0).std()


def test_the_judge_catches_a_generator_that_copies(tmp_path, brief_training):
    training = train(np.random.default_rng(0).normal(size=(40, 200)), tmp_path)

    class Copier:
        def sample(self, n, rng):
            return rng.choice(training.seen_db, n) + rng.normal(0, 0.1, (n, 200))

    copied = replace(training, judged=Copier())

    assert cautions(training, judge(training)) == []
    assert "memorised" in cautions(copied, judge(copied))[0]


def test_a_published_preset_has_the_published_generator(tmp_path, brief_training, monkeypatch):
    monkeypatch.setitem(RECIPES, "W2", replace(RECIPES["W2"], epochs=6))

    training = train(np.random.default_rng(0).normal(size=(20, 439)), tmp_path, preset="w2")

    model = NoiseModel.load(tmp_path)
    shapes = [model.weights[f"weight{layer}"].shape for layer in range(3)]
    assert shapes == [(439, 200), (200, 400), (400, 439)]
    assert training.wgan.history[-1].step == 6
    made = model.sample(2000, 0)
    assert np.abs(made.mean(axis=0) / made.std(axis=0)).max() < 0.2


def test_measured_beam_scatter_is_learned(shared_data, tmp_path, brief_training):
    with zipfile.ZipFile(shared_data / "beam" / "Beam_healthy.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".txt"))
        texts = [archive.read(name).decode().splitlines() for name in names]
    frfs_db = np.array([np.loadtxt(text[1::8], usecols=1) for text in texts])
    excess = []
    for seed in range(3):
        seen, held = np.split(np.random.default_rng(seed).permutation(frfs_db), 2)

        made = train(seen, tmp_path / str(seed)).model.sample(2000, seed)

        deviation = held.std(axis=0, ddof=1)
        excess.append(deviation_miss(made, deviation) - deviation_miss(seen, deviation))
        wanted = neighbour_correlation(held).mean()
        assert neighbour_correlation(made).mean() == pytest.approx(wanted, abs=0.05)
        centre = seen.mean(axis=0)
        assert cdist(made, seen - centre).min() > 0.4 * cdist(held, seen).min()
    assert np.mean(excess) < 0.05
