"""Repeats to learn scatter from: a lab's own, or the simulated ones behind the shipped models."""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.ingest import Group
from harness.measurement import FORCE_CHANNEL, to_db
from harness.training.noise_repeats import NO_SCATTER_DB, Repeats
from harness.validity import check_survey
from virtual_rig.errors import InputError
from virtual_rig.noise.causes import CONDITIONS, simulate_repeats
from virtual_rig.noise.shipped import level_db
from virtual_rig.progress import Progress

MIN_LINES = 8
MAX_LINES = 65_536
MAX_VALUES = 10_000_000
DRIVEN_COHERENCE = 0.5


def simulated_repeats(name: str, seed: int, progress: Progress) -> tuple[Repeats, str]:
    """Return a shipped model's repeats, and what to say that it was trained on."""
    if name not in CONDITIONS:
        raise InputError(f"there is no shipped model {name!r}; choose from {', '.join(CONDITIONS)}")
    repeats = Repeats.of(*simulate_repeats(name, seed, progress))
    return repeats, (
        f"{len(repeats)} simulated FRFs, not on measurements: assumed changes in temperature, "
        f"contact and sensor mounting, scaled to the published {level_db(name):.2g} dB rms"
    )


def repeats_in(
    groups: Sequence[Group], band: tuple[float, float] | None, notes: list[str]
) -> tuple[Repeats, str]:
    """Pool every sensor of every survey that has repeats, and say what they are.

    Without a ``band``, the lines are those above 0 Hz that the drive reached.
    """
    repeated = [group for group in groups if len(group.repeats) > 1]
    if not repeated:
        raise InputError(
            f"{groups[0].repeats[0][0]} is the only repeat of its survey, and scatter is the "
            "difference between repeats; give two or more, and twenty if you can"
        )
    if alone := len(groups) - len(repeated):
        notes.append(f"{alone} of the surveys had one repeat only, and were left out")
    frequency_hz = _one_grid(repeated)
    lines = _lines(frequency_hz, band or _driven_band(repeated, frequency_hz))
    faults: list[str] = []
    sensors = [rows for group in repeated for rows in _sensors(group, lines, faults)]
    if not sensors:
        raise InputError(f"no sensor has two valid repeats; for one, {faults[0]}")
    if faults:
        notes.append(f"{len(faults)} invalid FRFs were left out; for one, {faults[0]}")
    step = min(len(sensors), 1 + sum(rows.size for rows in sensors) // MAX_VALUES)
    if step > 1:
        notes.append(f"there are more FRFs than training needs, so one set in {step} was used")
    repeats = Repeats.of(frequency_hz[lines], sensors[::step])
    return repeats, _describe(repeats, repeated)


def _describe(repeats: Repeats, groups: Sequence[Group]) -> str:
    first, *others = dict.fromkeys(name.split("#")[0] for g in groups for name, _ in g.repeats)
    simulated = [bool(group.simulated) for group in groups]
    kind = "simulated " if all(simulated) else "partly simulated " if any(simulated) else ""
    low_hz, high_hz = repeats.frequency_hz[[0, -1]]
    more = f" and {len(others)} more" if others else ""
    return f"{len(repeats)} {kind}FRFs, {low_hz:.5g} to {high_hz:.5g} Hz, from {first}{more}"


def _one_grid(groups: Sequence[Group]) -> np.ndarray:
    (first_name, first), *others = (
        (name, repeat.frf.frequency_hz) for group in groups for name, repeat in group.repeats
    )
    for name, hz in others:
        if hz.shape != first.shape or np.abs(hz - first).max() > 0.02 * np.diff(first).mean():
            raise InputError(
                f"the frequency grids differ: {first_name} has {len(first):,} lines from "
                f"{first[0]:g} to {first[-1]:g} Hz and {name} has {len(hz):,} from {hz[0]:g} to "
                f"{hz[-1]:g} Hz; train one model for each grid"
            )
    return first


def _driven_band(groups: Sequence[Group], frequency_hz: np.ndarray) -> tuple[float, float]:
    """Beyond the drive an FRF is noise over noise, which says nothing about scatter."""
    known = [group.repeats[0][1].frf.coherence for group in groups]
    if rows := [np.nan_to_num(coherence) for coherence in known if coherence is not None]:
        upper_quartile = np.quantile(np.concatenate(rows), 0.75, axis=0)
        driven = frequency_hz[upper_quartile > DRIVEN_COHERENCE]
        if len(driven) >= MIN_LINES:
            return driven[0], driven[-1]
    return 0, np.inf


def _lines(frequency_hz: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    lines = np.flatnonzero(
        (frequency_hz > 0) & (frequency_hz >= band[0]) & (frequency_hz <= band[1])
    )
    if not MIN_LINES <= len(lines) <= MAX_LINES:
        raise InputError(
            f"the band holds {len(lines):,} lines of the data, which covers {frequency_hz[0]:g} to "
            f"{frequency_hz[-1]:g} Hz; give a --band that holds {MIN_LINES} to {MAX_LINES:,}"
        )
    return lines


def _sensors(group: Group, lines: np.ndarray, faults: list[str]) -> Iterator[np.ndarray]:
    """Yield each sensor's valid repeats in dB, and list the invalid ones in ``faults``."""
    survey = group.survey()
    low_hz, high_hz = survey.frequency_hz[lines[[0, -1]]]
    in_survey = check_survey(survey.within(np.nextafter(low_hz, 0), high_hz))
    for index, sensor in enumerate(survey.sensors):
        rows = []
        for name, repeat in group.repeats:
            row = to_db(repeat.frf.h[index, lines])
            found = (*repeat.problems, *in_survey)
            problems = [p for p in found if p.channel in (None, FORCE_CHANNEL, sensor)]
            # A run record may hold spoiled measurements on purpose; a file is given to be used.
            if not np.isfinite(row).all() and not group.setup:
                at_hz = repeat.frf.frequency_hz[lines][~np.isfinite(row)][0]
                raise InputError(
                    f"{name}: the FRF of {sensor} is NaN, infinite or zero at {at_hz:g} Hz; leave "
                    "the file out, or give a --band without that line"
                )
            if problems:
                faults.append(f"{name}: {problems[0]}")
            else:
                rows.append(row)
        if len(rows) > 1:
            if np.ptp(rows, axis=0).max() < NO_SCATTER_DB:
                raise InputError(f"the repeats of {sensor} in {group.name} are identical")
            yield np.array(rows, np.float32)
