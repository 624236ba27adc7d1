import numpy as np
import pytest

from harness import run
from harness.record import Record
from harness.setup import MeasurementSettings
from harness.signal.excitation import Drive
from virtual_rig import Canister

DRIVES = ["random", "burst_random", "multisine", "chirp"]


def volts(drive, block):
    settings = MeasurementSettings(duration_s=10, drive=drive)
    blocks = Drive(settings, 0.5, np.random.default_rng(1)).blocks(block)
    return np.concatenate([next(blocks) for _ in range(60_000 // block)])


@pytest.mark.parametrize("drive", DRIVES)
def test_a_drive_is_ramped_limited_and_in_band(drive):
    signal = volts(drive, 1000)

    power = abs(np.fft.rfft(signal)) ** 2
    duty = 0.56 if drive == "burst_random" else 1
    assert signal[2000:49_000].std() == pytest.approx(0.5 * duty**0.5, rel=0.03)
    assert abs(signal).max() <= 2.0
    assert abs(signal[:30]).max() < 0.01
    assert not signal[51_199:].any()
    assert power[np.fft.rfftfreq(len(signal), 1 / 5120) > 2100].sum() < 1e-4 * power.sum()
    assert (signal == volts(drive, 750)).all()


@pytest.mark.parametrize(
    ("drive", "estimator"), list(zip(DRIVES, ["H2", "Hv", "H1", "H1"], strict=True))
)
def test_every_drive_measures_the_models_frf(short_scenario, tmp_path, drive, estimator):
    measurement = {"duration_s": 20, "repeats": 1, "drive": drive, "estimator": estimator}
    path = short_scenario(protocol="ideal", measurement=measurement, cases=[{"name": "healthy"}])

    assert run(path, out=tmp_path).outcome == "pass"

    with Record(tmp_path / "run.h5") as record:
        frf = record.repeats("t1-baseline")[0].frf
    band = (frf.frequency_hz > 500) & (frf.frequency_hz < 1500)
    model = Canister().accelerance([], ["FA3", "FA4", "FA57"], frf.frequency_hz[band])
    assert np.median(abs(frf.h[:, band] / model - 1)) < 0.02
