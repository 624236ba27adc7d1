"""The voltage at the shaker's connector over time, and how an input task's clock sees it."""

import math
from dataclasses import dataclass

import numpy as np

from virtual_rig.chassis.acquisition import Acquisition
from virtual_rig.chassis.clock import Clock, to_ticks
from virtual_rig.chassis.generation import HISTORY_S, Generation
from virtual_rig.chassis.run import BILLION
from virtual_rig.instruments.converters import output_lag, reach, resample
from virtual_rig.instruments.specs import Specs


@dataclass
class Passage:
    """One generation's change to the voltage that it found. Without samples it is a step to 0 V."""

    start_tick: int
    period: int
    before_v: float
    generation: Generation | None = None
    zero_when_done: bool = False

    @property
    def length(self) -> float:
        return self.generation.length if self.generation else 0

    @property
    def after_v(self) -> float:
        if self.generation is None or (
            self.zero_when_done and self.length == self.generation.total
        ):
            return 0.0
        return self.voltage(int(self.length) - 1)

    def is_over(self, tick: int) -> bool:
        ended = self.generation is None or self.generation.ended
        return ended and self.start_tick + (self.length - 1) * self.period / BILLION <= tick

    def voltage(self, index: int) -> float:
        if self.generation and index < self.length:
            return float(self.generation.samples(index, index + 1)[0])
        return self.after_v

    def change_v(self, start: int, stop: int) -> np.ndarray:
        change = np.zeros(stop - start, np.float32)
        low, high = max(start, 0), int(min(stop, self.length))
        if self.generation and low < high:
            change[low - start : high - start] = self.generation.samples(low, high) - self.before_v
        if stop > self.length:
            change[max(high - start, 0) :] = self.after_v - self.before_v
        return change


class ShakerOutput:
    """A resting voltage and the recent passages, which add up to the signal."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.resting_v = 0.0
        self.passages: list[Passage] = []

    @property
    def now_v(self) -> float:
        if not self.passages:
            return self.resting_v
        last = self.passages[-1]
        return last.voltage(last.generation.count if last.generation else 0)

    def play(self, generation: Generation, *, zero_when_done: bool) -> None:
        now = self._clock.now
        self.settle(now - to_ticks(HISTORY_S))
        self.passages.append(
            Passage(now, generation.period, self.now_v, generation, zero_when_done)
        )

    def zero(self, period: int) -> None:
        if voltage := self.now_v:
            self.passages.append(Passage(self._clock.now, period, voltage))

    def settle(self, tick: int) -> None:
        """Forget the passages that were over by this tick."""
        while self.passages and self.passages[0].is_over(tick):
            self.resting_v = self.passages.pop(0).after_v


@dataclass(frozen=True)
class Feed:
    """The shaker's voltage at one acquisition's sample times."""

    output: ShakerOutput
    acquisition: Acquisition
    specs: Specs

    def voltage(self, start: int, stop: int) -> np.ndarray:
        volts = np.full(stop - start, self.output.resting_v, np.float32)
        for passage in self.output.passages:
            origin, step = self._grid(passage)
            if origin + step * start - reach(step) > passage.length:
                volts += passage.after_v - passage.before_v
            else:
                volts += resample(passage.change_v, origin, step, start, stop)
        return volts

    def known_until(self) -> float:
        last = self.output.passages[-1] if self.output.passages else None
        known = last.generation.known_until() if last and last.generation else math.inf
        if last and known < math.inf:
            origin, step = self._grid(last)
            known = math.floor((known - reach(step) - origin) / step)
        return min(known, self.acquisition.total)

    def _grid(self, passage: Passage) -> tuple[float, float]:
        """Return the first input sample's position among the output samples, and the spacing."""
        step = self.acquisition.period / passage.period
        ticks = (self.acquisition.start_tick or 0) - passage.start_tick
        return ticks * BILLION / passage.period - output_lag(self.specs, step), step
