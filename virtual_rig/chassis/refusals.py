"""Errors with NI's codes. The wording is our own."""

from nidaqmx.error_codes import DAQmxErrors as Code
from nidaqmx.errors import DaqError

__all__ = ["Code", "DaqError", "not_simulated", "unsupported_value"]


def not_simulated(what: str) -> DaqError:
    return DaqError(
        f"{what} is not simulated by the virtual rig.",
        Code.OPERATION_NOT_SUPPORTED_ON_SIMULATED_DEVICE,
    )


def unsupported_value(name: str, value: object, allowed: str) -> DaqError:
    return DaqError(
        "Requested value is not a supported value for this property.\n\n"
        f"Property: {name}\nRequested Value: {value}\nPossible Values: {allowed}",
        Code.INVALID_ATTRIBUTE_VALUE,
    )
