import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest

from harness import Finding, analyze, run
from harness.bench.steps import Loading
from harness.bench.virtual import virtual_station
from harness.record import Record
from harness.scenario import load_scenario
from harness.signal.frf import estimate_frf
from virtual_rig import Canister, Damage

BLOCK = ["FA17", "FA18", "FA26", "FA27"]


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    out = tmp_path_factory.mktemp("published")
    run("four-missing", out=out)
    return out


def test_the_published_experiment_finds_the_four_cells_and_passes_the_healthy_case(published):
    result = json.loads((published / "result.json").read_text(encoding="utf-8"))

    healthy, damaged = result["trials"]
    assert (result["format"], result["outcome"], result["basis"]["source"]) == (
        1,
        "pass",
        "simulated",
    )
    assert damaged["truth"]["severity"] == "severe"
    for detector in ("rmse", "mean-shift"):
        assert healthy["findings"][detector]["damaged"] is False
        assert damaged["findings"][detector]["cells"] == BLOCK


def test_the_record_holds_the_raw_samples_with_the_truth_apart(published):
    with h5py.File(published / "run.h5") as record:
        assert record["surveys/t2-inspection/000/samples"].shape == (8, 60 * 5120)
        assert b"missing_assembly" in record["truth/trials"][()]
        assert b"missing_assembly" not in record["result"][()]


def test_analysing_the_record_gives_the_same_findings(published):
    path = published / "run.h5"

    again = analyze(path, path)

    with Record(path) as record:
        recorded = record.result
    for old, new in zip(recorded.trials, again.trials, strict=True):
        assert new.model_dump(mode="json")["findings"] == old.model_dump(mode="json")["findings"]


@pytest.mark.parametrize(
    "block", [["FA3", "FA4", "FA10", "FA11"], ["FA56", "FA57", "FA63", "FA64"]]
)
def test_other_blocks_are_found_too(short_scenario, block):
    damage = [{"cell": block, "mode": "missing_assembly"}]
    path = short_scenario(
        sensors=[*block, "FA24", "FA35", "FA44"],
        measurement={"duration_s": 10, "repeats": 3},
        cases=[{"name": "block", "damage": damage}],
    )

    assert list(run(path).trials[0].findings["rmse"].cells) == block


def test_the_driver_measures_the_models_frf_in_magnitude_and_phase(short_scenario):
    path = short_scenario(protocol="ideal", measurement={"duration_s": 20})
    setup, damage, blocks = load_scenario(path).cases[0].setup, (Damage("FA3"),), []

    with virtual_station(setup, seed=1) as station:
        station.arrange(Loading(damage, survey=0))
        station.settle()
        station.measure(setup.measurement, 0, lambda block: blocks.append(block.copy()), "")

    samples = np.hstack(blocks)
    frf = estimate_frf(samples[0], samples[1:], 5120)
    band = (frf.frequency_hz > 500) & (frf.frequency_hz < 1500)
    ratio = frf.h[:, band] / Canister().accelerance(
        damage, ["FA3", "FA4", "FA57"], frf.frequency_hz[band]
    )
    assert np.median(abs(20 * np.log10(abs(ratio)))) < 0.1
    assert np.median(abs(np.angle(ratio, deg=True))) < 1
    assert abs(samples[1:].mean(axis=1)).max() < 0.098  # 10 mV: the sensors have settled.


def test_the_same_seed_gives_the_same_bits_and_another_seed_does_not(cli, short_scenario, tmp_path):
    path = short_scenario(protocol="blind")

    def outputs(folder, *options):
        cli("run", path, "--out", tmp_path / folder, *options)
        with Record(tmp_path / folder / "run.h5") as record:
            samples = record.samples("t2-inspection", 1)[()].tobytes()
        return samples, (tmp_path / folder / "result.json").read_bytes()

    first = outputs("a", "--seed", 7, "--jobs", 1)
    assert outputs("b", "--seed", 7, "--jobs", 2) == first
    assert outputs("c", "--seed", 8, "--jobs", 1)[0] != first[0]


def test_a_wrong_verdict_exits_1_and_fails_in_junit(cli, short_scenario, tmp_path):
    path = short_scenario(detectors=[{"name": "rmse", "options": {"threshold": 50}}])

    answer = cli("run", path, "--out", tmp_path / "out")

    (failure,) = ElementTree.parse(tmp_path / "out" / "junit.xml").iter("failure")
    assert answer.status == 1
    assert failure.get("message") == "no change detected, but the damage is at FA3, FA4"


@pytest.mark.parametrize(("expect", "status"), [("verdict", 3), ("invalid", 0)])
@pytest.mark.parametrize("during", ["baseline", "inspection"])
def test_a_bad_measurement_gets_no_verdict(cli, short_scenario, tmp_path, expect, status, during):
    fault = {"kind": "unplugged", "channel": "S2", "during": during}
    path = short_scenario(cases=[{"name": "cable", "faults": [fault], "expect": expect}])

    answer = cli("run", path, "--out", tmp_path / "out")

    (trial,) = json.loads((tmp_path / "out" / "result.json").read_bytes())["trials"]
    assert answer.status == status
    assert [problem["channel"] for problem in trial["problems"]] == ["S2"]
    assert trial["findings"] == {}


def test_accepting_a_measurement_that_should_be_invalid_fails(short_scenario):
    assert run(short_scenario(cases=[{"name": "x", "expect": "invalid"}])).outcome == "fail"


def test_results_are_never_overwritten(cli, short_scenario, tmp_path):
    (tmp_path / "report.html").write_text("mine")

    answer = cli("run", short_scenario(), "--out", tmp_path)

    assert answer.status == 2
    assert (tmp_path / "report.html").read_text() == "mine"


def test_names_stay_text_in_the_page_the_xml_and_the_terminal(
    cli, short_scenario, tmp_path, monkeypatch
):
    monkeypatch.setenv("COLUMNS", "200")
    name = "<script>$\\x$</script>&[red]\x1b[2J"
    path = short_scenario(name=name, fidelity="spectra", cases=[{"name": name, "trials": 10}])
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))

    answer = cli("run", path, "--out", tmp_path / "out")

    parser.feed((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    assert "script" not in dict(tags)
    assert {attributes["src"][:5] for tag, attributes in tags if tag == "img"} == {"data:"}
    assert ElementTree.parse(tmp_path / "out" / "junit.xml").getroot().get("name")[:8] == "<script>"
    assert "\x1b" not in answer.out
    assert "[red]" in answer.out


class Answers:
    def __init__(self, answer):
        self.answer = answer

    def assess(self, baseline, inspection):
        return self.answer(inspection)


@pytest.mark.parametrize(
    "answer",
    [
        lambda survey: 1 / 0,
        lambda survey: None,
        lambda survey: Finding(False, float("nan")),
        lambda survey: Finding("no"),
        lambda survey: Finding(False, cells=["FA3"]),
        lambda survey: Finding(True, cells=["FA99"]),
        lambda survey: survey.h.fill(0),
    ],
)
def test_a_broken_detector_is_an_error_and_the_others_still_answer(short_scenario, answer):
    path = short_scenario(fidelity="spectra")

    result = run(path, detector=[Answers(answer), "rmse"])

    assert (result.outcome, result.exit_status) == ("error", 3)
    assert [trial.findings["Answers"].damaged for trial in result.trials] == [None, None]
    assert [trial.findings["rmse"].damaged for trial in result.trials] == [False, True]


def test_a_simulation_can_keep_its_frfs_without_their_samples(short_scenario, tmp_path):
    result = run(short_scenario(keep="frfs"), out=tmp_path)

    with Record(tmp_path / "run.h5") as record:
        assert [repeat.load_samples for repeat in record.repeats("t2-inspection")] == [None] * 2
    again = analyze(tmp_path / "run.h5", tmp_path / "run.h5", threshold=2.2)
    assert again.trials[1].findings["rmse"] == result.trials[1].findings["rmse"]
