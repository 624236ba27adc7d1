"""Any order of nidaqmx calls, against a small model of NI's documented task states."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass

import nidaqmx
import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from nidaqmx import constants as ni
from nidaqmx.error_codes import DAQmxErrors as Code

from virtual_rig import VirtualRig

RATE_HZ = 5120
BUFFER = 4096
TIMING_ENGINES = 3
START_UP_S = 0.05
RESERVED = Code.PAL_RESOURCE_RESERVED

modules = st.sets(st.integers(1, 4), min_size=1, max_size=2)
which = st.integers(0, 3)


@dataclass
class Input:
    task: nidaqmx.Task
    slots: set[int]
    is_reserved: bool = False
    started_s: float | None = None
    read: int = 0

    @property
    def holds_modules(self):
        return self.is_reserved or self.started_s is not None


def refused(code):
    return pytest.raises(nidaqmx.DaqError, check=lambda error: error.error_code == code)


def input_task(slots):
    task = nidaqmx.Task()
    for slot in sorted(slots):
        task.ai_channels.add_ai_accel_chan(f"cDAQ1Mod{slot}/ai1", sensitivity=1000)
    task.timing.cfg_samp_clk_timing(RATE_HZ, sample_mode=ni.AcquisitionType.CONTINUOUS)
    task.in_stream.input_buf_size = BUFFER
    return task


class Chassis(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.rig = self.stack.enter_context(VirtualRig(protocol="ideal"))
        self.inputs, self.output = [], None
        self.volts, self.holds_last, self.time_s = 0.0, False, 0.0

    @initialize(all_slots=st.lists(modules, min_size=4, max_size=4))
    def make_inputs(self, all_slots):
        self.inputs = [Input(input_task(slots), slots) for slots in all_slots]

    def is_blocked(self, one):
        others = [other for other in self.inputs if other is not one and other.holds_modules]
        return len(others) == TIMING_ENGINES or any(one.slots & other.slots for other in others)

    def unread(self, one):
        """The fewest and the most samples that can be waiting."""
        elapsed_s = self.rig.time_s - one.started_s
        return (elapsed_s - START_UP_S) * RATE_HZ - one.read, elapsed_s * RATE_HZ + 1 - one.read

    def pick_running(self, index):
        running = [one for one in self.inputs if one.started_s is not None]
        return running[index % len(running)]

    def any_running(self):
        return any(one.started_s is not None for one in self.inputs)

    @rule(index=which)
    def start(self, index):
        one, now_s = self.inputs[index], self.rig.time_s
        if one.started_s is not None:
            with refused(Code.CAN_NOT_PERFORM_OP_WHILE_TASK_RUNNING):
                one.task.start()
        elif self.is_blocked(one):
            with refused(RESERVED):
                one.task.start()
        else:
            one.task.start()
            one.started_s, one.read = now_s, 0

    @rule(index=which, mode=st.sampled_from([ni.TaskMode.TASK_RESERVE, ni.TaskMode.TASK_COMMIT]))
    def reserve(self, index, mode):
        one = self.inputs[index]
        if one.started_s is None and self.is_blocked(one):
            with refused(RESERVED):
                one.task.control(mode)
        elif one.started_s is None:
            one.task.control(mode)
            one.is_reserved = True

    @precondition(any_running)
    @rule(index=which)
    def stop(self, index):
        one = self.pick_running(index)
        may_have_overflowed = self.unread(one)[1] > BUFFER
        with suppress(nidaqmx.DaqError) if may_have_overflowed else ExitStack():
            one.task.stop()
        one.started_s = None

    @rule(index=which)
    def abort(self, index):
        one = self.inputs[index]
        one.task.control(ni.TaskMode.TASK_ABORT)
        one.started_s, one.is_reserved = None, False

    @rule(index=which, slots=modules)
    def replace(self, index, slots):
        self.inputs[index].task.close()
        self.inputs[index] = Input(input_task(slots), slots)

    @precondition(any_running)
    @rule(index=which, count=st.integers(2, 2 * BUFFER))
    def read(self, index, count):
        one = self.pick_running(index)
        fewest, most = self.unread(one)
        if fewest > BUFFER:
            with refused(Code.SAMPLES_NO_LONGER_AVAILABLE):
                one.task.read(count)
        elif most <= BUFFER:
            samples = np.atleast_2d(one.task.read(count))
            one.read += count
            assert samples.shape == (len(one.slots), count)
            assert np.abs(samples).max() <= 5.2  # The input's range, at 1 V/g.
            assert one.task.in_stream.curr_read_pos == one.read
            assert self.unread(one)[1] >= 0, "samples were read before they were taken"

    @precondition(any_running)
    @rule(index=which)
    def ask_what_is_waiting(self, index):
        one = self.pick_running(index)
        if self.unread(one)[1] < BUFFER - 100:
            waiting = one.task.in_stream.avail_samp_per_chan
            fewest, most = self.unread(one)
            assert fewest <= waiting <= most

    @precondition(any_running)
    @rule(index=which)
    def change_a_running_task(self, index):
        with refused(Code.CANNOT_SET_PROPERTY_WHEN_TASK_RUNNING):
            self.pick_running(index).task.in_stream.input_buf_size = 2 * BUFFER

    @rule(seconds=st.sampled_from([0.01, 0.3, 1.0]))
    def stall(self, seconds):
        self.rig.wait(seconds)

    @rule(volts=st.sampled_from([0.5, -1.0]), holds_last=st.booleans())
    def drive(self, volts, holds_last):
        task = nidaqmx.Task()
        idle = "MAINTAIN_EXISTING_VALUE" if holds_last else "ZERO_VOLTS"
        channel = task.ao_channels.add_ao_voltage_chan("cDAQ1Mod5/ao0", min_val=-2, max_val=2)
        channel.ao_idle_output_behavior = ni.AOIdleOutputBehavior[idle]
        task.timing.cfg_samp_clk_timing(RATE_HZ, sample_mode=ni.AcquisitionType.CONTINUOUS)
        if self.output:
            with task, refused(RESERVED):
                task.write(np.full(512, volts), auto_start=True)
            return
        task.write(np.full(512, volts), auto_start=True)
        self.rig.wait(2 * START_UP_S)
        self.output, self.volts, self.holds_last = task, volts, holds_last

    @precondition(lambda self: self.output)
    @rule(how=st.sampled_from(["stop", "abort", "close"]))
    def end_the_drive(self, how):
        task, self.output = self.output, None
        with task:
            if how != "close":
                task.control(ni.TaskMode[f"TASK_{how.upper()}"])
        self.volts *= self.holds_last

    @invariant()
    def the_shaker_gets_what_was_last_asked_for(self):
        assert self.rig.output_v == pytest.approx(self.volts, abs=1e-3)

    @invariant()
    def time_never_runs_backwards(self):
        assert self.rig.time_s >= self.time_s
        self.time_s = self.rig.time_s

    def teardown(self):
        with self.stack:
            for task in [one.task for one in self.inputs] + [self.output] * bool(self.output):
                task.close()
            with input_task({1, 2, 3, 4}) as everything:  # Nothing may be left reserved.
                assert len(everything.read(8)) == 4


TestChassis = Chassis.TestCase
TestChassis.settings = settings(stateful_step_count=40)
