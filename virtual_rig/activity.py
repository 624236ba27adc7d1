"""Which virtual rigs stand in for NI's driver in this process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_active: list[tuple[int, object]] = []


def is_rig_active() -> bool:
    """Say whether nidaqmx calls would reach a simulation. A physical bench must then not run."""
    return bool(_active)


def active_backend() -> object | None:
    """Return the backend that this thread entered last, or else the last that any thread did."""
    entries = _active.copy()
    own = [entry for entry in entries if entry[0] == threading.get_ident()]
    return (own or entries)[-1][1] if entries else None


@contextmanager
def activated(backend: object) -> Iterator[None]:
    entry = (threading.get_ident(), backend)
    _active.append(entry)
    try:
        yield
    finally:
        _active.remove(entry)
