"""Files, folders and patterns, which Windows shells leave for the program to expand."""

import glob
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from os import PathLike, fspath
from pathlib import Path
from typing import NamedTuple

from harness.formats import SUFFIXES
from harness.formats.recording import listed
from virtual_rig.errors import InputError

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


class Source(NamedTuple):
    """A file. ``part`` is what followed a ``#``; ``is_named`` is False if a folder gave it."""

    path: Path
    part: str = ""
    is_named: bool = True

    def choose(self, names: list[str]) -> list[str]:
        """Return the parts of the file that were asked for."""
        if not (typed := self.part.casefold()):
            return names
        chosen = [
            name for name in names if typed in (name.casefold(), name.casefold().split("/")[0])
        ] or [name for name in names if fnmatchcase(name.casefold(), typed)]
        if not chosen:
            held = listed(names) if any(names) else "no named parts"
            raise InputError(f"{self.path}: there is no part {self.part!r}; it holds {held}")
        return chosen


def expand(paths: Paths) -> list[Source]:
    """Return each file once, in the order given, with P-2 before P-10 inside a folder."""
    sources: dict[tuple[Path, str], Source] = {}
    for typed in [paths] if isinstance(paths, str | PathLike) else paths:
        for source in _expand_one(fspath(typed)):
            sources.setdefault((source.path.resolve(), source.part), source)
    if not sources:
        raise InputError("no files were given")
    return list(sources.values())


def _expand_one(typed: str) -> list[Source]:
    part, matches = "", _matches(typed)
    if not matches and "#" in typed:
        stem, _, part = typed.rpartition("#")
        matches = _matches(stem)
    if not matches:
        what = "no file matches this pattern" if re.search(r"[*?]", typed) else "no such file"
        raise InputError(f"{typed}: {what}")
    sources = []
    for path in matches:
        if path.is_dir():
            sources += [Source(file, part, is_named=False) for file in _files_in(path)]
        else:
            sources.append(Source(path, part))
    return sources


def _matches(typed: str) -> list[Path]:
    path = Path(typed).expanduser()
    if typed and path.exists():
        return [path]
    found = glob.glob(str(path), recursive=True) if typed else []  # noqa: PTH207
    return _in_order(Path(name) for name in found if not name.endswith(".tdms_index"))


def _files_in(folder: Path) -> list[Path]:
    entries = _in_order(p for p in folder.iterdir() if not p.name.startswith((".", "~$", "__MAC")))
    if files := [path for path in entries if path.suffix.lower() in SUFFIXES and path.is_file()]:
        return files
    folders = [path for path in entries if path.is_dir() and not path.is_symlink()]
    if len(folders) == 1:  # As unzipping leaves it.
        return _files_in(folders[0])
    advice = f"; choose from its folders {listed([f.name for f in folders])}" * bool(folders)
    raise InputError(f"{folder}: the folder holds no measurement files{advice}")


def _in_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), str(p).casefold()))


def one_source(path: str | PathLike[str]) -> Source:
    if len(sources := expand(path)) > 1:
        raise InputError(f"{fspath(path)}: this stands for {len(sources)} files; give one")
    return sources[0]
