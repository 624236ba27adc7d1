"""Units as labs spell them."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

STANDARD_GRAVITY = 9.80665
_POUND_FORCE_N = 0.45359237 * STANDARD_GRAVITY


class Unit(NamedTuple):
    """A value times ``factor`` is in SI. A ratio's quantity reads ``acceleration/force``."""

    quantity: str
    factor: float


_PER_SECOND_SQUARED = ("/s2", "/s/s", "/sec2", "s-2", "s2", "ps2")
_LENGTHS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "in": 0.0254, "ft": 0.3048}
_SPELLINGS: dict[str, dict[str, float]] = {
    "acceleration": {
        **dict.fromkeys(["g", "gs", "gn", "g's"], STANDARD_GRAVITY),
        "mg": STANDARD_GRAVITY / 1000,
        **{name + per: size for name, size in _LENGTHS.items() for per in _PER_SECOND_SQUARED},
    },
    "force": {
        **dict.fromkeys(["n", "newton", "newtons"], 1.0),
        **dict.fromkeys(["lbf", "lb", "lbs", "pound", "pounds"], _POUND_FORCE_N),
        **{"kn": 1e3, "dan": 10.0, "mn": 1e-3, "kgf": STANDARD_GRAVITY},
    },
    "voltage": {"v": 1.0, "volt": 1.0, "volts": 1.0, "mv": 1e-3, "millivolts": 1e-3},
    "velocity": {name + per: size for name, size in _LENGTHS.items() for per in ("/s", "/sec")},
    "displacement": _LENGTHS,
    "pressure": {"pa": 1.0, "kpa": 1e3},
    "time": {
        **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
        **{"ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3, "ns": 1e-9, "min": 60.0},
        **dict.fromkeys(["us", "usec", "microseconds"], 1e-6),
    },
    "frequency": {
        **{"hz": 1.0, "hertz": 1.0, "1/s": 1.0, "khz": 1e3, "cpm": 1 / 60},
        **dict.fromkeys(["s/s", "sa/s", "sps", "samples/s", "samples/sec"], 1.0),
        **dict.fromkeys(["ks/s", "ksa/s", "ksps"], 1e3),
        **dict.fromkeys(["rad/s", "rad/sec", "rads"], 1 / math.tau),
    },
    "angle": {
        **dict.fromkeys(["deg", "deg.", "degree", "degrees", "°", "grad"], math.pi / 180),
        **dict.fromkeys(["rad", "radian", "radians"], 1.0),
    },
    "share": {"%": 0.01},
    "temperature": dict.fromkeys(["°c", "degc", "°f", "degf"], 1.0),
    "acceleration/force": {"1/kg": 1.0, "kg-1": 1.0},
}
_UNITS = {
    spelling: Unit(quantity, factor)
    for quantity, spellings in _SPELLINGS.items()
    for spelling, factor in spellings.items()
}
_NO_UNIT = {"", "none", "-", "1", "eu", "eu/eu", "unknown", "a.u.", "au", "n/a", "lin", "linear"}
_DECIBELS = re.compile(r"\bdb\b[\s,]*(?:(?:ref?\b[.:]?|/)\s*(?:1(?:\.0*)?(?![\d./e])\s*)?)?", re.I)


@lru_cache(maxsize=4096)
def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().replace("μ", "u").replace("−", "-")
    text = re.sub(r"(?<=/s)\ufffd", "2", text)  # Libraries lose a Latin-1 superscript.
    text = re.sub(r"^\(1/(\w+)\)\s*\*\s*(.+)", r"\2/\1", text)
    return re.sub(r"[\s^*·()\[\]{}_]", "", text.replace(" per ", "/"))


def is_stated(text: str) -> bool:
    return _plain(text) not in _NO_UNIT


def parse_unit(text: str) -> Unit | None:
    """Return the meaning of ``g``, ``m/s²``, ``mV/lbf`` and the like, or None."""
    plain = _plain(text)
    if plain in _UNITS:
        return _UNITS[plain]
    for slash in re.finditer("/", plain):
        above, below = _UNITS.get(plain[: slash.start()]), _UNITS.get(plain[slash.end() :])
        if above and below:
            return Unit(f"{above.quantity}/{below.quantity}", above.factor / below.factor)
    return None


def quantity_of(text: str) -> str:
    """Return what a unit measures. An unknown unit stands for itself, and none gives ''."""
    unit = parse_unit(text)
    return unit.quantity if unit else _plain(text) if is_stated(text) else ""


def si_factor(text: str) -> float:
    unit = parse_unit(text)
    return unit.factor if unit else 1.0


def split_decibels(text: str) -> tuple[bool, str]:
    """Return whether a unit such as ``dB re 1 g/N`` is in decibels, and the unit beneath."""
    beneath, count = _DECIBELS.subn("", text)
    return count > 0, beneath.strip(" ,")


def is_unit(text: str) -> bool:
    """Say whether a piece of a heading is a unit rather than part of the name."""
    return bool(parse_unit(text)) or bool(_DECIBELS.match(text.strip("[( "))) or not is_stated(text)
