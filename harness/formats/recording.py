"""What every reader returns and every writer takes: channels in the file's own units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from harness.formats.labels import name_key
from virtual_rig.errors import InputError

BLOCK_VALUES = 2_000_000
"""How many values of a long record are in memory at a time."""


class NoMeasurementError(InputError):
    """The file is sound, but holds something else. The message says what."""


class Values(Protocol):
    """An array, or a stand-in that reads slices from a file while it is open."""

    def __len__(self) -> int: ...
    def __getitem__(self, part: slice, /) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Channel:
    """A time record, or a complex FRF if it has ``frequency_hz``.

    ``unit`` is as the file spells it, and empty if the file has none. ``rate_doubt`` says why
    ``rate_hz`` is None although the file speaks of a rate.
    """

    name: str
    values: Values
    unit: str = ""
    rate_hz: float | None = None
    rate_doubt: str = ""
    frequency_hz: np.ndarray | None = None
    coherence: np.ndarray | None = None
    position_m: tuple[float, float] | None = None
    is_force: bool = False

    @property
    def known_rate_hz(self) -> float:
        if self.rate_hz is None:
            raise InputError(f"{self.rate_doubt or 'no sample rate is stated'}; give --rate")
        return self.rate_hz

    def shares_axis(self, other: "Channel") -> bool:
        if self.frequency_hz is not None and other.frequency_hz is not None:
            return np.array_equal(self.frequency_hz, other.frequency_hz)
        return (len(self.values), self.known_rate_hz) == (len(other.values), other.known_rate_hz)


@dataclass(eq=False)
class Recording:
    """Channels that were measured together. ``name`` tells the recordings of one file apart."""

    channels: list[Channel]
    notes: list[str] = field(default_factory=list)
    name: str = ""

    @property
    def signals(self) -> list[Channel]:
        return [channel for channel in self.channels if channel.frequency_hz is None]

    @property
    def frfs(self) -> list[Channel]:
        return [channel for channel in self.channels if channel.frequency_hz is not None]


@dataclass(frozen=True)
class Hints:
    """The user's word on what a table does not say."""

    columns: Sequence[str] = ()
    magnitude: Literal["db", "linear"] | None = None
    phase: Literal["deg", "rad"] | None = None


def check_names(channels: Sequence[Channel]) -> None:
    seen = set()
    for channel in channels:
        if name_key(channel.name) in seen:
            raise InputError(f"two channels are called {channel.name!r}; give each its own name")
        seen.add(name_key(channel.name))


def slices(length: int, channels: int = 1) -> Iterator[slice]:
    """Cut a record into consecutive blocks that are small enough to hold."""
    step = max(BLOCK_VALUES // channels, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def listed(names: Sequence[object], limit: int = 12) -> str:
    """Return names for a message."""
    shown = ", ".join(str(name)[:60] for name in names[:limit])
    return shown + (f" and {len(names) - limit} more" if len(names) > limit else "")
