"""The header of a record: everything needed to trace a result."""

import hashlib
import inspect
import json
import platform
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version

from harness.training.choices import Choice
from harness.training.stored import read_card

_PACKAGES = ("canister-hil", "nidaqmx", "numpy", "scipy", "simpy", "h5py")


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


def detector_entries(choices: Sequence[Choice]) -> list[dict]:
    """A user's detector can change under the same name, so it gets a ``sha256`` as well."""
    entries = []
    for choice in choices:
        entry = choice.entry.model_dump(mode="json", exclude_defaults=True)
        if choice.own is not None:
            entry["sha256"] = _sha256(*_sources(type(choice.own)), *_settings(choice.own))
        elif choice.entry.trained:
            entry["sha256"] = _sha256(read_card(choice.entry.trained).model_dump_json())
        entries.append(entry)
    return entries


def _sources(cls: type) -> Iterator[str]:
    """Yield the module of each class, or the class alone from a script that also calls ``run``."""
    for base in cls.__mro__:
        module = None if base.__module__ == "__main__" else inspect.getmodule(base)
        with suppress(OSError, TypeError):  # It is compiled, or was typed at a prompt.
            yield inspect.getsource(module or base)


def _settings(detector: object) -> Iterator[str]:
    """Yield the constructor's arguments that the object keeps under their names, if plain."""
    with suppress(ValueError):  # A compiled class may have no signature.
        for name in inspect.signature(type(detector)).parameters:
            with suppress(TypeError, ValueError):
                yield json.dumps({name: getattr(detector, name, None)})


def _sha256(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
