"""MATLAB files up to version 7, through SciPy."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from harness.formats.recording import Channel, Hints, Recording
from harness.formats.variables import recording_of
from virtual_rig.errors import InputError

MAX_BYTES = 2**31


def read(path: Path, hints: Hints) -> list[Recording]:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("error", scipy.io.matlab.MatReadWarning)
        variables = scipy.io.loadmat(file, simplify_cells=True)
    if any(isinstance(value, scipy.io.matlab.MatlabOpaque) for value in variables.values()):
        variables = {
            k: v for k, v in variables.items() if not isinstance(v, scipy.io.matlab.MatlabOpaque)
        }
        variables["MATLAB objects such as tables, which must be saved as plain arrays"] = None
    return [recording_of({k: v for k, v in variables.items() if not k.startswith("__")}, hints)]


def write(path: Path, channels: Sequence[Channel]) -> None:
    """Write a matrix with a column for each channel, and lists of names, units and positions."""
    first = channels[0]
    if len(first.values) * len(channels) * first.values[0:1].itemsize >= MAX_BYTES:
        raise InputError("a MAT file holds at most 2 GB in one matrix; convert to TDMS")
    matrix = np.column_stack([channel.values[:] for channel in channels])
    variables: dict[str, Any] = {
        "channel_names": np.array([channel.name for channel in channels], object),
        "units": np.array([channel.unit for channel in channels], object),
    }
    if any(channel.position_m is not None for channel in channels):
        variables["positions_m"] = [channel.position_m or (np.nan, np.nan) for channel in channels]
    if first.frequency_hz is None:
        variables |= {"data": matrix, "rate_hz": first.rate_hz}
    else:
        variables |= {"frf": matrix, "frequency_hz": first.frequency_hz}
        coherences = [channel.coherence for channel in channels if channel.coherence is not None]
        if len(coherences) == len(channels):
            variables["coherence"] = np.column_stack(coherences)
    with path.open("wb") as file:
        scipy.io.savemat(file, variables, oned_as="column")
