"""What an operator is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from harness.measurement import Problem
from virtual_rig.canister.damage import Damage
from virtual_rig.faults import Fault

TAP_WINDOW_S = 4.0


@dataclass(frozen=True)
class Loading:
    """The canister's state for one survey. Only a simulation can obey the last three."""

    damage: tuple[Damage, ...]
    survey: int
    temperature_c: float = 20.0
    faults: tuple[Fault, ...] = ()


@dataclass(frozen=True)
class Amplifier:
    on: bool


@dataclass(frozen=True)
class MountMass:
    """Put the shaker and the sensors on a rigid mass or, with None, back on the canister."""

    kg: float | None


@dataclass(frozen=True)
class Tap:
    channel: str


@dataclass(frozen=True)
class StandBy:
    """A measurement is about to start. Its number keys a simulation's random streams."""

    measurement: int


Step = Loading | Amplifier | MountMass | Tap | StandBy


class Operator(Protocol):
    """Whoever changes the canister: a person at a prompt, or the virtual rig."""

    def do(self, step: Step) -> None: ...

    def will_measure_again(self, problems: Sequence[Problem]) -> bool: ...
