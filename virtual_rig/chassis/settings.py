"""A task's timing, trigger and stream settings, named as the nidaqmx properties are."""

from dataclasses import dataclass

from nidaqmx import constants as ni

from virtual_rig.chassis.devices import MASTER_CLOCK_HZ, Direction, Names, true_rate_hz
from virtual_rig.chassis.refusals import Code, DaqError, not_simulated, unsupported_value

_CONTINUOUS_BUFFERS = ((100, 1_000), (10_000, 10_000), (1_000_000, 100_000))
"""The driver's least buffer, for rates up to each bound."""


@dataclass
class TaskSettings:
    samp_timing_type: int = ni.SampleTimingType.ON_DEMAND.value
    samp_clk_rate: float = 1000.0
    samp_clk_src: str = ""
    samp_clk_active_edge: int = ni.Edge.RISING.value
    samp_quant_samp_mode: int = ni.AcquisitionType.FINITE.value
    samp_quant_samp_per_chan: int = 1000
    samp_clk_timebase_src: str = ""
    samp_clk_timebase_rate: float = MASTER_CLOCK_HZ
    sync_pulse_src: str = ""

    trig_type: int = ni.TriggerType.NONE.value
    dig_edge_src: str = ""
    dig_edge_edge: int = ni.Edge.RISING.value

    buf_size: int | None = None
    auto_start: bool = True
    read_all_avail_samp: bool = False
    overwrite: int = ni.OverwriteMode.DO_NOT_OVERWRITE_UNREAD_SAMPLES.value
    relative_to: int = ni.ReadRelativeTo.CURRENT_READ_POSITION.value
    offset: int = 0
    regen_mode: int = ni.RegenerationMode.ALLOW_REGENERATION.value
    wait_mode: int = ni.WaitMode.SLEEP.value
    sleep_time: float = 0.001

    logging_mode: int = ni.LoggingMode.OFF.value
    logging_file_path: str = ""
    logging_tdms_group_name: str = ""
    logging_tdms_operation: int = ni.LoggingOperation.OPEN_OR_CREATE.value

    @property
    def rate_hz(self) -> float:
        return true_rate_hz(self.samp_clk_rate)

    @property
    def total(self) -> int | None:
        """How many samples a finite task has."""
        finite = self.samp_quant_samp_mode == ni.AcquisitionType.FINITE.value
        return self.samp_quant_samp_per_chan if finite else None

    @property
    def input_buffer(self) -> int:
        if self.buf_size is not None:
            return self.buf_size
        least = next(size for bound, size in _CONTINUOUS_BUFFERS if self.rate_hz <= bound)
        return self.total or max(least, self.samp_quant_samp_per_chan)

    def trigger(self, names: Names) -> str | None:
        """Return the terminal that starts the task. Naming a source alone arms nothing."""
        armed = self.trig_type != ni.TriggerType.NONE.value
        return names.terminal(self.dig_edge_src) if armed else None

    def verify(self, names: Names, direction: Direction) -> None:
        if self.samp_timing_type != ni.SampleTimingType.SAMPLE_CLOCK.value:
            raise DaqError(
                "This module cannot sample on demand. Call cfg_samp_clk_timing before you read "
                "a property, read, write or start.",
                Code.SAMP_CLK_RATE_MUST_BE_SPECD,
            )
        true_rate_hz(self.samp_clk_rate)
        if self.samp_quant_samp_mode == ni.AcquisitionType.HW_TIMED_SINGLE_POINT.value:
            raise unsupported_value("sample_mode", "HW_TIMED_SINGLE_POINT", "FINITE, CONTINUOUS")
        if self.total is not None and self.total < 2:
            raise unsupported_value("samp_quant_samp_per_chan", self.total, "2 or more")
        if self.buf_size is not None and self.buf_size < 2:
            raise unsupported_value("buffer size", self.buf_size, "2 or more")
        self._verify_routes(names, direction)

    def _verify_routes(self, names: Names, direction: Direction) -> None:
        if self.samp_clk_src.lower() not in ("", "onboardclock"):
            raise unsupported_value("samp_clk_src", self.samp_clk_src, "OnboardClock")
        if self.trig_type not in (ni.TriggerType.NONE.value, ni.TriggerType.DIGITAL_EDGE.value):
            raise not_simulated("A start trigger other than a digital edge")
        if (trigger := self.trigger(names)) and not trigger.endswith(("StartTrigger", "0", "1")):
            raise not_simulated(f"Triggering from {trigger}")
        if self.sync_pulse_src:
            names.terminal(self.sync_pulse_src)
        if self.samp_clk_timebase_rate != MASTER_CLOCK_HZ:
            rate_hz = self.samp_clk_timebase_rate
            raise unsupported_value("samp_clk_timebase_rate", rate_hz, str(MASTER_CLOCK_HZ))
        if self.shares_timebase:
            source = names.terminal(self.samp_clk_timebase_src)
            if direction == "ai" or not source.endswith("Timebase") or source.startswith("ao"):
                raise not_simulated("Any shared timebase but the input's, given to the output,")

    @property
    def shares_timebase(self) -> bool:
        return self.samp_clk_timebase_src.lower() not in ("", "onboardclock")
