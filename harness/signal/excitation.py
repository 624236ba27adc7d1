"""Drive signals for the shaker, made piece by piece so that memory does not grow with duration."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.fft

from harness.setup import MeasurementSettings
from harness.signal.frf import Taper

CREST_FACTOR = 4.0
RAMP_S = 0.2
BURST_FRACTION = 0.6
_NOISE_FRAME = 16_384


@dataclass(frozen=True)
class Drive:
    """A signal in volts that starts and ends at zero and never passes ``CREST_FACTOR`` x rms."""

    settings: MeasurementSettings
    rms_v: float
    rng: np.random.Generator

    def blocks(self, size: int) -> Iterator[np.ndarray]:
        """Yield blocks without end: the drive, then silence."""
        total, ramp = self.settings.samples, RAMP_S * self.settings.true_rate_hz
        pieces = _SIGNALS[self.settings.drive](self.settings, self.rng)
        for start, block in zip(itertools.count(0, size), _reblock(pieces, size)):
            volts = self.rms_v * np.clip(block, -CREST_FACTOR, CREST_FACTOR)
            if start < ramp or start + size > total - 1 - ramp:
                sample = np.arange(start, start + size)
                from_an_end = np.minimum(sample, total - 1 - sample)
                volts *= np.sin(np.pi / 2 * np.clip(from_an_end / ramp, 0, 1)) ** 2
            yield volts


def taper_for(settings: MeasurementSettings) -> Taper:
    """A window that holds a whole period or a whole burst leaks nothing, so needs no taper."""
    return "hann" if settings.drive == "random" else "boxcar"


def steady_samples(settings: MeasurementSettings) -> range:
    """Return the samples to estimate an FRF from. The ramps would break a periodic drive."""
    if settings.drive == "random":
        return range(settings.samples)
    return range(2 * settings.window, settings.samples - round(RAMP_S * settings.true_rate_hz))


def _reblock(pieces: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    held = np.empty(0)
    for piece in pieces:
        held = np.concatenate([held, piece])
        while len(held) >= size:
            yield held[:size]
            held = held[size:]


def _lines_in_band(settings: MeasurementSettings, length: int) -> int:
    return int(settings.high_hz * length / settings.true_rate_hz)


def _synthesise(lines: np.ndarray, length: int) -> np.ndarray:
    """Return a signal of unit rms from lines of unit mean square, the first being above 0 Hz."""
    return scipy.fft.irfft(np.concatenate([[0], lines]), length) * length / np.sqrt(2 * len(lines))


def _noise(settings: MeasurementSettings, length: int, rng: np.random.Generator) -> np.ndarray:
    parts = rng.standard_normal(2 * _lines_in_band(settings, length))
    return _synthesise(parts.view(complex) / np.sqrt(2), length)


def _random(settings: MeasurementSettings, rng: np.random.Generator) -> Iterator[np.ndarray]:
    # Half-overlapped sine tapers have squares that sum to one, so the noise stays stationary.
    taper = np.sin(np.pi * (np.arange(_NOISE_FRAME) + 0.5) / _NOISE_FRAME)
    frames = (np.split(taper * _noise(settings, _NOISE_FRAME, rng), 2) for _ in itertools.count())
    for (_, tail), (head, _) in itertools.pairwise(frames):
        yield tail + head


def _burst_random(settings: MeasurementSettings, rng: np.random.Generator) -> Iterator[np.ndarray]:
    phase = np.arange(settings.window) / (BURST_FRACTION * settings.window)
    gate = np.sin(np.pi / 2 * np.clip(20 * np.minimum(phase, 1 - phase), 0, 1)) ** 2
    while True:
        yield gate * _noise(settings, settings.window, rng)


def _multisine(settings: MeasurementSettings, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Take the lowest peak of several random phasings, since clipping would spoil the lines."""
    phases = rng.uniform(0, 2 * np.pi, (16, _lines_in_band(settings, settings.window)))
    periods = (_synthesise(np.exp(1j * phase), settings.window) for phase in phases)
    return itertools.repeat(min(periods, key=lambda period: np.abs(period).max()))


def _chirp(settings: MeasurementSettings, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Quadratic phase on equal lines is a linear sweep that repeats exactly."""
    count = _lines_in_band(settings, settings.window)
    phase = -np.pi * np.arange(1, count + 1) ** 2 / count
    return itertools.repeat(_synthesise(np.exp(1j * phase), settings.window))


_SIGNALS = {
    "random": _random,
    "burst_random": _burst_random,
    "multisine": _multisine,
    "chirp": _chirp,
}
