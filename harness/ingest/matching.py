"""Whether files can be set side by side: the same sensors, in like units, and no copies."""

from collections.abc import Sequence
from dataclasses import replace
from math import isclose

import numpy as np

from harness.formats.labels import name_key
from harness.formats.recording import listed
from harness.ingest.takes import Take, losses
from harness.measurement import to_db
from virtual_rig.errors import InputError

MAX_SHIFT_M = 0.01
_COPY_DB = 0.004
"""Under the scatter of any real repeat, and over the rounding of a table with two decimals."""
_SPOT_CHECKS = 32


def with_matched_sensors(takes: Sequence[Take]) -> list[Take]:
    """Put every take's sensors in the first one's order and spelling, with their positions."""
    first = takes[0]
    matched = [_in_order_of(first, take) for take in takes]
    _check_units(matched)
    placed = [take for take in matched if take.repeat.positions_m is not None]
    if not placed:
        return matched
    positions_m = placed[0].repeat.positions_m
    for take in placed:
        shift_m = np.hypot(*np.subtract(take.repeat.positions_m, positions_m).T)  # type: ignore[arg-type]
        if shift_m.max() > MAX_SHIFT_M:
            raise InputError(
                f"{first.repeat.sensors[shift_m.argmax()]} lies {shift_m.max() * 1e3:.0f} mm apart "
                f"in {placed[0]} and {take}; compare measurements taken at the same places"
            )
    return [replace(take, repeat=replace(take.repeat, positions_m=positions_m)) for take in matched]


def _in_order_of(first: Take, take: Take) -> Take:
    rows = {name_key(name): row for row, name in enumerate(take.repeat.sensors)}
    keys = [name_key(name) for name in first.repeat.sensors]
    if set(rows) == set(keys):
        return take.with_sensors([rows[key] for key in keys], first.repeat.sensors)
    missing = [name for name in first.repeat.sensors if name_key(name) not in rows]
    extra = [name for name in take.repeat.sensors if name_key(name) not in keys]
    differences = [f"lacks {listed(missing)}"] * bool(missing) + [f"has {listed(extra)}"] * bool(
        extra
    )
    raise InputError(
        f"{take} {' and '.join(differences)}, unlike {first}; channels are matched by name, so "
        "give them the same names, or choose those that all files have with --channel"
        + losses(take.notes + first.notes)
    )


def _check_units(takes: Sequence[Take]) -> None:
    for row, sensor in enumerate(takes[0].repeat.sensors):
        unstated = next((take for take in takes if take.scales[row].is_assumed), takes[0])
        reference = unstated.scales[row]
        for take in takes:
            scale = take.scales[row]
            if reference.is_assumed and not (
                scale.quantity == reference.quantity and isclose(scale.factor, reference.factor)
            ):
                raise InputError(
                    f"{unstated} does not state the units of {sensor} or the force, and {take} "
                    "has them in other units than m/s² and N; give --unit, as in --unit g"
                )
            if scale.quantity != reference.quantity:
                advice = "; give --sensitivity or --bench" * (
                    "voltage" in scale.quantity + reference.quantity
                )
                raise InputError(
                    f"{sensor} is {reference.quantity} in {unstated}, but {scale.quantity} in "
                    f"{take}{advice}"
                )


def refuse_copies(takes: Sequence[Take]) -> None:
    """Refuse one measurement that comes twice, even in another format, unit or rounding."""
    for take in takes:
        if take.origin is None:
            _refuse_copied_channels(take)
    spots_db = np.array([_spots_db(take) for take in takes])
    for index, second in enumerate(takes):
        agreeing = (abs(spots_db[:index] - spots_db[index]) < 3 * _COPY_DB).sum(axis=1)
        for first in (takes[int(other)] for other in np.flatnonzero(agreeing > _SPOT_CHECKS / 4)):
            if _are_copies(first, second):
                both = str(first) if str(first) == str(second) else f"{first} and {second}"
                raise InputError(
                    f"{both}: the same data is given twice; it cannot count as two measurements, "
                    "or as both baseline and inspection"
                )


def _refuse_copied_channels(take: Take) -> None:
    by_content: dict[bytes, str] = {}
    for sensor, h in zip(take.repeat.sensors, take.repeat.frf.h, strict=True):
        if not (np.isfinite(h[1:]).all() and h[1:].all()):  # Dead channels are for validity checks.
            continue
        if (twin := by_content.setdefault(h.tobytes(), sensor)) != sensor:
            raise InputError(
                f"{take}: {twin} and {sensor} hold the same data; leave one out with --channel"
            )


def _spots_db(take: Take) -> np.ndarray:
    """Return a few of a take's magnitudes, to rule out most pairs cheaply."""
    h = take.repeat.frf.h.ravel()
    db = to_db(h[np.linspace(0, len(h) - 1, _SPOT_CHECKS).astype(int)])
    return np.where(np.isfinite(db), db, np.nan)


def _are_copies(first: Take, second: Take) -> bool:
    if first.origin and second.origin and first.origin.run == second.origin.run:
        return first.origin.part == second.origin.part  # An ideal rig can repeat itself exactly.
    first_db, second_db = (take.repeat.frf.magnitude_db[:, 1:] for take in (first, second))
    finite = np.isfinite(first_db)
    if not np.array_equal(finite, np.isfinite(second_db)):
        return False
    gap_db = np.abs(np.subtract(first_db, second_db, np.zeros(finite.shape), where=finite))
    if first.first_samples is None or second.first_samples is None:
        return bool(np.square(gap_db).mean(axis=1).max() < _COPY_DB**2)
    # Rounded samples can move the lines that the force did not reach by any amount.
    tolerance = 1e-3 * np.abs(np.nan_to_num(first.first_samples, posinf=0, neginf=0)).max()
    return bool(
        np.allclose(first.first_samples, second.first_samples, 0, tolerance, equal_nan=True)
        and np.median(gap_db, axis=1).max() < 3 * _COPY_DB
        and len(first.repeat.problems) == len(second.repeat.problems)
    )
