"""Writing a model's folder whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from virtual_rig.errors import InputError


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a draft that takes the folder's place once it is complete."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is there already; remove it or choose another --out")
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
