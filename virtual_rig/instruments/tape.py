"""The recent past of a growing signal, addressed by sample number."""

import numpy as np


class Tape:
    """Samples ``start`` to ``stop``. All others read as zero."""

    def __init__(self, start: int = 0) -> None:
        self.start = self.stop = self._origin = start
        self._store = np.empty(0, np.float32)

    def append(self, samples: np.ndarray) -> None:
        if self.stop + len(samples) > self._origin + len(self._store):
            kept = self.read(self.start, self.stop)
            store = np.empty(2 * len(kept) + len(samples), np.float32)
            store[: len(kept)] = kept
            self._store, self._origin = store, self.start
        place = self.stop - self._origin
        self._store[place : place + len(samples)] = samples
        self.stop += len(samples)

    def read(self, start: int, stop: int) -> np.ndarray:
        """Return samples that the caller must not change."""
        if self.start <= start and stop <= self.stop:
            return self._store[start - self._origin : stop - self._origin]
        samples = np.zeros(stop - start, np.float32)
        low, high = max(start, self.start), min(stop, self.stop)
        if low < high:
            samples[low - start : high - start] = self.read(low, high)
        return samples

    def forget_before(self, index: int) -> None:
        self.start = min(max(self.start, index), self.stop)

    def forget_from(self, index: int) -> None:
        self.stop = max(min(self.stop, index), self.start)
