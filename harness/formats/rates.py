"""Sample rates from rounded intervals and time columns. A doubtful rate is never used."""

import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from harness.formats.labels import name_key, parse_label
from harness.formats.recording import Values, slices
from harness.formats.units import quantity_of, si_factor

LIKELY_HZ = (99, 1e7)
"""A rate outside these has probably lost its unit, or some of its digits."""

_AGREEMENT = 2e-4
_WORST_TOLERANCE = 2e-3
_USUAL_HZ = np.array(
    [odd * 2**twos * 5**fives for odd in (1, 3) for twos in range(24) for fives in range(10)]
    + [11_025, 22_050, 44_100, 88_200],
    float,
)
_RATE_NAME = re.compile(
    r"fs|sr|rate|srate|abtastrate|.*(sampl(e|ing)|scan)(rate|freq|frequency)", re.I
)
_INTERVAL_NAME = re.compile(r"dt|deltat|timestep|tinterval|sampl(e|ing)(interval|period)", re.I)


class Rate(NamedTuple):
    """One statement of a rate. ``hz`` is NaN if the source shows that there is no steady one."""

    hz: float
    source: str
    tolerance: float = 1e-7


def from_interval(interval: float, source: str, error: float = 0.0, unit: str = "") -> Rate | None:
    """An interval of 1 s is what programs write when they were not told."""
    if quantity_of(unit) not in ("", "time"):
        return Rate(math.nan, f"{source} is in {unit!r}, an unknown unit of time")
    if not 0 < (interval_s := interval * si_factor(unit)) < math.inf or interval_s == 1:
        return None
    return Rate(1 / interval_s, source, max(error / interval, 1e-7))


def from_setting(heading: str, value: float, error: float = 0.0) -> Rate | None:
    """Return the rate that a setting such as ``Sample rate (kHz)`` or ``dt`` gives, if any."""
    label = parse_label(re.sub(r"(?<=[a-z])Hz$", " Hz", heading))
    name, source, rate = name_key(label.name), f"the header's {label.name}", None
    if _RATE_NAME.fullmatch(name) and 0 < value < math.inf:
        if quantity_of(label.unit) not in ("", "frequency"):
            return Rate(math.nan, f"{source} is in {label.unit!r}, an unknown unit of frequency")
        rate = Rate(value * si_factor(label.unit), source)
    elif _INTERVAL_NAME.fullmatch(name) or (name == "ts" and value < 1):
        rate = from_interval(value, source, error, label.unit)
    if rate and rate.hz < LIKELY_HZ[0]:
        return Rate(math.nan, f"{source} gives only {rate.hz:g} Hz, so may be in another unit")
    return rate


def from_settings(settings: Mapping[str, object]) -> Rate | None:
    """Return the first rate among named values, or the news that they disagree."""
    found = []
    for heading, value in settings.items():
        if isinstance(value, str) and re.fullmatch(r"\d+(\.\d*)?", value.strip()):
            value = float(value)
        if isinstance(value, int | float | np.integer | np.floating):
            found.append(from_setting(heading, float(value)))
    hz, remark = settle(found)
    return next(filter(None, found), None) if hz or not remark else Rate(math.nan, remark)


def rounding_error(printed: str) -> float:
    """Return half of a number's last digit. A short one such as 0.001 was typed, so is exact."""
    _, digits, exponent = Decimal(printed).as_tuple()
    is_rounded = len(digits) >= 3 or re.fullmatch(r"\d*\.\d{6,}", printed)
    return 10.0 ** int(exponent) / 2 if is_rounded else 0.0


def from_times(times: Values, unit: str = "") -> Rate | None:
    """Return the rate of a time column, allowing for the digits that it was saved with."""
    count = len(times)
    if count < 2:
        return None
    last = times[max(count - 200, 0) : count]
    start, end = float(times[0:1][0]), float(last[-1])
    step = (end - start) / (count - 1)
    if not 0 < step < math.inf:
        return Rate(math.nan, "the time column does not rise from its first row to its last")
    worst, worst_row = 0.0, 0
    for part in slices(count):
        stray = np.abs(times[part] - (start + step * np.arange(part.start, part.stop)))
        row = int(stray.argmax())
        if not stray[row] <= worst and not math.isnan(worst):
            worst, worst_row = float(stray[row]), part.start + row
    if not worst <= max(0.3 * step, _resolution(last, step)):
        return Rate(math.nan, f"the time column has a gap or jump near sample {worst_row + 1}")
    return from_interval(step, "the time column", 2 * worst / (count - 1), unit)


def _resolution(times: np.ndarray, step: float) -> float:
    """Return the last digit's size, if it is too coarse to show each step as it is."""
    resolution = 2 * float(np.spacing(times[-1]))
    for decimals in range(7):
        scaled = times.astype(float) * 10**decimals
        if np.abs(scaled - scaled.round()).max() < 1e-3:
            uneven = np.count_nonzero(np.diff(scaled.round(), 2)) > 2
            return max(resolution, 1.01 * 10.0**-decimals * (uneven or step < 10.0**-decimals / 2))
    return resolution


def settle(statements: Sequence[Rate | None]) -> tuple[float | None, str]:
    """Return the rate that all statements allow, or None, and what the user should know."""
    rates = sorted((rate for rate in statements if rate), key=lambda rate: rate.tolerance)
    if not rates:
        return None, ""
    best = rates[0]
    for rate in rates:
        if math.isnan(rate.hz):
            return None, rate.source
    for rate in rates[1:]:
        if abs(best.hz / rate.hz - 1) > _AGREEMENT + best.tolerance + rate.tolerance:
            return None, (
                f"the sample rate is {best.hz:.6g} Hz by {best.source} "
                f"but {rate.hz:.6g} Hz by {rate.source}"
            )
    usual = _USUAL_HZ[abs(best.hz - _USUAL_HZ) <= best.tolerance * _USUAL_HZ]
    if len(usual) > 1 or (not len(usual) and best.tolerance > _WORST_TOLERANCE):
        return None, (
            f"{best.source} has too few digits to fix the sample rate, "
            f"which is {best.hz:.6g} Hz ± {best.tolerance:.1%}"
        )
    hz = float(usual[0]) if len(usual) else best.hz
    if best.tolerance > _AGREEMENT and not math.isclose(hz, best.hz):
        return hz, f"{best.source} is rounded: its {best.hz:.6g} Hz was read as {hz:g} Hz"
    return hz, ""
