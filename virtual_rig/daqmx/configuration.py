"""The driver calls that set a task up, with their arguments in nidaqmx's order."""

from collections.abc import Callable
from typing import Any

from nidaqmx import constants as ni
from nidaqmx.utils import unflatten_channel_string

from virtual_rig.chassis.channels import Channel
from virtual_rig.chassis.devices import Direction
from virtual_rig.chassis.refusals import Code, DaqError, not_simulated
from virtual_rig.chassis.task import Task
from virtual_rig.daqmx.arguments import real_number, whole_number

_EVERY_N_REFUSALS = {
    "ai": (
        Code.EVERY_N_SAMPS_TRANSFERRED_FROM_BUFFER_EVENT_NOT_SUPPORTED_BY_DEVICE,
        Code.EVERY_N_SAMPS_ACQ_INTO_BUFFER_EVENT_ALREADY_REGISTERED,
    ),
    "ao": (
        Code.EVERY_N_SAMPLES_ACQ_INTO_BUFFER_EVENT_NOT_SUPPORTED_BY_DEVICE,
        Code.EVERY_N_SAMPS_TRANSFERRED_FROM_BUFFER_EVENT_ALREADY_REGISTERED,
    ),
}


def add_voltage_input(
    task: Task,
    physical: str,
    name: str,
    term_cfg: int,
    min_val: float,
    max_val: float,
    units: int,
    scale: str,
) -> None:
    _add(task, "ai", physical, name, scale, min_val, max_val, units, term_cfg=term_cfg)


def add_iepe_input(
    task: Task,
    kind: int,
    physical: str,
    name: str,
    term_cfg: int,
    min_val: float,
    max_val: float,
    units: int,
    sensitivity: float,
    sensitivity_units: int,
    excit_src: int,
    excit_val: float,
    scale: str,
) -> None:
    sensor = {
        "kind": kind,
        "term_cfg": term_cfg,
        "sensitivity": sensitivity,
        "sensitivity_units": sensitivity_units,
        "coupling": ni.Coupling.AC.value,
        "excit_src": excit_src,
        "excit_val": excit_val,
    }
    _add(task, "ai", physical, name, scale, min_val, max_val, units, **sensor)


def add_voltage_output(
    task: Task, physical: str, name: str, min_val: float, max_val: float, units: int, scale: str
) -> None:
    _add(task, "ao", physical, name, scale, min_val, max_val, units)


def set_sample_clock(
    task: Task, rate: float, source: str, active_edge: int, sample_mode: int, samples: int
) -> None:
    task.check_channels()
    _change(
        task,
        samp_timing_type=ni.SampleTimingType.SAMPLE_CLOCK.value,
        samp_clk_rate=real_number(rate),
        samp_clk_src=source or "",
        samp_clk_active_edge=active_edge,
        samp_quant_samp_mode=sample_mode,
        samp_quant_samp_per_chan=whole_number(samples),
    )


def set_start_trigger(task: Task, source: str, edge: int) -> None:
    digital_edge = ni.TriggerType.DIGITAL_EDGE.value
    _change(task, trig_type=digital_edge, dig_edge_src=source, dig_edge_edge=edge)


def disable_start_trigger(task: Task) -> None:
    _change(task, trig_type=ni.TriggerType.NONE.value)


def set_logging(task: Task, path: str, mode: int, group_name: str, operation: int) -> None:
    if task.channels and task.direction == "ao":
        raise DaqError("An output task cannot log.", Code.LOGGING_NOT_SUPPORT_ON_OUTPUT_TASKS)
    _change(
        task,
        logging_file_path=path,
        logging_mode=mode,
        logging_tdms_group_name=group_name,
        logging_tdms_operation=operation,
    )


def set_done_event(task: Task, callback: Callable[[int], object] | None) -> None:
    _check_registration(task, callback, task.listeners.done, Code.DONE_EVENT_ALREADY_REGISTERED)
    task.listeners.done = callback


def set_every_n_event(
    task: Task, event_type: int, interval: int, callback: Callable[[], object] | None
) -> None:
    wrong_direction, registered = _EVERY_N_REFUSALS[task.direction]
    is_for_input = event_type == ni.EveryNSamplesEventType.ACQUIRED_INTO_BUFFER.value
    if is_for_input != (task.direction == "ai"):
        raise DaqError("This event is for tasks of the other direction.", wrong_direction)
    if callback and whole_number(interval) < 1:
        raise DaqError(
            "The event's interval must be 1 sample or more.",
            Code.EVERY_N_SAMPS_EVENT_INTERVAL_ZERO_NOT_SUPPORTED,
        )
    _check_registration(task, callback, task.listeners.every_n, registered)
    task.listeners.every_n, task.listeners.interval = callback, interval


def _check_registration(task: Task, callback: object, present: object, registered: Code) -> None:
    if callback is None:
        task.reconfigure(Code.CANNOT_UNREGISTER_DA_QMX_SOFTWARE_EVENT_WHILE_TASK_IS_RUNNING)
        return
    task.reconfigure(Code.CANNOT_REGISTER_DA_QMX_SOFTWARE_EVENT_WHILE_TASK_IS_RUNNING)
    if present:
        raise DaqError("This event is already registered for the task.", registered)
    task.chassis.clock.start_dispatcher()


def _change(task: Task, **values: object) -> None:
    task.reconfigure()
    vars(task.settings).update(values)


def _add(
    task: Task,
    direction: Direction,
    physical: str,
    name: str,
    scale: str,
    *limits_and_units: Any,
    **options: Any,
) -> None:
    if scale:
        raise not_simulated("A custom scale")
    found = [task.chassis.names.channel(one) for one in unflatten_channel_string(physical)]
    if not found or any(channel.direction != direction for channel in found):
        raise DaqError(
            f"The physical channel {physical!r} is not of the type that this call needs.",
            Code.INVALID_PHYS_CHAN_TYPE,
        )
    names = unflatten_channel_string(name) or [channel.name for channel in found]
    if len(names) < len(found):  # The last name is numbered through the channels that remain.
        stem = names.pop()
        names += [f"{stem}{number}" for number in range(len(found) - len(names))]
    task.add(
        [
            Channel(n, one, *limits_and_units, **options)
            for n, one in zip(names, found, strict=False)
        ]
    )
