"""The header of a record: everything needed to trace a result."""

import platform
from collections.abc import Sequence
from importlib.metadata import version

from harness.training.choices import Choice

_PACKAGES = ("canister-hil", "nidaqmx", "numpy", "scipy", "simpy", "h5py")


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


def detector_entries(choices: Sequence[Choice]) -> list[dict]:
    return [choice.entry.model_dump(mode="json", exclude_defaults=True) for choice in choices]
