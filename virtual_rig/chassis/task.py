"""NI's task state model: unverified, verified, reserved, committed, running."""

import math
from collections.abc import Sequence

import numpy as np
from nidaqmx import constants as ni
from nidaqmx.errors import DaqWriteError

from virtual_rig.chassis.acquisition import Acquisition
from virtual_rig.chassis.channels import Channel
from virtual_rig.chassis.chassis import Chassis, Claim
from virtual_rig.chassis.devices import Direction
from virtual_rig.chassis.generation import Generation, OutputBuffer
from virtual_rig.chassis.refusals import Code, DaqError
from virtual_rig.chassis.run import Listeners, Run
from virtual_rig.chassis.settings import TaskSettings
from virtual_rig.chassis.tdms_log import TdmsLog


class Task:
    def __init__(self, name: str, chassis: Chassis) -> None:
        self.name, self.chassis = name, chassis
        self.channels: list[Channel] = []
        self.settings = TaskSettings()
        self.listeners = Listeners()
        self.claim: Claim | None = None
        self.run: Run | None = None
        """The current run, or the last."""
        self.running = False
        self.buffer: OutputBuffer | None = None
        self._verified = False
        self._keeps_claim = False
        self._started_by_read = False

    @property
    def direction(self) -> Direction:
        self.check_channels()
        return self.channels[0].physical.direction

    def check_channels(self) -> None:
        if not self.channels:
            raise DaqError(
                "The operation cannot be performed when there are no channels in the task.",
                Code.CAN_NOT_PERFORM_OP_WHEN_NO_CHANS_IN_TASK,
            )

    def reconfigure(self, code: Code = Code.CANNOT_SET_PROPERTY_WHEN_TASK_RUNNING) -> None:
        """Call before changing a setting."""
        if self.running:
            raise DaqError("This cannot be done while the task is running; stop it first.", code)
        self._verified = False

    def add(self, channels: Sequence[Channel]) -> None:
        self.reconfigure(Code.CAN_NOT_PERFORM_OP_WHILE_TASK_RUNNING)
        together = [*self.channels, *channels]
        if len({channel.physical.direction for channel in together}) > 1:
            raise DaqError("Input and output cannot share a task.", Code.MULTI_CHAN_TYPES_IN_TASK)
        if len({channel.physical.socket for channel in together}) < len(together):
            raise DaqError("A physical channel is in the task twice.", Code.REPEATED_PHYSICAL_CHAN)
        if len({channel.name.lower() for channel in together}) < len(together):
            raise DaqError("Two channels have the same name.", Code.CHAN_ALREADY_IN_TASK)
        self.unreserve()
        self.channels = together

    def verify(self) -> None:
        if not self._verified:
            self.settings.verify(self.chassis.names, self.direction)
            for channel in self.channels:
                channel.verify()
            self._verified = True

    def reserve(self, *, keep: bool = False) -> Claim:
        self.verify()
        self.chassis.check_reserved()
        if self.claim is None:
            slots = {channel.physical.slot for channel in self.channels}
            self.claim = self.chassis.claim(self.direction, slots)
        self._keeps_claim |= keep
        return self.claim

    def commit(self, *, keep: bool = False) -> Claim:
        claim = self.reserve(keep=keep)
        if self.direction == "ai":
            self.chassis.excite(self.channels)
        return claim

    def unreserve(self) -> None:
        self.reconfigure(Code.CAN_NOT_PERFORM_OP_WHILE_TASK_RUNNING)
        if self.claim:
            self.chassis.release(self.claim)
        self.claim, self._keeps_claim = None, False

    def start(self) -> None:
        self.reconfigure(Code.CAN_NOT_PERFORM_OP_WHILE_TASK_RUNNING)
        claim = self.commit()
        try:
            self.run = self._acquisition() if self.direction == "ai" else self._generation()
        except DaqError:
            self._release()
            raise
        self.running, self._started_by_read = True, False
        self.chassis.start(claim, self.run, self.channels)

    def stop(self) -> bool:
        """Return whether a finite task was cut short. Raise an error that nobody has yet seen."""
        run = self.run
        if not (self.running and run):
            self._release()
            return False
        early = not run.ended and run.total < math.inf
        self.halt()
        if not run.error_reported:
            run.raise_error()
        return early

    def halt(self) -> None:
        """Stop without a word."""
        if self.running and self.run:
            self.run.stop()
            if self.direction == "ao":
                self._go_idle()
        self.running = False
        self._release()

    def abort(self) -> None:
        """Stop and give up everything. A call that is waiting on the task gets an error."""
        run = self.run if self.running and self.run and not self.run.ended else None
        self.halt()
        self.unreserve()
        if run:
            run.error = DaqError("The task was aborted.", Code.RUNTIME_ABORTED_ROUTING)

    def is_done(self) -> bool:
        if not (self.running and self.run):
            return True
        self.run.raise_error()
        return self.run.ended

    def wait_until_done(self, timeout_s: float) -> None:
        clock, run = self.chassis.clock, self.run
        if self.running and run:
            clock.wait(lambda: run.due(math.inf), clock.deadline(timeout_s))
        if not self.is_done():
            raise DaqError(
                "Wait Until Done did not indicate that the task was done within the timeout.",
                Code.WAIT_UNTIL_DONE_DOES_NOT_INDICATE_DONE,
            )

    def samples_in_full_read(self) -> int:
        """Return how many samples "all available" stands for."""
        self.verify()
        run = self.run if self.running and isinstance(self.run, Acquisition) else None
        if self.settings.total and not self.settings.read_all_avail_samp:
            return max(0, self.settings.total - (run.next_read() if run else 0))
        self.chassis.clock.poll((self, "read"))
        return run.available if run else 0

    def read(self, out: np.ndarray, timeout_s: float) -> Acquisition:
        if self.direction != "ai":
            raise DaqError("The task has no input channels.", Code.READ_NO_INPUT_CHANS_IN_TASK)
        if not self.running:
            self.verify()
            if not self.settings.auto_start:
                raise DaqError(
                    "A read cannot start this task, because auto_start is off. Start it first.",
                    Code.CANNOT_READ_WHEN_AUTO_START_FALSE_AND_TASK_NOT_RUNNING_OR_COMMITTED,
                )
            if self.listeners:
                raise DaqError(
                    "A read cannot start a task that has an event registered. Start it yourself.",
                    Code.AUTO_START_READ_NOT_ALLOWED_EVENT_REGISTERED,
                )
            self.start()
            self._started_by_read = True
        run = self.run
        assert isinstance(run, Acquisition)
        run.read(out, timeout_s)
        if self._started_by_read and run.position >= run.total:
            self.halt()
        return run

    def write(self, samples: np.ndarray, *, auto_start: bool, timeout_s: float) -> None:
        """Queue (channel, sample) volts."""
        if self.direction != "ao":
            raise DaqError("The task has no output channels.", Code.WRITE_NO_OUTPUT_CHANS_IN_TASK)
        self.verify()
        shaker = np.zeros(samples.shape[1])
        for channel, row in zip(self.channels, samples, strict=True):
            low, high = row.min(initial=channel.max_val), row.max(initial=channel.min_val)
            if not (channel.min_val <= low and high <= channel.max_val):
                raise DaqError(
                    f"Attempted writing analog data that is too large or too small: {channel.name} "
                    f"takes {channel.min_val:g} to {channel.max_val:g} V.",
                    Code.INVALID_AO_DATA_WRITE,
                )
            shaker = row if channel.physical.socket == 0 else shaker
        if self.running and isinstance(self.run, Generation):
            self._stream(self.run, shaker, timeout_s)
            return
        if auto_start and self.listeners:
            raise DaqError(
                "A write cannot start a task that has an event registered. Start it yourself.",
                Code.AUTO_START_WRITE_NOT_ALLOWED_EVENT_REGISTERED,
            )
        self._preload(shaker)
        if auto_start:
            self.start()

    def _release(self) -> None:
        if not self._keeps_claim:
            self.unreserve()

    def _go_idle(self) -> None:
        holds = all(c.holds_last_value for c in self.channels if c.physical.socket == 0)
        if self.chassis.reachable and not holds:
            self.chassis.zero_output()
        self.chassis.drive_changed()

    def _check_interval(self, buffer_size: int) -> None:
        interval = self.listeners.interval
        if self.listeners.every_n and self.settings.total is None and buffer_size % interval:
            raise DaqError(
                f"The buffer size, {buffer_size}, is not a multiple of the Every N Samples event "
                f"interval, {interval}.",
                Code.BUFFER_SIZE_NOT_MULTIPLE_OF_EVERY_N_SAMPS_EVENT_INTERVAL_WHEN_DMA,
            )

    def _acquisition(self) -> Acquisition:
        self._check_interval(self.settings.input_buffer)
        scale = [self.chassis.specs.step_v / channel.volts_per_unit for channel in self.channels]
        run = Acquisition(self.chassis.clock, self.settings, self.listeners, scale)
        if self.settings.logging_mode != ni.LoggingMode.OFF.value:
            with self.chassis.clock.paused():
                run.log = TdmsLog(self.settings, self.name, self.channels)
        return run

    def _generation(self) -> Generation:
        buffer = self.buffer
        regenerates = self.settings.regen_mode == ni.RegenerationMode.ALLOW_REGENERATION.value
        if buffer is None or not buffer.written or (buffer.played and not regenerates):
            raise DaqError(
                "Generation cannot be started, because the output buffer is empty. Write first.",
                Code.OUTPUT_BUFFER_EMPTY,
            )
        if buffer.size < 2:
            raise DaqError(
                "Generation cannot be started, because the buffer holds fewer than 2 samples.",
                Code.OUTPUT_BUF_SIZE_TOO_SMALL_TO_START_GEN,
            )
        self._check_interval(buffer.size)
        self.buffer = buffer = buffer.rewound() if buffer.played else buffer
        buffer.played = True
        fifo = self.chassis.specs.output_fifo_samples
        return Generation(self.chassis.clock, self.settings, self.listeners, buffer, fifo)

    def _preload(self, samples: np.ndarray) -> None:
        self.commit()
        if self.buffer is None or self.buffer.played or not self.buffer.written:
            self.buffer = OutputBuffer(self.settings.buf_size or len(samples))
        if self.buffer.written + len(samples) > self.buffer.size:
            automatic = self.settings.buf_size is None
            raise DaqError(
                f"The buffer holds {self.buffer.size} samples, and no more can be written before "
                "the task starts. The first write sets its size unless output_buf_size is set.",
                Code.WRITE_FAILS_BUFFER_SIZE_AUTO_CONFIGURED if automatic else Code.NO_MORE_SPACE,
            )
        self.buffer.tape.append(samples)

    def _stream(self, run: Generation, samples: np.ndarray, timeout_s: float) -> None:
        deadline, written = self.chassis.clock.deadline(timeout_s), 0
        try:
            run.raise_error()
            while written < len(samples):
                written += run.write(samples[written:], deadline)
                if run.regenerates:
                    self.chassis.drive_changed()
        except DaqError as error:
            raise DaqWriteError(str(error), error.error_code, written) from None
