"""The virtual rig as a bench: its wiring, and an operator who needs no prompting."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from harness.bench.steps import Amplifier, Loading, MountMass, Operator, StandBy, Step, Tap
from harness.bench.wiring import BenchFile, built_in_benches, load_bench
from harness.detection import Survey
from harness.measurement import Problem
from harness.setup import Setup
from virtual_rig.as_built import Specimen
from virtual_rig.progress import Progress
from virtual_rig.rig import VirtualRig
from virtual_rig.spectra import draw_spectra

if TYPE_CHECKING:
    from harness.bench.station import Station

DRIVE_RMS_V = 1.0
TAP_AT_S = 1.0


@dataclass(frozen=True)
class VirtualOperator:
    """Carries out each step on the rig, after the person who is rehearsing it, if there is one."""

    rig: VirtualRig
    sham: bool = False
    person: Operator | None = None

    def do(self, step: Step) -> None:
        if self.person:
            self.person.do(step)
        match step:
            case Loading(damage, survey, temperature_c, faults):
                self.rig.load(damage, temperature_c=temperature_c, survey=survey, sham=self.sham)
                self.rig.inject(faults)
            case Amplifier(on):
                self.rig.amplifier_on = on
            case MountMass(kg):
                self.rig.mount_mass(kg)
            case Tap(channel):
                self.rig.tap(channel, TAP_AT_S)
            case StandBy(measurement):
                self.rig.next_measurement = measurement

    def will_measure_again(self, problems: Sequence[Problem]) -> bool:
        return self.person is not None and self.person.will_measure_again(problems)


def build_models(setup: Setup, progress: Progress) -> None:
    """Have a user's model built once and in view, not by every worker."""
    Specimen(setup.protocol, 0, np.array(setup.positions_m), setup.model, progress=progress)


def build_rig(setup: Setup, seed: int, bench: BenchFile | None = None) -> VirtualRig:
    return VirtualRig(
        seed=seed,
        protocol=setup.protocol,
        sensors=np.array(setup.positions_m),
        model=setup.model,
        noise=setup.noise,
        clock=bench.clock if bench else "fast",
    )


def draw_survey(rig: VirtualRig, setup: Setup, loading: Loading) -> Survey:
    """Return what a survey would measure, drawn directly: ``spectra`` fidelity."""
    VirtualOperator(rig, setup.sham).do(loading)
    settings = setup.measurement
    frequency_hz, h, coherence = draw_spectra(
        rig,
        rate_hz=settings.true_rate_hz,
        window=settings.window,
        duration_s=settings.duration_s,
        repeats=settings.repeats,
        drive_rms_v=settings.level * DRIVE_RMS_V,
        drive_high_hz=settings.high_hz,
    )
    return Survey(
        setup.sensors, frequency_hz, h, coherence, np.array(setup.positions_m), rig.layout
    )


@contextmanager
def virtual_station(
    setup: Setup,
    seed: int,
    bench: BenchFile | None = None,
    person: Operator | None = None,
) -> Iterator["Station"]:
    """Run the real driver on a new virtual canister, under the limits of a simulated bench."""
    from harness.bench.driver import Daq  # nidaqmx is slow to import, and spectra do not need it.
    from harness.bench.station import Station

    # A used rig is a cycle of few objects that holds 25 MB, so the collector would come too late.
    gc.collect()
    with build_rig(setup, seed, bench) as rig:
        wiring = _with_calibration(bench or _default_wiring(), rig.calibration)
        daq = Daq(wiring, len(setup.sensors), setup.measurement.true_rate_hz)
        daq.connect()
        yield Station(daq, VirtualOperator(rig, setup.sham, person), seed)


@cache
def _default_wiring() -> BenchFile:
    return load_bench(built_in_benches()["rehearsal"])


def _with_calibration(bench: BenchFile, sheet: np.ndarray) -> BenchFile:
    """Put the virtual sensors' own sensitivities in place of the file's."""
    force, *sensors = sheet
    accelerometers = [
        accelerometer.model_copy(update={"mv_per_g": float(mv_per_g)})
        for accelerometer, mv_per_g in zip(bench.accelerometers, sensors, strict=False)
    ]
    force_sensor = bench.force.model_copy(update={"mv_per_n": float(force)})
    return bench.model_copy(update={"force": force_sensor, "accelerometers": accelerometers})
