import numpy as np
import pytest

from harness.bench import built_in_benches, load_bench
from harness.ingest import ReadOptions, convert, read_comparison, read_groups
from virtual_rig.errors import InputError

G, LBF = 9.80665, 4.4482216152605
SI = ["force [N]", "S1 [m/s2]", "S2 [m/s2]"]


@pytest.fixture
def record(tmp_path, structure):
    """Save a time record of the structure, each channel divided by its ``per``."""

    def save(name, seed, labels=SI, per=(1, 1, 1), order=(0, 1, 2), rate_hz=2560, seconds=4):
        samples = structure.record(seed, rate_hz, seconds) / np.array(per)[:, None]
        (path := tmp_path / f"{name}.npz").parent.mkdir(exist_ok=True)
        np.savez(path, data=samples[list(order)], names=[labels[i] for i in order], fs=rate_hz)
        return path

    return save


@pytest.fixture
def frf_table(tmp_path, structure):
    def save(name, hz, gain=1.0):
        path = tmp_path / f"{name}.npz"
        np.savez(path, frequency=hz, frf=gain * structure.frf(hz), names=["S1", "S2"])
        return path

    return save


@pytest.fixture
def assert_true_to_the_structure(structure):
    def check(comparison):
        for group in comparison.pairs[0]:
            survey = group.survey().within(150, 800)
            ratio = survey.h[0] / structure.frf(survey.frequency_hz)
            assert survey.sensors == ("S1", "S2")
            assert np.median(abs(ratio - 1), axis=1).max() < 0.02
        first, second = (group.survey().frequency_hz for group in comparison.pairs[0])
        assert np.array_equal(first, second)

    return check


@pytest.mark.parametrize(
    ("inspection", "options"),
    [
        ({"order": (2, 0, 1), "labels": ["FORCE [N]", "s_1 [m/s²]", "s 2 [m/s^2]"]}, {}),
        ({"labels": ["cell [lbf]", "S1 [g]", "S2 [mm/s2]"], "per": (LBF, G, 1e-3)}, {}),
        ({"labels": ["hammer", "S1", "S2"], "per": (LBF, G, G)}, {"unit": ["g", "lbf"]}),
        (
            {"labels": ["force [V]", "S1 [mV]", "S2 [V]"], "per": (500, G / 100, 1 / 0.05)},
            {"sensitivity": ["S2=50 mV/(m/s²)", "100mV/g", "2,0 mV/N"]},
        ),
        ({"rate_hz": 5120}, {}),
        ({"rate_hz": 5000}, {}),
        ({"seconds": 0.8}, {}),
    ],
)
def test_the_same_structure_is_found_however_it_was_recorded(
    record, assert_true_to_the_structure, inspection, options
):
    comparison = read_comparison(
        record("a", 0), record("b", 1, **inspection), ReadOptions(**options)
    )

    assert_true_to_the_structure(comparison)


@pytest.mark.parametrize("hz", [np.arange(1, 1140.0), np.arange(0.3, 1200, 1.9)])
def test_a_table_can_be_compared_with_a_time_record_or_another_table(
    record, frf_table, assert_true_to_the_structure, hz
):
    table = frf_table("b", hz, 1.005)

    assert_true_to_the_structure(read_comparison(record("a", 0), table))
    assert_true_to_the_structure(read_comparison(frf_table("c", np.arange(2, 1000, 2.0)), table))


def test_a_bench_file_gives_names_sensitivities_and_positions(
    record, assert_true_to_the_structure, tmp_path
):
    text = built_in_benches()["rehearsal"].read_text(encoding="utf-8")
    bench = load_bench("rehearsal")
    sensors = list(bench.inputs(2).values())
    labels = [f"{bench.physical_name(sensor.channel)} [V]" for sensor in sensors]
    per = [1e3 / bench.force.mv_per_n, *(1e3 * G / sensor.mv_per_g for sensor in sensors[1:])]
    for sensor, place in zip(sensors[1:], ("cell: FA1", "x_mm: 120, y_mm: -40"), strict=True):
        text = text.replace(f"{sensor.channel},", f"{sensor.channel}, {place},")
    (tmp_path / "bench.yaml").write_text(text, encoding="utf-8")
    options = ReadOptions(bench=tmp_path / "bench.yaml")

    comparison = read_comparison(record("a", 0), record("b", 1, labels, per), options)

    assert_true_to_the_structure(comparison)
    survey = comparison.pairs[0][1].survey()
    np.testing.assert_allclose(survey.positions_m, [[-0.0505, 0.4545], [0.12, -0.04]])


def test_positions_come_from_options_or_from_names_of_cells(record):
    path = record("a", 0, ["force", "fa 5", "S2"])

    assert read_groups(path)[0].survey().positions_m is None
    survey = read_groups(path, ReadOptions(position=["S2=50.5,454.5"]))[0].survey()
    assert survey.cells == ("FA5", "FA2")


@pytest.mark.parametrize(
    ("inspection", "options", "message"),
    [
        ({"labels": ["a", "S1", "S2"]}, {}, "give --force with one of a, S1, S2"),
        ({}, {"force": "hammer"}, "--force names 'hammer', but the channels are"),
        ({}, {"rate": 5120}, "own sample rate is 2560"),
        ({"order": (0, 1)}, {}, "lacks S2"),
        ({"labels": ["force", "S1", "s1"]}, {}, "two channels are called"),
        ({"labels": ["force [N]", "S1 [V]", "S2 [V]"]}, {}, "--sensitivity"),
        ({"seconds": 0.15}, {}, "too short"),
        ({"seconds": 0.05}, {}, "too few"),
        ({}, {"sensitivity": ["100"]}, "100mV/g"),
        ({}, {"position": ["S1=FA99"]}, "no cell"),
    ],
)
def test_what_cannot_be_known_is_asked_for(record, inspection, options, message):
    with pytest.raises(InputError, match=message):
        read_comparison(record("a", 0), record("b", 1, **inspection), ReadOptions(**options))


def test_a_file_without_units_is_not_assumed_to_share_anothers(record):
    in_g, bare = (
        record("a", 0, ["force [N]", "S1 [g]", "S2 [g]"]),
        record("b", 1, ["force", "S1", "S2"]),
    )

    with pytest.raises(InputError, match="--unit"):
        read_comparison(in_g, bare)


def test_sensors_that_moved_are_refused(record, tmp_path):
    for seed, cell in enumerate(["FA1", "FA9"]):
        options = ReadOptions(position=[f"S1={cell}", "S2=FA2"])
        convert(record(cell, seed), tmp_path / f"{cell}.tdms", options)

    with pytest.raises(InputError, match=r"S1 lies \d+ mm apart"):
        read_comparison(tmp_path / "FA1.tdms", tmp_path / "FA9.tdms")


@pytest.mark.parametrize(
    ("hz", "message"),
    [
        (np.arange(1, 850.0), "only part"),
        (np.arange(2000, 3000.0), "only part"),
        (np.arange(1, 1000, 20.0), "one resolution"),
    ],
)
def test_grids_that_cannot_be_reconciled_are_refused(frf_table, hz, message):
    with pytest.raises(InputError, match=message):
        read_comparison(frf_table("a", np.arange(1, 1000.0)), frf_table("b", hz, 1.1))


def test_lines_too_coarse_for_the_peaks_are_not_interpolated(frf_table):
    baseline, inspection = (frf_table(f"at{s}", np.arange(s, 1000, 40.0), s) for s in (10, 30))

    with pytest.raises(InputError, match="interpolating would be wrong"):
        read_comparison(baseline, inspection)


def test_a_shorter_table_narrows_the_comparison_and_says_so(frf_table):
    whole, short = frf_table("a", np.arange(1, 1000.0)), frf_table("b", np.arange(1, 301.0), 1.1)

    comparison = read_comparison(whole, short, band=(100, 300))

    assert comparison.pairs[0][0].survey().frequency_hz[-1] == 300
    assert any("b.npz" in note and "1 to 300 Hz" in note for note in comparison.notes)
    with pytest.raises(InputError, match="share their lines"):
        read_groups([whole, short])


@pytest.mark.parametrize("copy", ["a.npz", "copy.csv", "copy.uff", "frf.mat", "in-g.npz"])
def test_the_same_data_twice_is_refused_in_any_form(record, tmp_path, copy):
    baseline = [record("a", 0), record("b", 1)]
    record("in-g", 0, ["force [N]", "S1 [g]", "S2 [g]"], (1, G, G), (2, 1, 0))
    if not (tmp_path / copy).exists():
        convert(baseline[0], tmp_path / copy, frf=copy.startswith("frf"))

    with pytest.raises(InputError, match="same data"):
        read_comparison(baseline, tmp_path / copy)


def test_one_signal_under_two_names_is_refused(structure, tmp_path):
    force, response, _ = structure.record(0)
    np.savez(tmp_path / "a.npz", force=force, S1=response, S2=response, fs=2560)

    with pytest.raises(InputError, match="S1 and S2 hold the same data"):
        read_groups(tmp_path / "a.npz")


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_dead_channel_is_passed_on_as_a_problem(record, structure, tmp_path, value):
    force, response, _ = structure.record(1)
    np.savez(tmp_path / "b.npz", force=force, S1=response, s2=0 * force + value, fs=2560)

    ((_, inspection),) = read_comparison(record("a", 0), tmp_path / "b.npz").pairs

    assert {problem.channel for problem in inspection.repeats[0][1].problems} == {"S2"}


def test_folders_and_patterns_are_expanded_in_natural_order(record, saved, tmp_path):
    for seed, name in enumerate(["before/P-1", "before/P-2", "after/P-10", "after/P-2"]):
        record(name, seed)
    saved("Measured on a Monday.\n", "before/readme.txt")
    baseline, inspection = tmp_path / "before", str(tmp_path / "after" / "P-*")

    together = read_comparison(baseline, inspection)
    each = read_comparison(baseline, inspection, each=True)

    assert [len(group.repeats) for group in together.pairs[0]] == [2, 2]
    assert [after.name for _, after in each.pairs] == ["P-2.npz", "P-10.npz"]
    assert "readme.txt" in each.notes[0]
    with pytest.raises(InputError, match="no file matches"):
        read_comparison(baseline, inspection + ".tdms")


@pytest.mark.parametrize("hits_s", [[0.002], [2.2], [0.5, 1.4, 2.5, 3.95]])
def test_hammer_hits_are_transformed_whole(structure, tmp_path, hits_s):
    force = np.zeros(4 * 2560)
    force[[round(2560 * hit_s) for hit_s in hits_s]] = 100
    force = np.convolve(force, [0.25, 0.5, 0.25], "same")
    np.savez(tmp_path / "a.npz", force=force, S1=structure.respond(force, 2560)[0], fs=2560)

    survey = read_groups(tmp_path / "a.npz")[0].survey().within(200, 600)

    np.testing.assert_allclose(survey.h[0, 0], structure.frf(survey.frequency_hz)[0], rtol=0.02)
