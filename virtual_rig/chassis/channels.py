"""Virtual channels. Enumerations are held as NI's numbers."""

import math
from dataclasses import dataclass

from nidaqmx import constants as ni

from virtual_rig.chassis.devices import IEPE_CURRENT_A, LIMIT_V, PhysicalChannel
from virtual_rig.chassis.refusals import Code, DaqError, not_simulated, unsupported_value
from virtual_rig.instruments.specs import STANDARD_GRAVITY

_POUND_N = 4.4482216152605
_MAX_IEPE_REQUEST_A = 0.004

VOLTAGE = ni.UsageTypeAI.VOLTAGE.value
ACCELERATION = ni.UsageTypeAI.ACCELERATION_ACCELEROMETER_CURRENT_INPUT.value
FORCE = ni.UsageTypeAI.FORCE_IEPE_SENSOR.value

# Each unit's label and its size in SI units, and each sensitivity's size in volts per SI unit.
_UNITS = {
    VOLTAGE: {ni.VoltageUnits.VOLTS.value: ("Volts", 1.0)},
    ACCELERATION: {
        ni.AccelUnits.G.value: ("g", STANDARD_GRAVITY),
        ni.AccelUnits.METERS_PER_SECOND_SQUARED.value: ("m/s^2", 1.0),
        ni.AccelUnits.INCHES_PER_SECOND_SQUARED.value: ("in/s^2", 0.0254),
    },
    FORCE: {
        ni.ForceUnits.NEWTONS.value: ("Newtons", 1.0),
        ni.ForceUnits.POUNDS.value: ("Pounds", _POUND_N),
        ni.ForceUnits.KILOGRAM_FORCE.value: ("kgf", STANDARD_GRAVITY),
    },
}
_SENSITIVITY_UNITS = {
    VOLTAGE: {0: 1.0},
    ACCELERATION: {
        ni.AccelSensitivityUnits.MILLIVOLTS_PER_G.value: 1e-3 / STANDARD_GRAVITY,
        ni.AccelSensitivityUnits.VOLTS_PER_G.value: 1 / STANDARD_GRAVITY,
    },
    FORCE: {
        ni.ForceIEPESensorSensitivityUnits.MILLIVOLTS_PER_NEWTON.value: 1e-3,
        ni.ForceIEPESensorSensitivityUnits.MILLIVOLTS_PER_POUND.value: 1e-3 / _POUND_N,
    },
}


@dataclass
class Channel:
    """An input or an output, with its settings as they were asked for."""

    name: str
    physical: PhysicalChannel
    min_val: float
    max_val: float
    units: int
    kind: int = VOLTAGE
    sensitivity: float = 1.0
    sensitivity_units: int = 0
    term_cfg: int = ni.TerminalConfiguration.DEFAULT.value
    coupling: int = ni.Coupling.DC.value
    excit_src: int = ni.ExcitationSource.INTERNAL.value
    excit_val: float = 0.0
    idle_output_behavior: int = ni.AOIdleOutputBehavior.MAINTAIN_EXISTING_VALUE.value
    description: str = ""

    @property
    def unit_label(self) -> str:
        return _UNITS[self.kind][self.units][0]

    @property
    def volts_per_unit(self) -> float:
        volts_per_si = self.sensitivity * _SENSITIVITY_UNITS[self.kind][self.sensitivity_units]
        return volts_per_si * _UNITS[self.kind][self.units][1]

    @property
    def limit(self) -> float:
        """The module has one range, to which narrower limits are widened."""
        return LIMIT_V[self.physical.direction] / self.volts_per_unit

    @property
    def current_a(self) -> float:
        internal = self.excit_src == ni.ExcitationSource.INTERNAL.value
        return IEPE_CURRENT_A if internal and self.excit_val > 0 else 0.0

    @property
    def holds_last_value(self) -> bool:
        return self.idle_output_behavior == ni.AOIdleOutputBehavior.MAINTAIN_EXISTING_VALUE.value

    def verify(self) -> None:
        prefix = self.physical.direction
        if self.units not in _UNITS[self.kind]:
            raise not_simulated("A custom scale or TEDS")
        if self.sensitivity_units not in _SENSITIVITY_UNITS[self.kind]:
            raise unsupported_value("sensitivity units", self.sensitivity_units, "this sensor's")
        if not 0 < self.sensitivity < math.inf:
            raise unsupported_value("sensitivity", self.sensitivity, "above 0")
        if not self.min_val < self.max_val:
            raise DaqError(
                f"Minimum is greater than or equal to the maximum on {self.name}.",
                Code.MIN_NOT_LESS_THAN_MAX,
            )
        for name, value in (("max", self.max_val), ("min", self.min_val)):
            if abs(value) > self.limit * (1 + 1e-9):
                allowed = f"{-self.limit:.6g} to {self.limit:.6g} on {self.name}"
                raise unsupported_value(f"{prefix}_{name}", value, allowed)
        terminals = ni.TerminalConfiguration(self.term_cfg).name
        if terminals not in ("DEFAULT", "PSEUDO_DIFF"):
            raise unsupported_value(f"{prefix}_term_cfg", terminals, "PSEUDO_DIFF")
        if self.coupling == ni.Coupling.GND.value:
            raise unsupported_value("ai_coupling", "GND", "AC, DC")
        if not 0 <= self.excit_val <= _MAX_IEPE_REQUEST_A:
            raise unsupported_value("ai_excit_val", self.excit_val, f"0, {IEPE_CURRENT_A}")
