import nidaqmx
import numpy as np
import pytest

from harness.signal.frf import estimate_frf

RATE_HZ = 5120
SETTLING_SAMPLES = 2 * RATE_HZ


@pytest.fixture
def measure():
    """Take one FRF of an active rig as an outside program would, with plain nidaqmx."""

    def take(rig, duration_s, rng):
        samples = SETTLING_SAMPLES + duration_s * RATE_HZ
        in_band = np.fft.rfftfreq(samples, 1 / RATE_HZ) <= 2000
        drive_v = np.fft.irfft(np.fft.rfft(rng.standard_normal(samples)) * in_band)
        force_mv, *sensors_mv = rig.calibration
        with nidaqmx.Task() as inputs, nidaqmx.Task() as output:
            inputs.ai_channels.add_ai_force_iepe_chan(
                "cDAQ1Mod1/ai0",
                min_val=-4000 / force_mv,
                max_val=4000 / force_mv,
                sensitivity=force_mv,
                current_excit_val=0.002,
            )
            for number, mv_per_g in enumerate(sensors_mv, 1):
                inputs.ai_channels.add_ai_accel_chan(
                    f"cDAQ1Mod{1 + number // 4}/ai{number % 4}",
                    min_val=-4000 / mv_per_g,
                    max_val=4000 / mv_per_g,
                    sensitivity=mv_per_g,
                    current_excit_val=0.002,
                )
            output.ao_channels.add_ao_voltage_chan("cDAQ1Mod5/ao0", min_val=-4.2, max_val=4.2)
            for task in (inputs, output):
                task.timing.cfg_samp_clk_timing(RATE_HZ, samps_per_chan=samples)
            inputs.start()
            rig.wait(0.01)
            output.write(np.clip(drive_v / drive_v.std(), -4.2, 4.2), auto_start=True)
            force, *responses_g = np.array(inputs.read(samples, timeout=2 * duration_s))
        responses = 9.80665 * np.array(responses_g)
        return estimate_frf(force[SETTLING_SAMPLES:], responses[:, SETTLING_SAMPLES:], RATE_HZ)

    return take


@pytest.fixture
def brief_training(monkeypatch):
    """Cut training to a few steps, for tests of what does not depend on its length."""
    monkeypatch.setattr("harness.training.noise_wgan.ROUNDS", 3)
    monkeypatch.setattr("harness.training.noise_wgan.STEPS_PER_ROUND", 3)
    monkeypatch.setattr("harness.training.noise.CALIBRATION_DRAWS", 2048)
