import tracemalloc
from itertools import cycle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from virtual_rig import Damage, Fault

SAMPLES = 14_000
FAULTS = [
    Fault(kind="loose_mount", channel="S1", start_s=0.7),
    Fault(kind="mains_hum", start_s=0.3),
    Fault(kind="dropout", channel="S2"),
]
sizes = st.lists(st.integers(50, 5000), min_size=1, max_size=4)


def streamed(make_lab, reads, writes, lock=True, faults=(), output_factor=1):
    with make_lab(protocol="blind", seed=3) as lab:
        lab.rig.inject(faults)
        drive_v, writes = lab.noise(6 * output_factor), cycle(writes)
        inputs, output = lab.inputs(), lab.output(None, 5120 * output_factor, regenerate=False)
        output.out_stream.output_buf_size = 2 * SAMPLES * output_factor
        written, read, blocks = next(writes), 0, []
        lab.start(inputs, output, drive_v[:written], lock=lock)
        reads = cycle(reads)
        while read < SAMPLES:
            size = next(reads)
            while written < (read + size) * output_factor + 10:
                written += output.write(drive_v[written : written + next(writes)])
            blocks.append(lab.read(inputs, size))
            read += size
    volts_per_si = lab.rig.calibration * 1e-3 / [1, 9.80665, 9.80665]
    return np.hstack(blocks)[:, :SAMPLES] * volts_per_si[:, None] / (10.2 / 2**24)


@given(reads=sizes, writes=sizes, lock=st.booleans(), faults=st.sampled_from([[], FAULTS]))
def test_samples_agree_within_a_step_however_calls_are_split(make_lab, reads, writes, lock, faults):
    whole = streamed(make_lab, [SAMPLES], [SAMPLES + 100], lock, faults)

    split = streamed(make_lab, reads, writes, lock, faults)

    assert np.abs(split - whole).max() < 1.001


def test_a_faster_output_that_is_fed_just_in_time_gives_the_same_samples(make_lab):
    whole = streamed(make_lab, [SAMPLES], [5 * SAMPLES + 500], output_factor=5)

    split = streamed(make_lab, [1000], [5010, 4990], output_factor=5)

    assert np.abs(split - whole).max() < 1.001


def test_the_same_seed_gives_the_same_bits_and_another_does_not(make_lab):
    def record(seed):
        with make_lab(protocol="blind", seed=seed) as lab:
            return lab.play(lab.noise(1))

    assert np.array_equal(record(1), record(1))
    assert not np.array_equal(record(1), record(2))


def test_a_resumed_run_gets_the_samples_of_an_unbroken_one(make_lab):
    with make_lab(protocol="blind") as lab:
        lab.settle().rig.load([])
        lab.play(lab.noise(1))
        lab.rig.load([Damage("FA5")])
        unbroken = [lab.play(lab.noise(1) * np.hanning(5120)) for _ in range(3)]
    with make_lab(protocol="blind") as lab:
        lab.settle().rig.load([Damage("FA5")], survey=1)
        lab.rig.next_measurement = 2
        resumed = lab.play(lab.noise(1) * np.hanning(5120))

    assert np.array_equal(resumed, unbroken[2])
    assert not np.array_equal(unbroken[1], unbroken[2])


def test_surveys_count_from_zero(make_lab):
    rig = make_lab().rig
    numbers = [rig.load([]) or rig.survey for _ in range(3)]

    assert numbers == [0, 1, 2]


def test_a_sham_keeps_the_label_but_not_the_damage(make_lab):
    rig = make_lab().rig
    healthy = rig.true_frf([1000.0])

    rig.load([Damage("FA31")], sham=True)

    assert rig.damage == (Damage("FA31"),)
    assert np.array_equal(rig.true_frf([1000.0]), healthy)


def test_streaming_takes_no_more_memory_as_time_goes_on(lab):
    inputs, output, block = lab.inputs(), lab.output(regenerate=False), lab.noise(1)
    lab.start(inputs, output, lab.noise(2))
    peaks = []
    tracemalloc.start()
    try:
        for _ in range(300):
            lab.read(inputs, len(block))
            output.write(block)
            peaks.append(tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()

    assert peaks[-1] == pytest.approx(peaks[60], rel=0.1)
