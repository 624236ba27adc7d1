"""Measured FRFs of de Sousa and Machado (2024), doi:10.5281/zenodo.8081690."""

import zipfile

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from harness import analyze

LOSSES = ("2.96", "5.92", "8.87")


@pytest.fixture(scope="module")
def beams(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("beams")
    for archive in (shared_data / "beam").glob("*.zip"):
        with zipfile.ZipFile(archive) as files:
            files.extractall(folder)
    return {
        state.name.rpartition("_")[2]: {int(p.stem.split("-")[1]): p for p in state.glob("*.txt")}
        for state in folder.iterdir()
    }


def test_rmse_separates_damaged_beams_from_healthy_ones(beams):
    aucs, false_calls, states = [], [], ("healthy", *LOSSES)
    for split in range(8):
        before, after = np.split(np.random.default_rng(split).permutation(40) + 1, 2)
        baseline = [beams["healthy"][number] for number in before]
        inspections = [beams[state][number] for state in states for number in after]
        result = analyze(baseline, inspections, each=True, detector="rmse")
        found = {trial.case: trial.findings["rmse"] for trial in result.trials}
        healthy, *damaged = ([found[beams[s][number].name] for number in after] for s in states)
        assert result.exit_status == 1
        false_calls += [finding.damaged for finding in healthy]
        labels = [False] * 20 + [True] * 20
        aucs.append([roc_auc_score(labels, [f.score for f in healthy + d]) for d in damaged])

    lightest, *heavier = np.mean(aucs, axis=0)
    assert lightest > 0.75
    assert min(heavier) > 0.95
    assert np.mean(false_calls) <= 0.1


def test_one_baseline_file_gives_no_answer_and_says_why(cli, beams):
    files = ["--baseline", beams["healthy"][1], "--inspection", beams["8.87"][2]]

    answer = cli("analyze", *files)

    assert answer.status == 3
    assert "--threshold" in answer.out
    assert cli("analyze", *files, "--threshold", 3).status == 1
