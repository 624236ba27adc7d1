"""The backend that nidaqmx calls in place of NI's driver.

Methods and parameters are named as in nidaqmx, whose gRPC messages use the same names.
"""

import itertools
import warnings
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any

import numpy as np
from nidaqmx import constants as ni
from nidaqmx.error_codes import DAQmxWarnings
from nidaqmx.errors import DaqReadError, DaqWarning

from virtual_rig.chassis.acquisition import Acquisition
from virtual_rig.chassis.channels import ACCELERATION, FORCE
from virtual_rig.chassis.chassis import Chassis
from virtual_rig.chassis.devices import CHASSIS_SLOT
from virtual_rig.chassis.refusals import Code, DaqError, not_simulated
from virtual_rig.chassis.task import Task
from virtual_rig.daqmx import configuration, device_properties, task_properties
from virtual_rig.daqmx.arguments import as_channels
from virtual_rig.daqmx.hook import RefusingInterpreter, answers
from virtual_rig.daqmx.waveforms import fill_waveforms

STOPPED_EARLY = "The finite acquisition or generation was stopped before it was done."
_BY_CHANNEL = ni.FillMode.GROUP_BY_CHANNEL.value


def _call(method: Callable[..., Any]) -> Callable[..., Any]:
    """Make a driver call: one at a time, with the clock up to date."""

    @wraps(method)
    def call(self: "Interpreter", *arguments: Any, **named: Any) -> Any:
        with self.chassis.clock:
            return method(self, *arguments, **named)

    return call


class Registration:
    """nidaqmx closes this when it drops a callback. It holds nothing."""

    def close(self) -> None:
        pass


class Interpreter(RefusingInterpreter):
    driver_version = device_properties.DRIVER_VERSION

    def __init__(self, chassis: Chassis) -> None:
        self.chassis = chassis
        self.tasks: dict[int, Task] = {}
        self._handles = itertools.count(1)
        self._abandoned: set[int] = set()

    def close(self) -> None:
        """Clear the tasks that the program left open, as the end of its process would."""
        with self.chassis.clock:
            for handle in list(self.tasks):
                self._abandoned.add(handle)
                self.clear_task(handle)
        self.chassis.clock.stop_dispatcher()

    def simulates(self, call: str) -> bool:
        return getattr(type(self), call) is not getattr(RefusingInterpreter, call)

    def warn(self, message: str, code: int) -> None:
        warnings.warn(DaqWarning(message, code), stacklevel=5)

    def hash_task_handle(self, task_handle: int) -> int:
        return hash(task_handle)

    def internal_get_last_created_chan(self) -> str:
        raise NotImplementedError  # nidaqmx then works the name out for itself.

    @_call
    def create_task(self, session_name: str) -> tuple[int, bool]:
        handle = next(self._handles)
        name = session_name or f"_unnamedTask<{handle - 1:X}>"
        if any(task.name.lower() == name.lower() for task in self.tasks.values()):
            raise DaqError(f"A task named {name} already exists.", Code.DUPLICATE_TASK)
        self.tasks[handle] = Task(name, self.chassis)
        return handle, True

    @_call
    def clear_task(self, task: int) -> None:
        if task in self.tasks or task not in self._abandoned:
            self._task(task).abort()
            self.tasks.pop(task, None)

    @_call
    def create_ai_voltage_chan(self, task: int, *arguments: Any) -> None:
        configuration.add_voltage_input(self._task(task), *arguments)

    @_call
    def create_ai_accel_chan(self, task: int, *arguments: Any) -> None:
        configuration.add_iepe_input(self._task(task), ACCELERATION, *arguments)

    @_call
    def create_ai_force_iepe_chan(self, task: int, *arguments: Any) -> None:
        configuration.add_iepe_input(self._task(task), FORCE, *arguments)

    @_call
    def create_ao_voltage_chan(self, task: int, *arguments: Any) -> None:
        configuration.add_voltage_output(self._task(task), *arguments)

    @_call
    def cfg_samp_clk_timing(self, task: int, *arguments: Any) -> None:
        configuration.set_sample_clock(self._task(task), *arguments)

    @_call
    def cfg_dig_edge_start_trig(self, task: int, source: str, edge: int) -> None:
        configuration.set_start_trigger(self._task(task), source, edge)

    @_call
    def disable_start_trig(self, task: int) -> None:
        configuration.disable_start_trigger(self._task(task))

    @_call
    def configure_logging(self, task: int, *arguments: Any) -> None:
        configuration.set_logging(self._task(task), *arguments)

    @_call
    def start_task(self, task: int) -> None:
        self._task(task).start()

    @_call
    def stop_task(self, task: int) -> None:
        if self._task(task).stop():
            self.warn(STOPPED_EARLY, DAQmxWarnings.STOPPED_BEFORE_DONE)

    @_call
    def task_control(self, task: int, action: int) -> None:
        found = self._task(task)
        actions: dict[ni.TaskMode, Callable[[], object]] = {
            ni.TaskMode.TASK_START: found.start,
            ni.TaskMode.TASK_STOP: partial(self.stop_task, task),
            ni.TaskMode.TASK_VERIFY: found.verify,
            ni.TaskMode.TASK_COMMIT: partial(found.commit, keep=True),
            ni.TaskMode.TASK_RESERVE: partial(found.reserve, keep=True),
            ni.TaskMode.TASK_UNRESERVE: found.unreserve,
            ni.TaskMode.TASK_ABORT: found.abort,
        }
        actions[ni.TaskMode(action)]()

    @_call
    def is_task_done(self, task: int) -> bool:
        self.chassis.clock.poll((task, "done"))
        return self._task(task).is_done()

    @_call
    def wait_until_task_done(self, task: int, time_to_wait: float) -> None:
        self._task(task).wait_until_done(time_to_wait)

    @_call
    def read_analog_f64(
        self, task: int, count: int, timeout: float, fill_mode: int, read_array: np.ndarray
    ) -> tuple[np.ndarray, int]:
        found = self._task(task)
        channels = len(found.channels)
        if count < 0:
            count = min(found.samples_in_full_read(), read_array.size // channels)
        samples = as_channels(read_array, channels, count, fill_mode)
        try:
            found.read(samples, timeout)
        except DaqReadError as error:  # The driver packs a short read at the front of the array.
            filled = error.samps_per_chan_read
            as_channels(read_array, channels, filled, fill_mode)[:] = samples[:, :filled].copy()
            raise
        return read_array, count

    def read_analog_scalar_f64(self, task: int, timeout: float) -> float:
        return self.read_analog_f64(task, 1, timeout, _BY_CHANNEL, np.empty(1))[0].item()

    def read_analog_waveform(
        self, task: int, count: int, timeout: float, waveform: Any, attribute_mode: Any
    ) -> int:
        return self.read_analog_waveforms(task, count, timeout, [waveform], attribute_mode)

    @_call
    def read_analog_waveforms(
        self, task: int, count: int, timeout: float, waveforms: Sequence[Any], attribute_mode: Any
    ) -> int:
        found = self._task(task)
        if len(waveforms) != len(found.channels):
            raise DaqError("Give one waveform for each channel.", Code.READ_BUFFER_TOO_SMALL)
        samples = np.empty((len(waveforms), found.samples_in_full_read() if count < 0 else count))
        filled = 0
        try:
            found.read(samples, timeout)
            filled = samples.shape[1]
        except DaqReadError as error:
            filled = error.samps_per_chan_read
            raise
        finally:
            if isinstance(run := found.run, Acquisition):
                read = samples[:, :filled]
                fill_waveforms(waveforms, read, run, found.channels, attribute_mode.value)
        return filled

    @_call
    def write_analog_f64(
        self, task: int, count: int, auto_start: bool, timeout: float, layout: int, data: np.ndarray
    ) -> int:
        found = self._task(task)
        samples = as_channels(data, len(found.channels), count, layout)
        found.write(samples, auto_start=auto_start, timeout_s=timeout)
        return count

    def write_analog_scalar_f64(
        self, task: int, auto_start: bool, timeout: float, value: float
    ) -> None:
        self.write_analog_f64(task, 1, auto_start, timeout, _BY_CHANNEL, np.array([value], float))

    def write_analog_waveform(
        self, task: int, waveform: Any, auto_start: bool, timeout: float
    ) -> int:
        return self.write_analog_waveforms(task, [waveform], auto_start, timeout)

    def write_analog_waveforms(
        self, task: int, waveforms: Sequence[Any], auto_start: bool, timeout: float
    ) -> int:
        if len({waveform.sample_count for waveform in waveforms}) != 1:
            raise DaqError("The waveforms must all have the same sample count.", Code.UNKNOWN)
        data = np.array([waveform.scaled_data for waveform in waveforms], float)
        return self.write_analog_f64(task, data.shape[1], auto_start, timeout, _BY_CHANNEL, data)

    @_call
    def register_done_event(
        self, task: int, options: int, callback: Callable[..., object], data: object
    ) -> Registration:
        configuration.set_done_event(self._task(task), lambda status: callback(task, status, data))
        return Registration()

    @_call
    def unregister_done_event(self, task: int) -> None:
        configuration.set_done_event(self._task(task), None)

    @_call
    def register_every_n_samples_event(
        self,
        task: int,
        event_type: int,
        interval: int,
        options: int,
        callback: Callable[..., object],
        data: object,
    ) -> Registration:
        every_n = partial(callback, task, event_type, interval, data)
        configuration.set_every_n_event(self._task(task), event_type, interval, every_n)
        return Registration()

    @_call
    def unregister_every_n_samples_event(self, task: int, event_type: int) -> None:
        configuration.set_every_n_event(self._task(task), event_type, 0, None)

    @_call
    def reserve_network_device(self, device_name: str, override_reservation: bool | None) -> None:
        self._check_networked(device_name)
        if self.chassis.reservation == "nobody" or override_reservation:
            self.chassis.reservation = "this host"
        self.chassis.check_reserved()

    @_call
    def unreserve_network_device(self, device_name: str) -> None:
        self._check_networked(device_name)
        if self.chassis.reservation == "this host":
            self.reset_device(device_name)
            self.chassis.reservation = "nobody"

    @_call
    def self_test_device(self, device_name: str) -> None:
        self.chassis.names.device(device_name)
        self.chassis.check_reserved()

    @_call
    def reset_device(self, device_name: str) -> None:
        self.self_test_device(device_name)
        device = self.chassis.names.device(device_name)
        for module in device.modules() if device.slot == CHASSIS_SLOT else [device]:
            for task in list(self.tasks.values()):
                if task.claim and module.slot in task.claim.slots:
                    task.abort()
            self.chassis.reset(module)

    # nidaqmx has each of the following once for every type of value and group of properties.

    @answers(r"get_(task|timing|trig|read|write|buffer)_attribute_(?!ex_)\w+")
    @_call
    def _get_of_task(self, task: int, attribute: int, size_hint: int = 0) -> Any:
        return task_properties.get_of_task(self._task(task), attribute)

    @answers(r"(re)?set_(timing|trig|read|write|buffer)_attribute(?!_ex)\w*")
    @_call
    def _set_of_task(self, task: int, attribute: int, value: Any = task_properties.DEFAULT) -> None:
        task_properties.set_of_task(self._task(task), attribute, value)

    @answers(r"get_chan_attribute_\w+")
    @_call
    def _get_of_channels(self, task: int, channel: str, attribute: int) -> Any:
        return task_properties.get_of_channels(self._task(task), channel, attribute)

    @answers(r"(re)?set_chan_attribute\w*")
    @_call
    def _set_of_channels(
        self, task: int, channel: str, attribute: int, value: Any = task_properties.DEFAULT
    ) -> None:
        task_properties.set_of_channels(self._task(task), channel, attribute, value)

    @answers(r"get_system_info_attribute_\w+")
    def _get_of_system(self, attribute: int) -> Any:
        return device_properties.of_system(self.chassis.names, attribute)

    @answers(r"get_device_attribute_\w+")
    def _get_of_device(self, device_name: str, attribute: int) -> Any:
        return device_properties.of_device(self.chassis.names.device(device_name), attribute)

    @answers(r"get_physical_chan_attribute_\w+")
    def _get_of_physical_channel(self, name: str, attribute: int) -> Any:
        return device_properties.of_physical_channel(self.chassis.names.channel(name), attribute)

    def _task(self, handle: int) -> Task:
        if handle not in self.tasks:
            raise DaqError("Task specified is invalid or does not exist.", Code.INVALID_TASK)
        return self.tasks[handle]

    def _check_networked(self, device_name: str) -> None:
        if self.chassis.names.device(device_name).slot != CHASSIS_SLOT:
            raise not_simulated("Reserving a module in place of its chassis")
        self.chassis.check_link()
