"""The properties of tasks and channels that are simulated, by NI's attribute numbers."""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields
from typing import Any

from nidaqmx import constants as ni
from nidaqmx.utils import unflatten_channel_string

from virtual_rig.chassis.acquisition import Acquisition
from virtual_rig.chassis.channels import ACCELERATION, FORCE, VOLTAGE, Channel
from virtual_rig.chassis.devices import LIMIT_V, MAX_RATE_HZ, Direction
from virtual_rig.chassis.generation import Generation
from virtual_rig.chassis.refusals import Code, DaqError, not_simulated
from virtual_rig.chassis.settings import TaskSettings
from virtual_rig.chassis.task import Task
from virtual_rig.daqmx.arguments import property_value

DEFAULT = object()
"""The value that resets a property."""


@dataclass(frozen=True)
class Property:
    """A stored field, a computed value, or a field that reads back as the hardware has it."""

    field: str | None = None
    get: Callable[[Any], Any] | None = None
    direction: Direction | None = None
    kind: int | None = None
    verifies: bool = True
    while_running: bool = False


def _terminal(signal: str) -> Callable[[Task], str]:
    def name(task: Task) -> str:
        if task.claim is None:
            raise DaqError(
                "This property is known only once the task is reserved, committed or running.",
                Code.CANNOT_GET_PROPERTY_WHEN_TASK_NOT_RESERVED_COMMITTED_OR_RUNNING,
            )
        return f"/{task.channels[0].physical.device.chassis}/{task.claim.engine}/{signal}"

    return name


def _progress(name: str) -> Callable[[Task], int]:
    def count(task: Task) -> int:
        if task.running:
            task.chassis.clock.poll((task, name))
        return getattr(task.run, name, 0)

    return count


def _available(task: Task) -> int:
    if not (task.running and isinstance(task.run, Acquisition)):
        return 0
    task.chassis.clock.poll((task, "available"))
    task.run.raise_error()
    return task.run.available


def _output_buffer(task: Task) -> int:
    return task.settings.buf_size or (task.buffer.size if task.buffer else 0)


def _write_position(task: Task) -> int:
    return task.buffer.written if task.buffer and (task.running or not task.buffer.played) else 0


def _space(task: Task) -> int:
    if not (task.running and isinstance(task.run, Generation)):
        return _output_buffer(task) - _write_position(task)
    task.chassis.clock.poll((task, "space"))
    task.run.raise_error()
    return task.run.space


def _devices(task: Task) -> list[str]:
    devices = [channel.physical.device for channel in task.channels]
    return list(dict.fromkeys([d.chassis for d in devices] + [d.name for d in devices]))


def _channel_names(task: Task) -> str:
    return ", ".join(channel.name for channel in task.channels)


def _known(get: Callable[[Any], Any]) -> Property:
    return Property(get=get, verifies=False)


def _of_input(field: str | None = None, get: Any = None, **options: Any) -> Property:
    return Property(field, get, "ai", **options)


def _of_output(field: str | None = None, get: Any = None, **options: Any) -> Property:
    return Property(field, get, "ao", **options)


_TASK_PROPERTIES = {
    0x1276: _known(lambda task: task.name),
    0x1273: _known(_channel_names),
    0x2181: _known(lambda task: len(task.channels)),
    0x230E: _known(lambda task: ", ".join(_devices(task))),
    0x29BA: _known(lambda task: len(_devices(task))),
    # Timing
    0x1347: Property("samp_timing_type", verifies=False),
    0x1344: Property("samp_clk_rate", lambda task: task.settings.rate_hz),
    0x22C8: Property(get=lambda _: MAX_RATE_HZ),
    0x1852: Property("samp_clk_src", _terminal("SampleClockTimebase")),
    0x2F1B: Property(get=_terminal("SampleClock")),
    0x1301: Property("samp_clk_active_edge"),
    0x1300: Property("samp_quant_samp_mode"),
    0x1310: Property("samp_quant_samp_per_chan"),
    0x1308: Property("samp_clk_timebase_src"),
    0x1303: Property("samp_clk_timebase_rate"),
    0x2F1C: Property(get=_terminal("SampleClockTimebase")),
    0x223D: Property("sync_pulse_src"),
    0x2F85: Property(get=_terminal("SyncPulse")),
    # Start trigger
    0x1393: Property("trig_type"),
    0x1407: Property("dig_edge_src"),
    0x1404: Property("dig_edge_edge"),
    0x2F1E: Property(get=_terminal("StartTrigger")),
    # Reading
    0x1823: _known(_channel_names),
    0x217B: _known(lambda task: len(task.channels)),
    0x186C: _of_input("buf_size", lambda task: task.settings.input_buffer),
    0x1826: _of_input("auto_start"),
    0x1215: _of_input("read_all_avail_samp", while_running=True),
    0x1211: _of_input("overwrite"),
    0x190A: _of_input("relative_to", while_running=True),
    0x190B: _of_input("offset", while_running=True),
    0x2232: _of_input("wait_mode", while_running=True),
    0x22B0: _of_input("sleep_time", while_running=True),
    0x1223: _of_input(get=_available),
    0x1221: _of_input(get=lambda task: getattr(task.run, "position", 0)),
    0x192A: _of_input(get=_progress("acquired")),
    0x31E8: _of_input(get=Task.samples_in_full_read),
    0x2EC4: _of_input("logging_file_path"),
    0x2EC5: _of_input("logging_mode"),
    0x2EC6: _of_input("logging_tdms_group_name"),
    0x2EC7: _of_input("logging_tdms_operation"),
    # Writing
    0x217E: _known(lambda task: len(task.channels)),
    0x186D: _of_output("buf_size", _output_buffer),
    0x1453: _of_output("regen_mode"),
    0x22B1: _of_output("wait_mode", while_running=True),
    0x22B2: _of_output("sleep_time", while_running=True),
    0x1460: _of_output(get=_space),
    0x1458: _of_output(get=_write_position),
    0x192B: _of_output(get=_progress("count")),
}

_CHANNEL_TYPES = {"ai": ni.ChannelType.ANALOG_INPUT.value, "ao": ni.ChannelType.ANALOG_OUTPUT.value}
_PSEUDO_DIFF = ni.TerminalConfiguration.PSEUDO_DIFF.value

_CHANNEL_PROPERTIES = {
    0x187F: _known(lambda channel: _CHANNEL_TYPES[channel.physical.direction]),
    0x18F5: _known(lambda channel: channel.physical.name),
    0x2304: _known(lambda _: False),
    0x1926: Property("description", verifies=False),
    0x0695: _of_input(get=lambda channel: channel.kind),
    0x17DD: _of_input("max_val", lambda channel: channel.limit),
    0x17DE: _of_input("min_val", lambda channel: -channel.limit),
    0x1815: _of_input(get=lambda _: LIMIT_V["ai"]),
    0x1816: _of_input(get=lambda _: -LIMIT_V["ai"]),
    0x1765: _of_input(get=lambda _: 24.0),
    0x1097: _of_input("term_cfg", lambda _: _PSEUDO_DIFF),
    0x0064: _of_input("coupling"),
    0x17F4: _of_input("excit_src"),
    0x17F5: _of_input("excit_val", lambda channel: channel.current_a),
    0x1094: _of_input("units", kind=VOLTAGE),
    0x0673: _of_input("units", kind=ACCELERATION),
    0x0692: _of_input("sensitivity", kind=ACCELERATION),
    0x219C: _of_input("sensitivity_units", kind=ACCELERATION),
    0x2F75: _of_input("units", kind=FORCE),
    0x2F81: _of_input("sensitivity", kind=FORCE),
    0x2F82: _of_input("sensitivity_units", kind=FORCE),
    0x1108: _of_output(get=lambda _: ni.UsageTypeAO.VOLTAGE.value),
    0x1186: _of_output("max_val"),
    0x1187: _of_output("min_val"),
    0x182E: _of_output(get=lambda _: LIMIT_V["ao"]),
    0x182D: _of_output(get=lambda _: -LIMIT_V["ao"]),
    0x182C: _of_output(get=lambda _: 24.0),
    0x188E: _of_output("term_cfg", lambda _: _PSEUDO_DIFF),
    0x1184: _of_output("units"),
    0x2240: _of_output("idle_output_behavior"),
}


def get_of_task(task: Task, attribute: int) -> Any:
    found = _find(_TASK_PROPERTIES, task, attribute, reading=True)
    return found.get(task) if found.get else getattr(task.settings, str(found.field))


def set_of_task(task: Task, attribute: int, value: object) -> None:
    _store(task, [task.settings], _find(_TASK_PROPERTIES, task, attribute), attribute, value)


def get_of_channels(task: Task, names: str, attribute: int) -> Any:
    found = _find(_CHANNEL_PROPERTIES, task, attribute, reading=True)
    values = [
        found.get(channel) if found.get else getattr(channel, str(found.field))
        for channel in _channels(task, names, found)
    ]
    if len(set(values)) > 1:
        raise DaqError(
            "The property differs between these channels; ask for one channel at a time.",
            Code.PRPTY_GET_SPECD_ACTIVE_CHAN_FAILED_DUE_TO_DIFFT_VALS,
        )
    return values[0]


def set_of_channels(task: Task, names: str, attribute: int, value: object) -> None:
    found = _find(_CHANNEL_PROPERTIES, task, attribute)
    _store(task, _channels(task, names, found), found, attribute, value)


def _find(
    table: dict[int, Property], task: Task, attribute: int, *, reading: bool = False
) -> Property:
    found = table.get(attribute)
    if reading and (found is None or found.verifies):
        task.verify()
    if found is None:
        raise not_simulated(f"The property with NI's number {attribute:#06x}")
    if found.direction and found.direction != task.direction:
        raise _not_applicable()
    return found


def _not_applicable() -> DaqError:
    return DaqError(
        "Specified property is not supported by the device or is not applicable to the task.",
        Code.ATTRIBUTE_NOT_SUPPORTED_IN_TASK_CONTEXT,
    )


def _channels(task: Task, names: str, found: Property) -> list[Channel]:
    task.check_channels()
    by_name = {channel.name.lower(): channel for channel in task.channels}
    wanted = unflatten_channel_string(names.lower()) or list(by_name)
    for name in wanted:
        if name not in by_name:
            raise DaqError(f"The channel {name} is not in the task.", Code.CHAN_NOT_IN_TASK)
        if found.kind not in (None, by_name[name].kind):
            raise _not_applicable()
    return [by_name[name] for name in wanted]


def _store(
    task: Task,
    owners: list[Channel] | list[TaskSettings],
    found: Property,
    attribute: int,
    value: object,
) -> None:
    field = next((f for f in fields(owners[0]) if f.name == found.field), None)
    if field is None or (value is DEFAULT and field.default is MISSING):
        raise not_simulated(f"Changing the property with NI's number {attribute:#06x}")
    value = field.default if value is DEFAULT else property_value(value, field.type)
    if not found.while_running:
        task.reconfigure()
    for owner in owners:
        setattr(owner, field.name, value)
