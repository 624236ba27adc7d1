"""The only place that touches nidaqmx's private names. pyproject.toml bounds its version.

Every nidaqmx object gets its backend from ``utils._select_interpreter``, which NI's own unit
tests replace too.
"""

import re
from collections.abc import Callable
from functools import cache
from inspect import signature
from types import ModuleType
from typing import Any, NoReturn

from nidaqmx import utils
from nidaqmx._base_interpreter import BaseInterpreter

from virtual_rig.activity import active_backend
from virtual_rig.chassis.refusals import not_simulated
from virtual_rig.errors import import_extra


def _refusal(name: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise not_simulated(f"The driver call {name}")

    return refuse


RefusingInterpreter: Any = type(
    "RefusingInterpreter",
    (BaseInterpreter,),
    {name: _refusal(name) for name in BaseInterpreter.__abstractmethods__},
)
"""Has every call that the installed nidaqmx knows, so that none can succeed silently."""


def answers(pattern: str) -> Callable[[Callable[..., Any]], Any]:
    """Let one method answer every driver call whose name matches."""

    class Aliases:
        def __init__(self, method: Callable[..., Any]) -> None:
            self.method = method

        def __set_name__(self, owner: type, own_name: str) -> None:
            for name in BaseInterpreter.__abstractmethods__:
                if re.fullmatch(pattern, name):
                    setattr(owner, name, self.method)

    return Aliases


@cache
def install() -> None:
    """Send nidaqmx to the active virtual rig whenever there is one, and otherwise leave it be."""
    select = utils._select_interpreter

    def select_virtual_first(grpc_options: Any = None, interpreter: Any = None) -> Any:
        return select(grpc_options, interpreter or (None if grpc_options else active_backend()))

    utils._select_interpreter = select_virtual_first


def driver_calls() -> dict[str, list[str]]:
    """Return the names of each driver call's parameters."""
    methods = {name: getattr(BaseInterpreter, name) for name in BaseInterpreter.__abstractmethods__}
    return {name: list(signature(m).parameters)[1:] for name, m in methods.items() if callable(m)}


def grpc_messages() -> ModuleType:
    return import_extra("nidaqmx._stubs.nidaqmx_pb2", extra="grpc")
