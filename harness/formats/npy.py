"""NumPy's NPY and NPZ files. Pickles are never loaded."""

import zipfile
from pathlib import Path

import numpy as np

from harness.formats.recording import Hints, NoMeasurementError, Recording, listed
from harness.formats.variables import recording_of
from virtual_rig.errors import InputError

MAX_UNPACKED_BYTES = 4 * 2**30


def read(path: Path, hints: Hints) -> list[Recording]:
    with path.open("rb") as file:
        is_archive = file.read(2) == b"PK"
        if is_archive:
            _check_archive(path)
        file.seek(0)
        try:
            loaded = np.load(file, allow_pickle=False)
            variables = dict(loaded) if is_archive else {"": loaded}
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            raise InputError(
                "it holds Python objects, and loading those could run code; "
                "save plain arrays with numpy.savez"
            ) from None
    return [recording_of(variables, hints)]


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        names, size = archive.namelist(), sum(item.file_size for item in archive.infolist())
    if any(name.startswith("xl/") for name in names):
        raise InputError("this is an Excel workbook; save the sheet as CSV")
    if not all(name.endswith(".npy") for name in names):
        raise NoMeasurementError(f"this is a ZIP archive of {listed(names, 3)}; unzip it first")
    if size > MAX_UNPACKED_BYTES:
        raise InputError(f"it unpacks to {size / 2**30:.1f} GB; the limit is 4 GB")
