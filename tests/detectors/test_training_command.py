import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from harness import Finding, analyze, load_detector, run
from harness.cli import main
from harness.training import preparation, thresholds
from harness.training.label_table import read_table
from virtual_rig.canister.layout import Layout
from virtual_rig.errors import InputError

SMALL = """
name: small
protocol: published
fidelity: spectra
sensors: [FA17, FA57]
measurement: {repeats: 2}
detectors: [%s]
cases: [{name: four, damage: {cell: [FA17, FA18, FA26, FA27], mode: missing_assembly}}]
"""


@pytest.fixture(scope="module")
def model(lab, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    assert main(["train", "detector", "knn", str(lab / "labels.csv"), "--out", str(out)]) == 0
    return out


@pytest.fixture
def own_detector(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return "own_detector:WeightedChange"


def test_a_model_records_its_data_band_settings_and_scores(model):
    card = json.loads((model / "detector.json").read_text())

    assert (card["format"], card["options"]["neighbours"]) == (1, 3)
    assert card["facts"]["band_hz"] == pytest.approx([500.6, 1497.3], abs=0.1)
    assert len(card["facts"]["files"]) == 30
    assert card["facts"]["held_out_macro_f1"] == {"severity": 1}


def test_analyze_grades_new_files_with_a_stored_model(model, lab, toy, tmp_path):
    rng = np.random.default_rng(5)
    files = [toy.write(tmp_path / f"{rise_db}.csv", rng, rise_db) for rise_db in (0, 2, 5)]

    result = analyze(lab / "none-*.csv", files, each=True, model=model, detector="knn")

    assert [t.findings["knn"].severity for t in result.trials] == ["none", "slight", "severe"]


def test_a_model_refuses_files_on_another_grid(model, toy, tmp_path, cli):
    rng, lines_hz = np.random.default_rng(5), np.arange(400.0, 1600)
    first, second = (toy.write(tmp_path / f"{n}.csv", rng, 0, lines_hz) for n in range(2))

    done = cli("analyze", "--baseline", first, "--inspection", second, "--model", model)

    assert done.status == 2
    assert "another frequency grid" in done.err


def test_a_model_is_never_overwritten(model, lab, cli):
    assert cli("train", "detector", "bayes", lab / "labels.csv", "--out", model).status == 2


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("state.npz", "cut short", "damaged"),
        ("detector.json", '{"format": 2}', "format 2"),
        ("detector.json", "{", "cannot be read"),
        ("detector.json", '{"format": 1}', "detector: Field required"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(model, tmp_path, file, content, cause):
    shutil.copytree(model, tmp_path, dirs_exist_ok=True)
    (tmp_path / file).write_text(content)

    with pytest.raises(InputError, match=cause):
        load_detector(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_table_is_read_as_a_spreadsheet_saves_it(tmp_path, encoding):
    text = 'File; Severity ;Canister;Cells;\r\nrun\\é.csv;Severe;A;"FA 3, 4";\r\n;;;;\r\n'
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))

    (row,) = read_table(tmp_path / "t.csv", Layout())

    assert (Path(row.file), row.severity) == (tmp_path / "run" / "é.csv", "severe")
    assert row.cells == ("FA3", "FA4")


@pytest.mark.parametrize(
    "text",
    [
        "Tests, May;;\n;;\nfile;severity;canister;cells\na.csv;severe;Can A;FA3\n",
        "#,Files,Severity,Canister,Cell\n1,a.csv,severe,Can\xa0 A,FA3\n",
        'file,notes,severity,canister,cells\na.csv,"loose,\n\n#2 again",severe,Can A,FA3\n',
        "file,severity,canister,cells\n# b.csv,none,B\n#later\na.csv,severe,Can A,FA3\n",
    ],
    ids=["title", "other spellings", "note of several lines", "comments"],
)
def test_an_untidy_table_gives_the_same_labels(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")

    (row,) = read_table(tmp_path / "t.csv", Layout())

    assert (Path(row.file).name, row.severity) == ("a.csv", "severe")
    assert (row.canister, row.cells) == ("can a", ("FA3",))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("A,a.csv,none\n#2,b.csv,severe", "line 3: it may be a comment or a row"),
        ('A,a.csv,none,"loose\nB,b.csv,severe,"ok"', "line 2: a quotation mark"),
    ],
)
def test_no_row_of_labels_is_lost_without_a_word(tmp_path, rows, cause):
    (tmp_path / "t.csv").write_text(f"canister,file,severity,notes\n{rows}\n")

    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "t.csv", Layout())


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("none-0.csv,broken,0", "line 2: severity is 'broken'"),
        ("absent.csv,none,0", "no such file"),
        ("none-0.csv,none,0\nnone-0.csv,none,1", "line 3: it repeats a measurement"),
        ("none-0.csv,none,0\nslight-0.csv,slight,0", "3 or more are needed"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(lab, cli, tmp_path, rows, cause):
    (lab / "bad.csv").write_text(f"file,severity,canister\n{rows}")

    done = cli("train", "detector", "bayes", lab / "bad.csv", "--out", tmp_path / "out")

    assert done.status == 2
    assert cause in done.err
    assert not (tmp_path / "out").exists()


def test_a_scenario_trains_once_and_a_stored_model_gives_the_same_finding(
    tmp_path, cli, monkeypatch
):
    monkeypatch.setattr(thresholds, "HEALTHY_CANISTERS", 10)
    scenario, stored = tmp_path / "small.yaml", tmp_path / "stored.yaml"
    scenario.write_text(SMALL % "{name: bayes, training: {canisters: 8}}")
    stored.write_text(SMALL % "{name: bayes, trained: model}")

    first = run(scenario).trials[0].findings
    monkeypatch.setattr(preparation, "train_built_in", None)
    done = cli("train", "detector", "bayes", scenario, "--out", tmp_path / "model")

    assert done.status == 0
    assert first["bayes"].damaged
    assert run(stored).trials[0].findings == first


def test_a_detector_that_fails_to_learn_does_not_stop_the_example(
    tmp_path, monkeypatch, own_detector
):
    class Broken:
        def fit(self, examples):
            raise RuntimeError("no licence")

        def assess(self, baseline, inspection):
            return Finding(False)

    monkeypatch.setattr(thresholds, "HEALTHY_CANISTERS", 10)
    monkeypatch.setattr(preparation, "TRAINING_CANISTERS", 8)
    (tmp_path / "small.yaml").write_text(SMALL % "rmse")

    findings = run(tmp_path / "small.yaml", detector=[own_detector, Broken]).trials[0].findings

    assert findings[own_detector].damaged is True
    assert findings["Broken"].damaged is None
    assert "no licence" in findings["Broken"].note


def test_the_example_learns_from_a_baseline_of_files(lab, own_detector):
    files = [lab / "none-9.csv", lab / "severe-9.csv"]

    result = analyze(lab / "none-[0-8].csv", files, each=True, detector=own_detector)

    assert [trial.outcome for trial in result.trials] == ["pass", "fail"]


def test_an_analysis_records_the_files_that_it_judged(lab, tmp_path):
    inspection = lab / "severe-0.csv"

    analyze(lab / "none-*.csv", inspection, threshold=1, out=tmp_path / "out")

    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert hashlib.sha256(inspection.read_bytes()).hexdigest() in page
    assert all(name in page for name in ("none-9.csv", "severe-0.csv", "--threshold"))


def test_a_detectors_own_mistake_is_shown_with_its_line(lab):
    class Mistyped:
        def assess(self, baseline, inspection):
            return inspection.magnitude

    (trial,) = analyze(lab / "none-*.csv", lab / "severe-0.csv", detector=Mistyped()).trials

    line = Mistyped.assess.__code__.co_firstlineno + 1
    assert trial.reason.endswith(f"(test_training_command.py, line {line})")
