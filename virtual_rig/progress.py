"""How long work tells its caller where it is. Only the command line prints."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a label, the steps done and the steps in all."""


def no_progress(label: str, done: int, total: int) -> None:
    """Ignore progress."""
