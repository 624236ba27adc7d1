"""Repeats of the canister that differ for physical reasons, for the shipped models to learn from.

The size of each cause is an assumption. Only their sum is held to a published figure.
"""

import numpy as np

from virtual_rig.canister.damage import Damage, Mode
from virtual_rig.canister.model import Canister
from virtual_rig.canister.variation import REFERENCE_C, Variation
from virtual_rig.noise.shipped import COMMON, LEVEL_BAND_HZ, level_db
from virtual_rig.progress import Progress, no_progress
from virtual_rig.streams import stream

SURVEYS, SENSORS, REPEATS = 5, 13, 10

# Standard deviations from one repeat to the next.
TEMPERATURE_K = 2.0
NOSE_STIFFNESS = 0.02
DAMPING = 0.05
SENSOR_PLACE_M = 0.0015
SENSOR_GAIN = 0.012
MOUNT_HZ, MOUNT_SPREAD = 8000.0, 0.15
RATTLE = 0.12
"""The relative error that rattling contacts leave in an averaged FRF."""

_SLIGHT: tuple[Mode, ...] = ("missing_casing", "missing_grids", "missing_rods")
# For each model: the modes that its surveys take in turn, and how many cells are damaged.
CONDITIONS: dict[str, tuple[tuple[Mode, ...], int]] = {
    COMMON: (("missing_assembly",), 0),
    "W1": (("missing_assembly",), 0),
    "W2": (("missing_casing",), 1),
    "W3": (("missing_grids",), 1),
    "W4": (("missing_rods",), 1),
    "W5": (_SLIGHT, 1),
    **{f"W{5 + cells}": (("missing_assembly",), cells) for cells in (1, 2, 3, 4)},
}


def simulate_repeats(
    name: str, seed: int, progress: Progress = no_progress
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lines, and FRFs in dB as (survey x sensor, repeat, line), for a shipped model.

    Their scatter is scaled to the model's published level.
    """
    canister = Canister()
    cells = list(canister.layout.cells)
    frequency_hz = np.fft.rfftfreq(2250, 1 / 5120)[1:]
    modes, damaged = CONDITIONS[name]
    surveys = []
    for survey in range(SURVEYS):
        rng = stream(seed, "simulated repeats", name, survey)
        damage = [Damage(cell, modes[survey % len(modes)]) for cell in _pick(cells, damaged, rng)]
        points_m = canister.layout.positions_m(_pick(cells, SENSORS, rng))
        noses = rng.uniform(0.8, 1.2, len(cells))
        repeats = [
            _repeat(canister, damage, points_m, noses, frequency_hz, rng) for _ in range(REPEATS)
        ]
        surveys.append(20 * np.log10(np.abs(np.stack(repeats, axis=1))))
        progress("simulating repeats", survey + 1, SURVEYS)

    magnitude_db = np.concatenate(surveys)
    mean_db = magnitude_db.mean(axis=1, keepdims=True)
    band = (frequency_hz > LEVEL_BAND_HZ[0]) & (frequency_hz <= LEVEL_BAND_HZ[1])
    found_db = np.sqrt(magnitude_db[..., band].var(axis=1, ddof=1).mean())
    return frequency_hz, mean_db + (magnitude_db - mean_db) * (level_db(name) / found_db)


def _pick(cells: list[str], count: int, rng: np.random.Generator) -> list[str]:
    return [cells[index] for index in rng.permutation(len(cells))[:count]]


def _repeat(
    canister: Canister,
    damage: list[Damage],
    points_m: np.ndarray,
    noses: np.ndarray,
    frequency_hz: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    state = Variation(
        damping=rng.lognormal(0, DAMPING),
        nose=noses * rng.lognormal(0, NOSE_STIFFNESS, len(noses)),
        temperature_c=rng.normal(REFERENCE_C, TEMPERATURE_K),
    )
    h = canister.accelerance(damage, rng.normal(points_m, SENSOR_PLACE_M), frequency_hz, state)

    white = rng.standard_normal((len(h), 2 * len(frequency_hz) + 4)).view(complex)
    # The analysis window shares each error between neighbouring lines.
    h = h * (1 + RATTLE * (white[:, :-2] + 2 * white[:, 1:-1] + white[:, 2:]) / 12**0.5)

    mount_hz = MOUNT_HZ * rng.lognormal(0, MOUNT_SPREAD, (len(h), 1))
    return h * rng.lognormal(0, SENSOR_GAIN, (len(h), 1)) / (1 - (frequency_hz / mount_hz) ** 2)
