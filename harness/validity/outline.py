"""A time record's outline: its level every 10 ms, and its extremes and mean every 80 ms."""

from functools import cached_property

import numpy as np

from harness.validity.clipping import piles_up, piles_up_between_ties

FRAME_S = 50 / 5120
_MIN_FRAME = 16
_FRAMES_PER_SPAN = 8
_SPANS_PER_PIECE = 32
_FINE_STEPS = 5000
_SIDES = np.array([1, -1], np.float32)


class Outline:
    """Works in pieces of fixed length, so that nothing depends on how the record arrives.

    It keeps one value for about 36 samples. Arrays are shaped (channel, time).
    """

    def __init__(self, channels: int, rate_hz: float) -> None:
        self.rate_hz, self.frame = rate_hz, max(round(FRAME_S * rate_hz), _MIN_FRAME)
        self.span = _FRAMES_PER_SPAN * self.frame
        self.step = np.full(channels, np.inf, np.float32)
        """The smallest change seen between samples: a coarse converter's step."""
        self._piece = np.empty((channels, _SPANS_PER_PIECE * self.span), np.float32)
        self._changes = np.empty_like(self._piece)
        self._held, self._offsets = 0, np.empty((channels, 0))
        self._energies: list[np.ndarray] = []
        self._sums: list[np.ndarray] = []
        self._peaks: list[np.ndarray] = []
        self._records = np.full((2, channels), -np.inf, np.float32)
        self._record_spans = np.zeros((2, channels, self.span), np.float32)
        self._is_clipped = np.zeros(channels, bool)

    def add(self, block: np.ndarray) -> None:
        if not self._offsets.size:  # Single precision would lose a small signal on a large bias.
            self._offsets = block[:, :1].astype(np.result_type(block, np.float32))
        taken = 0
        while count := min(block.shape[1] - taken, self._piece.shape[1] - self._held):
            room = self._piece[:, self._held : self._held + count]
            np.subtract(block[:, taken : taken + count], self._offsets, out=room)
            taken, self._held = taken + count, self._held + count
            if self._held == self._piece.shape[1]:
                self._digest(self._piece)
                self._held = 0

    def finish(self) -> None:
        if self._held:
            short = -self._held % self.span
            # Padding with the median adds no extreme. Frames that hold any of it are dropped.
            held = self._piece[:, : self._held]
            self._piece[:, self._held :][:, :short] = np.median(held[:, -9:], axis=1)[:, None]
            self._digest(self._piece[:, : self._held + short])
            self._energies[-1] = self._energies[-1][:, : self._held // self.frame]
            self._sums[-1] = self._sums[-1][:, : self._held // self.span]

    @cached_property
    def levels(self) -> np.ndarray:
        """The rms change from sample to sample in each frame, which no offset affects."""
        return np.sqrt(np.hstack(self._energies) / self.frame)

    @cached_property
    def means(self) -> np.ndarray:
        return np.hstack(self._sums) / self.span

    @cached_property
    def peaks(self) -> np.ndarray:
        """Each span's highest value and, negated, its lowest: (side, channel, span)."""
        return np.concatenate(self._peaks, axis=-1)

    def clipped(self) -> np.ndarray:
        """Look for a pile of equal values at the top of many spans, or of the highest one."""
        found = self._is_clipped.copy()
        # On a coarse converter, a steady signal gives many spans the same peak.
        is_fine = self._records.sum(axis=0) > _FINE_STEPS * self.step
        for values, is_telling in ((self.peaks, is_fine), (self._record_spans, True)):
            tied = ((values == self._records[..., None]).sum(axis=-1) > 2) & is_telling
            for side, channel in np.argwhere(tied):
                found[channel] |= piles_up(values[side, channel])
        return found

    def _digest(self, piece: np.ndarray) -> None:
        changes = self._changes[:, : piece.shape[1]]
        np.subtract(piece[:, 1:], piece[:, :-1], out=changes[:, :-1])
        changes[:, self.frame - 1 :: self.frame] = 0
        frames = changes.reshape(len(piece), -1, self.frame)
        self._energies.append(np.einsum("cfs,cfs->cf", frames, frames))
        some = np.abs(changes[:, :: self.frame])
        np.minimum(self.step, np.where(some > 0, some, np.inf).min(axis=1), out=self.step)

        spans = piece.reshape(len(piece), -1, self.span)
        self._sums.append(spans @ np.ones(self.span, np.float32))
        peaks = np.stack([spans.max(axis=-1), -spans.min(axis=-1)])
        self._peaks.append(peaks)
        side, channel = np.nonzero(peaks.max(axis=-1) > self._records)
        highest = peaks[side, channel].argmax(axis=-1)
        self._records[side, channel] = peaks[side, channel, highest]
        self._record_spans[side, channel] = _SIDES[side, None] * spans[channel, highest]

        # Clipping that begins late is not at the record's extreme.
        ordered = np.sort(peaks)
        for side, channel in np.argwhere((ordered[..., 2:] == ordered[..., :-2]).any(axis=-1)):
            if not self._is_clipped[channel]:
                self._is_clipped[channel] = piles_up_between_ties(
                    _SIDES[side] * spans[channel], peaks[side, channel]
                )
