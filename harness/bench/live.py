"""Levels and coherence while a measurement runs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness.bench.driver import Daq, Sink
from harness.setup import MeasurementSettings
from harness.signal.frf import Spectra


@dataclass(frozen=True)
class Reading:
    """The last second's peaks as fractions of their limits, and the median coherence so far."""

    label: str
    done_s: float
    total_s: float
    channels: tuple[str, ...]
    peak_of_limit: np.ndarray
    coherence: np.ndarray


Monitor = Callable[[Reading], None]


def watched(
    sink: Sink, monitor: Monitor, label: str, daq: Daq, settings: MeasurementSettings
) -> Sink:
    """Return a sink that also gives the monitor a reading each second."""
    rate_hz, total = settings.true_rate_hz, settings.samples
    spectra = Spectra(rate_hz, settings.window)
    driven = (spectra.frequency_hz > 0) & (spectra.frequency_hz <= settings.high_hz)
    peaks = np.zeros(len(daq.channels))

    def watch(block: np.ndarray) -> None:
        sink(block)
        second = spectra.samples // rate_hz
        spectra.add(block[0], block[1:])
        np.maximum(peaks, np.abs(block).max(axis=1), out=peaks)
        if spectra.samples // rate_hz == second and spectra.samples < total:
            return
        coherence = spectra.frf().coherence
        if coherence is not None:
            medians = np.median(coherence[:, driven], axis=1)
            times = spectra.samples / rate_hz, total / rate_hz
            monitor(Reading(label, *times, daq.channels, peaks / daq.limits, medians))
            peaks[:] = 0

    return watch
