"""Other labs' files, against values that were read from them with their own libraries."""

import zipfile

import numpy as np
import pytest

from harness.ingest import ReadOptions, describe, read_groups
from virtual_rig.errors import InputError


@pytest.mark.parametrize(
    ("file", "index", "expected"),
    [
        ("uff/Sample_UFF58b_bin.uff", 0, {"samples": 79_292, "rate_hz": 65_536, "unit": "Pa"}),
        ("uff/Sample_UFF58b_bin.uff", 0, {"first": -0.0147553, "rms": 0.01434456}),
        ("uff/measurement.uff", 2, {"samples": 1001, "spacing_hz": 1, "unit": ""}),
        ("uff/binary8byte.uff", 0, {"samples": 250, "rate_hz": 100, "unit": "g", "rms": 0.707107}),
        ("uff/non_ascii_header.uff", 0, {"samples": 6, "first": [0.407994, 0]}),
        ("uff/dataset_milestone_in_header.uff", 0, {"samples": 42}),
        ("lvm/short.lvm", 0, {"samples": 10, "rate_hz": 25_600, "first": 0.914018, "force": True}),
        ("lvm/short.lvm", 1, {"first": 1.204792}),
        ("lvm/long_single_header_multi_ch.lvm", 0, {"samples": 16_384, "rms": 0.209861}),
        ("lvm/long_single_header_multi_ch.lvm", 2, {"rms": 0.336022}),
        ("lvm/with_empty_fields.lvm", 0, {"first": -0.011923}),
        ("tdms/raw1.tdms", 0, {"name": "First  Channel", "first": -0.18402661, "rms": 0.189351}),
        ("tdms/raw1.tdms", 6, {"samples": 2000, "rate_hz": 50_000}),
        ("mat/case1.mat", 0, {"name": "Time_chan_1", "rate_hz": 1280, "rms": 0.0156125}),
        ("mat/case1.mat", 1, {"samples": 4096, "rms": 1.42998}),
        ("mat/case1.mat", 2, {"name": "Hf_chan_2", "kind": "frf"}),
        ("hammer/measurements_1.npy", 1, {"samples": 25_600, "rate_hz": 25_600}),
    ],
)
def test_a_file_gives_its_known_values(shared_data, file, index, expected):
    channel = describe(shared_data / file)["channels"][index]

    for key, value in expected.items():
        assert channel[key] == (value if isinstance(value, str) else pytest.approx(value, rel=1e-5))


@pytest.mark.parametrize(
    ("file", "note"),
    [
        ("uff/dataset_milestone_in_header.uff", "2508876 points, but 42"),
        ("lvm/long_single_header_multi_ch.lvm", "8192 samples, but 16384"),
        ("lvm/with_empty_fields.lvm", "Untitled, Untitled 1, Untitled 2, Untitled 3"),
    ],
)
def test_a_header_that_disagrees_is_reported(shared_data, file, note):
    assert note in " ".join(describe(shared_data / file)["notes"])


@pytest.mark.parametrize(
    ("file", "contents"),
    [
        ("uff/uff55_translation.uff", "mode shapes"),
        ("uff/2411 and 2414.uff", "mode shapes"),
        ("uff/TestLab 161 164 18 15 82.uff", "geometry only"),
        ("matrices/rotorAnsysMassMatrixSparse.txt", "Matrix Market"),
        ("matrices/rotorDiscTestSTIF1.mtx", "stiffness or mass"),
        ("matrices/sol103_swept_plane.pch1", "DMIG"),
        ("beam/Beam_healthy.zip", "unzip"),
    ],
)
def test_a_file_with_no_measurement_says_what_it_holds(shared_data, file, contents):
    with pytest.raises(InputError, match=contents):
        describe(shared_data / file)


def test_complex_frfs_keep_their_phase(read, shared_data):
    frf = read(shared_data / "uff/measurement.uff").channels[0]

    assert frf.values[1] == pytest.approx(-0.17515115 - 0.12042372j)


def test_the_beams_tables_are_in_decibels_and_degrees(shared_data, tmp_path):
    with zipfile.ZipFile(shared_data / "beam/Beam_healthy.zip") as archive:
        archive.extractall(tmp_path)

    survey = read_groups(tmp_path)[0].survey()

    assert survey.h.shape == (40, 1, 6400)
    first = survey.frequency_hz[0], survey.repeats_db[0, 0, 0], np.angle(survey.h[0, 0, 0], True)
    assert first == pytest.approx((0.3125, -67.90392, -4.414915))


def test_hammer_hits_scatter_as_their_plain_transforms_do(shared_data):
    survey = read_groups(shared_data / "hammer", ReadOptions(force="ch1"))[0].survey()

    scatter_db = np.sqrt(survey.within(50, 6000).repeats_db.var(axis=0, ddof=1).mean())
    assert scatter_db == pytest.approx(0.68, abs=0.01)
    assert survey.measurements[0].force.max() == pytest.approx(68.64, abs=0.01)
