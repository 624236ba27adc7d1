"""A time record's outline: its level every 10 ms, and its extremes and mean every 80 ms."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from harness.validity.clipping import piles_up, piles_up_between_ties

FRAME_S = 50 / 5120
_MIN_FRAME = 16
_FRAMES_PER_SPAN = 8
_SPANS_PER_PIECE = 48
_FEW_SPANS = 16
_FINE_STEPS = 5000
_SIDES = np.array([1, -1], np.float32)


class Outline:
    """Works in pieces of fixed length, so that nothing depends on how the record arrives.

    It keeps one value for about 36 samples. Arrays are shaped (channel, time).
    """

    def __init__(self, channels: int, rate_hz: float, *, has_hits: bool) -> None:
        self._has_hits = has_hits
        self.rate_hz, self.frame = rate_hz, max(round(FRAME_S * rate_hz), _MIN_FRAME)
        self.span = _FRAMES_PER_SPAN * self.frame
        self._below_step = np.full(channels, np.iinfo(np.uint32).max, np.uint32)
        self.piece = _SPANS_PER_PIECE * self.span
        self._changes = np.empty((channels, self.piece), np.float32)
        self._frame_mean = np.full(self.frame, 1 / (self.frame - 1), np.float32)
        self._frame_mean[-1] = 0  # That change leads into the next frame.
        self._levels: list[np.ndarray] = []
        self._sums: list[np.ndarray] = []
        self._peaks: list[np.ndarray] = []
        self._is_clipped = np.zeros(channels, bool)

    def pieces(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Take in a record, and pass it on in pieces while they are in the processor's cache."""
        for piece in _in_pieces(blocks, self.piece):
            held = piece.shape[1]
            whole = piece.astype(np.result_type(piece, np.float32), copy=False)
            if short := -held % self.span:  # A median adds no extreme.
                whole = np.pad(whole, [(0, 0), (0, short)], "median", stat_length=9)
            self._digest(whole)
            self._levels[-1] = self._levels[-1][:, : held // self.frame]
            self._sums[-1] = self._sums[-1][:, : held // self.span]
            yield piece

    @cached_property
    def levels(self) -> np.ndarray:
        """The mean change from sample to sample in each frame, which no offset affects."""
        return np.hstack(self._levels)

    @property
    def step(self) -> np.ndarray:
        """The smallest change seen between samples, which is a coarse converter's step, or 0."""
        return (self._below_step + np.uint32(1)).view(np.float32)

    @cached_property
    def means(self) -> np.ndarray:
        return np.hstack(self._sums) / self.span

    @cached_property
    def peaks(self) -> np.ndarray:
        """Each span's highest value and, negated, its lowest: (side, channel, span)."""
        return np.concatenate(self._peaks, axis=-1)

    def clipped(self) -> np.ndarray:
        """Say which channels are clipped. Slight clipping shows only over the whole record."""
        found, extremes = self._is_clipped.copy(), self.peaks.max(axis=-1)
        swings = extremes.sum(axis=0)
        # On a coarse converter, a steady signal gives many spans the same peak.
        is_fine = swings > _FINE_STEPS * self.step
        tied = (self.peaks == extremes[..., None]).sum(axis=-1) > 2
        for side, channel in np.argwhere(tied & is_fine):
            found[channel] |= piles_up(self.peaks[side, channel], swings[channel])
        return found

    def _digest(self, piece: np.ndarray) -> None:
        changes = self._changes[:, : piece.shape[1]]
        np.subtract(piece[:, 1:], piece[:, :-1], out=changes[:, :-1])
        changes[:, -1] = 0
        np.abs(changes, out=changes)
        self._levels.append(changes.reshape(len(piece), -1, self.frame) @ self._frame_mean)
        # Positive floats are ordered as their bits are, and less one a zero wraps to the top.
        below = (changes[:, : self.span].view(np.uint32) - np.uint32(1)).min(axis=1)
        np.minimum(self._below_step, below, out=self._below_step)

        spans = piece.reshape(len(piece), -1, self.span)
        self._sums.append(np.einsum("csn->cs", spans))
        starts = np.arange(0, piece.shape[1], self.span)
        highs, lows = (each.reduceat(piece, starts, axis=1) for each in (np.maximum, np.minimum))
        self._peaks.append(peaks := np.array([highs, -lows]))

        # Clipping that begins late is not at the record's extreme.
        ordered = np.sort(peaks)
        tied = (ordered[..., 2:] == ordered[..., :-2]).any(axis=-1) & ~self._is_clipped
        for side, channel in zip(*np.nonzero(tied), strict=True):
            self._is_clipped[channel] |= piles_up_between_ties(
                _SIDES[side] * spans[channel], peaks[side, channel]
            )
        # In a transient or a short record, it may all lie in one span.
        if self._has_hits or (len(self._peaks) == 1 and len(starts) < _FEW_SPANS):
            for side, channel in np.ndindex(peaks.shape[:2]):
                highest = spans[channel, peaks[side, channel].argmax()]
                self._is_clipped[channel] |= piles_up(_SIDES[side] * highest)


def _in_pieces(blocks: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    """Cut and join blocks into pieces of one size, and a last shorter one."""
    held: list[np.ndarray] = []
    room = size
    for block in blocks:
        while block.shape[1] >= room:
            yield np.hstack([*held, block[:, :room]]) if held else block[:, :room]
            block, held, room = block[:, room:], [], size
        if block.shape[1]:
            held.append(block.copy())  # Its array may be used again.
            room -= block.shape[1]
    if held:
        yield np.hstack(held)
