"""Records made here from a few modes, so that nothing rests on the virtual rig."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import chirp, lfilter

from harness.setup import MeasurementSettings
from harness.signal.excitation import Drive, steady_samples, taper_for
from harness.signal.frf import estimate_frf
from harness.validity import examine, why_at_rail

RATE_HZ = 5120
CHANNELS = ("force", "S1", "S2", "S3")
DRIVES = ("random", "burst_random", "multisine", "chirp")
LATE = 3 * RATE_HZ


def mode(force, natural_hz, damping=0.02):
    angle = 2 * np.pi * natural_hz / RATE_HZ
    poles = np.poly(np.exp(angle * (-damping + np.array([1j, -1j])))).real
    return lfilter([1, -2, 1], poles, force)


def respond(force, natural_hz=(310, 840, 1450), damping=0.02):
    rng = np.random.default_rng(1)
    shapes = np.array([[1, 0.8, 0.3], [0.6, -1, 0.5], [-0.4, 0.3, 1]])
    record = np.vstack([force, shapes @ [mode(force, hz, damping) for hz in natural_hz]])
    return record + 1e-3 * record.std(axis=1, keepdims=True) * rng.standard_normal(record.shape)


@cache
def _sound(drive):
    settings = MeasurementSettings(duration_s=5, drive=drive)
    force = next(Drive(settings, 1, np.random.default_rng(0)).blocks(settings.samples))
    own = {"window": 2250, "taper": taper_for(settings), "steady": steady_samples(settings)}
    return respond(force), own


def sound(drive="random"):
    return _sound(drive)[0].copy()


def found(record, **options):
    repeat = examine([record], RATE_HZ, CHANNELS[1 : len(record)], **options)
    return {(problem.kind, problem.channel) for problem in repeat.problems}


def rounded(record, bits):
    step = np.abs(record).max(axis=1, keepdims=True) / 2 ** (bits - 1)
    return np.round(record / step) * step


@pytest.fixture(params=["own drive", "file"])
def options(request):
    return _sound("random")[1] if request.param == "own drive" else {}


@pytest.mark.parametrize("drive", DRIVES)
@pytest.mark.parametrize("bits", [8, 12, 24])
def test_a_sound_record_passes_whatever_its_drive_and_converter(drive, bits):
    record = rounded(sound(drive), bits)

    assert found(record) == set()
    assert found(record, **_sound(drive)[1]) == set()


@pytest.mark.parametrize(("scale", "bias"), [(1e-9, 0), (1e9, 0), (1, 1e6)])
def test_units_and_offsets_do_not_matter(scale, bias):
    record = sound() * scale + bias
    assert found(record) == set()

    record[2, LATE : LATE + 300] = bias
    assert found(record) == {("dropout", "S2")}


def test_a_drive_may_start_late_and_stop_early():
    force = sound()[0]
    force[:4000] = force[-6000:] = 0

    assert found(respond(force)) == set()


def test_a_sharp_resonance_at_the_mains_frequency_is_not_hum():
    assert found(respond(sound()[0], (60, 840, 1450), damping=0.004)) == set()


def _clip(row):
    row[:] = row.clip(-2.5 * row.std(), 2.5 * row.std())


def _clip_late(row):
    row[LATE:] = row[LATE:].clip(-row.std(), row.std())


def _leave_noise(row, start=0):
    row[start:] = np.random.default_rng(2).normal(0, row.std() / 1000, len(row) - start)


def _hum(row):
    row += 0.5 * row.std() * np.sin(2 * np.pi * 50 * np.arange(len(row)) / RATE_HZ)


def _times(factor, part):
    return lambda row: np.multiply(row[part], factor, out=row[part])


FAULTS = {
    "one NaN": ("non_finite", _times(np.nan, np.s_[LATE : LATE + 1])),
    "infinity at the end": ("non_finite", _times(np.inf, np.s_[-1:])),
    "all zeros": ("unplugged", _times(0, np.s_[:])),
    "only noise": ("unplugged", _leave_noise),
    "noise from half way": ("unplugged", lambda row: _leave_noise(row, LATE)),
    "zeros to the end": ("unplugged", _times(0, np.s_[LATE:])),
    "zeros at the start": ("dropout", _times(0, np.s_[:2000])),
    "30 ms of zeros": ("dropout", _times(0, np.s_[LATE : LATE + 154])),
    "slight clipping": ("clipping", _clip),
    "late clipping": ("clipping", _clip_late),
    "reversed half way": ("reversed", _times(-1, np.s_[12_800:])),
    "reversed for a second": ("reversed", _times(-1, np.s_[LATE : LATE + RATE_HZ])),
    "gain step": ("gain", _times(2.5, np.s_[LATE:])),
    "hum": ("mains_hum", _hum),
    "drift": ("bias_drift", lambda row: np.add(row, np.linspace(0, 9 * row.std(), len(row)), row)),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("channel", [0, 2])
def test_a_fault_is_named_with_its_own_channel_and_no_other(fault, channel, options):
    (kind, spoil), record = FAULTS[fault], sound()
    spoil(record[channel])

    assert found(record, **options) == {(kind, CHANNELS[channel])}


@pytest.mark.parametrize("drive", DRIVES)
def test_lost_data_belongs_to_no_one_channel(drive):
    record = sound(drive)
    record[:, LATE : LATE + 1280] = 0

    assert found(record) == found(record, **_sound(drive)[1]) == {("dropout", None)}


def test_sensors_that_read_nearly_alike_are_seen_to_change_places(options):
    record = sound()
    record[3] = record[1] + 0.1 * record[3]
    record[[1, 3], LATE:] = record[[3, 1], LATE:]

    assert found(record, **options) == {("swapped", "S1"), ("swapped", "S3")}


def test_a_shaker_that_does_not_move_is_too_little_force(options):
    noise = np.random.default_rng(0).standard_normal(sound().shape)

    assert found(noise, **options) == {("low_force", "force")}


def test_a_fault_is_found_late_in_a_long_record():
    record = respond(np.random.default_rng(3).standard_normal(130 * RATE_HZ))[:3]
    assert found(record) == set()

    record[1, -RATE_HZ:] *= -1
    assert found(record) == {("reversed", "S1")}


@given(
    cuts=st.lists(st.integers(0, 5 * RATE_HZ), max_size=12),
    fault=st.sampled_from(["late clipping", "30 ms of zeros", "gain step", "drift"]),
)
def test_block_sizes_change_nothing(cuts, fault):
    record = sound()
    FAULTS[fault][1](record[2])

    whole = examine([record], RATE_HZ, CHANNELS[1:])
    pieces = examine(np.split(record, sorted(cuts), axis=1), RATE_HZ, CHANNELS[1:])

    assert pieces.problems == whole.problems != ()
    np.testing.assert_array_equal(pieces.frf.h, whole.frf.h)
    np.testing.assert_array_equal(whole.frf.h, estimate_frf(record[0], record[1:], RATE_HZ).h)


def hit():
    force = np.zeros(8192)
    force[50:62] = np.sin(np.pi * (np.arange(12) + 0.7) / 13)
    return respond(force, (40, 110, 260), damping=0.003)


@pytest.mark.parametrize("bits", [8, 12, 24])
def test_a_hammer_hit_is_no_dropout(bits):
    record = rounded(hit(), bits)
    record[0, 100:] = 0  # An analyser's force window.

    assert found(record, window=8192, taper="boxcar") == set()


def test_a_clipped_hit_and_a_gap_in_its_ringing_are_named():
    clipped, gapped = hit(), hit()
    clipped[0] = clipped[0].clip(max=0.6)
    gapped[2, 600:900] = 0

    assert found(clipped, window=8192, taper="boxcar") == {("clipping", "force")}
    assert found(gapped, window=8192, taper="boxcar") == {("dropout", "S2")}


def test_a_jump_to_the_rail_is_a_pulled_cable_and_touching_it_is_an_overload():
    pulled = sound()[1, 2000:2768]
    overloaded = (100 * pulled).clip(-50, 50)
    pulled[300:] = 50

    assert why_at_rail("S1", pulled).kind == "unplugged"
    assert why_at_rail("S1", overloaded).kind == "clipping"


def test_one_slow_sweep_is_neither_unsteady_nor_clipped():
    force = chirp(np.arange(60_000), 0.002, 60_000, 0.45)
    record = respond(force)
    record[0] = force

    assert found(record) == set()


def test_a_force_cable_swapped_half_way_is_not_put_down_to_a_bystander():
    record = sound()
    record /= record.std(axis=1, keepdims=True)
    record[[0, 2], LATE:] = record[[2, 0], LATE:]

    named = {channel for _, channel in found(record, **_sound("random")[1])}

    assert "force" in named
    assert named <= {"force", "S2"}
