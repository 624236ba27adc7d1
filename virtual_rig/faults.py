"""What can go wrong with the instruments. The effects themselves are in ``instruments``."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from virtual_rig.errors import InputError
from virtual_rig.yaml_file import Settings

FaultKind = Literal[
    "unplugged",
    "clipping",
    "reversed",
    "loose_mount",
    "mains_hum",
    "dropout",
    "gain",
    "swapped",
    "bias_drift",
    "rattling_stinger",
    "overflow",
    "underflow",
    "disconnect",
]
FAULT_KINDS: tuple[FaultKind, ...] = get_args(FaultKind)

_CODES: dict[FaultKind, tuple[int, ...]] = {
    "overflow": (-200361, -200279),
    "underflow": (-200621, -200018, -200290),
    "disconnect": (-201390, -201252, -201003, -50405),
}
"""NI's errors for each fault of the chassis, the default first."""
CHASSIS_KINDS = tuple(_CODES)

_CHANNEL_IS_OPTIONAL = ("mains_hum", "dropout", "rattling_stinger", *CHASSIS_KINDS)
_DEFAULTS: dict[FaultKind, dict[str, float]] = {
    "clipping": {"size": 0.5},
    "loose_mount": {"size": 0.5, "frequency_hz": 1200.0},
    "mains_hum": {"size": 2.0, "frequency_hz": 60.0},
    "dropout": {"start_s": 1.0, "duration_s": 0.25},
    "bias_drift": {"size": 20.0},
    "rattling_stinger": {"size": 0.7},
    **{kind: {"start_s": 1.0, "code": codes[0]} for kind, codes in _CODES.items()},
}


class Fault(Settings):
    """One fault, which begins ``start_s`` after each start of the input task.

    Attributes
    ----------
    channel
        ``force``, or a sensor such as ``S3``. Without it, hum and dropouts are on every channel.
    duration_s
        Without it the fault lasts, except that a dropout ends after 0.25 s.
    size
        For ``clipping``, ``mains_hum`` and ``bias_drift``: the level, as a multiple of the
        channel's rms under 1 V rms of white drive. For ``loose_mount`` and ``rattling_stinger``:
        the rms of the chatter, as a multiple of the signal's.
    frequency_hz
        Of the mains, or of the loose mount's resonance.
    factor
        What ``gain`` multiplies the signal by.
    with_
        The other channel of a ``swapped`` pair; ``with`` in a file.
    code
        Which of NI's errors an overflow, underflow or disconnect gives. Real chassis vary.
    """

    kind: FaultKind
    channel: str | None = None
    start_s: Annotated[float, Field(ge=0, le=1e6)] = 0.0
    duration_s: Annotated[float, Field(gt=0, le=1e6)] | None = None
    size: Annotated[float, Field(gt=0, le=1e4)] | None = None
    frequency_hz: Annotated[float, Field(ge=1, le=25_000)] | None = None
    factor: Annotated[float, Field(ge=0, le=1e4)] | None = None
    with_: str | None = Field(None, alias="with")
    code: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _allow_python_spelling(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {"with" if key == "with_" else key: value for key, value in given.items()}
        return given

    @field_validator("channel", "with_")
    @classmethod
    def _spell_channel(cls, name: str | None) -> str | None:
        if name is None:
            return None
        if name.strip().lower() == "force":
            return "force"
        if sensor := re.fullmatch(r"s[\s_-]*0*([1-9]\d{0,3})", name.strip(), re.IGNORECASE):
            return f"S{sensor[1]}"
        raise ValueError(f"there is no channel {name!r}; give force, or a sensor such as S3")

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.channel is None and self.kind not in _CHANNEL_IS_OPTIONAL:
            raise ValueError(f"{self.kind} needs a channel: force, or a sensor such as S3")
        if (self.factor is None) == (self.kind == "gain"):
            raise ValueError("gain, and no other fault, needs a factor, such as 'factor: 0.5'")
        if (self.with_ is None) == (self.kind == "swapped"):
            raise ValueError("swapped, and no other fault, needs a partner, such as 'with: S4'")
        if self.with_ and self.with_ == self.channel:
            raise ValueError(f"{self.channel} cannot be swapped with itself; name another channel")
        defaults = _DEFAULTS.get(self.kind, {})
        for option in ("size", "frequency_hz", "code"):
            if getattr(self, option) is not None and option not in defaults:
                raise ValueError(f"{self.kind} takes no {option}; remove it")
        if self.code is not None and self.code not in (codes := _CODES[self.kind]):
            raise ValueError(f"code is {self.code}; choose from {', '.join(map(str, codes))}")
        given = self.model_dump(include=self.model_fields_set, exclude_none=True)
        self.__dict__.update({name: v for name, v in defaults.items() if name not in given})
        return self

    def channel_indices(self, sensors: int) -> list[int]:
        """Return the named channels' places, force being 0, refusing a sensor that is not there."""
        names = ["force", *(f"S{number}" for number in range(1, sensors + 1))]
        named = [name for name in (self.channel, self.with_) if name]
        for name in named:
            if name not in names:
                raise InputError(f"there is no channel {name}; choose force or S1 to S{sensors}")
        return [names.index(name) for name in named]
