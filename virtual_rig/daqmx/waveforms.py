"""Samples as NI's waveform objects, which nidaqmx has from version 1.3."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from hightime import timedelta

from virtual_rig.chassis.acquisition import Acquisition
from virtual_rig.chassis.channels import Channel

_TIMING, _EXTENDED_PROPERTIES = 1, 2


def fill_waveforms(
    waveforms: Sequence[Any],
    samples: np.ndarray,
    run: Acquisition,
    channels: Sequence[Channel],
    attribute_mode: int,
) -> None:
    """Load the samples that were read last, with their start time, interval, names and units."""
    from nitypes.waveform import Timing

    first_s = (run.position - samples.shape[1]) / run.rate_hz
    for waveform, row, channel in zip(waveforms, samples, channels, strict=True):
        waveform.load_data(row)
        if attribute_mode & _TIMING and row.size:
            waveform.timing = Timing.create_with_regular_interval(
                timedelta(seconds=1 / run.rate_hz), run.started_at + timedelta(seconds=first_s)
            )
        if attribute_mode & _EXTENDED_PROPERTIES:
            waveform.channel_name, waveform.units = channel.name, channel.unit_label
