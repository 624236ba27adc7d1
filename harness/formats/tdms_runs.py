"""Slices of TDMS channels that were written in very long runs, as defragmenting leaves them.

npTDMS loads a whole run to give any slice of it, and has no public way to say where a run lies.
This is the one place that looks inside it.
"""

from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from nptdms import TdmsChannel, TdmsFile
from nptdms.common import toc_properties

from harness.formats.recording import Values

LONG_RUN = 250_000
_OTHER_LAYOUTS = sum(
    toc_properties[flag] for flag in ("kTocInterleavedData", "kTocBigEndian", "kTocDAQmxRawData")
)


@dataclass(frozen=True)
class _Runs:
    stream: BinaryIO
    dtype: np.dtype
    offsets: list[int]
    ends: np.ndarray

    def __len__(self) -> int:
        return int(self.ends[-1])

    def __getitem__(self, part: slice) -> np.ndarray:
        start, stop, _ = part.indices(len(self))
        values = np.empty(max(stop - start, 0), self.dtype)
        here = start
        while here < stop:
            run = int(np.searchsorted(self.ends, here, side="right"))
            skipped, end = here - (self.ends[run - 1] if run else 0), min(self.ends[run], stop)
            self.stream.seek(self.offsets[run] + int(skipped) * self.dtype.itemsize)
            self.stream.readinto(values[here - start : end - start])  # type: ignore[attr-defined]
            here = end
        return values


def sliceable(channel: TdmsChannel, file: TdmsFile, stream: BinaryIO) -> Values:
    """Return the channel, or a stand-in if it has long runs of plain, unscaled numbers."""
    if len(channel) < LONG_RUN or channel._scaling is not None:
        return channel
    offsets: list[int] = []
    lengths: list[int] = []
    for segment in file._reader._segments:
        own = segment.get_segment_object(channel.path)
        if own is None or not own.has_data or not segment.num_chunks:
            continue
        if segment.toc_mask & _OTHER_LAYOUTS or segment.final_chunk_lengths_override is not None:
            return channel
        if not offsets and own.number_values < LONG_RUN:
            return channel
        stored = [item for item in segment.ordered_objects if item.has_data]
        sizes = [item.data_size for item in stored]
        first = segment.data_position + sum(sizes[: stored.index(own)])
        offsets += [first + chunk * sum(sizes) for chunk in range(segment.num_chunks)]
        lengths += [own.number_values] * segment.num_chunks
    if sum(lengths) != len(channel):
        return channel
    return _Runs(stream, channel.dtype.newbyteorder("<"), offsets, np.cumsum(lengths))
