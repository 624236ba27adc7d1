"""Let the shaker's shutdown run whatever asks the process to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_STOP_SIGNALS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]


@contextmanager
def deferred_stop() -> Iterator[Callable[[], None]]:
    """Hold stop requests back, and raise KeyboardInterrupt only where it is safe to.

    That is in the function yielded, and on leaving. So no request, not even a second Ctrl-C,
    can cut the clean-up short. Python delivers signals to the main thread only.
    """
    requested = False

    def note(number: int, frame: FrameType | None) -> None:
        nonlocal requested
        requested = True

    def stop_if_requested() -> None:
        if requested:
            raise KeyboardInterrupt

    in_main_thread = threading.current_thread() is threading.main_thread()
    heeded = [s for s in _STOP_SIGNALS if in_main_thread and signal.getsignal(s) != signal.SIG_IGN]
    previous = {number: signal.signal(number, note) for number in heeded}
    try:
        yield stop_if_requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        stop_if_requested()
