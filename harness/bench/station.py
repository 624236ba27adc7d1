"""A driver and an operator at one canister. Nothing here knows whether they are simulated."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from harness.bench.driver import Daq, Sink
from harness.bench.live import Monitor, watched
from harness.bench.ni_errors import SpoiledMeasurement
from harness.bench.steps import Amplifier, Loading, Operator, StandBy
from harness.measurement import FORCE_CHANNEL, Problem
from harness.setup import PRETEST_S, MeasurementSettings
from harness.signal.excitation import Drive, steady_samples, taper_for
from harness.signal.frf import Spectra
from harness.validity import examine
from virtual_rig.errors import RigError
from virtual_rig.streams import stream

PRETEST_LEVEL = 0.1
MIN_PRETEST_COHERENCE = 0.5
_DEFEAT_THE_LIMITS = ("unplugged", "clipping", "dropout")
# Measurement numbers within a survey. The repeats follow.
_SETTLING, _PRETEST, _FIRST_REPEAT = 0, 1, 2


@dataclass
class Station:
    daq: Daq
    operator: Operator
    seed: int
    monitor: Monitor | None = None
    _survey: int = field(default=0, init=False)

    @contextmanager
    def hands_in(self) -> Iterator[None]:
        """Have the amplifier off while the operator works. After an error it stays off."""
        self.operator.do(Amplifier(on=False))
        yield
        # A killed run may have left a voltage standing, and a module's first output glitches.
        self.daq.silence()
        self.operator.do(Amplifier(on=True))

    def arrange(self, loading: Loading) -> None:
        self._survey = loading.survey
        with self.hands_in():
            self.operator.do(loading)

    def settle(self) -> None:
        """Wait, on the rig's own clock, for the sensors' bias to pass the AC coupling."""
        self.listen(self.daq.bench.settle_s, lambda block: None, _SETTLING)

    def listen(self, duration_s: float, sink: Sink, number: int) -> None:
        self.operator.do(StandBy(number))
        self.daq.listen(round(duration_s * self.daq.rate_hz), sink)

    def pretest(self, settings: MeasurementSettings) -> None:
        """Drive at a tenth of the level, and refuse to go on if full drive would not be safe."""
        quiet = settings.model_copy(
            update={"duration_s": PRETEST_S, "level": PRETEST_LEVEL * settings.level}
        )
        blocks: list[np.ndarray] = []
        self._play(quiet, lambda block: blocks.append(block.copy()), _PRETEST, "quiet pre-test")
        samples = np.concatenate(blocks, axis=1)
        symptom = _unseen_force(samples, self._drive(quiet, _PRETEST)) or self._too_loud(samples)
        causes = examine(
            [samples],
            quiet.true_rate_hz,
            self.daq.channels[1:],
            window=quiet.window,
            taper=taper_for(quiet),
            steady=steady_samples(quiet),
        ).problems
        # Hum and noise loom ten times larger at this level, so they count only as an explanation.
        if symptom:
            explanations = (c for c in causes if c.channel in (symptom.channel, None))
            raise SpoiledMeasurement(next(explanations, symptom))
        for cause in causes:
            if cause.kind in _DEFEAT_THE_LIMITS:
                raise SpoiledMeasurement(cause)

    def _too_loud(self, samples: np.ndarray) -> Problem | None:
        predicted = np.abs(samples).max(axis=1) / PRETEST_LEVEL / self.daq.limits
        if predicted.max() <= 1:
            return None
        message = (
            f"the pre-test predicts {predicted.max():.0%} of its limit at full drive; "
            "check its cable, or lower the amplifier's gain or drive_rms_v"
        )
        return Problem("over_limit", self.daq.channels[int(predicted.argmax())], message)

    def measure(self, settings: MeasurementSettings, repeat: int, sink: Sink, label: str) -> None:
        self._play(settings, sink, _FIRST_REPEAT + repeat, label)

    def _play(self, settings: MeasurementSettings, sink: Sink, number: int, label: str) -> None:
        if settings.true_rate_hz != self.daq.rate_hz:
            raise RigError("a station measures at one sample rate")
        self.operator.do(StandBy(number))
        if self.monitor:
            sink = watched(sink, self.monitor, label, self.daq, settings)
        self.daq.play(self._drive(settings, number), sink)

    def _drive(self, settings: MeasurementSettings, number: int) -> Drive:
        rms_v = settings.level * self.daq.bench.shaker.drive_rms_v
        return Drive(settings, rms_v, stream(self.seed, "drive", self._survey, number))


def _unseen_force(samples: np.ndarray, drive: Drive) -> Problem | None:
    """Without a working force sensor the force limit would protect nothing."""
    settings = drive.settings
    volts = next(drive.blocks(samples.shape[1]))
    # A window that divides no period: a periodic drive would otherwise look coherent with hum.
    frf = Spectra(settings.true_rate_hz, settings.window // 2 - 1).add(volts, samples[0]).frf()
    assert frf.coherence is not None
    driven = (frf.frequency_hz > 0) & (frf.frequency_hz < settings.high_hz)
    if not np.median(frf.coherence[0, driven]) >= MIN_PRETEST_COHERENCE:
        message = (
            "the force does not follow the drive; check that the amplifier is on, "
            "and the stinger and this sensor's cable"
        )
        return Problem("low_force", FORCE_CHANNEL, message)
    return None
