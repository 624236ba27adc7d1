"""Where exported files came from. No lab format has room for it, so it lies beside them.

With it, files from a run are judged as the run's record would be, and stay marked as simulated.
"""

import hashlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from harness.record import Record
from harness.record.entries import RepeatEntry
from virtual_rig.errors import InputError

FILE_NAME = "origins.json"
MAX_BYTES = 5_000_000


class Origin(BaseModel):
    """One repeat of a run, which is known by its record's checksum."""

    run: str
    part: str
    simulated: bool | None
    entry: RepeatEntry


class Origins(BaseModel):
    """By the SHA-256 of each file, so a file may be renamed but not changed."""

    format: Literal[1] = 1
    files: dict[str, Origin] = {}

    @classmethod
    def read(cls, folder: Path) -> "Origins":
        path = folder / FILE_NAME
        if not path.is_file():
            return cls()
        with path.open("rb") as file:
            try:
                return cls.model_validate_json(file.read(MAX_BYTES))
            except ValidationError:
                raise InputError(
                    f"{path}: this version cannot read it; without it, the files beside it are "
                    "read as any lab's"
                ) from None

    def of(self, path: Path) -> Origin | None:
        return self.files.get(_sha256(path)) if self.files else None


def origin_in(record: Record, survey: str, index: int, entry: RepeatEntry) -> Origin:
    part = f"{survey}/repeat-{index + 1:02}"
    return Origin(run=record.sha256, part=part, simulated=record.header.simulated, entry=entry)


def add_origin(path: Path, origin: Origin) -> None:
    origins = Origins.read(path.parent)
    origins.files[_sha256(path)] = origin
    (path.parent / FILE_NAME).write_text(origins.model_dump_json(), encoding="utf-8")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
