"""The shipped models, and the files that models are kept in."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import virtual_rig.noise
from virtual_rig.errors import InputError
from virtual_rig.noise.causes import simulate_repeats
from virtual_rig.noise.model import NoiseModel
from virtual_rig.noise.shipped import shipped_model
from virtual_rig.rig import VirtualRig

SHIPPED = Path(virtual_rig.noise.__file__).parent / "data"


def test_two_healthy_measurements_differ_as_the_published_ones_do(measure):
    rng = np.random.default_rng(0)
    with VirtualRig(seed=5) as rig:
        first, second = (measure(rig, 60, rng) for _ in range(2))

    band = (first.frequency_hz > 500) & (first.frequency_hz < 1500)
    rmse_db = np.sqrt(np.mean((first.magnitude_db - second.magnitude_db)[:, band] ** 2, axis=1))
    assert 1.0 < np.percentile(rmse_db, 10) < np.percentile(rmse_db, 90) < 1.5


def test_the_common_model_matches_new_repeats_of_its_causes(monkeypatch):
    monkeypatch.setattr("virtual_rig.noise.causes.SURVEYS", 2)
    frequency_hz, magnitude_db = simulate_repeats("common", seed=1)
    model = shipped_model("common")

    deviation_db = np.sqrt(magnitude_db.var(axis=1, ddof=1).mean(axis=0))
    assert model.frequency_hz == pytest.approx(frequency_hz)
    assert np.corrcoef(model.sample(1000, 0).std(axis=0), deviation_db)[0, 1] > 0.85


def test_shipped_models_are_small_and_say_that_they_are_simulated():
    files = list(SHIPPED.glob("*/*"))

    assert len(files) == 10
    assert sum(file.stat().st_size for file in files) < 1e6
    assert all("simulated" in NoiseModel.load(file).description for file in files)


def test_scatter_needs_no_torch():
    script = (
        "import sys; sys.modules['torch'] = None\n"
        "from virtual_rig import NoiseModel\n"
        "import virtual_rig.spectra, virtual_rig.rig\n"
        f"NoiseModel.load({str(SHIPPED / 'W1')!r}).sample(1)"
    )

    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_a_saved_model_draws_the_same_and_is_never_overwritten(tmp_path):
    shipped_model("W2").save(tmp_path)

    with pytest.raises(InputError, match="already exists"):
        shipped_model("W3").save(tmp_path)

    assert np.array_equal(NoiseModel.load(tmp_path).sample(3, 0), shipped_model("W2").sample(3, 0))


def test_a_draw_does_not_depend_on_how_many_are_made():
    model = shipped_model("common")

    assert model.sample(2, 0) == pytest.approx(model.sample(9, 0)[:2], abs=1e-4)
    assert model.sample(0, 0).shape == (0, len(model.frequency_hz))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"header": json.dumps({"format": 2})}, "format 2"),
        ({"header": "[]"}, "damaged"),
        ({"scale": np.full(1125, np.nan)}, "finite"),
        ({"scale": np.ones(7)}, "damaged"),
        ({"frequency_hz": np.zeros(1125)}, "ascend"),
        ({"stride": 1e12}, "stride"),
        ({"shapes": np.array([print], dtype=object)}, "damaged"),
        ({"padding": np.zeros(3_000_000)}, "limit"),
    ],
)
def test_a_spoiled_model_is_refused(changes, message, tmp_path, monkeypatch):
    monkeypatch.setattr("virtual_rig.noise.model.MAX_BYTES", 20_000_000)
    with np.load(SHIPPED / "common" / "noise.npz") as stored:
        np.savez_compressed(tmp_path / "noise.npz", **{**stored, **changes})

    with pytest.raises(InputError, match=message):
        NoiseModel.load(tmp_path)


@pytest.mark.parametrize("size", [0, 1000])
def test_a_model_that_was_cut_short_is_refused(size, tmp_path):
    (tmp_path / "noise.npz").write_bytes((SHIPPED / "common" / "noise.npz").read_bytes()[:size])

    with pytest.raises(InputError, match="damaged"):
        NoiseModel.load(tmp_path)
