import numpy as np
import pytest
import pyuff

from harness.formats import write_channels
from harness.formats.recording import Channel
from harness.ingest import read_groups
from virtual_rig.errors import InputError

RNG = np.random.default_rng(0)
HZ = np.arange(50) * 2.0
H = np.exp(1j * HZ) * (1 + HZ)


def function(node=1, **fields):
    return {
        **{"type": 58, "func_type": 1, "rsp_node": node, "rsp_dir": 3, "ref_node": 9, "ref_dir": 3},
        **{"x": np.arange(300) / 5120, "data": RNG.standard_normal(300), "abscissa_spacing": 1},
        **{"orddenom_spec_data_type": 0, "ordinate_spec_data_type": 12, **fields},
    }


def frf(node=1, **fields):
    return function(node, **{"func_type": 4, "x": HZ, "data": H, **fields})


@pytest.fixture
def written(tmp_path):
    def write(*sets):
        (path := tmp_path / "run.unv").touch()
        pyuff.UFF(str(path)).write_sets(list(sets))
        return path

    return write


@pytest.mark.parametrize(
    ("sets", "names"),
    [
        ([function(1), function(2, rsp_dir=-3)], ["1+Z", "2-Z"]),
        (
            [function(1, rsp_ent_name="plate"), function(2, rsp_ent_name="plate")],
            ["plate:1+Z", "plate:2+Z"],
        ),
        ([function(1, rsp_ent_name="A"), function(2, rsp_ent_name="B")], ["A", "B"]),
        ([function(0, id1="A"), function(0, id1="B")], ["A", "B"]),
        ([frf(n, id1=f"FRF of run 17, channel {n}") for n in (1, 2)], ["1+Z", "2+Z"]),
        ([frf(ref_node=1), frf(ref_node=2)], ["1+Z/1+Z", "1+Z/2+Z"]),
    ],
)
def test_channels_get_names_that_match_in_the_next_file(read, written, sets, names):
    assert [channel.name for channel in read(written(*sets)).channels] == names


def test_the_force_and_repeats_are_known_from_the_headers(written):
    sets = [function(n, ordinate_spec_data_type=kind) for n, kind in [(1, 12), (9, 13)] * 3]

    survey = read_groups(written(*sets))[0].survey()

    assert (survey.sensors, survey.repeats) == (("1+Z",), 3)
    assert survey.measurements[2].rate_hz == 5120
    np.testing.assert_allclose(survey.measurements[2].force, sets[5]["data"])


def test_units_positions_and_coherence_come_from_other_data_sets(written):
    inches = {"length": 1 / 0.0254, "force": 1 / 4.4482216, "temp": 1.0, "temp_offset": 0.0}
    path = written(
        {"type": 164, "units_code": 7, **inches},
        {"type": 15, "node_nums": [1], "x": [10.0], "y": [-4.0], "z": [0.0]},
        frf(orddenom_spec_data_type=13),
        frf(func_type=6, data=HZ / 100),
    )

    survey = read_groups(path)[0].survey()

    np.testing.assert_allclose(survey.h[0, 0], H * 0.0254 / 4.4482216)
    np.testing.assert_allclose(survey.positions_m, [[0.254, -0.1016]])
    np.testing.assert_allclose(survey.coherence[0, 0], HZ / 100)


def test_a_lost_ending_is_reported(read, written):
    path = written(frf(1), frf(2))
    whole = path.read_bytes()

    path.write_bytes(whole[:-200])
    assert "cut short" in read(path).notes[0]
    path.write_bytes(whole[:1500])
    with pytest.raises(InputError, match="cut short"):
        read(path)


def test_other_contents_are_named(read, written):
    with pytest.raises(InputError, match="holds auto spectra"):
        read(written(frf(func_type=2, data=HZ)))


def test_missing_values_are_not_written_as_zeros(tmp_path):
    with pytest.raises(InputError, match="missing values"):
        write_channels(tmp_path / "out.uff", [Channel("S1", np.array([1, np.nan]), "g", 100)])


@pytest.mark.parametrize(("unit", "rate_hz"), [("usec", 5000), ("Time (us)", 5000), ("rev", None)])
def test_an_interval_is_not_taken_for_seconds_in_another_unit(read, written, unit, rate_hz):
    path = written(function(x=np.arange(300) * 200.0, abscissa_axis_units_lab=unit))

    assert read(path).channels[0].rate_hz == rate_hz


@pytest.mark.parametrize(
    "axis", [{"abscissa_spec_data_type": 20}, {"abscissa_axis_units_lab": "rpm"}]
)
def test_orders_and_revolutions_are_not_taken_for_hertz(read, written, axis):
    with pytest.raises(InputError, match="give them in Hz"):
        read(written(frf(**axis)))


@pytest.mark.parametrize(
    ("response", "reference", "quantity"),
    [(11, 13, "velocity/force"), (8, 13, "displacement/force"), (13, 12, "force/acceleration")],
)
def test_an_unlabelled_frf_of_another_kind_is_no_accelerance(
    written, tmp_path, response, reference, quantity
):
    accelerance = written(frf(orddenom_spec_data_type=13)).rename(tmp_path / "usual.unv")
    other = written(
        frf(ordinate_spec_data_type=response, orddenom_spec_data_type=reference, data=H**2)
    )

    with pytest.raises(InputError, match="other units"):
        read_groups([accelerance, other])
    read_groups(other, notes=(notes := []))
    assert any(f"FRFs of {quantity}" in note for note in notes)
