"""What the system, the devices and their physical channels say about themselves."""

from typing import Any

from nidaqmx import constants as ni

from virtual_rig.chassis import devices
from virtual_rig.chassis.channels import ACCELERATION, FORCE, VOLTAGE
from virtual_rig.chassis.devices import Device, Names, PhysicalChannel
from virtual_rig.chassis.refusals import Code, DaqError, not_simulated

DRIVER_VERSION = (24, 5, 0)

_SAMPLE_MODES = [ni.AcquisitionType.FINITE.value, ni.AcquisitionType.CONTINUOUS.value]
_AC_AND_DC, _PSEUDO_DIFF, _START_TRIGGER = 3, 8, 8  # Bit fields.

_OF_CHASSIS = {
    0x0631: "cDAQ-9188",
    0x29A9: ni.ProductCategory.COMPACT_DAQ_CHASSIS.value,
    0x2326: ni.BusType.TCPIP.value,
}
_OF_MODULE = {
    0x29A9: ni.ProductCategory.C_SERIES_MODULE.value,
    0x2326: ni.BusType.COMPACT_DAQ.value,
}
_OF_DIRECTION: dict[devices.Direction, dict[int, Any]] = {
    "ai": {
        0x0631: "NI 9234",
        0x298C: devices.MAX_RATE_HZ,
        0x298D: devices.MAX_RATE_HZ,
        0x298E: devices.MIN_RATE_HZ,
        0x298F: True,
        0x2990: [-devices.LIMIT_V["ai"], devices.LIMIT_V["ai"]],
        0x2994: _AC_AND_DC,
        0x29CB: [0.0, devices.IEPE_CURRENT_A],
        0x2FD2: [VOLTAGE, ACCELERATION, FORCE],
        0x2FDC: _SAMPLE_MODES,
        0x2986: _START_TRIGGER,
    },
    "ao": {
        0x0631: "NI 9260 (BNC)",
        0x2996: True,
        0x2997: devices.MAX_RATE_HZ,
        0x2998: devices.MIN_RATE_HZ,
        0x299B: [-devices.LIMIT_V["ao"], devices.LIMIT_V["ao"]],
        0x2FD3: [ni.UsageTypeAO.VOLTAGE.value],
        0x2FDD: _SAMPLE_MODES,
        0x2987: _START_TRIGGER,
    },
}
_OF_PHYSICAL_CHANNEL: dict[devices.Direction, dict[int, Any]] = {
    "ai": {0x2342: _PSEUDO_DIFF, 0x2FD7: _OF_DIRECTION["ai"][0x2FD2]},
    "ao": {0x29A3: _PSEUDO_DIFF, 0x2FD9: _OF_DIRECTION["ao"][0x2FD3]},
}
_DIGITAL_AND_COUNTER_LISTS = range(0x2320, 0x2326)
_SAVED_CHANNELS_SCALES_AND_TASKS = range(0x1265, 0x1268)
_OF_SOME_DEVICES = {0x29B6, 0x29B7, 0x29B8, 0x2A8B, *_OF_DIRECTION["ai"], *_OF_DIRECTION["ao"]}


def of_system(names: Names, attribute: int) -> Any:
    known = {
        0x193B: ", ".join(names.listed),
        **dict(zip((0x1272, 0x1923, 0x2F22), DRIVER_VERSION, strict=True)),
        **dict.fromkeys(_SAVED_CHANNELS_SCALES_AND_TASKS, ""),
    }
    return _look_up(known, attribute, set())


def of_device(device: Device, attribute: int) -> Any:
    known: dict[int, Any] = {
        0x22CA: True,
        0x0632: 0,  # The serial number of NI's simulated devices too.
        0x2984: False,
        0x2985: True,
        0x231E: ", ".join(device.channel_names("ai")),
        0x231F: ", ".join(device.channel_names("ao")),
        0x2A40: ", ".join(f"/{device.chassis}/{terminal}" for terminal in devices.TERMINALS),
        **dict.fromkeys(_DIGITAL_AND_COUNTER_LISTS, ""),
    }
    for direction, values in _OF_DIRECTION.items():
        known |= values if device.sockets(direction) else {}
    if device.slot == devices.CHASSIS_SLOT:
        modules = ", ".join(module.name for module in device.modules())
        known |= _OF_CHASSIS | {0x29B6: modules, 0x2A8B: device.name}
    else:
        known |= _OF_MODULE | {0x29B7: device.chassis, 0x29B8: device.slot}
    return _look_up(known, attribute, _OF_SOME_DEVICES)


def of_physical_channel(channel: PhysicalChannel, attribute: int) -> Any:
    of_some = {*_OF_PHYSICAL_CHANNEL["ai"], *_OF_PHYSICAL_CHANNEL["ao"]}
    return _look_up(_OF_PHYSICAL_CHANNEL[channel.direction], attribute, of_some)


def _look_up(known: dict[int, Any], attribute: int, of_others: set[int]) -> Any:
    if attribute in known:
        return known[attribute]
    if attribute in of_others:
        raise DaqError("The device does not support this property.", Code.ATTR_NOT_SUPPORTED)
    raise not_simulated(f"The property with NI's number {attribute:#06x}")
