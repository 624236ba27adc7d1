"""A run in progress, as plain files that are whole or absent, whenever the process is killed.

HDF5 cannot promise that, so the record is assembled from these at the end.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from harness.measurement import Frf, Measurement, Repeat
from harness.record.entries import BLOCK_SAMPLES, RepeatEntry
from virtual_rig.whole_file import whole_file

_SAMPLE = np.dtype("<f4")


@dataclass(frozen=True)
class Journal:
    """A folder for each survey. ``durable`` also waits for the disk, against power cuts."""

    folder: Path
    durable: bool = True

    @property
    def surveys(self) -> list[str]:
        return sorted({path.parent.name for path in self.folder.glob("*/*.npz")})

    @contextmanager
    def sample_writer(self, survey: str, index: int) -> Iterator[Callable[[np.ndarray], None]]:
        """Save (channel, sample) blocks as they arrive. They count once ``save`` is called."""
        path = self._path(survey, index, ".f32")
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as file:

            def write(block: np.ndarray) -> None:
                file.write(np.ascontiguousarray(block.T, _SAMPLE).data)

            yield write
            if self.durable:
                file.flush()
                os.fsync(file.fileno())

    def sample_count(self, survey: str, index: int, channels: int) -> int:
        path = self._path(survey, index, ".f32")
        return path.stat().st_size // (channels * _SAMPLE.itemsize) if path.exists() else 0

    def blocks(self, survey: str, index: int, channels: int) -> Iterator[np.ndarray]:
        with self._path(survey, index, ".f32").open("rb") as file:
            while len(flat := np.fromfile(file, _SAMPLE, BLOCK_SAMPLES * channels)):
                yield np.ascontiguousarray(flat.reshape(-1, channels).T)

    def save(self, survey: str, index: int, frf: Frf, entry: RepeatEntry) -> None:
        path = self._path(survey, index, ".npz")
        path.parent.mkdir(exist_ok=True)
        with whole_file(path, durable=self.durable) as file:
            np.savez(
                file,
                entry=entry.model_dump_json(),
                frequency_hz=frf.frequency_hz,
                h=frf.h.astype(np.complex64),
                coherence=np.asarray(frf.coherence, np.float32),
            )

    def read(self, survey: str) -> list[tuple[RepeatEntry, Repeat]]:
        """Return the finished measurements of a survey."""
        finished = []
        for index, path in enumerate(sorted((self.folder / survey).glob("*.npz"))):
            with np.load(path) as stored:
                entry = RepeatEntry.model_validate_json(stored["entry"].item())
                entry.samples *= path.with_suffix(".f32").exists()  # A simulation may drop them.
                repeat = entry.repeat(stored["frequency_hz"], stored["h"], stored["coherence"])
            if entry.samples:
                repeat = replace(repeat, load_samples=partial(self._load, survey, index, entry))
            finished.append((entry, repeat))
        return finished

    def repeats(self, survey: str) -> list[Repeat]:
        return [repeat for _, repeat in self.read(survey)]

    def rejections(self, survey: str) -> int:
        return len(list(self.folder.glob(f"{survey}-rejected-*")))

    def reject(self, survey: str) -> None:
        """Keep a bad survey for the record, and make room to take it again."""
        rejected = f"{survey}-rejected-{self.rejections(survey) + 1}"
        (self.folder / survey).rename(self.folder / rejected)

    def _path(self, survey: str, index: int, suffix: str) -> Path:
        return self.folder / survey / f"{index:03}{suffix}"

    def _load(self, survey: str, index: int, entry: RepeatEntry) -> Measurement:
        samples = np.hstack(list(self.blocks(survey, index, 1 + len(entry.setup.sensors))))
        return Measurement(samples[0], samples[1:], entry.setup.measurement.true_rate_hz)
