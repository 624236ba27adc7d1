"""From what was seen on the sensors to the channel at fault, and what to do about it."""

from collections.abc import Sequence

import numpy as np

from harness.measurement import FORCE_CHANNEL, Problem

_ADVICE = {
    "non_finite": "check how the data was recorded and exported",
    "unplugged": "check its cable and its IEPE power",
    "dropout": "look for a loose connector or lost data",
    "clipping": "lower the drive, or use a less sensitive sensor",
    "reversed": "check which way up it is mounted, and its wiring",
    "gain": "check its sensitivity, its unit and whether the sensor was exchanged",
    "swapped": "check which cable goes to which input",
    "loose_mount": "check that it is tight and that its cable cannot rattle",
    "rattling_stinger": "check that the stinger and the force sensor are tight",
    "unsteady": "check its cable and the stinger, and that nobody touched the rig",
    "mains_hum": "look for a ground loop or a damaged shield",
    "bias_drift": "let it settle, and look for moisture or changing temperature",
    "low_force": "check the amplifier, its gain and the stinger",
    "low_coherence": "check its cable and mounting, and that the band holds only driven lines",
}


def problem(kind: str, channel: str | None, seen: str) -> Problem:
    return Problem(kind, channel, f"{seen}; {_ADVICE[kind]}")


def blame(
    sensors: Sequence[str], affected: np.ndarray, kind: str, seen: str, force_kind: str = ""
) -> list[Problem]:
    """Name the affected sensors or, if that is all of them, the force that their FRFs share.

    One sensor's FRF cannot tell the two apart, so both are named.
    """
    if not affected.all():
        return [problem(kind, sensors[index], seen) for index in np.flatnonzero(affected).tolist()]
    force_kind = force_kind or kind
    if len(sensors) > 1:
        return [problem(force_kind, FORCE_CHANNEL, f"on every sensor, {seen}")]
    return [
        problem(kind, sensors[0], seen),
        problem(
            force_kind, FORCE_CHANNEL, f"it could equally be the cause, if {sensors[0]} is not"
        ),
    ]
