"""Take one survey through the driver, going on from whatever the journal already holds."""

from dataclasses import dataclass, replace

import numpy as np

from harness.bench.ni_errors import SpoiledMeasurement
from harness.bench.station import Station
from harness.bench.steps import Loading
from harness.campaign.checked import CheckedSurvey, check_repeats
from harness.measurement import Frf, Repeat
from harness.record.entries import RepeatEntry
from harness.record.journal import Journal
from harness.setup import Setup
from harness.signal.excitation import steady_samples, taper_for
from harness.validity import examine
from virtual_rig.canister.layout import Layout
from virtual_rig.progress import Progress, no_progress
from virtual_rig.streams import derive_seed


@dataclass(frozen=True)
class Surveyor:
    station: Station
    journal: Journal
    layout: Layout
    temperature_c: float | None = None
    progress: Progress = no_progress

    def take(
        self, name: str, setup: Setup, loading: Loading, baseline: CheckedSurvey | None = None
    ) -> CheckedSurvey:
        """Measure until the survey is valid or the operator gives up."""
        while True:
            attempt = loading
            if rejections := self.journal.rejections(name):
                attempt = replace(loading, survey=derive_seed(loading.survey, rejections))
            repeats = self._finish(name, setup, attempt)
            checked = check_repeats(repeats, self.layout, setup.band_hz, baseline)
            if not (
                checked.problems and self.station.operator.will_measure_again(checked.problems)
            ):
                return checked
            self.journal.reject(name)

    def _finish(self, name: str, setup: Setup, loading: Loading) -> list[Repeat]:
        repeats, wanted = self.journal.repeats(name), setup.measurement.repeats
        if any(repeat.problems for repeat in repeats):
            return repeats
        for index in range(len(repeats), wanted):
            try:
                with self.journal.sample_writer(name, index) as write:
                    if index == len(repeats):
                        self._get_ready(setup, loading)
                    label = f"{name}, repeat {index + 1} of {wanted}"
                    self.station.measure(setup.measurement, index, write, label)
                repeat = self._examine(name, index, setup)
            except SpoiledMeasurement as spoiled:
                repeat = Repeat(setup.sensors, _no_frf(setup), problems=(spoiled.problem,))
            entry = RepeatEntry(
                setup=setup,
                samples=self.journal.sample_count(name, index, 1 + len(setup.sensors)),
                averages=repeat.frf.averages,
                problems=repeat.problems,
                temperature_c=self.temperature_c,
            )
            self.journal.save(name, index, repeat.frf, entry)
            self.progress(f"Measuring {name}", wanted if repeat.problems else index + 1, wanted)
            if repeat.problems:
                break
        return self.journal.repeats(name)

    def _get_ready(self, setup: Setup, loading: Loading) -> None:
        self.station.arrange(loading)
        self.station.settle()
        self.station.pretest(setup.measurement)

    def _examine(self, name: str, index: int, setup: Setup) -> Repeat:
        settings = setup.measurement
        return examine(
            self.journal.blocks(name, index, 1 + len(setup.sensors)),
            settings.true_rate_hz,
            setup.sensors,
            window=settings.window,
            estimator=settings.estimator,
            taper=taper_for(settings),
            steady=steady_samples(settings),
        )


def _no_frf(setup: Setup) -> Frf:
    settings = setup.measurement
    frequency_hz = np.arange(settings.window // 2 + 1) * settings.true_rate_hz / settings.window
    unknown = np.full((len(setup.sensors), len(frequency_hz)), np.nan)
    return Frf(frequency_hz, unknown.astype(complex), unknown)
