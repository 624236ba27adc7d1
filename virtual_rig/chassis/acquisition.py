"""A running input task: its buffer, and reads from it."""

import math
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from nidaqmx import constants as ni
from nidaqmx.errors import DaqReadError

from virtual_rig.chassis.clock import Clock
from virtual_rig.chassis.refusals import Code, DaqError, not_simulated
from virtual_rig.chassis.run import Listeners, Run
from virtual_rig.chassis.settings import TaskSettings
from virtual_rig.chassis.tdms_log import TdmsLog
from virtual_rig.instruments.chain import SignalChain
from virtual_rig.instruments.white_noise import BLOCK

MAX_BUFFER_SAMPLES = 2**29
"""Over all channels: 2 GiB."""

_READ_POSITION = ni.ReadRelativeTo.CURRENT_READ_POSITION.value
_FIRST = ni.ReadRelativeTo.FIRST_SAMPLE.value
_MOST_RECENT = ni.ReadRelativeTo.MOST_RECENT_SAMPLE.value


class Acquisition(Run):
    chain: SignalChain
    started_at: datetime

    def __init__(
        self,
        clock: Clock,
        settings: TaskSettings,
        listeners: Listeners,
        units_per_count: Sequence[float],
    ) -> None:
        super().__init__(clock, settings, listeners)
        self.size = settings.input_buffer
        if self.size * len(units_per_count) > MAX_BUFFER_SAMPLES:
            raise DaqError("The requested buffer does not fit in memory.", Code.PAL_MEMORY_FULL)
        self.acquired = self.position = 0
        self.log: TdmsLog | None = None
        self._scale = np.array(units_per_count)[:, None]
        self._ring = np.empty((len(units_per_count), self.size), np.float32)
        self._overwrites = settings.overwrite == ni.OverwriteMode.OVERWRITE_UNREAD_SAMPLES.value
        self._only_logs = settings.logging_mode == ni.LoggingMode.LOG.value

    @property
    def available(self) -> int:
        return max(0, min(self.acquired - self.next_read(), self.size))

    def next_read(self) -> int:
        """Return the sample at which a read would start."""
        origins = {_READ_POSITION: self.position, _FIRST: 0, _MOST_RECENT: self.acquired}
        if self.settings.relative_to not in origins:
            raise not_simulated("Reading relative to a reference trigger")
        return origins[self.settings.relative_to] + self.settings.offset

    def catch_up(self, tick: int) -> None:
        due = int(min(self.count_at(tick), self._room()))
        while self.acquired < due:
            place = self.acquired % self.size
            free = self._ring[:, place : place + due - self.acquired]
            counts = self.chain.digitise(self.acquired, free)
            self.acquired += counts.shape[1]
            if self.log and self._only_logs:
                self.log.write(counts * self._scale)
                self.position = self.acquired

    def fails_at(self) -> float:
        room = self._room()
        return self.tick_of(room + 1) if room < self.total else math.inf

    def failure(self) -> DaqError:
        return DaqError(
            "The application is not able to keep up with the hardware acquisition: unread samples "
            "were overwritten. Read more often, or make the buffer larger.",
            Code.SAMPLES_NO_LONGER_AVAILABLE,
        )

    def read(self, out: np.ndarray, timeout_s: float) -> None:
        """Fill (channel, sample). A DaqReadError says how many samples were filled before it."""
        deadline, wanted, filled = self.clock.deadline(timeout_s), out.shape[1], 0
        try:
            self._seek()
            while filled < wanted:
                count = min(wanted - filled, BLOCK, max(self.size // 2, 1))
                filled += self._read_block(out[:, filled : filled + count], deadline)
        except DaqError as error:
            raise DaqReadError(str(error), error.error_code, filled) from None
        finally:
            if self.log and filled:
                self.log.write(out[:, :filled])

    def stop(self) -> None:
        super().stop()
        if self.log:
            self.log.close()
            self.log = None

    def _room(self) -> float:
        return math.inf if self._overwrites or self._only_logs else self.position + self.size

    def _seek(self) -> None:
        self.raise_error()
        if self._only_logs:
            raise DaqError(
                "Reading is not supported in the logging mode LOG; use LOG_AND_READ.",
                Code.READ_NOT_SUPPORTED_FOR_LOGGING_MODE,
            )
        position = self.next_read()
        if position < 0:
            raise DaqError(
                "The position and offset point before the first sample.",
                Code.NEGATIVE_READ_SAMPLE_NUMBER,
            )
        self.position = position

    def _read_block(self, out: np.ndarray, deadline: float) -> int:
        wanted = self.position + out.shape[1]
        self.clock.wait(lambda: self.due(wanted), deadline)
        self.raise_error()
        if self.position < self.acquired - self.size:
            raise self.failure()
        place = self.position % self.size
        count = min(out.shape[1], self.acquired - self.position, self.size - place)
        if count > 0:
            np.multiply(self._ring[:, place : place + count], self._scale, out=out[:, :count])
            self.position += count
            return count
        if self.ended:
            raise DaqError(
                "Attempted to read a sample beyond the final sample acquired.",
                Code.SAMPLES_WILL_NEVER_BE_AVAILABLE,
            )
        raise DaqError(
            "Some or all of the samples requested have not yet been acquired. Use a longer "
            "timeout, and check that the start trigger is sent.",
            Code.SAMPLES_NOT_YET_AVAILABLE,
        )
