"""A recording's channels, completed by the options and the bench file."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

import numpy as np

from harness.formats.labels import name_key, names_force, parse_label
from harness.formats.recording import Channel, Recording, Values, listed
from harness.formats.units import Unit, parse_unit, quantity_of, si_factor
from harness.ingest.options import Reading
from harness.measurement import FORCE_CHANNEL
from virtual_rig.canister.layout import Layout
from virtual_rig.errors import InputError

if TYPE_CHECKING:
    from harness.bench import BenchFile

_SI_NAMES = {"acceleration": "m/s^2", "force": "N"}
_SENSITIVITY = re.compile(r"\s*(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)(.*)", re.I)


@dataclass(frozen=True)
class _Scaled:
    values: Values
    factor: float

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, part: slice) -> np.ndarray:
        return self.values[part] * self.factor


def complete(recording: Recording, options: Reading) -> Recording:
    """Mark the force if it is known, and apply names, rate, units, sensitivities and positions."""
    notes = list(recording.notes)
    channels = [_with_rate(channel, options.rate) for channel in recording.channels]
    force = _find_force([c for c in channels if c.frequency_hz is None], options)
    channels = [replace(channel, is_force=channel is force) for channel in channels]
    channels = _with_units(channels, options.unit or [])
    channels = _with_sensitivities(channels, options.sensitivity or [])
    if options.bench_file is not None:
        channels = _as_wired(channels, options.bench_file, options.layout, notes)
    channels = _with_positions(channels, options.position or [], options.layout)
    if options.channel:
        wanted = {c.name for typed in options.channel for c in find(channels, typed, "--channel")}
        channels = [channel for channel in channels if channel.is_force or channel.name in wanted]
    return replace(recording, channels=channels, notes=notes)


def matching(names: Sequence[str], typed: str, option: str) -> list[str]:
    """Return the names that a typed name or pattern stands for. ``2`` stands for ``ch2``."""
    keys = [name_key(typed), name_key(parse_label(typed).name), f"ch{typed.strip()}"]
    for key in keys:
        if found := [name for name in names if name_key(name) == key]:
            return found
    if found := [name for name in names if fnmatchcase(name_key(name), keys[0])]:
        return found
    raise InputError(f"{option} names {typed!r}, but the channels are {listed(names)}")


def find(channels: Sequence[Channel], typed: str, option: str) -> list[Channel]:
    names = matching([channel.name for channel in channels], typed, option)
    return [channel for channel in channels if channel.name in names]


def _with_rate(channel: Channel, rate_hz: float | None) -> Channel:
    if rate_hz is None or channel.frequency_hz is not None:
        return channel
    if channel.rate_hz and not math.isclose(channel.rate_hz, rate_hz, rel_tol=2e-3):
        raise InputError(
            f"--rate is {rate_hz:g} Hz, but the file's own sample rate is {channel.rate_hz:g} Hz; "
            "leave --rate out, or correct the file"
        )
    return replace(channel, rate_hz=rate_hz, rate_doubt="")


def _find_force(signals: Sequence[Channel], options: Reading) -> Channel | None:
    if not signals:
        return None
    if options.force is not None:
        if len(found := find(signals, str(options.force), "--force")) > 1:
            raise InputError(f"--force matches {listed([c.name for c in found])}; name only one")
        return found[0]
    if (bench := options.bench_file) is not None:
        for signal in signals:
            if _wired_name(signal, bench) == FORCE_CHANNEL:
                return signal
    by_unit = [c for c in signals if c.is_force or quantity_of(c.unit) == "force"]
    unknown = [c for c in signals if quantity_of(c.unit) in ("", "voltage")]
    found = by_unit if len(by_unit) == 1 else [c for c in by_unit or unknown if names_force(c.name)]
    return found[0] if len(found) == 1 else None


def _assignments(
    channels: Sequence[Channel], entries: Sequence[str], option: str
) -> list[tuple[Channel, str, bool]]:
    """Return each channel that an entry reaches, its value, and whether it was named outright.

    Those named outright come last, so that they win.
    """
    reached = []
    for entry in entries:
        typed, _, value = entry.rpartition("=")
        is_outright = bool(typed) and not re.search(r"[*?]", typed)
        reached += [(c, value.strip(), is_outright) for c in find(channels, typed or "*", option)]
    return sorted(reached, key=lambda assignment: assignment[2])


def _suits(channel: Channel, quantity: str) -> bool:
    return quantity == "voltage" or (quantity == "force") == channel.is_force


def _with_units(channels: list[Channel], entries: Sequence[str]) -> list[Channel]:
    units = {}
    for channel, unit, is_outright in _assignments(channels, entries, "--unit"):
        if parse_unit(unit) is None:
            raise InputError(f"--unit {unit!r} is not known; give one such as g, m/s2, N, lbf or V")
        if is_outright or (not channel.unit and _suits(channel, quantity_of(unit))):
            units[channel] = unit
    return [replace(channel, unit=units.get(channel, channel.unit)) for channel in channels]


def _parse_sensitivity(text: str) -> Unit:
    """Return the quantity sensed, and volts for each SI unit of it."""
    typed = _SENSITIVITY.fullmatch(text)
    unit = parse_unit(typed[2]) if typed else None
    output, _, sensed = unit.quantity.partition("/") if unit else ("", "", "")
    value = float(typed[1].replace(",", ".")) if typed else 0
    if unit and output == "voltage" and sensed in _SI_NAMES and 0 < value < math.inf:
        return Unit(sensed, value * unit.factor)
    raise InputError(f"--sensitivity {text!r} is not understood; give 100mV/g or 2.25mV/N, say")


def _calibrated(channel: Channel, sensitivity: Unit) -> Channel:
    factor = si_factor(channel.unit) / sensitivity.factor
    unit = _SI_NAMES[sensitivity.quantity]
    return replace(channel, values=_Scaled(channel.values, factor), unit=unit)


def _with_sensitivities(channels: list[Channel], entries: Sequence[str]) -> list[Channel]:
    calibrated = {}
    for channel, text, is_outright in _assignments(channels, entries, "--sensitivity"):
        sensitivity = _parse_sensitivity(text)
        is_raw = channel.frequency_hz is None and quantity_of(channel.unit) in ("", "voltage")
        if is_raw and (is_outright or _suits(channel, sensitivity.quantity)):
            calibrated[channel] = _calibrated(channel, sensitivity)
    channels = [calibrated.get(channel, channel) for channel in channels]
    forces = [channel for channel in channels if channel.unit == "N" and not channel.is_force]
    if len(forces) == 1 and not any(channel.is_force for channel in channels):
        return [replace(channel, is_force=channel is forces[0]) for channel in channels]
    return channels


def _wired_name(channel: Channel, bench: "BenchFile") -> str | None:
    """Return the bench's name for a channel. A stated ``column`` wins over any other match."""
    key, inputs = name_key(channel.name), bench.inputs()
    for name, sensor in inputs.items():
        if sensor.column and key == name_key(parse_label(sensor.column).name):
            return name
    for name, sensor in inputs.items():
        if key in map(name_key, (name, sensor.channel, bench.physical_name(sensor.channel))):
            return name
    return None


def _as_wired(
    channels: list[Channel], bench: "BenchFile", layout: Layout, notes: list[str]
) -> list[Channel]:
    sensors = dict(zip(list(bench.inputs())[1:], bench.accelerometers, strict=True))
    wired, unlisted = [], []
    for channel in channels:
        name = FORCE_CHANNEL if channel.is_force else _wired_name(channel, bench)
        if name in sensors:
            sensitivity = _parse_sensitivity(f"{sensors[name].mv_per_g}mV/g")
            if (place := sensors[name].place) is not None:
                channel = replace(channel, position_m=tuple(layout.positions_m([place])[0]))
        elif channel.is_force:
            sensitivity = _parse_sensitivity(f"{bench.force.mv_per_n}mV/N")
        else:
            unlisted.append(channel.name)
            continue
        if channel.frequency_hz is None and quantity_of(channel.unit) == "voltage":
            channel = _calibrated(channel, sensitivity)
        wired.append(replace(channel, name=name or ""))
    if all(channel.is_force for channel in wired):
        raise InputError(
            f"the bench file has none of the channels {listed(unlisted)}; "
            "give each sensor there a column with its name in this file"
        )
    if unlisted:
        notes.append(f"channels that the bench file lacks were left out: {listed(unlisted)}")
    return wired


def _with_positions(
    channels: list[Channel], entries: Sequence[str], layout: Layout
) -> list[Channel]:
    responses = [channel for channel in channels if not channel.is_force]
    places = {
        channel: layout.cells[cell]
        for channel in responses
        if channel.position_m is None and (cell := name_key(channel.name).upper()) in layout.cells
    }
    for entry in entries:
        typed, _, place = entry.rpartition("=")
        chosen = find(responses, typed, "--position") if typed else responses
        point = re.fullmatch(r"\(?\s*([-+]?\d+\.?\d*)[\s,;]+([-+]?\d+\.?\d*)\s*\)?", place.strip())
        points = layout.positions_m(
            [(float(point[1]) / 1e3, float(point[2]) / 1e3)] if point else place
        )
        if len(points) != len(chosen):
            raise InputError(
                f"--position {entry} gives {len(points)} places to {len(chosen)} sensors"
            )
        places |= {channel: (x, y) for channel, (x, y) in zip(chosen, points, strict=True)}
    return [replace(c, position_m=places.get(c, c.position_m)) for c in channels]
