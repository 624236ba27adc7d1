"""Cases with their names resolved, and the trials that a seed draws from them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from harness.invariants import Invariant
from harness.scenario.schema import DamageEntry, FaultEntry
from harness.setup import Setup
from virtual_rig.canister.damage import MODES, ROD_MODES, Damage
from virtual_rig.canister.drawings import Drawings
from virtual_rig.canister.layout import Layout
from virtual_rig.errors import InputError
from virtual_rig.streams import derive_seed, stream

DRAWS = ("random", "random_block", "under_sensor")
"""Words in place of a cell: any cell, a 2 x 2 block, or a cell that has a sensor."""
_MAX_DRAWS = 1000


@dataclass(frozen=True)
class Case:
    """``setup`` is what the rig does; ``prepared_for`` is what the detectors were told.

    They differ when a sweep raises the noise or the drift to see what breaks a detector.
    """

    name: str
    trials: int
    setup: Setup
    prepared_for: Setup
    temperature_c: float
    damage: tuple[DamageEntry, ...] = ()
    faults: tuple[FaultEntry, ...] = ()
    expects_invalid: bool = False
    invariants: tuple[Invariant, ...] = ()
    swept: tuple[str, str, float] | None = None
    """The case that was swept, the setting and its value here."""


@dataclass(frozen=True)
class Trial:
    """One canister with its own baseline and inspection. ``number`` counts from 1 in the run."""

    number: int
    case: Case
    index: int
    seed: int
    damage: tuple[Damage, ...]


def draw_trials(cases: Sequence[Case], drawings: Drawings, seed: int) -> Iterator[Trial]:
    """A trial depends on the seed, its case's name and its place in that case alone."""
    number = 0
    for case in cases:
        for index in range(case.trials):
            number += 1
            trial_seed = derive_seed(seed, "trial", case.name, index)
            damage = draw_damage(case.damage, drawings, case.setup, stream(trial_seed, "damage"))
            yield Trial(number, case, index, trial_seed, damage)


def draw_damage(
    entries: Sequence[DamageEntry], drawings: Drawings, setup: Setup, rng: np.random.Generator
) -> tuple[Damage, ...]:
    """Draw again until the model can have the damage, such as six rods in a 36-rod assembly."""
    is_drawn = any(e.mode == "random" or set(e.cell) & set(DRAWS) for e in entries)
    for _ in range(_MAX_DRAWS if is_drawn else 0):
        with suppress(InputError):
            return drawings.check(_draw_once(entries, drawings.layout, setup, rng))
    return drawings.check(_draw_once(entries, drawings.layout, setup, rng))


def _draw_once(
    entries: Sequence[DamageEntry], layout: Layout, setup: Setup, rng: np.random.Generator
) -> tuple[Damage, ...]:
    """Drawn cells differ from each other and from the named ones."""
    taken = {cell for entry in entries for cell in entry.cell if cell not in DRAWS}
    damage = []
    # Blocks and sensors' cells are scarcer than free cells, so they go first.
    for entry in sorted(entries, key=lambda entry: "random" in entry.cell):
        mode = MODES[rng.integers(len(MODES))] if entry.mode == "random" else entry.mode
        counts_rods = entry.mode in ROD_MODES
        for word in entry.cell:
            groups = 1 if counts_rods else entry.count
            cells = _draw_cells(word, groups, taken, layout, setup, rng)
            damage += [Damage(cell, mode, entry.count if counts_rods else 1) for cell in cells]
    return tuple(damage)


def _draw_cells(
    word: str, groups: int, taken: set[str], layout: Layout, setup: Setup, rng: np.random.Generator
) -> list[str]:
    if word not in DRAWS:
        if groups != 1:
            raise InputError("count is a number of rods or of random cells; list each named cell")
        return [word]
    choices: list[tuple[str, ...]] = [(cell,) for cell in layout.cells]
    if word == "random_block":
        choices = blocks_of_four(layout)
    elif word == "under_sensor":
        instrumented = {layout.cell_at(*point) for point in setup.positions_m}
        choices = [choice for choice in choices if choice[0] in instrumented]
    drawn: list[str] = []
    for _ in range(groups):
        choices = [choice for choice in choices if taken.isdisjoint(choice)]
        if not choices:
            raise InputError(f"too few cells are left to draw {word!r} from; ask for fewer")
        drawn += choices[rng.integers(len(choices))]
        taken.update(drawn)
    return drawn


def blocks_of_four(layout: Layout) -> list[tuple[str, ...]]:
    """Return every 2 x 2 block of cells, each in reading order."""
    half_pitch = layout.pitch_m / 2
    grid = {
        (round(x / half_pitch), round(y / half_pitch)): cell
        for cell, (x, y) in layout.cells.items()
    }
    blocks = [[(x, y), (x + 2, y), (x, y - 2), (x + 2, y - 2)] for x, y in grid]
    return [tuple(grid[p] for p in block) for block in blocks if all(p in grid for p in block)]
