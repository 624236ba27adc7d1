"""The errors that a user is meant to read. Anything else is a bug and keeps its traceback."""

import importlib
from types import ModuleType


class CanisterHilError(Exception):
    """Base of every error whose message is complete without a traceback."""


class InputError(CanisterHilError, ValueError):
    """A file, option or argument is wrong. The message says where, why and what would be right."""


class RigError(CanisterHilError):
    """The rig could not take a measurement."""


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'this needs {error.name}: run pip install ".[{extra}]" in the canister-hil checkout'
        ) from None
