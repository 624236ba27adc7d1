"""One signal through many long filters, by partitioned overlap-save."""

import numpy as np
from scipy import fft

PARTITION = 4096
SHORT_HOP = PARTITION
LONG_HOP = 3 * PARTITION
"""Cheaper for each sample, where the drive is known that far ahead."""


class Convolver:
    """Keeps no signal, so that any stretch can be computed, or computed again, on its own."""

    def __init__(self, impulse_responses: np.ndarray) -> None:
        self.channels, self.taps = impulse_responses.shape
        # SciPy transforms four rows at once in about the time of one and a half.
        spare = -self.channels % 4
        rows = np.pad(impulse_responses, ((0, spare if spare < 3 else 0), (0, 0)))
        self._partitions = rows.reshape(len(rows), -1, PARTITION).swapaxes(0, 1)
        self._spectra: dict[int, np.ndarray] = {}

    def filter(self, signal: np.ndarray) -> np.ndarray:
        """Return (channel, sample) for what follows the first ``taps`` samples: a hop at most."""
        count = len(signal) - self.taps
        size = PARTITION + (SHORT_HOP if count <= SHORT_HOP else LONG_HOP)
        if size not in self._spectra:
            self._spectra[size] = fft.rfft(self._partitions, size)
        filters = self._spectra[size]
        frames = np.zeros((len(filters), size), np.float32)
        for frame, start in zip(frames[::-1], range(0, self.taps, PARTITION), strict=True):
            frame[: PARTITION + count] = signal[start : start + PARTITION + count]
        spectra = fft.rfft(frames)
        total = filters[0] * spectra[0]
        for partition, spectrum in zip(filters[1:], spectra[1:], strict=True):
            total += partition * spectrum
        return fft.irfft(total, size, overwrite_x=True)[: self.channels, PARTITION:][:, :count]
