"""The options with which ``exec`` and ``serve`` set up a virtual rig."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from virtual_rig.errors import InputError

if TYPE_CHECKING:
    from virtual_rig.rig import VirtualRig

Repeated = Annotated[tuple[str, ...], Parameter(show_default=False)]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RigOptions:
    """How the virtual rig is set up.

    Parameters
    ----------
    damage
        CELL[:MODE[:RODS]], such as FA31 (missing) or FA5:missing_rods:2. Repeat it for more.
    fault
        KIND[:CHANNEL][,KEY=VALUE...], such as unplugged:S3,start_s=2. Repeat it for more.
    alias
        NAME[=DEVICE]. Dev1 alone is the whole rig as one device, with ai0:15 and ao0:1.
    sensors
        A named set, or cells with commas between them.
    protocol
        How far the canister departs from its drawings.
    model
        A preset, or a model file or folder.
    noise
        The folder of a noise model, in place of the protocol's.
    seed
        The same seed gives the same canister, sensors and noise.
    clock
        wall keeps to real time. fast skips every wait, but sleeping gathers no samples.
    """

    damage: Repeated = ()
    fault: Repeated = ()
    alias: Repeated = ()
    sensors: str = "uniform-14"
    protocol: Literal["blind", "published", "ideal"] = "blind"
    model: str | None = None
    noise: Path | None = None
    seed: int = 0
    clock: Literal["wall", "fast"] = "wall"

    def build(self) -> "VirtualRig":
        from virtual_rig.canister.damage import parse_damage
        from virtual_rig.instruments.specs import Specs
        from virtual_rig.rig import VirtualRig

        cells = [cell for cell in re.split("[,;]", self.sensors) if cell.strip()]
        aliases = [alias.partition("=") for alias in self.alias]
        rig = VirtualRig(
            seed=self.seed,
            protocol=self.protocol,
            sensors=cells[0] if len(cells) == 1 else cells,
            model=self.model,
            noise=self.noise,
            clock="fast" if self.clock == "fast" else "wall",
            aliases={name.strip(): device.strip() or "cDAQ1" for name, _, device in aliases},
            # A script cannot read the calibration sheet, so its sensors are the nominal ones.
            specs=Specs(force_tolerance=0, accelerometer_tolerance=0),
        )
        rig.load([parse_damage(text) for listed in self.damage for text in listed.split(",")])
        rig.inject([_fault(text) for text in self.fault])
        return rig


def _fault(text: str) -> dict[str, object]:
    head, *options = text.split(",")
    kind, _, channel = head.partition(":")
    if not all("=" in option for option in options):
        raise InputError(f"--fault is {text!r}; give options as KEY=VALUE, as in gain:S3,factor=2")
    pairs = [option.split("=", 1) for option in options]
    return {"kind": kind, "channel": channel or None, **dict(pairs)}
