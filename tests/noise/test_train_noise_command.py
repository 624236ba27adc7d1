"""``canister-hil train noise`` as a lab would use it."""

import sys

import numpy as np
import pytest

from harness.ingest import read_groups
from harness.measurement import to_db
from harness.training.noise_sources import repeats_in
from virtual_rig.noise.model import NoiseModel
from virtual_rig.rig import VirtualRig
from virtual_rig.spectra import draw_spectra

LINES_HZ = np.arange(600, 1000, 2.0)
SCATTER_DB = 0.5


def write_frf(path, seed, lines_hz=LINES_HZ, spoil=None):
    magnitude_db = np.random.default_rng(seed).normal(np.sin(lines_hz / 30), SCATTER_DB)
    if spoil is not None:
        magnitude_db[50] = spoil
    table = np.column_stack([lines_hz, magnitude_db, np.zeros(len(lines_hz))])
    np.savetxt(
        path, table, delimiter=",", header="Frequency (Hz),Magnitude (dB),Phase (deg)", comments=""
    )
    return path


@pytest.fixture
def files(tmp_path):
    return [write_frf(tmp_path / f"repeat & {seed}.csv", seed) for seed in range(30)]


def test_a_labs_repeats_give_a_page_and_their_scatter_on_the_rig(
    cli, files, tmp_path, brief_training
):
    pytest.importorskip("torch")
    out = tmp_path / "model"

    done = cli("train", "noise", *files, "--out", out)

    assert done.status == 0
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "repeat &amp; 0.csv and 29 more" in page
    assert "the Gaussian is as good" in page
    assert page.count("<img") == 3

    rig = VirtualRig(protocol="ideal", sensors=["FA31"], noise=out)
    frequency_hz, h, _ = draw_spectra(
        rig,
        rate_hz=5120,
        window=2250,
        duration_s=60,
        repeats=100,
        drive_rms_v=1,
        drive_high_hz=2000,
    )
    assert "30 FRFs" in rig.scatter.description
    deviation_db = to_db(h).std(axis=0)[0]
    for low_hz, high_hz in ((600, 1000), (1300, 1900)):
        band = (frequency_hz > low_hz) & (frequency_hz < high_hz)
        assert np.median(deviation_db[band]) == pytest.approx(SCATTER_DB, rel=0.15)

    before = (out / "noise.npz").read_bytes()
    again = cli("train", "noise", *files, "--out", out)
    assert (again.status, (out / "noise.npz").read_bytes()) == (2, before)


def test_two_repeats_give_a_model_that_says_it_is_unchecked(cli, files, tmp_path, brief_training):
    pytest.importorskip("torch")

    done = cli("train", "noise", *files[:2], "--band", 700, 900, "--out", tmp_path / "model")

    assert "nothing has checked" in done.out
    assert NoiseModel.load(tmp_path / "model").frequency_hz[[0, -1]].tolist() == [700, 900]


def test_a_run_record_gives_its_valid_repeats_where_the_drive_reached(cli, tmp_path):
    scenario = tmp_path / "scenario.yaml"
    scenario.write_text(
        "name: record\nprotocol: published\nsensors: [FA5, FA31]\ndetectors: [rmse]\n"
        "measurement: {duration_s: 10, repeats: 3}\n"
        "cases: [{name: cable, faults: [{kind: unplugged, channel: S2}], expect: invalid}]\n"
    )
    cli("run", scenario, "--out", tmp_path / "run")

    repeats, trained_on = repeats_in(read_groups(tmp_path / "run" / "run.h5"), None, [])

    assert "simulated" in trained_on
    assert repeats.frequency_hz[-1] == pytest.approx(2000, abs=10)
    band = (repeats.frequency_hz > 500) & (repeats.frequency_hz < 1500)
    assert repeats.scatter_db()[:, band].std() == pytest.approx(0.87, rel=0.2)


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ({"spoil": np.nan}, "odd.csv"),
        ({"spoil": -np.inf}, "odd.csv"),
        ({"lines_hz": LINES_HZ[::2]}, "odd.csv"),
        ({"lines_hz": LINES_HZ + 1}, "odd.csv"),
        ({"lines_hz": LINES_HZ[:-20]}, "odd.csv"),
        ({"seed": 0}, "same data"),
    ],
)
def test_an_odd_file_is_named_and_nothing_is_written(odd, message, cli, files, tmp_path):
    path = write_frf(tmp_path / "odd.csv", **{"seed": 99} | odd)

    done = cli("train", "noise", *files[:3], path, "--out", tmp_path / "model")

    assert done.status == 2
    assert message in done.err
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (1, [], "only repeat"),
        (0, [], "either"),
        (0, ["--simulated", "W10"], "choose from common, W1"),
        (3, ["--preset", "W0"], "choose from default, W1"),
        (3, ["--band", "900", "700"], "covers 600 to 998 Hz"),
    ],
)
def test_bad_arguments_get_one_message(count, options, message, cli, files, tmp_path):
    done = cli("train", "noise", *files[:count], *options, "--out", tmp_path / "model")

    assert done.status == 2
    assert message in done.err


def test_without_torch_the_message_says_how_to_get_it(cli, files, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)

    done = cli("train", "noise", *files[:3], "--out", tmp_path / "model")

    assert done.status == 2
    assert "pip install" in done.err
