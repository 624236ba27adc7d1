"""Callers' arguments, checked as strictly as the C library's bindings check them."""

import ctypes
import operator
from numbers import Integral
from typing import Any

import numpy as np
from nidaqmx import constants as ni

from virtual_rig.chassis.refusals import Code, DaqError


def whole_number(value: object) -> int:
    """Refuse a count such as ``rate * seconds``, which would fail on the real driver too."""
    if not isinstance(value, Integral):
        raise ctypes.ArgumentError(f"TypeError: {value!r} cannot be interpreted as an integer")
    return int(value)


def real_number(value: Any) -> float:
    """Refuse text, which ``float`` would read."""
    try:
        return ctypes.c_double(value).value
    except TypeError as error:
        raise ctypes.ArgumentError(f"TypeError: {error}") from None


def property_value(value: Any, annotation: object) -> object:
    """Convert a value for a field of this type, as nidaqmx does before it sets a property."""
    if annotation is float:
        return ctypes.c_double(value).value
    if annotation in (int, int | None):
        return operator.index(value)
    if annotation is str and not isinstance(value, str):
        raise TypeError(f"{value!r} is not a string")
    return value


def as_channels(array: np.ndarray, channels: int, samples: int, layout: int) -> np.ndarray:
    """Return a (channel, sample) view of the front of a flat or shaped array."""
    if not isinstance(array, np.ndarray) or array.dtype != np.float64:
        raise ctypes.ArgumentError("TypeError: array must have data type float64")
    if not array.flags.c_contiguous:
        raise ctypes.ArgumentError("TypeError: array must have flags ['C_CONTIGUOUS']")
    if array.size < channels * samples:
        raise DaqError("Buffer is too small to fit the data.", Code.READ_BUFFER_TOO_SMALL)
    front = array.reshape(-1)[: channels * samples]
    if layout == ni.FillMode.GROUP_BY_SCAN_NUMBER.value:
        return front.reshape(samples, channels).T
    return front.reshape(channels, samples)
