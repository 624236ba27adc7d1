"""A model's files and folders, which are written whole or not at all."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

from virtual_rig.errors import InputError
from virtual_rig.whole_file import whole_file

FORMAT = 1
NPZ_ERRORS = (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error)

Record = TypeVar("Record")


def save_record(path: Path, record: Any) -> None:
    """Write a dataclass of arrays and scalars as an NPZ file."""
    arrays = {field.name: getattr(record, field.name) for field in fields(record)}
    with whole_file(path) as file:
        np.savez_compressed(file, format=FORMAT, **arrays)


def load_record(path: Path, kind: type[Record], remedy: str) -> Record:
    try:
        with path.open("rb") as file, np.load(file) as stored:
            arrays = {name: array if array.ndim else array.item() for name, array in stored.items()}
        if arrays.pop("format") == FORMAT:
            return kind(**arrays)
        cause = "it was written by another version"
    except NPZ_ERRORS:
        cause = "it is damaged or absent"
    raise InputError(f"{path}: {cause}; {remedy}")


def refuse_used_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is there already; remove it or choose another --out")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a draft that takes the folder's place once it is complete."""
    refuse_used_folder(folder)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(dir=folder.parent, prefix="unfinished-")
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    with scratch as name:
        draft = Path(name) / "model"
        draft.mkdir()
        yield draft
        if folder.exists():
            folder.rmdir()
        draft.rename(folder)
