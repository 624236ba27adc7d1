"""Which detectors a user asked for: built in, named as ``package.module:Class``, or objects."""

import pkgutil
import sys
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from harness.detection import Detector
from harness.detectors import create_built_in, find_built_in
from harness.scenario.schema import DetectorEntry
from harness.training.stored import load_detector, read_card
from harness.workers import local_cores
from virtual_rig.errors import InputError

Requested = str | Detector | type | Iterable[str | Detector | type]


@dataclass(frozen=True)
class Choice:
    """``own`` is the user's object, and None for a built-in detector."""

    entry: DetectorEntry
    own: Detector | None = None

    @property
    def label(self) -> str:
        return self.entry.label or self.entry.name

    def create(self, *, copy: bool = False) -> Detector:
        if self.own is not None:
            return deepcopy(self.own) if copy else self.own
        name, folder = self.entry.name, self.entry.trained
        if folder is None:
            return create_built_in(name, self.entry.options)
        if (stored := read_card(folder).detector) != name:
            raise InputError(f"{folder} holds a trained {stored}, not {name}")
        return load_detector(folder, self.entry.options)


def choose(requested: Requested, written: Iterable[DetectorEntry] = ()) -> list[Choice]:
    """Return the requested detectors, or else the written ones, whose options apply either way."""
    entries = {entry.label or entry.name: entry for entry in written}
    if isinstance(requested, str | type | Detector):
        requested = [requested]
    choices = [_choose(one, entries) for one in requested]
    labels = [choice.label for choice in choices]
    for label in {label for label in labels if labels.count(label) > 1}:
        raise InputError(f"the detector {label} is given twice; give each once")
    return choices or [Choice(entry) for entry in entries.values()]


def _choose(requested: str | Detector | type, written: dict[str, DetectorEntry]) -> Choice:
    if isinstance(requested, str) and (requested in written or ":" not in requested):
        name = requested if requested in written else find_built_in(requested)
        return Choice(written.get(name, DetectorEntry(name=name)))
    try:
        found = _import(requested) if isinstance(requested, str) else requested
        own = found() if isinstance(found, type) else found
    except Exception as error:
        raise InputError(
            f"cannot load the detector {requested}: {type(error).__name__}: {error}"
        ) from error
    if not isinstance(own, Detector):
        raise InputError(f"{requested} is no detector: it has no assess(baseline, inspection)")
    name = requested if isinstance(requested, str) else getattr(own, "name", type(own).__name__)
    return Choice(DetectorEntry(name=name), own)


def _import(target: str) -> object:
    if str(Path.cwd()) not in sys.path:  # As `python -m` would have it.
        sys.path.append(str(Path.cwd()))
    return pkgutil.resolve_name(target)


def usable_cores(choices: Sequence[Choice]) -> int:
    """A user's detector may not bear being copied to other processes."""
    return local_cores() if all(choice.own is None for choice in choices) else 1
