"""Printing. Users' text is never read as markup or as terminal control codes."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bars
from rich.table import Table
from rich.text import Text

from virtual_rig.progress import Progress

_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LOG_INTERVAL_S = 3


def as_text(text: object, style: str = "") -> Text:
    return Text(_CONTROL_CODES.sub("?", str(text)), style=style)


def say(text: object = "", *, style: str = "", error: bool = False) -> None:
    Console(stderr=error).print(as_text(text, style), soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(as_text(title), overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else as_text(cell) for cell in row))
    Console().print(table)


def _logged_progress() -> Progress:
    last_line = time.monotonic()

    def log(label: str, done: int, total: int) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _LOG_INTERVAL_S:
            last_line = time.monotonic()
            say(f"{label}: {done}/{total}", error=True)

    return log


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Show a bar for each label on a terminal, and a line every few seconds in a log."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _logged_progress()
        return
    bars = Bars(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
    )
    tasks: dict[str, TaskID] = {}

    def update(label: str, done: int, total: int) -> None:
        if label not in tasks:
            tasks[label] = bars.add_task(as_text(label).plain)
            bars.start()
        bars.update(tasks[label], completed=done, total=total)
        if done >= total:
            bars.remove_task(tasks.pop(label))
        if not tasks:  # Leaves the terminal free for prompts.
            bars.stop()

    try:
        yield update
    finally:
        bars.stop()
