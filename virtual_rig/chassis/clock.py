"""Simulated time, counted in ticks of the master clock and shared by every thread.

The wall clock follows real time. The fast clock jumps ahead whenever a call has to wait.
"""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

import simpy

from virtual_rig.chassis.devices import MASTER_CLOCK_HZ

GRACE_S = 1.0
"""Real time that the fast clock gives other threads to avert an overflow, underflow or timeout."""

_POLL_TICKS = MASTER_CLOCK_HZ // 100
_NAP_S = 0.1  # Windows delivers Ctrl-C only between waits.
_logger = logging.getLogger(__name__)


class Follower(Protocol):
    """A running task."""

    has_callbacks: bool

    def catch_up(self, tick: int) -> None: ...

    def fails_at(self) -> float:
        """Return the tick at which it overflows or underflows unless it is served."""


def to_ticks(seconds: float) -> int:
    return round(seconds * MASTER_CLOCK_HZ)


class Clock:
    """Enter it around every use of the chassis: it is also the lock."""

    def __init__(self, *, wall: bool) -> None:
        self.wall = wall
        self.env = simpy.Environment()
        self.now = 0
        self.followers: list[Follower] = []
        self._changed = threading.Condition()
        self._origin_s = self._moved_at_s = time.perf_counter()
        self._polled: set[object] = set()
        self._grace = (math.nan, 0.0)
        self._callbacks: deque[Callable[[], object]] = deque()
        self._dispatcher: threading.Thread | None = None

    def __enter__(self) -> None:
        self._changed.acquire()
        try:
            self._keep_up()
        except BaseException:
            self._changed.release()
            raise

    def __exit__(self, *_: object) -> None:
        self._changed.notify_all()
        self._changed.release()

    @property
    def seconds(self) -> float:
        return self.now / MASTER_CLOCK_HZ

    def deadline(self, timeout_s: float) -> float:
        """Return the tick at which a call times out; a negative timeout means never."""
        return self.now + to_ticks(timeout_s) if 0 <= timeout_s < math.inf else math.inf

    def wait(self, due: Callable[[], float], deadline: float = math.inf) -> bool:
        """Let time pass until the tick ``due()``, which may move. False means a timeout."""
        while (tick := due()) > self.now:
            if self.now >= deadline:
                return False
            if self.wall:
                self._nap((min(tick, deadline, self.env.peek()) - self.now) / MASTER_CLOCK_HZ)
                self._keep_up()
            elif tick == math.inf and self._others_get_time(deadline):
                self._nap(_NAP_S)  # Only another thread can send the trigger or stop the task.
            elif not self._jump(min(tick, deadline)):
                self._nap(_NAP_S)
        return True

    def sleep(self, ticks: int) -> None:
        until = self.now + ticks
        self.wait(lambda: until)

    def poll(self, question: object) -> None:
        """Move the fast clock on a little when a program asks the same thing twice."""
        if not self.wall and question in self._polled:
            self._jump(self.now + _POLL_TICKS)
        self._polled.add(question)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Keep the simulator's own slow work from counting as the program's."""
        began_s = time.perf_counter()
        try:
            yield
        finally:
            self._origin_s += time.perf_counter() - began_s

    def post(self, callback: Callable[[], object]) -> None:
        """Have a callback run on the event thread, as NI's driver does."""
        self._callbacks.append(callback)
        self._changed.notify_all()

    def finish_callbacks(self) -> None:
        patience_s = time.perf_counter() + 10 * GRACE_S
        while self._callbacks_pending() and time.perf_counter() < patience_s:
            self._nap(_NAP_S)

    def start_dispatcher(self) -> None:
        if self._dispatcher is None:
            self._dispatcher = threading.Thread(
                target=self._dispatch, name="virtual rig events", daemon=True
            )
            self._dispatcher.start()

    def stop_dispatcher(self) -> None:
        with self:
            dispatcher, self._dispatcher = self._dispatcher, None
            self._callbacks = deque()
        if dispatcher and dispatcher is not threading.current_thread():
            dispatcher.join(GRACE_S)

    def _nap(self, seconds: float) -> None:
        self._changed.wait(min(seconds, _NAP_S))

    def _keep_up(self) -> None:
        if self.wall:
            self._run_to(to_ticks(time.perf_counter() - self._origin_s))

    def _jump(self, target: float) -> bool:
        """Move towards a tick, unless other threads should have their turn first."""
        target = min(target, self.env.peek())
        if target == math.inf or (self._callbacks_pending() and self._is_patient(-self.now)):
            return False
        hazard = min([follower.fails_at() for follower in self.followers], default=math.inf)
        if hazard <= target and self._others_get_time(hazard):
            if self.now >= hazard - 1:
                return False
            target = hazard - 1
        self._run_to(int(target))
        return True

    def _others_get_time(self, hazard: float) -> bool:
        return threading.active_count() > 1 and self._is_patient(hazard)

    def _is_patient(self, reason: float) -> bool:
        if reason != self._grace[0]:
            self._grace = (reason, time.perf_counter() + GRACE_S)
        return time.perf_counter() < self._grace[1]

    def _callbacks_pending(self) -> bool:
        return bool(self._callbacks) and threading.current_thread() is not self._dispatcher

    def _run_to(self, target: int) -> None:
        while self.now < target or self.env.peek() <= target:
            tick = int(min(target, self.env.peek()))
            for follower in self.followers:
                follower.catch_up(tick)
            self.env.timeout(tick - self.env.now)
            self.now = tick
            while self.env.peek() <= tick:
                self.env.step()
        self._moved_at_s = time.perf_counter()
        self._polled.clear()

    def _dispatch(self) -> None:
        callbacks = self._callbacks
        while self._await_callback():
            try:
                callbacks[0]()
            except Exception:
                _logger.exception("An event callback raised an exception, which is ignored.")
            with self:
                callbacks.popleft()

    def _await_callback(self) -> bool:
        """Even the fast clock passes in real time here: the program may be asleep."""
        with self:
            while self._dispatcher is threading.current_thread():
                if self._callbacks:
                    return True
                listening = any(follower.has_callbacks for follower in self.followers)
                ticks = self.env.peek() - self.now if listening else math.inf
                left_s = self._moved_at_s + ticks / MASTER_CLOCK_HZ - time.perf_counter()
                if left_s > 0:
                    self._changed.wait(left_s if left_s < math.inf else None)
                else:
                    self._run_to(int(self.env.peek()))
            return False
