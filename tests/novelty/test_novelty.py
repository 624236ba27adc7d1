import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from harness import Survey, analyze, run
from harness.detectors import create_built_in
from harness.invariants import first_breach
from harness.scenario_text import scenario_from
from harness.training.stored import load_detector, save_detector
from virtual_rig import InputError

FREQUENCY_HZ = np.arange(1.0, 401)
NAMES = ["novelty", "vae"]


def survey(repeats, seed, *, second_hz=300, first_shift=0):
    """Two modes at two sensors. In health the first wanders by 2 %, and the second stays put."""
    rng = np.random.default_rng(seed)
    first_hz = 100 * (1 + first_shift + 0.02 * rng.standard_normal((repeats, 1, 1)))

    def mode(natural_hz):
        return 1 / (1 - (natural_hz / FREQUENCY_HZ) ** 2 - 0.1j * natural_hz / FREQUENCY_HZ)

    h = mode(first_hz) + np.array([[0.6], [-0.4]]) * mode(second_hz)
    h *= 10 ** (0.1 * rng.standard_normal(h.shape) / 20)
    return Survey(("a", "b"), FREQUENCY_HZ, h, positions_m=np.array([[0, 0], [0.1, 0]]))


@pytest.fixture(scope="module", params=NAMES)
def trained(request):
    if request.param == "vae":
        pytest.importorskip("torch")
    detector, baseline = create_built_in(request.param, {"threshold": 1}), survey(30, 0)
    detector.fit_baseline(baseline)
    return request.param, detector, baseline


def scores(detector, baseline, seeds, **state):
    return np.array([detector.assess(baseline, survey(1, seed, **state)).score for seed in seeds])


def test_a_small_new_change_stands_out_from_a_larger_familiar_one(trained):
    _, detector, baseline = trained
    rmse = create_built_in("rmse", {})

    def overlap(judge):
        healthy = scores(judge, baseline, range(1, 21))
        damaged = scores(judge, baseline, range(21, 41), second_hz=297)
        return np.mean(healthy[:, None] > damaged)

    assert overlap(detector) < 0.02
    assert overlap(rmse) > 0.1


def test_a_familiar_pattern_is_novel_at_an_unfamiliar_size():
    rng = np.random.default_rng(0)

    def gained(gains_db):
        levels_db = np.reshape(gains_db, (-1, 1, 1)) + 0.05 * rng.normal(
            size=(len(gains_db), 1, 400)
        )
        return Survey(("a",), FREQUENCY_HZ, 10 ** (levels_db / 20))

    detector, baseline = create_built_in("novelty", {}), gained([-1, 1] * 10)
    detector.fit_baseline(baseline)

    assert detector.assess(baseline, gained([2])).score < 0.05
    assert detector.assess(baseline, gained([10])).score == pytest.approx(10 - 4, abs=0.1)


def test_order_and_bad_numbers_do_not_sway_it(trained):
    _, detector, baseline = trained

    assert first_breach(["sensor_order", "non_finite"], detector, baseline, survey(2, 1)) is None


def test_a_stored_one_gives_the_same_score(trained, tmp_path):
    name, detector, baseline = trained

    save_detector(tmp_path, name, detector, "a test")

    assert scores(load_detector(tmp_path), baseline, [1]) == scores(detector, baseline, [1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sensors": ("a", "c")}, "trained on the sensors a, b"),
        ({"positions_m": np.array([[0, 0], [0.2, 0]])}, "with b elsewhere"),
        ({"frequency_hz": 2 * FREQUENCY_HZ}, "another frequency grid"),
    ],
)
def test_other_data_than_it_learned_from_is_refused(trained, change, message):
    _, detector, baseline = trained
    other = replace(baseline, **change)

    with pytest.raises(InputError, match=message):
        detector.assess(other, other)


def write_tables(folder, repeats):
    folder.mkdir()
    for number, (h, _) in enumerate(repeats.h):
        table = np.column_stack([FREQUENCY_HZ, h.real, h.imag])
        header = "Frequency (Hz),Real,Imaginary"
        np.savetxt(folder / f"{number}.csv", table, delimiter=",", header=header, comments="")
    return folder


def test_it_decides_an_analysis_from_ten_baseline_repeats(tmp_path):
    ten, nine = (
        write_tables(tmp_path / "10", survey(10, 0)),
        write_tables(tmp_path / "9", survey(9, 1)),
    )
    healthy = write_tables(tmp_path / "healthy", survey(1, 2))
    damaged = write_tables(tmp_path / "damaged", survey(1, 3, second_hz=285))

    result = analyze(ten, [healthy, damaged], each=True)

    assert next(iter(result.detectors)) == "novelty"
    assert [trial.outcome for trial in result.trials] == ["pass", "fail"]
    assert "novelty" not in analyze(nine, healthy).detectors
    assert "novelty" not in analyze(ten, healthy, threshold=3).detectors


def test_two_baseline_repeats_give_no_answer_and_say_why(tmp_path):
    two, one = (
        write_tables(tmp_path / "2", survey(2, 0)),
        write_tables(tmp_path / "1", survey(1, 1)),
    )

    (trial,) = analyze(two, one, detector="novelty").trials

    assert trial.outcome == "error"
    assert "3 repeats or more" in trial.reason


def test_a_scenario_trains_it_on_healthy_canisters(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.training.thresholds.HEALTHY_CANISTERS", 20)
    content = {
        "name": "novel",
        "protocol": "published",
        "fidelity": "spectra",
        "sensors": ["FA5", "FA31"],
        "detectors": [{"name": "novelty", "training": {"canisters": 16}}],
        "cases": [
            {"name": "healthy"},
            {"name": "gone", "damage": [{"cell": "FA31", "mode": "missing_assembly"}]},
        ],
    }

    result = run(scenario_from(content, tmp_path, name="novel"), jobs=1)

    assert [trial.findings["novelty"].damaged for trial in result.trials] == [False, True]


def test_it_finds_the_lightest_damage_of_the_measured_beam(cli, shared_data, tmp_path):
    """Data of de Sousa and Machado (2024), doi:10.5281/zenodo.8081690."""
    for archive in (shared_data / "beam").glob("*.zip"):
        with zipfile.ZipFile(archive) as files:
            files.extractall(tmp_path)

    def files_of(state, parity):
        paths = (tmp_path / f"Beam_{state}").glob("*.txt")
        return [path for path in paths if int(path.stem.split("-")[1]) % 2 == parity]

    healthy, damaged = files_of("healthy", 0), files_of("damage_2.96", 0)
    cli(
        "analyze", "--each", "--out", tmp_path / "out",
        "--baseline", *files_of("healthy", 1), "--inspection", *healthy, *damaged,
    )  # fmt: skip

    trials = json.loads((tmp_path / "out" / "result.json").read_bytes())["trials"]
    score = {trial["case"]: trial["findings"]["novelty"]["score"] for trial in trials}
    assert np.mean([score[d.name] > score[h.name] for d in damaged for h in healthy]) > 0.95
