"""Tests of the rig itself, which a scenario can ask for before its first trial."""

from collections.abc import Callable, Mapping

import numpy as np

from harness.bench.ni_errors import SpoiledMeasurement
from harness.bench.station import Station
from harness.bench.steps import TAP_WINDOW_S, MountMass, Tap
from harness.bench.wiring import INPUT_RANGE_V, BenchFile
from harness.measurement import Frf, Problem
from harness.result import Check
from harness.setup import MeasurementSettings, Setup
from harness.signal.excitation import steady_samples
from harness.validity import examine

CHECK_S = 10.0
MASS_TOLERANCE = 0.05
MASS_LEVEL = 0.3
_LOWEST_HZ = 50.0
_COHERENT = 0.9
_TAP_OVER_NOISE = 10
_FIRST_NUMBER = 1000
"""Keeps the checks' random streams apart from those of a survey's repeats."""

Found = tuple[str, list[Problem]]


def run_rig_check(name: str, station: Station, setup: Setup) -> Check:
    """The canister must be arranged, and the sensors settled."""
    settings = setup.measurement.model_copy(update={"duration_s": CHECK_S, "drive": "random"})
    try:
        summary, problems = _CHECKS[name](station, settings)
    except SpoiledMeasurement as spoiled:
        summary, problems = "", [spoiled.problem]
    return Check.of(name.replace("_", " ").capitalize(), problems, summary)


def resting_noise_mv(station: Station) -> dict[str, float]:
    rms = np.sqrt(np.mean(_listen(station, 2.0, 0) ** 2, axis=1))
    millivolts = 1e3 * INPUT_RANGE_V * rms / station.daq.full_scale
    return dict(zip(station.daq.channels, millivolts.tolist(), strict=True))


def noise_problems(noise_mv: Mapping[str, float], bench: BenchFile) -> list[Problem]:
    advice = f"above the bench's {bench.max_noise_mv:g} mV; check its cable and for ground loops"
    return [
        Problem("noise", channel, f"it reads {rms:.3g} mV rms at rest, {advice}")
        for channel, rms in noise_mv.items()
        if not rms <= bench.max_noise_mv
    ]


def _noise_floor(station: Station, settings: MeasurementSettings) -> Found:
    noise_mv = resting_noise_mv(station)
    summary = f"At most {max(noise_mv.values()):.2g} mV rms at rest."
    return summary, noise_problems(noise_mv, station.daq.bench)


def _tap_test(station: Station, settings: MeasurementSettings) -> Found:
    sensors, problems = station.daq.channels[1:], []
    with station.hands_in():
        for index, sensor in enumerate(sensors):
            station.operator.do(Tap(sensor))
            samples = _listen(station, TAP_WINDOW_S, 1 + index)[1:]
            swing = np.abs(samples - np.median(samples, axis=1, keepdims=True))
            peaks = swing.max(axis=1)
            felt = peaks * (peaks > _TAP_OVER_NOISE * np.median(swing, axis=1))
            if not felt.any() or (felt.argmax() != index and not felt[index]):
                cause = (
                    "it did not feel a tap beside it; check its cable, and that it is not swapped"
                )
                problems.append(Problem("unplugged", sensor, cause))
            elif felt.argmax() != index:
                cause = (
                    f"a tap beside it was strongest on {sensors[felt.argmax()]}; swap the cables"
                )
                problems.append(Problem("swapped", sensor, cause))
    return "Each sensor felt its own tap most.", problems


def _rigid_mass(station: Station, settings: MeasurementSettings) -> Found:
    mass_kg = station.daq.bench.calibration_mass_kg
    assert mass_kg is not None
    with station.hands_in():
        station.operator.do(MountMass(mass_kg))
    try:
        station.settle()
        (frf,) = _measure(station, settings, MASS_LEVEL, 20, repeats=1)
    except SpoiledMeasurement:
        _back_on_canister(station)
        raise
    _back_on_canister(station)
    readings = np.median(frf.h[:, _in_band(frf, settings)].real * mass_kg, axis=1)
    problems = [
        Problem(
            "reversed" if reading < 0 else "gain",
            sensor,
            f"it reads {reading:.3f} times 1/m; check its sensitivity and the force sensor's",
        )
        for sensor, reading in zip(station.daq.channels[1:], readings, strict=True)
        if not abs(reading - 1) <= MASS_TOLERANCE
    ]
    return f"Every sensor reads 1/m within {np.abs(readings - 1).max():.1%}.", problems


def _back_on_canister(station: Station) -> None:
    with station.hands_in():
        station.operator.do(MountMass(None))
    station.settle()


def _linearity(station: Station, settings: MeasurementSettings) -> Found:
    high, low = _measure(station, settings, 1.0, 30), _measure(station, settings, 0.5, 40)
    within = np.sqrt(np.mean([_rmse_db(a, b, settings) ** 2 for a, b in (high, low)], axis=0))
    between = np.sqrt(np.mean([_rmse_db(a, b, settings) ** 2 for a in high for b in low], axis=0))
    problems = [
        Problem(
            "nonlinear",
            sensor,
            f"its FRF moves {across:.2f} dB between full and half drive, and {along:.2f} dB "
            "between repeats; look for something loose, or lower the drive",
        )
        for sensor, across, along in zip(station.daq.channels[1:], between, within, strict=True)
        if not across <= 2 * along + 0.2
    ]
    summary = (
        f"Half drive moves the FRFs by {between.max():.2f} dB, a repeat by {within.max():.2f}."
    )
    return summary, problems


def _repeatability(station: Station, settings: MeasurementSettings) -> Found:
    first, second = _measure(station, settings, 1.0, 50)
    rmse_db, allowed = _rmse_db(first, second, settings), station.daq.bench.max_repeat_db
    problems = [
        Problem("scatter", sensor, f"two repeats differ by {rmse:.2f} dB, above {allowed:g} dB")
        for sensor, rmse in zip(station.daq.channels[1:], rmse_db, strict=True)
        if not rmse <= allowed
    ]
    return f"Two repeats differ by at most {rmse_db.max():.2f} dB rms.", problems


def _listen(station: Station, duration_s: float, number: int) -> np.ndarray:
    blocks: list[np.ndarray] = []
    station.listen(duration_s, lambda block: blocks.append(block.copy()), _FIRST_NUMBER + number)
    return np.hstack(blocks)


def _measure(
    station: Station, settings: MeasurementSettings, level: float, number: int, repeats: int = 2
) -> list[Frf]:
    settings = settings.model_copy(update={"level": level * settings.level})
    station.pretest(settings)
    frfs, blocks = [], list[np.ndarray]()
    for repeat in range(_FIRST_NUMBER + number, _FIRST_NUMBER + number + repeats):
        blocks.clear()
        station.measure(settings, repeat, lambda block: blocks.append(block.copy()), "rig check")
        examined = examine(
            blocks, settings.true_rate_hz, station.daq.channels[1:], steady=steady_samples(settings)
        )
        if examined.problems:
            raise SpoiledMeasurement(examined.problems[0])
        frfs.append(examined.frf)
    return frfs


def _in_band(frf: Frf, settings: MeasurementSettings) -> np.ndarray:
    return (frf.frequency_hz > _LOWEST_HZ) & (frf.frequency_hz < settings.high_hz)


def _rmse_db(first: Frf, second: Frf, settings: MeasurementSettings) -> np.ndarray:
    """Compare the lines that both measured well. A sensor with none gives NaN, which fails."""
    assert first.coherence is not None
    assert second.coherence is not None
    good = _in_band(first, settings) & (np.minimum(first.coherence, second.coherence) > _COHERENT)
    with np.errstate(invalid="ignore"):
        squares = np.where(good, first.magnitude_db - second.magnitude_db, 0) ** 2
        return np.sqrt(squares.sum(axis=1) / good.sum(axis=1))


_CHECKS: dict[str, Callable[[Station, MeasurementSettings], Found]] = {
    "noise_floor": _noise_floor,
    "tap_test": _tap_test,
    "rigid_mass": _rigid_mass,
    "linearity": _linearity,
    "repeatability": _repeatability,
}
