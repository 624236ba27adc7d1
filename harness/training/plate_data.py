"""Samples from the nominal model at every observation point of the plate, as in chapter 6."""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.detection import Truth
from harness.detectors.differences import Samples, label, places_of
from harness.measurement import to_db
from harness.setup import Setup
from harness.training.examples import training_damage
from virtual_rig.canister.damage import SEVERITIES, Damage, Mode
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.canister.model import Canister
from virtual_rig.noise.scatter import Scatter
from virtual_rig.streams import derive_seed

Case = tuple[Damage, ...]

# Arcaro (2025), figure 6-5.
_HEALTHY_CASES = 3
_SLIGHT: tuple[tuple[Mode, int, tuple[int, ...]], ...] = (
    ("missing_casing", 1, (6, 24, 35, 40, 48)),
    ("missing_grids", 1, (14, 40)),
    ("missing_rods", 1, (27, 46)),
    ("fractured_rods", 1, (50,)),
    ("fractured_rods", 2, (45,)),
)
_MISSING = ((14,), (17,), (54,), (48, 49), (13, 14, 15), (31, 32, 41, 42))


def training_cases(setup: Setup, seed: int) -> list[Case]:
    """Return the 20 published cases or, for another basket, as many drawn ones."""
    cases: list[Case] = [()] * _HEALTHY_CASES
    cases += [(Damage(f"FA{n}", mode, count),) for mode, count, cells in _SLIGHT for n in cells]
    cases += [tuple(Damage(f"FA{n}") for n in cells) for cells in _MISSING]
    if load_drawings(setup.model).layout == load_drawings(None).layout:
        return cases
    return [training_damage(setup, n, derive_seed(seed, "plate", n)) for n in range(len(cases))]


def plate_samples(
    setup: Setup,
    cases: Sequence[Case],
    band_hz: tuple[float, float],
    *,
    noisy: bool,
    paired: bool,
    seed: int,
) -> Iterator[Samples]:
    """Yield each case's samples, with the protocol's scatter on both FRFs if ``noisy``."""
    settings, canister = setup.measurement, Canister(setup.model)
    grid_hz = np.fft.rfftfreq(settings.window, 1 / settings.true_rate_hz)
    lines = slice(*np.searchsorted(grid_hz, band_hz, side="right"))
    points_m = canister.observation_points_m
    scatter = Scatter(setup.protocol, derive_seed(seed, "plate scatter"), setup.noise)

    def level_db(damage: Case) -> np.ndarray:
        return to_db(canister.accelerance(damage, points_m, grid_hz[lines])).astype(np.float32)

    def scatter_db(damage: Case, case: int, role: int) -> np.ndarray | float:
        factor = scatter.response(damage, len(points_m), grid_hz, survey=case, measurement=role)
        return 0.0 if factor is None else to_db(factor[:, lines])

    healthy_db = level_db(())
    moves = np.isfinite(healthy_db).all(axis=1)
    healthy_db[~moves] = 0
    for number, damage in enumerate(cases):
        is_changed = damage and not setup.sham
        change_db = healthy_db - (level_db(damage) if is_changed else healthy_db)
        if noisy:
            averaged = 1 if paired else settings.repeats
            change_db += scatter_db((), number, 0) / averaged**0.5 - scatter_db(damage, number, 1)
        truth = Truth(damage)
        places = places_of(truth, canister.layout, points_m[moves])
        severity = SEVERITIES.index(truth.severity)
        yield label(grid_hz[lines], change_db[None, moves], severity, places, -1 - number)
