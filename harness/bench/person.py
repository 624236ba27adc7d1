"""An operator at the terminal."""

import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from harness.bench.live import Reading
from harness.bench.moves import instructions, moved_cells
from harness.bench.steps import TAP_WINDOW_S, Amplifier, Loading, MountMass, Step, Tap
from harness.measurement import Problem
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.layout import Layout
from virtual_rig.errors import RigError


class Person:
    """Each step waits for a typed "yes", so that a stray Enter confirms nothing."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._console = Console(stderr=True, markup=False, highlight=False)
        self._damage: tuple[Damage, ...] | None = None
        self._live: Live | None = None

    def do(self, step: Step) -> None:
        match step:
            case Amplifier(on=False):
                self._confirm("Switch the amplifier OFF. Is it off?")
            case Amplifier(on=True):
                self._confirm("Stand clear, then switch the amplifier ON. Is it on?")
            case Loading(damage=damage):
                self._arrange(damage)
            case MountMass(kg=None):
                self._confirm("Put the shaker and every sensor back on the canister. Done?")
            case MountMass(kg=kg):
                self._confirm(f"Mount the shaker and every sensor on the {kg:g} kg mass. Done?")
            case Tap(channel=channel):
                self._confirm(
                    f"Tap beside {channel} within {TAP_WINDOW_S:g} s of answering. Ready?"
                )

    def will_measure_again(self, problems: Sequence[Problem]) -> bool:
        self._say("The measurement is INVALID:", *(f"  {problem}" for problem in problems))
        return self._ask("Put it right with the amplifier off, and measure again?")

    def watch(self, reading: Reading) -> None:
        """Show live levels on a terminal, and one line for each measurement in a log."""
        if self._console.is_terminal:
            if self._live is None:
                self._live = Live(console=self._console, transient=True, auto_refresh=False)
                self._live.start()
            self._live.update(_levels(reading), refresh=True)
        if reading.done_s >= reading.total_s:
            self._say(f"{reading.label}: lowest median coherence {reading.coherence.min():.2f}")

    def leave(self) -> None:
        self._say("Switch the amplifier OFF before anyone goes near the rig.")
        if self._damage:
            self._say("Then, to leave the canister whole:", *instructions(self._damage, ()))

    def _arrange(self, damage: tuple[Damage, ...]) -> None:
        moved = moved_cells(self._damage or (), damage)
        self._say("", *cell_map(self._layout, moved, {defect.cell for defect in damage}))
        self._say(*instructions(self._damage, damage))
        self._confirm("Is the canister arranged so?")
        self._damage = damage

    def _confirm(self, question: str) -> None:
        if not self._ask(question):
            raise RigError("stopped by the operator")

    def _ask(self, question: str) -> bool:
        while True:
            self._say(f"{question} [yes/no]")
            try:
                answer = sys.stdin.readline() if sys.stdin else ""
            except OSError:  # A test runner has captured the input.
                answer = ""
            if not answer:
                raise RigError("this bench needs an operator at the terminal, and none answers")
            if answer.strip().lower() in ("y", "yes", "n", "no"):
                return answer.strip().lower().startswith("y")

    def _say(self, *lines: str) -> None:
        if self._live:
            self._live.stop()
            self._live = None
        self._console.print("\n".join(lines), soft_wrap=True)


def cell_map(layout: Layout, moved: Iterable[str], damaged: Iterable[str]) -> list[str]:
    """Draw the basket with FA1 in the top row."""
    frames = dict.fromkeys(damaged, ("(", ")")) | dict.fromkeys(moved, ("[", "]"))
    width, cells, rows = len(str(len(layout.cells))), iter(layout.cells), []
    for count in layout.rows:
        row = ""
        for _, cell in zip(range(count), cells, strict=False):
            left, right = frames.get(cell, (" ", " "))
            row += f"{left}{cell.removeprefix('FA'):>{width}}{right}"
        rows.append(row.center(max(layout.rows) * (width + 2)).rstrip())
    return [*rows, "[ ] change now   ( ) leave as it is, damaged" if frames else ""]


def _levels(reading: Reading) -> Table:
    title = f"{reading.label}: {reading.done_s:.0f} of {reading.total_s:.0f} s"
    table = Table("Channel", "Peak of limit", "", "Coherence", title=Text(title), box=None)
    coherence = ["", *(f"{value:.2f}" for value in reading.coherence)]
    for name, peak, value in zip(reading.channels, reading.peak_of_limit, coherence, strict=True):
        table.add_row(name, f"{peak:.1%}", ("#" * round(20 * peak)).ljust(20, "."), value)
    return table
