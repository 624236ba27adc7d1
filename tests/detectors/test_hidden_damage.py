"""Ways in which damage could be averaged or thresholded into "no change"."""

import numpy as np

from harness import analyze, load_detector
from harness.cli import main


def write_all(toy, folder, rises_db, seed):
    folder.mkdir()
    rng = np.random.default_rng(seed)
    return [toy.write(folder / f"{n}.csv", rng, rise_db) for n, rise_db in enumerate(rises_db)]


def test_one_damaged_file_among_healthy_ones_is_not_averaged_away(toy, tmp_path):
    before = write_all(toy, tmp_path / "before", [0] * 6, seed=0)
    after = write_all(toy, tmp_path / "after", [0] * 9 + [5], seed=1)

    healthy, mixed = (analyze(before, files, threshold=1) for files in (after[:9], after))

    assert (healthy.outcome, mixed.outcome) == ("pass", "invalid")
    assert "9.csv differs from the inspection's other repeats" in mixed.trials[0].reason


def test_a_damaged_file_in_the_baseline_does_not_excuse_damage(toy, tmp_path):
    before = write_all(toy, tmp_path / "before", [0] * 5 + [8], seed=0)
    after = write_all(toy, tmp_path / "after", [2], seed=1)

    result = analyze(before, after, detector="rmse")

    assert result.outcome == "invalid"
    assert "5.csv differs from the baseline's other repeats" in result.trials[0].reason


def test_damage_under_a_classifiers_threshold_gets_no_answer(toy, lab, tmp_path):
    model = tmp_path / "model"
    assert main(["train", "detector", "xgboost", str(lab / "labels.csv"), "--out", str(model)]) == 0
    files = write_all(toy, tmp_path / "after", [0, 2], seed=1)
    detector = load_detector(model)
    detector.state["largest_healthy_db"] = np.inf  # So that only the score can raise doubt.
    detector.threshold = 6.9

    result = analyze(lab / "none-*.csv", files, each=True, detector=detector)

    assert [trial.outcome for trial in result.trials] == ["pass", "error"]
    assert "so were those of damaged files" in result.trials[1].reason


def test_a_classifier_that_cannot_see_its_damage_never_says_no_change(toy, tmp_path):
    files = write_all(toy, tmp_path / "files", [0] * 21, seed=2)
    rows = [f"{path},{('none', 'severe')[n % 2]},{n // 2}" for n, path in enumerate(files[:20])]
    table, model = tmp_path / "labels.csv", tmp_path / "model"
    table.write_text("\n".join(["file,severity,canister", *rows]))
    assert main(["train", "detector", "bayes", str(table), "--out", str(model)]) == 0

    result = analyze(files[:20:2], files[20], model=model, detector="bayes")

    assert result.outcome == "error"
    assert "so were those of damaged files" in result.trials[0].reason
