"""Files that are complete or absent, whenever their writer is killed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedRandom
from pathlib import Path


@contextmanager
def whole_file(path: Path, *, durable: bool = True) -> Iterator[BufferedRandom]:
    """Write under another name, then rename. ``durable`` waits for the disk, against power cuts."""
    partial_path = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial_path.open("w+b") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)
