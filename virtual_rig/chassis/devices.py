"""What is in which slot, and the names of devices, channels and terminals."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from virtual_rig.chassis.refusals import Code, DaqError, unsupported_value
from virtual_rig.errors import InputError

Direction = Literal["ai", "ao"]

CHASSIS = "cDAQ1"
CHASSIS_SLOT = 0
SLOTS: dict[Direction, tuple[int, ...]] = {"ai": (1, 2, 3, 4), "ao": (5,)}
CHANNELS_IN_MODULE: dict[Direction, int] = {"ai": 4, "ao": 2}
LIMIT_V: dict[Direction, float] = {"ai": 5.0, "ao": 4.24264068712}
ENGINES: dict[Direction, tuple[str, ...]] = {"ai": ("te0", "te1"), "ao": ("ao",)}
IEPE_CURRENT_A = 0.002

MASTER_CLOCK_HZ = 13_107_200
MAX_RATE_HZ = 51_200.0
MAX_DIVISOR = 31
MIN_RATE_HZ = MAX_RATE_HZ / MAX_DIVISOR

TERMINALS = (
    "PFI0",
    "PFI1",
    *(
        f"{engine}/{signal}"
        for engine in ("ai", "te0", "te1", "ao")
        for signal in ("StartTrigger", "SampleClock", "SampleClockTimebase", "SyncPulse")
    ),
)


def true_rate_hz(requested_hz: float) -> float:
    """Return the next rate at or above the one requested, of those that the modules have."""
    if not 0 < requested_hz <= MAX_RATE_HZ:
        raise unsupported_value("samp_clk_rate", requested_hz, f"up to {MAX_RATE_HZ:g}")
    # A rate copied from the table with two decimals, such as 1706.67, must not move on.
    return MAX_RATE_HZ / int(min(MAX_RATE_HZ / requested_hz + 1e-4, MAX_DIVISOR))


@dataclass(frozen=True)
class Device:
    """The chassis or a module. ``merged`` is an alias of the chassis that has all the channels."""

    name: str
    slot: int
    chassis: str = CHASSIS
    merged: bool = False

    def sockets(self, direction: Direction) -> list[int]:
        """Return the numbers, counted through the chassis, of this device's channels."""
        size = CHANNELS_IN_MODULE[direction]
        return [
            place * size + channel
            for place, slot in enumerate(SLOTS[direction])
            for channel in range(size)
            if self.merged or slot == self.slot
        ]

    def channel_names(self, direction: Direction) -> list[str]:
        return [f"{self.name}/{direction}{n}" for n in range(len(self.sockets(direction)))]

    def modules(self) -> list["Device"]:
        slots = (*SLOTS["ai"], *SLOTS["ao"])
        return [Device(f"{self.chassis}Mod{slot}", slot, self.chassis) for slot in slots]


@dataclass(frozen=True)
class PhysicalChannel:
    name: str
    device: Device
    direction: Direction
    socket: int

    @property
    def slot(self) -> int:
        return SLOTS[self.direction][self.socket // CHANNELS_IN_MODULE[self.direction]]


class Names:
    """Finds things by name in any letter case, as NI's driver does."""

    def __init__(self, aliases: Mapping[str, str]) -> None:
        chassis = Device(CHASSIS, CHASSIS_SLOT)
        self._devices = {d.name.lower(): d for d in (chassis, *chassis.modules())}
        self.listed = [device.name for device in self._devices.values()]
        targets = dict(self._devices)
        for alias, target in aliases.items():
            if not re.fullmatch(r"[\w-]+", alias) or alias.lower() in self._devices:
                raise InputError(f"{alias!r} cannot be an alias; give a new name such as Dev1")
            if target.lower() not in targets:
                choices = ", ".join(device.name for device in targets.values())
                raise InputError(f"there is no device {target!r}; choose from {choices}")
            if slot := targets[target.lower()].slot:
                added = [Device(alias, slot)]
            else:
                merged = Device(alias, CHASSIS_SLOT, alias, merged=True)
                added = [merged, *merged.modules()]
            self._devices |= {device.name.lower(): device for device in added}
            self.listed += [device.name for device in added]

    def device(self, name: str) -> Device:
        try:
            return self._devices[name.strip(" /").lower()]
        except KeyError:
            raise DaqError(
                f"Device identifier is invalid.\n\nDevice Specified: {name}\n"
                f"Suggested Device(s): {', '.join(self.listed)}",
                Code.INVALID_DEVICE_ID,
            ) from None

    def channel(self, name: str) -> PhysicalChannel:
        device_name, _, channel = name.strip(" /").partition("/")
        device = self.device(device_name)
        proper = f"{device.name}/{channel.lower()}"
        for direction in SLOTS:
            names = device.channel_names(direction)
            if proper in names:
                socket = device.sockets(direction)[names.index(proper)]
                return PhysicalChannel(proper, device, direction, socket)
        raise DaqError(
            f"Physical channel specified does not exist on this device.\n\nChannel: {name}",
            Code.PHYSICAL_CHAN_DOES_NOT_EXIST,
        )

    def terminal(self, name: str) -> str:
        """Return a terminal's name on the chassis, such as ``te0/StartTrigger``."""
        device_name, _, signal = name.strip()[1:].partition("/")
        if not name.strip().startswith("/"):
            device_name, signal = CHASSIS, name.strip()
        device = self._devices.get(device_name.lower())
        for terminal in TERMINALS:
            if device and device.slot == CHASSIS_SLOT and terminal.lower() == signal.lower():
                return terminal
        raise DaqError(
            f"Source terminal to be routed could not be found on the device: {name}\n\n"
            f"Terminals are on the chassis, such as /{CHASSIS}/ai/StartTrigger.",
            Code.INVALID_ROUTING_SOURCE_TERMINAL_NAME_ROUTING,
        )
