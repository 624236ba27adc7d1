import tracemalloc

import numpy as np
import pytest
from nptdms import ChannelObject, GroupObject, TdmsWriter

from harness.formats import open_recordings, recording, tdms, tdms_runs
from harness.ingest import read_groups
from virtual_rig.errors import InputError

VALUES = np.random.default_rng(0).standard_normal((3, 500))
WAVEFORM = {"wf_increment": 1 / 5120}


@pytest.fixture
def written(tmp_path):
    def write(*segments):
        with TdmsWriter(path := tmp_path / "run.tdms") as writer:
            for objects in segments:
                writer.write_segment(objects)
        return path

    return write


def channels(group="rig", values=VALUES, properties=WAVEFORM, names=("force", "S1", "S2")):
    return [ChannelObject(group, *pair, properties) for pair in zip(names, values, strict=False)]


STAMPS = np.datetime64("2027-01-02", "us") + (np.arange(500) / 5120 * 1e6).astype("timedelta64[us]")


@pytest.mark.parametrize(
    "objects",
    [
        channels(),
        channels(properties={"wf_increment": 1000 / 5120, "wf_xunit_string": "ms"}),
        [GroupObject("rig", {"Sample Rate": 5120}), *channels(properties={})],
        [ChannelObject("rig", "Time", np.arange(500) / 5120), *channels(properties={})],
        [ChannelObject("rig", "Stamp", STAMPS), *channels(properties={"wf_increment": 1.0})],
        [*channels(), ChannelObject("log", "remarks", ["started", "stopped"])],
        [*channels("load", names=["force"]), *channels("plate", VALUES[1:], names=["S1", "S2"])],
    ],
    ids=range(7),
)
def test_the_rate_is_found_wherever_it_is_kept(read, written, objects):
    found = read(written(objects)).channels

    assert [(c.name, c.rate_hz) for c in found] == [("force", 5120), ("S1", 5120), ("S2", 5120)]
    np.testing.assert_array_equal([channel.values for channel in found], VALUES)


def test_a_waveform_along_frequency_is_an_frf(read, written):
    along = {"wf_increment": 2.0, "wf_start_offset": 10.0, "wf_xunit_string": "Hz"}

    (frf,) = read(written(channels(properties=along, names=["S1 real", "S1 imag"]))).channels

    assert frf.frequency_hz[:2].tolist() == [10, 12]
    np.testing.assert_array_equal(frf.values, VALUES[0] + 1j * VALUES[1])


def test_groups_are_repeats_and_one_can_be_chosen(written):
    path = written(channels("first"), channels("second", VALUES[::-1]))

    assert len(read_groups(path)[0].repeats) == 2
    assert [name for name, _ in read_groups(f"{path}#Second")[0].repeats] == ["run.tdms#second"]
    with pytest.raises(InputError, match="it holds first, second"):
        read_groups(f"{path}#third")


def test_a_file_that_is_cut_short_says_so(read, written):
    path = written(channels(), channels())
    path.write_bytes(path.read_bytes()[:-1000])

    assert any("cut short" in note for note in read(path).notes)


def test_long_runs_are_sliced_exactly(written, monkeypatch):
    monkeypatch.setattr(tdms, "MAX_LOADED_BYTES", 0)
    monkeypatch.setattr(tdms_runs, "LONG_RUN", 100)
    path = written(channels(), channels(values=VALUES[:, :200] + 1))
    expected = np.hstack([VALUES, VALUES[:, :200] + 1])

    with open_recordings(path) as (found,):
        for part in (slice(None), slice(3, 9), slice(490, 510), slice(600, 900), slice(5, 5)):
            np.testing.assert_array_equal(
                [c.values[part] for c in found.channels], expected[:, part]
            )


@pytest.mark.parametrize("segments", [1, 100])
def test_a_large_file_is_never_held_whole(written, monkeypatch, segments):
    monkeypatch.setattr(tdms, "MAX_LOADED_BYTES", 0)
    monkeypatch.setattr(recording, "BLOCK_VALUES", 30_000)
    monkeypatch.setattr("harness.ingest.estimation.BLOCK_VALUES", 30_000)
    values = np.random.default_rng(1).standard_normal((2, 1_500_000))
    path = written(*(channels(values=part) for part in np.split(values, segments, axis=1)))

    tracemalloc.start()
    read_groups(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < values.nbytes / 4


@pytest.mark.parametrize(
    ("axis", "rate_hz"),
    [
        ({"wf_xunit_string": "usec"}, 5000),
        ({"wf_xname": "Time (us)"}, 5000),
        ({"wf_xunit_string": "ticks"}, None),
    ],
)
def test_an_increment_is_not_taken_for_seconds_in_another_unit(read, written, axis, rate_hz):
    path = written(channels(properties={"wf_increment": 200.0} | axis))

    assert read(path).channels[0].rate_hz == rate_hz


def test_frequencies_are_not_made_up_without_an_increment(read, written):
    with pytest.raises(InputError, match="no wf_increment"):
        read(written(channels(properties={"wf_xname": "Frequency"})))
