"""Whatever a file holds, reading it gives a value or an InputError."""

import json
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.bench import built_in_benches, load_bench
from harness.bench.suitability import check_suits
from harness.detectors import create_built_in
from harness.ingest import convert, describe, read_groups
from harness.scenario import load_scenario
from harness.scenario.preview import preview
from harness.training.stored import CARD, load_detector, save_detector
from virtual_rig import InputError
from virtual_rig.canister.drawings import find_model_file, load_drawings

thorough = settings(max_examples=4 * settings().max_examples)

SCENARIO = """
name: everything
seed: 3
protocol: blind
as_built: {fine_mesh: false, modulus: 0.02}
drift: {modulus: 0.001, sensor_mm: 1}
model: mock-up
noise: null
noise_scale: 1
temperature_c: 20
sensors: [FA5, {x_mm: 120, y_mm: -40}, FA31]
measurement: {duration_s: 10, repeats: 2, rate_hz: 5120, high_hz: 2000, level: 1, drive: random}
band_hz: [10, 1500]
detectors: [rmse, {name: mean-shift, label: shift, trained: null, options: {threshold: 1}}]
rig_checks: [noise_floor]
cases:
  - {name: healthy, trials: 2, sweep: {duration_s: [5, 10]}}
  - {name: fewer, sweep: {sensor_count: [1, 2]}, sensors: uniform-14}
  - name: damaged
    temperature_c: 25
    drift_scale: 2
    damage:
      - {cell: [FA3, random], mode: missing_rods, count: 2}
      - {cell: random_block, mode: random}
    sweep: {repeats: [1, 3]}
  - name: faulty
    faults:
      - {kind: swapped, channel: S1, with: S2, start_s: 1}
      - {kind: gain, channel: force, factor: 2}
    expect: invalid
require: {detection: 0.9}
"""

AWKWARD = (
    *("", " ", "0", "-1", "1", "2", "0.5", "1,5", "1e308", "1e-320", "9" * 400, "nan", "inf", "٣"),
    *("true", "FA0", "FA68", "S15", "force", "random", "under_sensor", "uniform-14", "spectra"),
    *("ideal", "2030-02-30", "9999-12-31", ".", "a/b", "a\0b", "x" * 300, "{0}", "[red]", "<<"),
)
scalars = st.sampled_from(AWKWARD) | st.none() | st.integers() | st.floats() | st.text(max_size=5)
values = scalars | st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(scalars, inner, max_size=2),
    max_leaves=4,
)


def slots_in(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    return [slot for key in keys for slot in [(node, key), *slots_in(node[key])]]


@st.composite
def edited(draw, content):
    """A good file's content with values replaced, removed or copied from elsewhere in it."""
    content = deepcopy(content)
    for _ in range(draw(st.integers(1, 2))):
        slots = st.sampled_from(slots_in(content))
        (parent, key), (other, other_key) = draw(slots), draw(slots)
        match draw(st.sampled_from(["replace", "replace", "replace", "remove", "copy"])):
            case "replace":
                parent[key] = draw(values)
            case "remove":
                del parent[key]
            case "copy":
                parent[key] = deepcopy(other[other_key])
    return content


@st.composite
def corrupted(draw, good):
    """A good file cut short, or with bytes overwritten or put in, most often near its start."""
    content = bytearray(good)
    patches = st.binary(max_size=4) | st.sampled_from([word.encode() for word in AWKWARD])
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, min(len(content), 700)) | st.integers(0, len(content)))
        patch = draw(patches | st.sampled_from([b"\n", b",", b"\t", b"\xff" * 4, b'"', b"*a"]))
        content[at : at + draw(st.sampled_from([len(patch), 0, 9, len(content)]))] = patch
    return bytes(content)


def read_scenario(path):
    scenario = load_scenario(path)
    json.dumps(preview(scenario), allow_nan=False)
    next(scenario.trials(0))
    with suppress(InputError):
        check_suits(scenario, load_bench("rehearsal"))


def read_survey(path):
    return read_groups(path)[0].survey()


def read_model(path):
    drawings = load_drawings(path)
    assert drawings.description
    assert drawings.fingerprint


SETTINGS_FILES = {
    "scenario": (read_scenario, lambda: SCENARIO),
    "bench": (load_bench, lambda: built_in_benches()["rehearsal"].read_text(encoding="utf-8")),
    "model": (read_model, lambda: find_model_file("mock-up").read_text(encoding="utf-8")),
}


def reads_or_refuses(read, path):
    try:
        read(path)
    except InputError as refusal:
        message = str(refusal)
    else:
        return
    assert Path(path).name in message


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("parsers")


@pytest.mark.parametrize("kind", SETTINGS_FILES)
def test_the_unspoiled_settings_file_is_read(kind, folder):
    read, good = SETTINGS_FILES[kind]
    (path := folder / "settings.yaml").write_text(good(), encoding="utf-8")

    read(path)


@pytest.mark.parametrize("kind", SETTINGS_FILES)
@thorough
@given(data=st.data())
def test_any_settings_file_is_read_or_refused(kind, folder, data):
    read, good = SETTINGS_FILES[kind]
    dumped = edited(yaml.load(good(), yaml.CSafeLoader)).map(
        lambda content: yaml.dump(content, Dumper=yaml.CSafeDumper, sort_keys=False).encode()
    )
    content = data.draw(st.one_of(dumped, corrupted(good().encode())))
    (path := folder / "settings.yaml").write_bytes(content)

    reads_or_refuses(read, path)


@thorough
@given(data=st.data())
def test_any_card_of_a_trained_detector_is_read_or_refused(folder, data):
    trained = folder / "trained"
    save_detector(trained, "rmse", create_built_in("rmse", {"threshold": 1}), "nothing")
    good = (trained / CARD).read_bytes()
    dumped = edited(json.loads(good)).map(lambda content: json.dumps(content).encode())
    (trained / CARD).write_bytes(data.draw(dumped | corrupted(good)))

    reads_or_refuses(load_detector, trained)


LVM_HEADER = """LabVIEW Measurement\t
Writer_Version\t2
Reader_Version\t2
Separator\tTab
Decimal_Separator\t.
Multi_Headings\tNo
X_Columns\tOne
***End_of_Header***\t
\t
Channels\t2\t\t
Samples\t256\t256\t
Y_Unit_Label\tN\tg\t
X_Dimension\tTime\tTime\t
X0\t0\t0\t
Delta_X\t0.001\t0.001\t
***End_of_Header***\t\t\t
X_Value\tforce\tS1\tComment"""
WRITTEN = [f"{kind}.{suffix}" for kind in ("time", "frf") for suffix in ("uff", "tdms", "mat")]
MEASUREMENTS = ["time.csv", "time.lvm", "time.npz", "time.h5", "frf.csv", *WRITTEN]


@pytest.fixture(scope="module")
def good_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    force = np.random.default_rng(0).normal(size=256)
    columns = {"time": np.arange(256) / 1000, "force": force, "S1": np.roll(force, 1)}
    table = np.column_stack(list(columns.values()))
    header = "time (s),force (N),S1 (g)"
    np.savetxt(folder / "time.csv", table, "%.4f", ",", header=header, comments="")
    np.savetxt(folder / "time.lvm", table, "%.4f", "\t", header=LVM_HEADER, comments="")
    np.savez(folder / "time.npz", **columns)
    with h5py.File(folder / "time.h5", "w") as file:
        file.update(columns)
    for name in ["frf.csv", *WRITTEN]:
        convert(folder / "time.csv", folder / name, frf=name.startswith("frf"))
    for name in MEASUREMENTS:
        assert read_survey(folder / name).h.shape[:2] == (1, 1)
    return folder


@pytest.mark.parametrize("name", MEASUREMENTS)
@given(data=st.data())
def test_any_measurement_file_is_read_or_refused(name, good_files, folder, data):
    good = (good_files / name).read_bytes()
    cut_short = st.integers(0, len(good)).map(lambda size: good[:size])
    # SciPy's MAT reader can crash the interpreter on a wrong type code.
    content = data.draw(cut_short if name.endswith(".mat") else corrupted(good))
    (path := folder / name).write_bytes(content)

    reads_or_refuses(lambda file: json.dumps(describe(file), allow_nan=False), path)
    reads_or_refuses(read_survey, path)
