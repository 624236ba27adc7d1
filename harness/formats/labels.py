"""Channel names and column headings, such as ``S1 [g]``, ``force_N`` or ``Time / ms``."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from harness.formats.units import is_unit, quantity_of

_NUMBER = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_POSITION = re.compile(rf"\s*@ x=({_NUMBER}) y=({_NUMBER}) m", re.I)
_BRACKETED = re.compile(r"(.*?)\s*(?:\[(.*)\]|\{(.*)\})")
_SEPARATOR = re.compile(r"\s*\(|\s*[/,]\s*|\s+in\s+|[\s_]+")
_FORCE = re.compile(
    r"f\d?|input|ref(erence)?|load|.*(force|kraft|hammer|excitation|loadcell|impact).*|exc"
)
_TIME = re.compile(
    r"t|tvec|xvalue|sec(onds)?|zeit|temps|tiempo|tempo|cas|datetime"
    r"|(elapsed|rel|relative|absolute)?time(s|stamps?|domain|axis|vec|vector|base|plot|data)?\d*"
)
_FREQUENCY = re.compile(
    r"f|fvec|hz|omega|(freq|frq|frec|frek)(s|uency|uencies|uenz|uence|uencia|uenza|venca)?"
    r"(domain|axis|vec|vector|lines|plot)?\d*"
)
_PLOT = re.compile(r"(.*[)\]])( - .+)")
_FULL_WIDTH = str.maketrans("（）［］", "()[]")
_FORMULA_STARTS = ("=", "+", "-", "@")


class Label(NamedTuple):
    name: str
    unit: str = ""
    position_m: tuple[float, float] | None = None

    def __str__(self) -> str:
        """Return a heading that ``parse_label`` reads back and no spreadsheet runs."""
        text = "'" * self.name.startswith(_FORMULA_STARTS) + self.name
        if self.position_m is not None:
            text += " @ x={:.6g} y={:.6g} m".format(*self.position_m)
        return f"{text} [{self.unit}]" if self.unit else text


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Return what two spellings of one name have in common. ``1-Z`` and ``1+Z`` stay apart."""
    letters = unicodedata.normalize("NFKD", name).casefold()
    return re.sub(r"[\s_\u0300-\u036f]|-(?![xyz]\b)", "", letters)


def names_force(name: str) -> bool:
    return bool(_FORCE.fullmatch(name_key(name)))


def names_time(name: str) -> bool:
    return bool(_TIME.fullmatch(name_key(name)))


def names_frequency(name: str) -> bool:
    return bool(_FREQUENCY.fullmatch(name_key(name)))


def names_axis(heading: str) -> bool:
    name = parse_label(heading).name
    return names_time(name) or names_frequency(name)


@lru_cache(maxsize=4096)
def parse_label(heading: str) -> Label:
    text = re.sub(r"\s", " ", heading[:300].translate(_FULL_WIDTH)).strip().removeprefix("'")
    position_m = None
    if place := _POSITION.search(text):
        position_m, text = (float(place[1]), float(place[2])), _POSITION.sub("", text)
    # A LabVIEW graph puts the plot's name last: "Frequency (kHz) - Plot 0".
    if (plot := _PLOT.fullmatch(text)) and (label := parse_label(plot[1])).unit:
        return Label(label.name + plot[2], label.unit, position_m)
    if bracketed := _BRACKETED.fullmatch(text):
        unit = (bracketed[2] or bracketed[3] or "").strip()
        if not unit.isdigit():
            return Label(bracketed[1], unit, position_m)
    for separator in _SEPARATOR.finditer(text):
        name, rest = text[: separator.start()], text[separator.end() :]
        if "(" in separator[0]:
            rest = rest.removesuffix(")")
        is_marked = separator[0].strip(" _") != ""
        if rest and not rest.isdigit() and is_unit(rest) and (is_marked or _suits(name, rest)):
            return Label(name, rest, position_m)
    return Label(text, "", position_m)


def _suits(name: str, suffix: str) -> bool:
    """A bare suffix may be part of the name: ``acc_N`` may face north."""
    quantity = quantity_of(suffix)
    if quantity == "time":
        return names_time(name)
    if quantity == "force":
        return names_force(name) or suffix.casefold() == "lbf"
    return quantity not in ("voltage", "displacement", "pressure") or suffix.casefold() == "mv"
