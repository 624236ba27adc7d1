"""Simulated canisters to learn from. Their seeds are disjoint from those of any trial."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

import numpy as np

from harness.bench.steps import Loading
from harness.bench.virtual import build_rig, draw_survey, virtual_station
from harness.detection import Example, Survey, Truth
from harness.measurement import Measurement, Repeat
from harness.setup import Setup
from harness.signal.excitation import steady_samples, taper_for
from harness.signal.frf import estimate_frf
from virtual_rig.canister.damage import Damage, Mode
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.progress import Progress, no_progress
from virtual_rig.streams import derive_seed, stream

if TYPE_CHECKING:
    from harness.bench.station import Station

_SLIGHT: tuple[tuple[Mode, int], ...] = (
    ("missing_casing", 1),
    ("missing_grids", 1),
    ("missing_rods", 1),
    ("missing_rods", 3),
    ("fractured_rods", 1),
    ("fractured_rods", 2),
)


def simulate_example(setup: Setup, seed: int, damage: tuple[Damage, ...] = ()) -> Example:
    """Return one canister at ``spectra`` fidelity, cut to the band that detectors see."""
    rig = build_rig(setup, seed)
    baseline, inspection = (
        draw_survey(rig, setup, Loading(state, survey, setup.temperature_c)).within(*setup.band_hz)
        for survey, state in enumerate([(), damage])
    )
    return Example(baseline, inspection, Truth(damage))


def measure_healthy(setup: Setup, seed: int) -> Example:
    """Return one healthy canister with its time records, which have come through the driver."""
    settings, surveys = setup.measurement, []
    with virtual_station(setup, seed) as station:
        for survey in range(2):
            station.arrange(Loading((), survey, setup.temperature_c))
            station.settle()
            repeats = [_measure(station, setup, repeat) for repeat in range(settings.repeats)]
            layout = load_drawings(setup.model).layout
            surveys.append(Survey.of(repeats, layout).within(*setup.band_hz))
    return Example(surveys[0], surveys[1], Truth())


def _measure(station: "Station", setup: Setup, repeat: int) -> Repeat:
    settings, blocks = setup.measurement, list[np.ndarray]()
    station.measure(settings, repeat, lambda block: blocks.append(block.astype(np.float32)), "")
    samples, steady = np.hstack(blocks), steady_samples(settings)
    record = Measurement(samples[0], samples[1:], settings.true_rate_hz)
    frf = estimate_frf(
        record.force[steady.start : steady.stop],
        record.responses[:, steady.start : steady.stop],
        record.rate_hz,
        window=settings.window,
        estimator=settings.estimator,
        taper=taper_for(settings),
    )
    return Repeat(setup.sensors, frf, np.array(setup.positions_m), lambda: record)


@dataclass(frozen=True)
class TrainingExamples(Sequence[Example]):
    """Healthy, slight, moderate and severe in turn, each simulated when it is asked for."""

    setup: Setup
    size: int
    seed: int = 0
    progress: Progress = no_progress

    def __len__(self) -> int:
        return self.size

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> list[Example]: ...
    def __getitem__(self, index: int | slice) -> Example | list[Example]:
        if isinstance(index, slice):
            return [self[number] for number in range(self.size)[index]]
        number = range(self.size)[index]
        self.progress("Simulating canisters to learn from", number + 1, self.size)
        seed = derive_seed(self.seed, "training", number)
        return simulate_example(self.setup, seed, training_damage(self.setup, number, seed))


def training_damage(setup: Setup, number: int, seed: int) -> tuple[Damage, ...]:
    """Outside the blind protocol, every other round has its damage together, at a sensor."""
    rng, drawings = stream(seed, "damage"), load_drawings(setup.model)
    centres_m = drawings.layout.cells
    cells = [str(cell) for cell in rng.permutation(list(centres_m))]
    if setup.protocol.name != "blind" and number // 4 % 2:
        sensor_m = setup.positions_m[rng.integers(len(setup.positions_m))]
        cells.sort(key=lambda cell: round(math.dist(centres_m[cell], sensor_m), 6))
    if number % 4 == 1:
        return drawings.check([Damage(cells[0], *_SLIGHT[number // 8 % len(_SLIGHT)])])
    missing = (0, 0, 1, 2 + number // 8 % 3)[number % 4]
    return drawings.check(Damage(cell) for cell in cells[:missing])
