"""What the user can say where a measurement file cannot."""

import math
import re
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from harness.formats.recording import Hints
from virtual_rig.canister.layout import Layout
from virtual_rig.errors import InputError

if TYPE_CHECKING:
    from harness.bench import BenchFile

_CHOICES = {
    "magnitude": ("db", "linear"),
    "phase": ("deg", "rad"),
    "excitation": ("random", "impact"),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read measurement files. Each option is needed only where a file does not say.

    Parameters
    ----------
    force
        The force channel of time records.
    rate
        Samples a second.
    bench
        A bench file that gives the channels' names, sensitivities and positions.
    channel
        Use only this response. Repeat it for more, or give a pattern such as "S*".
    columns
        Headings for all columns of a text table or an array, as in "time [ms],force,S1".
    unit
        A channel's unit, as in S1=g. A bare unit goes to all channels that have none.
    sensitivity
        For channels in volts, as in S1=100mV/g. A bare one goes to all channels that it suits.
    position
        A sensor's place, as in S1=FA5 or S1=120,-40 (mm), or a named set such as uniform-14.
    magnitude
        How a table's magnitudes are given.
    phase
        How a table's phases are given.
    window
        Seconds in each segment of a time record. The default is 0.44, or one hammer hit.
    excitation
        How the structure was driven. The default is what the force shows.
    """

    force: str | None = None
    rate: float | None = None
    bench: Path | None = None
    channel: list[str] | None = None
    columns: str | None = None
    unit: list[str] | None = None
    sensitivity: list[str] | None = None
    position: list[str] | None = None
    magnitude: Literal["db", "linear"] | None = None
    phase: Literal["deg", "rad"] | None = None
    window: float | None = None
    excitation: Literal["random", "impact"] | None = None

    def __post_init__(self) -> None:
        for name in ("channel", "unit", "sensitivity", "position"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, [value])
        for name in ("rate", "window"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"--{name} is {value:g}; give a positive number")
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(f"--{name} is {value!r}; give {' or '.join(choices)}")


@dataclass(frozen=True, kw_only=True)
class Reading(ReadOptions):
    """The options, with the basket that positions refer to."""

    layout: Layout = field(default_factory=Layout)

    @classmethod
    def of(cls, options: ReadOptions | None, layout: Layout | None = None) -> "Reading":
        given = {f.name: getattr(options, f.name) for f in fields(ReadOptions)} if options else {}
        return cls(**given, layout=layout or Layout())

    @property
    def hints(self) -> Hints:
        headings = re.split("[,;]", self.columns) if self.columns else ()
        return Hints(headings, self.magnitude, self.phase)

    @cached_property
    def bench_file(self) -> "BenchFile | None":
        if self.bench is None:
            return None
        from harness.bench import load_bench

        return load_bench(self.bench)
