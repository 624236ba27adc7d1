import h5py
import numpy as np
import pytest
import scipy.io

from virtual_rig.errors import InputError

VALUES = np.random.default_rng(0).standard_normal((3, 300))
NAMES, UNITS = ["force", "S1", "S2"], ["N", "g", "g"]
TIMES = np.arange(300) / 5120
HZ = np.arange(300) * 2.0


def save_v73(path, variables):
    """Write as MATLAB's -v7.3 does: transposed, text as 16-bit codes, cells as references."""

    def store(group, name, value):
        if isinstance(value, dict):
            node, kind = group.create_group(name), "struct"
            for key, item in value.items():
                store(node, key, item)
        elif isinstance(value, str):
            codes = np.array([[ord(letter)] for letter in value], np.uint16)
            node, kind = group.create_dataset(name, data=codes), "char"
        elif isinstance(value, list):
            hidden = group.file.require_group("#refs#")
            cells = [[store(hidden, str(len(hidden)), item).ref] for item in value]
            node, kind = group.create_dataset(name, data=cells, dtype=h5py.ref_dtype), "cell"
        else:
            array = np.atleast_2d(value).T
            if np.iscomplexobj(array):
                array = np.rec.fromarrays([array.real, array.imag], names="real,imag")
            node, kind = group.create_dataset(name, data=array), "double"
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            store(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def save_v5(path, variables):
    cells = {k: np.array(v, object) if isinstance(v, list) else v for k, v in variables.items()}
    scipy.io.savemat(path, cells, appendmat=False)


def save_npz(path, variables):
    with path.open("wb") as file:
        np.savez(file, **variables)


FLAT = [
    {"data": VALUES, "channel_names": NAMES, "units": UNITS, "fs": 5120},
    {"data": VALUES.T, "labels": ["force [N]", "S1 [g]", "S2 [g]"], "dt": 1 / 5120},
    {"data": VALUES, "channel_names": NAMES, "units": UNITS, "dt": 1 / 5.12, "dt_unit": "ms"},
    {"t": TIMES, "force_N": VALUES[0], "S1_g": VALUES[1], "S2": VALUES[2], "S2_unit": "g"},
    {"force": VALUES[0], "force_units": "N", "acc": VALUES[1:], "acc_units": "g"}
    | {"sensors": NAMES[1:], "sample_rate_hz": 5120.0, "gains": np.ones(3)},
]
NESTED = [
    {"run": FLAT[0]},
    {"Header": {"SampleFrequency": "5120"}, "units": dict(zip(NAMES, UNITS, strict=True))}
    | dict(zip(NAMES, VALUES, strict=True)),
    {
        "channels": [
            {"name": name, "unit": unit, "data": row, "Fs": 5120}
            for name, unit, row in zip(NAMES, UNITS, VALUES, strict=True)
        ]
    },
]


@pytest.mark.parametrize(
    ("save", "variables"),
    [(save_npz, layout) for layout in FLAT]
    + [(save, layout) for save in (save_v5, save_v73) for layout in FLAT + NESTED],
)
def test_the_usual_layouts_read_alike(read, tmp_path, save, variables):
    save(path := tmp_path / "run", variables)

    found = sorted(read(path).channels, key=lambda channel: channel.name.lower())

    assert [(c.name, c.unit, c.rate_hz) for c in found] == [
        (name, unit, 5120) for name, unit in zip(NAMES, UNITS, strict=True)
    ]
    np.testing.assert_array_equal([channel.values for channel in found], VALUES)


@pytest.mark.parametrize("save", [save_npz, save_v5, save_v73])
def test_complex_matrices_are_frfs(read, tmp_path, save):
    h, coherence = VALUES[:2] + 1j * VALUES[1:], np.array([[0.5], [0.25]]) + 0 * HZ
    save(path := tmp_path / "run", {"f": HZ, "H": h, "coh": coherence, "names": ["A", "B"]})

    a, b = read(path).channels

    assert (a.name, b.name, a.coherence[0], b.coherence[0]) == ("A", "B", 0.5, 0.25)
    np.testing.assert_array_equal([a.values, b.values, a.frequency_hz], [*h, HZ])


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_a_bare_array_is_named_by_index_and_may_start_with_time(read, tmp_path, turn):
    np.save(tmp_path / "timed.npy", turn(np.vstack([TIMES, VALUES[:2]])))
    np.save(tmp_path / "plain.npy", turn(VALUES[:2]))

    timed, plain = (read(tmp_path / name).channels for name in ("timed.npy", "plain.npy"))

    assert [(c.name, c.rate_hz) for c in timed] == [("ch1", 5120), ("ch2", 5120)]
    assert [(c.name, c.rate_hz) for c in plain] == [("ch0", None), ("ch1", None)]


def test_a_stated_rate_must_agree_with_the_times(read, tmp_path):
    save_v5(path := tmp_path / "run.mat", {"time": TIMES, "force": VALUES[0], "Fs": 2560})

    assert read(path).channels[0].rate_hz is None


@pytest.mark.parametrize(
    ("array", "message"),
    [(np.array([{}, 1], object), "could run code"), (np.ones((2, 3, 400)), "counts repeats")],
)
def test_arrays_that_cannot_be_read_are_explained(read, tmp_path, array, message):
    np.save(tmp_path / "run.npy", array)

    with pytest.raises(InputError, match=message):
        read(tmp_path / "run.npy")


@pytest.mark.parametrize("save", [save_npz, save_v5, save_v73])
def test_a_file_that_is_cut_short_is_refused(read, tmp_path, save):
    save(path := tmp_path / "run", FLAT[0])
    path.write_bytes(path.read_bytes()[:3000])

    with pytest.raises(InputError, match="cut short"):
        read(path)


def test_a_group_that_holds_itself_is_refused(read, tmp_path):
    with h5py.File(path := tmp_path / "loop.h5", "w") as file:
        file["again"] = file["/"]

    with pytest.raises(InputError, match="limit"):
        read(path)


@pytest.mark.parametrize("key", ["xunit", "freq_unit", "FrequencyUnits"])
def test_the_axis_can_have_its_unit_in_another_variable(read, tmp_path, key):
    save_v5(path := tmp_path / "run", {"f": 2 * np.pi * HZ, "H": 1j * VALUES[0], key: "rad/s"})

    np.testing.assert_allclose(read(path).channels[0].frequency_hz, HZ)


def test_each_data_set_keeps_its_own_rate(read, tmp_path):
    with h5py.File(path := tmp_path / "run.h5", "w") as file:
        for name, row, rate_hz in zip(NAMES, VALUES, [5120, 2560, 5120], strict=True):
            file.create_dataset(name, data=row).attrs["sample_rate"] = rate_hz

    rates_hz = {channel.name: channel.rate_hz for channel in read(path).channels}

    assert rates_hz == {"force": 5120, "S1": 2560, "S2": 5120}
