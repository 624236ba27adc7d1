"""The run record: one HDF5 file, sealed by a checksum of all its bytes in the user block."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from io import BufferedIOBase
from pathlib import Path
from typing import Self

import h5py
import numpy as np

from harness.measurement import Measurement, Repeat
from harness.record.entries import BLOCK_SAMPLES, Header, RepeatEntry
from harness.record.journal import Journal
from harness.result import Result, TrialResult
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress
from virtual_rig.whole_file import whole_file

FORMAT = 1
_MARK = b"canister-hil run record, sha256 "
_USER_BLOCK = 512


def write_record(
    path: Path,
    header: Header,
    result: Result,
    journal: Journal,
    progress: Progress,
) -> None:
    content = result.model_dump(mode="json")
    truth = [trial.pop("truth") for trial in content["trials"]]
    with whole_file(path) as file:
        # Through a Python file, a full disk is an ordinary OSError.
        with h5py.File(file, "w", userblock_size=_USER_BLOCK) as record:
            record.attrs["format"] = FORMAT
            record["header"] = header.model_dump_json()
            record["result"] = json.dumps(content)
            record["truth/trials"] = json.dumps(truth)
            group, surveys = record.create_group("surveys"), journal.surveys
            for done, survey in enumerate(surveys, start=1):
                _copy_survey(journal, survey, group.create_group(survey))
                progress("Writing the record", done, len(surveys))
        seal = _seal_of(file)
        file.seek(0)
        file.write(seal)


def _copy_survey(journal: Journal, survey: str, into: h5py.Group) -> None:
    for index, (entry, repeat) in enumerate(journal.read(survey)):
        group = into.create_group(f"{index:03}")
        group.attrs["entry"] = entry.model_dump_json()
        for name in ("frequency_hz", "h", "coherence"):
            group[name] = getattr(repeat.frf, name)
        if entry.samples:
            channels = 1 + len(repeat.sensors)
            samples = group.create_dataset("samples", (channels, entry.samples), np.float32)
            for number, block in enumerate(journal.blocks(survey, index, channels)):
                start = number * BLOCK_SAMPLES
                samples[:, start : start + block.shape[1]] = block


def _seal_of(file: BufferedIOBase) -> bytes:
    file.seek(_USER_BLOCK)
    digest = hashlib.file_digest(file, "sha256")
    return (_MARK + digest.hexdigest().encode() + b"\n").ljust(_USER_BLOCK, b"\0")


def is_record(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MARK)) == _MARK


class Record:
    """A finished run, checked against its checksum when it is opened."""

    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        if not is_record(self.path):
            raise InputError(f"{path}: this is not a run record")
        with self.path.open("rb") as file:
            seal = file.read(_USER_BLOCK)
            if seal != _seal_of(file):
                raise InputError(
                    f"{path}: the record was changed or cut short after it was written; "
                    "use an untouched copy"
                )
        self.sha256 = seal.removeprefix(_MARK)[:64].decode()
        self._file = h5py.File(self.path, "r")
        if (version := self._file.attrs["format"]) > FORMAT:
            self.close()
            raise InputError(f"{path}: record format {version} needs a newer canister-hil")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    @cached_property
    def header(self) -> Header:
        return Header.model_validate_json(self._file["header"][()])

    @cached_property
    def result(self) -> Result:
        content = json.loads(self._file["result"][()])
        truths = json.loads(self._file["truth/trials"][()])
        for trial, truth in zip(content["trials"], truths, strict=True):
            trial["truth"] = truth
        return Result.model_validate(content)

    @property
    def trials(self) -> list[TrialResult]:
        """The trials whose ``baseline`` and ``inspection`` surveys are both here."""
        surveys = set(self.surveys)
        return [t for t in self.result.trials if {t.baseline, t.inspection} <= surveys]

    @property
    def surveys(self) -> list[str]:
        return list(self._file["surveys"])

    def entries(self, survey: str) -> list[RepeatEntry]:
        groups = self._survey(survey).values()
        return [RepeatEntry.model_validate_json(group.attrs["entry"]) for group in groups]

    def repeats(self, survey: str) -> list[Repeat]:
        """Their samples can still be loaded after the record is closed."""
        repeats = []
        for entry, group in zip(self.entries(survey), self._survey(survey).values(), strict=True):
            repeat = entry.repeat(group["frequency_hz"][()], group["h"][()], group["coherence"][()])
            if entry.samples:
                rate_hz = entry.setup.measurement.true_rate_hz
                load = partial(_load_samples, self.path, group.name, rate_hz)
                repeat = replace(repeat, load_samples=load)
            repeats.append(repeat)
        return repeats

    def samples(self, survey: str, index: int) -> h5py.Dataset:
        """Return a repeat's (channel, sample) array, force first, in SI units, still on disk."""
        return self._survey(survey)[f"{index:03}"]["samples"]

    def blocks(self, survey: str, index: int) -> Iterator[np.ndarray]:
        samples = self.samples(survey, index)
        for start in range(0, samples.shape[1], BLOCK_SAMPLES):
            yield samples[:, start : start + BLOCK_SAMPLES]

    def _survey(self, name: str) -> h5py.Group:
        if name not in (surveys := self.surveys):
            raise InputError(
                f"{self.path}: there is no survey {name!r}; it holds {', '.join(surveys) or 'none'}"
            )
        return self._file["surveys"][name]


def _load_samples(path: Path, group: str, rate_hz: float) -> Measurement:
    with h5py.File(path, "r") as record:
        samples = record[group]["samples"][()]
    return Measurement(samples[0], samples[1:], rate_hz)
