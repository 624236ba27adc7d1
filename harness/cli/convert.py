"""The ``convert`` verb."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from harness import ingest
from harness.cli.terminal import progress_bars, say


def convert(
    file: str,
    out: Path,
    /,
    *,
    frf: Annotated[bool, Parameter(negative=())] = False,
    reading: Annotated[ingest.ReadOptions | None, Parameter(name="*", negative=())] = None,
) -> int:
    """Write a measurement in another format.

    Parameters
    ----------
    file
        A measurement file or a run record. FILE#PART chooses one part of it.
    out
        The new file, ending in .uff, .tdms, .mat or .csv. For several recordings, such as a
        run's, it becomes a folder with a file for each.
    frf
        Write FRFs in place of time records.
    """
    with progress_bars() as progress:
        export = ingest.convert(file, out, reading, frf=frf, progress=progress)
    for note in export.notes:
        say(f"note: {note}", error=True)
    say(f"wrote {out}" if export.files == (out,) else f"wrote {len(export.files)} files in {out}")
    return 0
