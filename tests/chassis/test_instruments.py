import numpy as np
import pytest
from nidaqmx import constants as ni
from scipy import signal

from virtual_rig import Damage
from virtual_rig.instruments.specs import Specs

RATE_HZ = 5120
LBF_N = 4.448


def h1(source, responses, window=2250):
    frequency_hz, cross = signal.csd(source, responses, RATE_HZ, nperseg=window)
    band = (frequency_hz >= 500) & (frequency_hz <= 1500)
    auto = signal.welch(source, RATE_HZ, nperseg=window)[1]
    return frequency_hz[band], (cross / auto)[..., band]


def tone(frequency_hz, seconds, rate_hz=RATE_HZ):
    return np.sin(2 * np.pi * frequency_hz * np.arange(round(seconds * rate_hz)) / rate_hz)


def phasor(samples, frequency_hz, rate_hz=RATE_HZ, start=0):
    window, index = np.hanning(len(samples)), start + np.arange(len(samples))
    return (
        2 * (samples * window) @ np.exp(-2j * np.pi * frequency_hz * index / rate_hz) / window.sum()
    )


def volts(lab, channel="cDAQ1Mod1/ai1", **settings):
    task = lab.task()
    added = task.ai_channels.add_ai_voltage_chan(channel)
    task.timing.cfg_samp_clk_timing(RATE_HZ, samps_per_chan=RATE_HZ)
    for name, value in settings.items():
        setattr(added, name, value)
    return task


@pytest.mark.parametrize("rms_v", [0.3, 1.0])
def test_the_measured_frf_is_the_models(lab, rms_v):
    lab.rig.load([Damage("FA31")])
    record = lab.play(lab.noise(60, rms_v))

    frequency_hz, measured = h1(record[0], record[1:])

    error = measured / lab.rig.true_frf(frequency_hz)
    assert np.median(np.abs(20 * np.log10(np.abs(error)))) < 0.1
    assert np.median(np.abs(np.angle(error, deg=True))) < 1
    assert np.abs(record[0]).max() / LBF_N == pytest.approx(15 * rms_v, rel=0.15)


def test_the_samples_follow_the_stated_transfer_after_the_converters_delay(make_lab):
    protocol = make_lab(protocol="blind").rig.protocol.model_copy(update={"scatter": "none"})
    with make_lab(protocol=protocol) as lab:
        drive_v = lab.noise(30)
        frequency_hz, measured = h1(drive_v, lab.settle().play(drive_v, lock=True), 8192)
        expected = lab.rig.transfer(frequency_hz)

    delay_s = (40 + 13 / 512 + 30.767) / RATE_HZ + 2.6e-6 + 3.2e-6
    error = measured / expected * np.exp(2j * np.pi * frequency_hz * delay_s)
    assert np.abs(error.mean(axis=1) - 1).max() < 0.005


def test_a_rigid_mass_reads_one_over_its_mass_and_takes_its_share_of_the_force(lab):
    lab.rig.mount_mass(8.0)
    drive_v = lab.noise(2, 0.1)
    record = lab.play(drive_v)

    assert h1(record[0], record[1:])[1].mean() == pytest.approx(1 / 8, rel=0.002)
    # The armature's 2 kg takes the other fifth.
    assert abs(phasor(lab.play(tone(500, 1))[0], 500)) == pytest.approx(16 * 0.8, rel=0.01)


def test_the_force_drops_out_where_the_structure_resonates(lab):
    frequency_hz = np.arange(200.0, 1500.0)
    centre = type(lab.rig)(protocol="ideal", sensors=[(0, 0)])

    force, mobility = np.abs(centre.transfer(frequency_hz)[0]), centre.true_frf(frequency_hz)[0]
    centre.mount_mass(1e12)
    blocked = np.abs(centre.transfer(frequency_hz)[0])

    assert np.argmin(force / blocked) == pytest.approx(np.argmax(mobility.real), abs=2)
    assert (force / blocked).min() < 0.999


def test_the_amplifier_limits_the_force_and_the_sensors_their_range(make_lab):
    with make_lab(specs=Specs(amplifier_n_per_v=5000)) as lab:
        lab.settle().rig.mount_mass(1000)
        force_n = lab.play(tone(100, 1))[0]
        lab.rig.mount_mass(5)
        acceleration = lab.play(tone(100, 1))[1]

    assert abs(phasor(force_n, 100)) == pytest.approx(1000 * 4 / np.pi, rel=0.02)  # A square wave.
    assert acceleration.max() == pytest.approx(5 * 9.80665, rel=0.001)


def test_switching_the_amplifier_off_silences_a_running_drive(lab):
    inputs, output = lab.inputs(), lab.output()
    lab.start(inputs, output, lab.noise(1))
    before = lab.read(inputs, 2048)
    lab.rig.amplifier_on = False

    after = lab.read(inputs, 2048)

    assert before[0].std() > 10
    assert after[0, 512:].std() < 0.1


def test_the_noise_floor_is_the_stated_one_and_fresh_on_every_channel(lab):
    record = lab.read(lab.inputs(), 10 * RATE_HZ)

    assert record.var(axis=1) / (RATE_HZ / 2) == pytest.approx(lab.rig.noise_density, rel=0.03)
    assert abs(np.corrcoef(record)[1, 2]) < 0.02
    assert np.abs(signal.correlate(record[1], record[1])[len(record[1]) :]).max() < 0.03 * (
        record[1] @ record[1]
    )


@pytest.mark.parametrize(("input_hz", "output_hz"), [(5000, 5120), (1000, 8000), (10_000, 2048)])
def test_a_tone_keeps_its_frequency_and_level_between_different_rates(lab, input_hz, output_hz):
    lab.rig.mount_mass(1000)
    true_in, true_out = (51200 / min(51200 // rate, 31) for rate in (input_hz, output_hz))

    force_n = lab.play(tone(100, 1, true_out), input_hz=input_hz, output_hz=output_hz)[0]

    assert abs(phasor(force_n, 100, true_in)) == pytest.approx(16, rel=0.01)


def test_the_anti_alias_filter_passes_to_045_and_stops_from_055(lab):
    lab.rig.mount_mass(1000)

    def level_n(frequency_hz):
        force_n = lab.play(tone(frequency_hz, 2, 25_600), input_hz=2048, output_hz=25_600)[0]
        return abs(phasor(force_n[1024:], frequency_hz, 2048))

    assert level_n(0.45 * 2048) == pytest.approx(16, rel=0.02)
    assert level_n(0.55 * 2048) < 16 * 10 ** (-80 / 20)  # The noise floor is not far below.


def test_free_clocks_drift_apart_unless_they_share_a_timebase(make_lab):
    def drift_ppm(lab, lock):
        force_n = lab.play(tone(100, 11), lock=lock)[0]
        early, late = (phasor(force_n[s * RATE_HZ :][:RATE_HZ], 100) for s in (1, 9))
        return np.angle(late / early) / (2 * np.pi * 100 * 8) * 1e6

    with make_lab(protocol="published", seed=1) as lab:
        assert 1 < abs(drift_ppm(lab.settle(), lock=False)) < 150
        assert abs(drift_ppm(lab, lock=True)) < 0.1


def test_a_cold_sensor_settles_in_seconds_and_stays_warm(make_lab):
    with make_lab() as lab:
        inputs = lab.inputs()
        offset_v = lab.read(inputs, 9 * RATE_HZ)[1] / 9.80665
        inputs.stop()
        again_v = lab.read(inputs, 512)[1] / 9.80665

    assert offset_v[0] == pytest.approx(4.86, rel=0.07)
    assert offset_v[3 * RATE_HZ] == pytest.approx(6.6e-3, rel=0.15)
    assert abs(again_v.mean()) < 1e-5


def test_an_unpowered_sensor_gives_only_the_converters_noise(lab):
    lab.output().write(lab.noise(1), auto_start=True)

    assert np.std(volts(lab).read(RATE_HZ)) == pytest.approx(28e-6, rel=0.1)


def test_a_dc_coupled_sensors_bias_clips_without_an_error(lab):
    assert volts(lab, ai_excit_val=0.002).read(100) == pytest.approx([5.1] * 100, abs=1e-6)


def test_g_times_the_declared_sensitivity_is_the_voltage_in_24_bit_steps(lab):
    def read(task):
        lab.rig.next_measurement = 0
        return np.array(task.read(RATE_HZ))

    reading_v = read(volts(lab, ai_excit_val=0.002, ai_coupling=ni.Coupling.AC))
    task = lab.task()
    task.ai_channels.add_ai_accel_chan("cDAQ1Mod1/ai1", min_val=-2, max_val=2, sensitivity=2000)
    task.timing.cfg_samp_clk_timing(RATE_HZ, samps_per_chan=RATE_HZ)

    assert read(task) * 2 == pytest.approx(reading_v, rel=1e-12)
    assert np.diff(np.unique(reading_v)).min() == pytest.approx(10.2 / 2**24)


def test_sensors_differ_within_their_tolerance_except_under_ideal(make_lab):
    sheets = np.array([make_lab(protocol="blind", seed=n).rig.calibration for n in range(50)])

    assert list(make_lab().rig.calibration) == [1.124, 1000, 1000]
    assert np.abs(sheets / [1.124, 1000, 1000] - 1).max(axis=0) == pytest.approx(
        [0.14, 0.09, 0.09], abs=0.01
    )
