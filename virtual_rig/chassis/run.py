"""What input and output have in common between a start and a stop."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass

import simpy

from virtual_rig.chassis.clock import Clock
from virtual_rig.chassis.devices import MASTER_CLOCK_HZ
from virtual_rig.chassis.refusals import DaqError
from virtual_rig.chassis.settings import TaskSettings

BILLION = 10**9


@dataclass
class Listeners:
    """A task's event callbacks. ``done`` takes the status code."""

    done: Callable[[int], object] | None = None
    every_n: Callable[[], object] | None = None
    interval: int = 0

    def __bool__(self) -> bool:
        return bool(self.done or self.every_n)


class Run:
    """A sample clock that is armed, then ticking, then ended by its count, an error or a stop."""

    def __init__(self, clock: Clock, settings: TaskSettings, listeners: Listeners) -> None:
        self.clock, self.settings = clock, settings
        self.rate_hz = settings.rate_hz
        self.total = settings.total or math.inf
        self.period = round(MASTER_CLOCK_HZ / self.rate_hz) * BILLION
        """In billionths of a tick: whole numbers keep a drifting clock exact for ever."""
        self.start_tick: int | None = None
        self.ended = False
        self.error: DaqError | None = None
        self.error_reported = False
        self.has_callbacks = bool(listeners)
        self._listeners = listeners
        self._final_count = 0

    @property
    def count(self) -> int:
        """How many sample periods have passed."""
        return self._final_count if self.ended else self.count_at(self.clock.now)

    def count_at(self, tick: int) -> int:
        if self.start_tick is None:
            return 0
        return int(min((tick - self.start_tick) * BILLION // self.period, self.total))

    def tick_of(self, count: float) -> float:
        if self.start_tick is None or count == math.inf:
            return math.inf
        return self.start_tick - (-int(count) * self.period // BILLION)

    def due(self, count: float) -> float:
        """Return the tick to wait until for this many samples: now, if no more will come."""
        return self.clock.now if self.ended else self.tick_of(min(count, self.total))

    def begin(self) -> None:
        self.start_tick = self.clock.now
        self.clock.followers.append(self)
        self.clock.env.process(self._process())

    def end(self, error: DaqError | None = None) -> None:
        if self.ended:
            return
        self._final_count, self.ended, self.error = self.count, True, error
        if self in self.clock.followers:
            self.clock.followers.remove(self)
        if done := self._listeners.done:
            self._post(lambda: done(error.error_code if error else 0))

    def stop(self) -> None:
        """Let a callback in progress finish, and those of a run that ended by itself."""
        if self.has_callbacks:
            self.has_callbacks = self.ended
            self.clock.finish_callbacks()
            self.has_callbacks = False
        self.end()

    def raise_error(self) -> None:
        if self.error:
            self.error_reported = True
            raise self.error.with_traceback(None)

    def catch_up(self, tick: int) -> None:
        """Do the work of the samples up to this tick."""

    def fails_at(self) -> float:
        raise NotImplementedError

    def failure(self) -> DaqError:
        """Return the error for reaching ``fails_at``."""
        raise NotImplementedError

    def event_tick(self, count: int) -> float:
        """Return when this many samples have entered or left the buffer."""
        return self.tick_of(count)

    def _post(self, callback: Callable[[], object]) -> None:
        if self.has_callbacks:
            self.clock.post(lambda: self.has_callbacks and callback())

    def _process(self) -> Generator[simpy.Event, None, None]:
        """Sleep until the next event or the earliest possible end, which reads and writes defer."""
        env, every_n, interval = self.clock.env, self._listeners.every_n, self._listeners.interval
        count = interval
        while not self.ended:
            event_at = self.event_tick(count) if every_n and count <= self.total else math.inf
            fails_at, done_at = self.fails_at(), self.tick_of(self.total)
            wake = min(event_at, fails_at, done_at)
            if wake == math.inf:
                return
            if wake > env.now:
                yield env.timeout(wake - env.now)
            elif every_n and wake == event_at:
                self._post(every_n)
                count += interval
            else:
                self.end(self.failure() if wake == fails_at else None)
