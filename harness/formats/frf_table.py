"""FRFs from columns: complex, real and imaginary, or magnitude (dB or linear) and phase."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from harness.formats.labels import name_key, names_frequency
from harness.formats.recording import Channel, Hints, listed
from harness.formats.units import (
    is_stated,
    is_unit,
    parse_unit,
    quantity_of,
    si_factor,
    split_decibels,
)
from virtual_rig.errors import InputError

if TYPE_CHECKING:
    from harness.formats.table import Column


def _word(spellings: str) -> re.Pattern[str]:
    """Match a whole word, also inside ``S1_real`` or ``realPart``."""
    return re.compile(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{spellings})(?![a-z])")


_PARTS = {
    "coherence": _word("coherence|kohärenz|coh|gamma2"),
    "phase": _word("phase|angle|winkel|arg|phi|pha|ph"),
    "real": _word("realteil|real|re"),
    "imaginary": _word("imaginärteil|imaginary|imag|im"),
    "magnitude": _word("magnitude|amplitude|modulus|betrag|gain|ampl|amp|mag|abs|db"),
}
_GENERIC = _word(r"(?:accelerance|inertance|frfs?|part|hf|h)(?!\d)")
_NO_FRF = _word("psd|asd|csd|fft|spec|spectrum|cross|auto")
_HERTZ = re.compile(r"(?<![A-Za-z])(?i:hz)\b|(?i:freq|frequency)Hz")
_NUMBERED = re.compile(r" - .+|\.\d+$")
"""What LabVIEW and pandas add to tell columns of one name apart."""
_HIGHEST_KHZ = 52
_TRIMMED = " _-.:,|"


@dataclass
class _Sensor:
    name: str
    parts: dict[str, "Column"] = field(default_factory=dict)


def part_named(name: str) -> str | None:
    """Return which part of an FRF a heading names, if any."""
    return next((part for part, word in _PARTS.items() if word.search(name)), None)


def frfs_from(
    axes: Sequence["Column"], columns: Sequence["Column"], hints: Hints, notes: list[str]
) -> list[Channel]:
    frequency_hz, rows = _frequency_lines(axes)
    if others := [column.name for column in columns if _NO_FRF.search(column.name)]:
        notes.append(f"spectra that are not FRFs were left out: {listed(others)}")
    frfs: list[Channel] = []
    for sensor in _group([column for column in columns if column.name not in others]):
        if set(sensor.parts) == {"coherence"}:
            continue
        with np.errstate(over="ignore", invalid="ignore"):
            h, unit = _combine(sensor, hints, notes)
        coherence = None
        if "coherence" in sensor.parts:
            coherence = _coherence(sensor.parts["coherence"])[rows]
        places = [column.position_m for column in sensor.parts.values() if column.position_m]
        frfs.append(
            Channel(
                sensor.name or f"S{len(frfs) + 1}",
                h[rows],
                unit if is_stated(unit) else "",
                frequency_hz=frequency_hz,
                coherence=coherence,
                position_m=places[0] if places else None,
            )
        )
    return frfs


def _frequency_lines(axes: Sequence["Column"]) -> tuple[np.ndarray, np.ndarray]:
    """Return the lines in rising order, and the row of each."""
    hz = _in_hz(axes[0])
    for other in axes[1:]:
        if len(other.values) == len(hz) and not np.allclose(_in_hz(other), hz, rtol=1e-4):
            raise InputError("its frequency columns differ; save one table for each")
    rows = np.argsort(hz, kind="stable")
    rows = rows[hz[rows] >= 0]
    hz = hz[rows]
    if len(hz) < 2:
        raise InputError("an FRF needs at least two frequency lines")
    if len(twice := hz[1:][np.diff(hz) == 0]):
        raise InputError(
            f"{twice[0]:g} Hz is listed twice; save one measurement a file, one row a frequency"
        )
    return hz, rows


def _in_hz(axis: "Column") -> np.ndarray:
    """With no unit, only a plain ``Frequency`` that reaches a vibration test's range is in Hz."""
    values = axis.values[:].real.astype(float)
    if not np.isfinite(values).all():
        raise InputError(f"row {np.isfinite(values).argmin() + 1} of the numbers has no frequency")
    unit = axis.unit or ("rad/s" if name_key(axis.name) == "omega" else "")
    if quantity_of(unit) not in ("", "frequency"):
        raise InputError(f"the frequencies are in {unit!r}; give them in Hz, kHz or rad/s")
    is_plain = names_frequency(_NUMBERED.sub("", axis.name)) and values.max() > _HIGHEST_KHZ
    if not (is_stated(unit) or is_plain or _HERTZ.search(axis.name)):
        raise InputError(
            f"{axis.name!r} runs from {values.min():g} to {values.max():g}, and may not be in Hz; "
            "state its unit, as in 'frequency [kHz]' or 'frequency_hz', in the file or in --columns"
        )
    return values * si_factor(unit)


def _group(columns: Sequence["Column"]) -> list[_Sensor]:
    """Gather each sensor's columns. A bare ``Phase`` belongs to its neighbour."""
    sensors: list[_Sensor] = []
    by_stem: dict[str, _Sensor] = {}
    for column in columns:
        part, name = part_named(column.name), column.name
        if part:
            name = _PARTS[part].sub("", name, count=1)
        if column.is_complex:
            part = "complex"
        part = part or ("phase" if quantity_of(column.unit) == "angle" else "magnitude")
        name = re.sub(r"^\((.*)\)$|\(\)", r"\1", name.strip(_TRIMMED)).strip(_TRIMMED)
        stem = name_key(_GENERIC.sub("", name).strip(_TRIMMED + "()"))
        last = next(reversed(sensors), None)
        sensor = by_stem.get(stem, last if last and not last.name else None) if stem else last
        if sensor is None or part in sensor.parts:
            sensors.append(sensor := _Sensor(""))
        if stem and not sensor.name:
            sensor.name, by_stem[stem] = name, sensor
        sensor.parts[part] = column
    return sensors


def _combine(sensor: _Sensor, hints: Hints, notes: list[str]) -> tuple[np.ndarray, str]:
    parts = sensor.parts
    if "complex" in parts:
        return parts["complex"].values[:], parts["complex"].unit
    if "real" in parts and "imaginary" in parts:
        real, imaginary = parts["real"], parts["imaginary"]
        if real.unit and imaginary.unit and parse_unit(real.unit) != parse_unit(imaginary.unit):
            raise InputError(
                f"{real.name} is in {real.unit}, but {imaginary.name} in {imaginary.unit}; "
                "save both in one unit"
            )
        return real.values[:] + 1j * imaginary.values[:], real.unit or imaginary.unit
    if "magnitude" not in parts:
        raise InputError(
            f"{listed([column.name for column in parts.values()])} is only part of an FRF; "
            "give real and imaginary parts, or a magnitude"
        )
    column = parts["magnitude"]
    magnitude = column.values[:]
    if _is_decibels(column, hints):
        magnitude = 10 ** (magnitude / 20)
    if "phase" in parts:
        h = magnitude * np.exp(1j * _radians(parts["phase"], hints))
    else:
        h = magnitude.astype(complex)
        notes.append(f"{column.name} has no phase, so a reversed sensor cannot be seen")
    return h, split_decibels(column.unit)[1]


def _coherence(column: "Column") -> np.ndarray:
    values = column.values[:]
    is_per_cent = column.unit == "%" or (values > 2).mean() > 0.5
    return np.clip(values / (100 if is_per_cent else 1), 0, 1)


def _is_decibels(column: "Column", hints: Hints) -> bool:
    values = column.values[:]
    values = values[np.isfinite(values)]
    is_negative = bool((values < 0).any())
    if split_decibels(f"{column.name.replace('_', ' ')} {column.unit}")[0]:
        return True
    if hints.magnitude == "linear" or (column.unit and not hints.magnitude):
        if is_negative:
            raise InputError(
                f"{column.name} has negative values, so is no linear magnitude; "
                "if it is in decibels, give --magnitude db"
            )
        return False
    if hints.magnitude or is_negative or not values.any():
        return hints.magnitude == "db" or is_negative
    # No curve in decibels stays above zero and is so flat, so high or so peaked.
    if not 2 < values.max() < min(250, 5 * np.median(values)):
        return False
    raise InputError(
        f"{column.name} may be in decibels or linear; give --magnitude db or --magnitude linear"
    )


def _radians(column: "Column", hints: Hints) -> np.ndarray:
    values = column.values[:]
    unit = column.unit if quantity_of(column.unit) == "angle" else hints.phase
    if unit is None:
        if not is_unit(column.unit):  # A known one is the FRF's own, put over all its columns.
            raise InputError(f"{column.name} is in {column.unit!r}; give degrees or radians")
        widest = np.abs(values[np.isfinite(values)]).max(initial=0)
        if 6.3 < widest < 90:
            raise InputError(
                f"{column.name} may be in degrees or radians; give --phase deg or --phase rad"
            )
        unit = "deg" if widest >= 90 else "rad"
    return values * si_factor(unit)
