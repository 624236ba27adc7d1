import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import analyze, run
from harness.formats import write_channels
from harness.formats.recording import Channel
from harness.formats.units import parse_unit
from harness.ingest import convert, read_groups

SUFFIXES = [".uff", ".tdms", ".mat", ".csv"]
NAMES = st.lists(
    st.sampled_from(["S1", "S10", "Dev1/ai0", "plate:5-Z", "left, upper", "=1+1", "a long name 2"]),
    min_size=1,
    max_size=4,
    unique=True,
)


@st.composite
def channels(draw):
    rng = np.random.default_rng(draw(st.integers(0, 100)))
    length, size = draw(st.integers(3, 300)), 10.0 ** draw(st.integers(-9, 6))
    if draw(st.booleans()):
        rate_hz = draw(st.sampled_from([100, 1280, 5120, 50_000, 51_200, 51_200 / 31]))
        shared, units = {"rate_hz": rate_hz}, ["", "g", "m/s²", "lbf", "V"]
    else:
        lines = draw(
            st.sampled_from([np.arange(length) * 5120 / 2250, np.geomspace(1, 9e3, length)])
        )
        shared, units = {"frequency_hz": lines}, ["", "g/N", "(m/s^2)/N"]
        shared["coherence"] = draw(st.sampled_from([None, rng.random(length)]))
    found = []
    for name in draw(NAMES):
        values = size * rng.standard_normal(2 * length).view(complex)
        position_m = draw(st.sampled_from([None, tuple(rng.uniform(-0.4, 0.4, 2))]))
        values = values.real if "rate_hz" in shared else values
        found.append(
            Channel(name, values, draw(st.sampled_from(units)), position_m=position_m, **shared)
        )
    return found


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(written=channels())
def test_what_is_written_is_read_back(read, tmp_path_factory, suffix, written):
    path = tmp_path_factory.mktemp("trip") / f"out{suffix}"

    write_channels(path, written)

    for before, after in zip(written, read(path).channels, strict=True):
        assert (after.name, parse_unit(after.unit)) == (before.name, parse_unit(before.unit))
        np.testing.assert_allclose(after.values, before.values, rtol=1e-8)
        for field in ("rate_hz", "frequency_hz", "coherence", "position_m"):
            value, expected = getattr(after, field), getattr(before, field)
            assert value is None if expected is None else value == pytest.approx(expected, rel=1e-5)


SCENARIO = """
name: export
protocol: published
sensors: [FA5, FA29, FA40]
measurement: {duration_s: 4, repeats: 3}
detectors: [rmse]
cases:
  - {name: healthy}
  - name: missing
    damage: [{cell: FA29, mode: missing_assembly}, {cell: FA30, mode: missing_assembly}]
"""


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "export.yaml").write_text(SCENARIO)
    result = run(folder / "export.yaml", seed=1, out=folder / "out")
    return folder / "out" / "run.h5", result


@pytest.mark.parametrize("frf", [False, True])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_exported_run_gives_the_runs_findings(record, tmp_path, suffix, frf):
    path, result = record
    out = tmp_path / f"run{suffix}"

    convert(path, out, frf=frf)

    for trial in result.trials:
        expected = trial.findings["rmse"]
        (again,) = analyze(out / trial.baseline, out / trial.inspection, detector=["rmse"]).trials
        found = again.findings["rmse"]
        assert (found.damaged, found.cells) == (expected.damaged, expected.cells)
        assert found.threshold == pytest.approx(expected.threshold)
        assert found.sensor_scores == pytest.approx(expected.sensor_scores, rel=1e-3)


def test_only_an_untouched_export_is_known_as_the_runs(record, tmp_path):
    path, result = record
    out = tmp_path / "run.csv"
    changed, *_ = convert(f"{path}#{result.trials[0].baseline}", out, frf=True).files
    (folder,) = out.iterdir()

    (before,) = read_groups(folder)
    changed.write_bytes(changed.read_bytes() + b"\n")
    (after,) = read_groups(folder)

    assert before.simulated
    assert before.setup.measurement.repeats == 3
    assert after.setup is None


def test_a_record_set_against_itself_gives_each_trials_findings(record):
    path, result = record

    again = analyze(path, path, detector=["rmse"])

    for first, second in zip(result.trials, again.trials, strict=True):
        assert second.findings["rmse"].score == pytest.approx(first.findings["rmse"].score)


def test_the_commands_take_one_part_of_a_record(cli, record, tmp_path):
    path, result = record
    part = f"{path}#{result.trials[0].baseline}"

    assert cli("convert", f"{part}/repeat-02", tmp_path / "one.tdms").status == 0
    described = json.loads(cli("check", tmp_path / "one.tdms", "--json").out)
    assert [channel["name"] for channel in described["channels"]] == ["force", "S1", "S2", "S3"]
    assert len(json.loads(cli("check", part, "--json").out)["parts"]) == 3
    assert "same data" in cli("analyze", "--baseline", part, "--inspection", part).err


def test_convert_never_overwrites_or_leaves_half_a_file(cli, saved, tmp_path):
    source = saved("force,S1\n1,2\n3,nan\n2,5\n")

    assert "exists already" in cli("convert", source, source).err
    assert "--rate" in cli("convert", source, tmp_path / "out.mat").err
    assert cli("convert", source, tmp_path / "out.uff", "--rate", 100).status == 2
    assert ".tdms" in cli("convert", source, tmp_path / "out.xlsx").err
    assert list(tmp_path.iterdir()) == [source]


def test_no_heading_is_a_spreadsheet_formula(tmp_path):
    write_channels(tmp_path / "out.csv", [Channel("=cmd()", np.ones(3), "", 100)])

    assert (tmp_path / "out.csv").read_text().startswith("time [s],'=cmd()")
