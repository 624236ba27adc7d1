"""An output task's buffer, and the run that plays it."""

import math

import numpy as np
from nidaqmx import constants as ni

from virtual_rig.chassis.clock import Clock
from virtual_rig.chassis.refusals import Code, DaqError
from virtual_rig.chassis.run import Listeners, Run
from virtual_rig.chassis.settings import TaskSettings
from virtual_rig.instruments.tape import Tape

HISTORY_S = 3.0
"""How far back an input task may ask for the drive: longer than its impulse responses."""


class OutputBuffer:
    """The samples for the shaker's channel, numbered from the start of the generation."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.tape = Tape()
        self.played = False

    @property
    def written(self) -> int:
        return self.tape.stop

    def regenerated(self, start: int, stop: int) -> np.ndarray:
        """Return samples as they play when the last lap of the buffer repeats for ever."""
        if stop <= self.written:
            return self.tape.read(start, stop)
        first_repeat = max(start, self.written)
        lap = self.tape.read(self.written - self.size, self.written)
        repeats = lap[(np.arange(first_repeat, stop) - self.written) % self.size]
        return np.concatenate([self.tape.read(start, first_repeat), repeats])

    def rewound(self) -> "OutputBuffer":
        """Return the buffer as a second start finds it."""
        first = self.written + -self.written % self.size
        buffer = OutputBuffer(self.size)
        buffer.tape.append(self.regenerated(first, first + self.size))
        return buffer

    def catch_up(self, transferred: int, history: int) -> None:
        """Move the write position on by whole laps until it is ahead of the hardware."""
        if transferred > self.written:
            stop = transferred + (self.written - transferred) % self.size
            tape = Tape(max(0, stop - self.size - history))
            tape.append(self.regenerated(tape.start, stop))
            self.tape = tape


class Generation(Run):
    def __init__(
        self,
        clock: Clock,
        settings: TaskSettings,
        listeners: Listeners,
        buffer: OutputBuffer,
        fifo: int,
    ) -> None:
        super().__init__(clock, settings, listeners)
        self.buffer, self._fifo = buffer, fifo
        self.regenerates = settings.regen_mode == ni.RegenerationMode.ALLOW_REGENERATION.value
        self._history = round(HISTORY_S * self.rate_hz) + fifo

    @property
    def transferred(self) -> int:
        """How many samples have left the buffer for the device's own small FIFO."""
        moved = min(self.count + self._fifo, self.total)
        return int(moved if self.regenerates else min(moved, self.buffer.written))

    @property
    def space(self) -> int:
        ahead = self.buffer.written - self.transferred
        return self.buffer.size - (ahead if ahead >= 0 else ahead % self.buffer.size)

    @property
    def length(self) -> float:
        """How many samples play, as far as can be told now."""
        planned = min(self.total, self.count + 1) if self.ended else self.total
        return planned if self.regenerates else min(planned, self.buffer.written)

    def known_until(self) -> float:
        """Return the first sample that a later write is likely to decide."""
        written = self.buffer.written
        is_open = not self.ended and self.count < written < self.total
        return written if is_open else math.inf

    def samples(self, start: int, stop: int) -> np.ndarray:
        read = self.buffer.regenerated if self.regenerates else self.buffer.tape.read
        return read(start, stop)

    def write(self, samples: np.ndarray, deadline: float) -> int:
        """Wait for room, queue some of the samples, and return how many."""
        wanted = min(len(samples), max(self.buffer.size // 2, 1))
        self.clock.wait(lambda: self._room_at(wanted), deadline)
        self.raise_error()
        if self.ended or (not self.regenerates and self.buffer.written >= self.total):
            raise DaqError(
                "Attempted to write a sample beyond the final sample generated.",
                Code.SAMPLES_WILL_NEVER_BE_GENERATED,
            )
        count = min(len(samples), self.space)
        if not count:
            raise DaqError(
                "Some or all of the samples could not be written to the buffer yet. Use a longer "
                "timeout, or write later.",
                Code.SAMPLES_CAN_NOT_YET_BE_WRITTEN,
            )
        self.buffer.catch_up(self.transferred, self._history)
        self.buffer.tape.append(samples[:count])
        self.buffer.tape.forget_before(self.count - self._history - self.buffer.size)
        return count

    def _room_at(self, count: int) -> float:
        missing = count - self.space
        return self.due(self.count + missing) if missing > 0 else self.clock.now

    def fails_at(self) -> float:
        runs_dry = not self.regenerates and self.buffer.written < self.total
        return self.tick_of(self.buffer.written) if runs_dry else math.inf

    def failure(self) -> DaqError:
        return DaqError(
            "The generation has stopped to prevent the regeneration of old samples. Write sooner, "
            "or keep more samples queued.",
            Code.GEN_STOPPED_TO_PREVENT_REGEN_OF_OLD_SAMPLES,
        )

    def event_tick(self, count: int) -> float:
        is_there = self.regenerates or count <= self.buffer.written
        return self.tick_of(count - self._fifo if is_there else count)
