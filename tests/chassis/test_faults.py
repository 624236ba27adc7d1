import numpy as np
import pytest
from nidaqmx.constants import AOIdleOutputBehavior
from scipy import signal

from virtual_rig import Fault, InputError
from virtual_rig.yaml_file import YamlFile

RATE_HZ = ONSET = 5120


@pytest.fixture
def compare(lab):
    """Return the same four seconds without and with a fault that starts after one."""

    def record(**fault):
        records = []
        for faults in ([], [Fault(start_s=1, **fault)]):
            lab.rig.inject(faults)
            lab.rig.next_measurement = 0
            records.append(lab.play(lab.noise(4)))
        clean, faulty = records
        assert np.array_equal(clean[:, :ONSET], faulty[:, :ONSET])
        return clean[:, ONSET:], faulty[:, ONSET:]

    return record


def coherence(record, row):
    frequency_hz, value = signal.coherence(record[0], record[row], RATE_HZ, nperseg=1024)
    return np.median(value[(frequency_hz > 500) & (frequency_hz < 1500)])


def slope(clean, faulty):
    return clean @ faulty / (clean @ clean)


@pytest.mark.parametrize(
    ("fault", "factor"), [({"kind": "reversed"}, -1), ({"kind": "gain", "factor": 0.5}, 0.5)]
)
def test_a_wrong_sign_or_gain_scales_one_channel(compare, fault, factor):
    clean, faulty = compare(channel="S1", **fault)

    assert slope(clean[1], faulty[1]) == pytest.approx(factor, rel=1e-3)
    assert np.array_equal(clean[[0, 2]], faulty[[0, 2]])


def test_swapped_cables_trade_their_signals(compare):
    clean, faulty = compare(kind="swapped", channel="S1", with_="S2")

    assert [slope(clean[1], faulty[2]), slope(clean[2], faulty[1])] == pytest.approx([1, 1], 1e-3)


def test_a_pulled_cable_saturates_and_then_goes_quiet(compare):
    clean, faulty = compare(kind="unplugged", channel="S2")

    assert faulty[2, 0] == pytest.approx(5.1 * 9.80665)
    assert np.diff(faulty[2, -512:]).std() < 0.01 * np.diff(clean[2]).std()


def test_clipping_flattens_both_peaks_at_its_level(compare):
    clean, faulty = compare(kind="clipping", channel="force", size=1.5)

    assert faulty[0].max() == pytest.approx(1.5 * clean[0].std(), rel=0.03)
    assert np.mean(np.abs(faulty[0]) == faulty[0].max()) == pytest.approx(0.134, abs=0.02)


def test_a_dropout_lasts_as_long_as_it_is_told(compare):
    clean, faulty = compare(kind="dropout", channel="S1", duration_s=0.1)

    assert faulty[1, :512].std() < 0.01 * clean[1].std()
    assert np.array_equal(clean[:, 512:], faulty[:, 512:])


def test_hum_is_at_the_mains_frequency_on_every_channel(compare):
    clean, faulty = compare(kind="mains_hum", frequency_hz=50, size=1)

    hum = faulty - clean
    assert list(np.abs(np.fft.rfft(hum[:, :RATE_HZ])).argmax(axis=1)) == [50, 50, 50]
    assert hum.std(axis=1) == pytest.approx(clean.std(axis=1), rel=0.1)


def test_a_drifting_bias_moves_only_the_slow_part(compare):
    clean, faulty = compare(kind="bias_drift", channel="S1", size=10)

    assert (faulty - clean)[1].max() == pytest.approx(10 * clean[1].std(), rel=0.1)
    assert np.diff(faulty[1]).std() == pytest.approx(np.diff(clean[1]).std(), rel=1e-3)


def test_a_loose_mount_resonates_and_loses_coherence(compare):
    clean, faulty = compare(kind="loose_mount", channel="S1", frequency_hz=900)

    frequency_hz, cross = signal.csd(clean[1], faulty[1], RATE_HZ, nperseg=256)
    gain = np.abs(cross) / signal.welch(clean[1], RATE_HZ, nperseg=256)[1]
    band = (frequency_hz > 500) & (frequency_hz < 2000)
    assert frequency_hz[band][gain[band].argmax()] == pytest.approx(900, abs=40)
    assert coherence(faulty, 1) < 0.8 < coherence(faulty, 2)


def test_a_rattling_stinger_costs_every_sensor_coherence(compare):
    clean, faulty = compare(kind="rattling_stinger", size=1)

    assert min(coherence(clean, 1), coherence(clean, 2)) > 0.95
    assert [coherence(faulty, 1), coherence(faulty, 2)] == pytest.approx([0.5, 0.5], abs=0.08)


def test_an_overflow_ends_the_input_at_its_time(lab, refused):
    lab.rig.inject([Fault(kind="overflow", start_s=1.0)])
    inputs = lab.inputs()
    lab.read(inputs, RATE_HZ - 1)

    with refused(-200361):
        lab.read(inputs, 2)


@pytest.mark.parametrize(("asked", "code"), [(None, -200621), (-200018, -200018)])
def test_an_underflow_stops_the_drive_and_surfaces_from_stop(lab, refused, asked, code):
    lab.rig.inject([{"kind": "underflow", "start_s": 0.5, "code": asked}])
    inputs, output = lab.inputs(), lab.output()
    lab.start(inputs, output, lab.noise(1))

    force_n = lab.read(inputs, RATE_HZ)[0]

    assert np.diff(force_n[3000:]).std() < 0.01 * np.diff(force_n[:2500]).std()
    with refused(code):
        output.stop()


def test_a_disconnect_fails_every_call_and_leaves_the_output_where_it_was(lab, refused):
    lab.rig.inject([Fault(kind="disconnect", start_s=0.5)])
    inputs, output = lab.inputs(), lab.output()
    output.ao_channels[0].ao_idle_output_behavior = AOIdleOutputBehavior.ZERO_VOLTS
    lab.start(inputs, output, np.ones(100))

    with refused(-201390):
        lab.read(inputs, RATE_HZ)
    with refused(-201390):
        output.stop()
    with refused(-201252):
        output.start()
    assert lab.rig.output_v == 1
    lab.rig.inject([])
    inputs.stop()
    assert lab.read(inputs, RATE_HZ).shape == (3, RATE_HZ)


def test_a_fault_injected_while_running_acts_at_once(lab):
    inputs, output = lab.inputs(), lab.output()
    lab.start(inputs, output, lab.noise(0.2))
    before = lab.read(inputs, 20 * 1024)[1, -1024:]

    lab.rig.inject([Fault(kind="reversed", channel="S1")])

    assert slope(before, lab.read(inputs, 1024)[1]) == pytest.approx(-1, abs=0.01)


def test_a_tap_shows_on_the_channel_that_its_sensor_is_wired_to(lab):
    lab.rig.inject([Fault(kind="swapped", channel="S1", with_="S2")])
    lab.rig.tap("S1", at_s=0.5)

    tapped, next_time = (np.abs(lab.play(np.zeros(RATE_HZ))) for _ in range(2))

    assert tapped[2].max() > 10 * tapped[1].max()
    assert tapped[2].argmax() == pytest.approx(RATE_HZ / 2, abs=10)
    assert next_time[2].max() < 0.01 * tapped[2].max()


def test_a_sensor_that_is_not_there_is_refused(lab):
    with pytest.raises(InputError, match="no channel S3; choose force or S1 to S2"):
        lab.rig.inject([Fault(kind="unplugged", channel="S3")])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind: unplugged", "needs a channel"),
        ("kind: gain\nchannel: S1", "needs a factor"),
        ("kind: swapped\nchannel: S1", "needs a partner"),
        ("kind: swapped\nchannel: S1\nwith: s 01", "with itself"),
        ("kind: reversed\nchannel: FA3", "no channel 'FA3'"),
        ("kind: reversed\nchannel: S1\nsize: 2", "takes no size"),
        ("kind: overflow\ncode: -50405", "choose from -200361, -200279"),
    ],
)
def test_a_fault_that_makes_no_sense_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        YamlFile.parse(text, name="fault.yaml").validate(Fault)
