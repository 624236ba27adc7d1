"""Simulated canisters to learn from. Their seeds are disjoint from those of any trial."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

from harness.bench.steps import Loading
from harness.bench.virtual import build_rig, draw_survey
from harness.detection import Example, Truth
from harness.setup import Setup
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.streams import derive_seed, stream

_SLIGHT = (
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


@dataclass(frozen=True)
class TrainingExamples(Sequence[Example]):
    """Healthy, slight, moderate and severe in turn, each simulated when it is asked for."""

    setup: Setup
    size: int
    seed: int = 0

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
        seed = derive_seed(self.seed, "training", number)
        return simulate_example(self.setup, seed, self._damage(number, seed))

    def _damage(self, number: int, seed: int) -> tuple[Damage, ...]:
        rng, drawings = stream(seed, "damage"), load_drawings(self.setup.model)
        cells = [str(cell) for cell in rng.permutation(list(drawings.layout.cells))]
        if number % 4 == 1:
            return drawings.check([Damage(cells[0], *_SLIGHT[rng.integers(len(_SLIGHT))])])  # type: ignore[arg-type]
        missing = (0, 0, 1, rng.integers(2, 5))[number % 4]
        return drawings.check(Damage(cell) for cell in cells[:missing])
