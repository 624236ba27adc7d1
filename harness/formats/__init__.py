"""The files that labs keep measurements in. A format's library loads only when it is needed."""

import importlib
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness.formats.recording import Channel, Hints, NoMeasurementError, Recording, check_names
from virtual_rig.errors import InputError

SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".asc", ".tdms", ".lvm", ".mat", ".npy", ".npz"}
SUFFIXES |= {".uff", ".unv", ".ufb", ".uff58", ".h5", ".hdf5"}
"""What is taken from a folder. A file that is named is known by its contents instead."""

WRITERS = {".uff": "uff", ".unv": "uff", ".tdms": "tdms", ".mat": "mat"}
WRITERS |= dict.fromkeys([".csv", ".tsv", ".txt"], "delimited")

_SIGNATURES = {
    "tdms": rb"TDSm",
    "hdf5": rb"\x89HDF|(?s:.{512})\x89HDF",
    "mat": rb"MATLAB \d",
    "npy": rb"\x93NUMPY|PK\x03\x04",
    "lvm": rb"(?i)\W*LabVIEW Measurement",
    "uff": rb"(?s)(?:.*[\r\n]|\xef\xbb\xbf)? {4}-1 *[\r\n]+ *\d+[b\s]",
}
_OTHER_CONTENTS = {
    "the index of a TDMS file; give the .tdms file itself": rb"TDSh",
    "a matrix in Matrix Market form, such as a stiffness or mass matrix": rb"(?i)%%MatrixMarket",
    "stiffness or mass matrices in Nastran's DMIG form": rb"(?s)(?:.*\n)?DMIG[ *,]",
}


def format_of(path: Path) -> str:
    """Return the name of the module that reads a file."""
    with path.open("rb") as file:
        start = file.read(1024)
    if not start:
        raise InputError("the file is empty")
    for contents, signature in _OTHER_CONTENTS.items():
        if re.match(signature, start):
            raise NoMeasurementError(f"no time record or FRF: it holds {contents}")
    if path.suffix.lower() == ".mtx":
        raise NoMeasurementError("no time record or FRF: it holds a stiffness or mass matrix")
    for name, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return name
    if path.suffix.lower() == ".mat" and b"\0" in start:  # Version 4 has no signature.
        return "mat"
    if path.suffix.lower() in (".tdms", ".uff", ".unv", ".npy", ".npz"):
        raise InputError(f"it does not begin as a {path.suffix[1:].upper()} file does")
    return "delimited"


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put a file's name before any message about it."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(place)):
            raise
        raise type(error)(f"{place}: {error}") from None


@contextmanager
def open_recordings(path: Path, hints: Hints | None = None) -> Iterator[list[Recording]]:
    """Give a file's recordings, whose samples can be read until the block ends."""
    hints = hints or Hints()
    with naming(path), ExitStack() as stack:
        try:
            name = format_of(path)
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None
        module = importlib.import_module(f"{__name__}.{name}")
        try:
            if hasattr(module, "open_recordings"):
                recordings = stack.enter_context(module.open_recordings(path, hints))
            else:
                recordings = module.read(path, hints)
        except InputError:
            raise
        except Exception as error:  # The libraries raise every kind of error on a damaged file.
            raise InputError(
                f"the file is damaged or cut short ({type(error).__name__}: {str(error)[:200]})"
            ) from error
        yield recordings


def write_channels(path: Path, channels: Sequence[Channel]) -> None:
    """Write time records or FRFs in the format that the suffix names."""
    name, first = WRITERS[path.suffix.lower()], channels[0]
    check_names(channels)
    is_table = name in ("delimited", "mat") or (name == "tdms" and first.frequency_hz is not None)
    for channel in channels:
        if not channel.shares_axis(first) and is_table:
            raise InputError(
                f"{first.name} and {channel.name} differ in length or spacing, so cannot share a "
                "table; convert to UFF, or choose channels with --channel"
            )
    importlib.import_module(f"{__name__}.{name}").write(path, channels)
