"""How far a simulated canister departs from the drawings, and how much it drifts."""

from typing import Annotated, Literal

from pydantic import Field

from virtual_rig.errors import InputError
from virtual_rig.yaml_file import Settings

Fraction = Annotated[float, Field(ge=0, le=0.5)]
ProtocolName = Literal["blind", "published", "ideal"]


class AsBuilt(Settings):
    """Half-widths of the uniform spread between canisters, as fractions of the nominal value."""

    fine_mesh: bool = True
    modulus: Fraction = 0.01
    damping: Fraction = 0.2
    nose: Fraction = 0.2
    each_nose: Fraction = 0.2


class Drift(Settings):
    """Standard deviations of the change between two surveys; the gain's is for each survey."""

    modulus: Annotated[float, Field(ge=0, le=0.05)] = 0.002
    each_nose: Annotated[float, Field(ge=0, le=0.3)] = 0.05
    sensor_mm: Annotated[float, Field(ge=0, le=25)] = 2.0
    gain_db: Annotated[float, Field(ge=0, le=3)] = 0.1


class Protocol(Settings):
    """Everything that separates a simulated measurement from the nominal model."""

    name: ProtocolName
    as_built: AsBuilt = AsBuilt(fine_mesh=False, modulus=0, damping=0, nose=0, each_nose=0)
    drift: Drift = Drift(modulus=0, each_nose=0, sensor_mm=0, gain_db=0)
    scatter: Literal["common", "per_mode", "none"] = "none"
    scatter_scale: Annotated[float, Field(ge=0, le=10)] = 1.0


PROTOCOLS = {
    "blind": Protocol(name="blind", as_built=AsBuilt(), drift=Drift(), scatter="common"),
    "published": Protocol(name="published", scatter="per_mode"),
    "ideal": Protocol(name="ideal"),
}


def find_protocol(protocol: str | Protocol) -> Protocol:
    if isinstance(protocol, Protocol):
        return protocol
    try:
        return PROTOCOLS[protocol.lower()]
    except KeyError:
        raise InputError(
            f"there is no protocol {protocol!r}; choose from {', '.join(PROTOCOLS)}"
        ) from None
