"""The virtual rig: a canister, its instruments and a chassis that answers to nidaqmx."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from virtual_rig.activity import activated
from virtual_rig.as_built import Specimen
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.drawings import Model, load_drawings
from virtual_rig.canister.layout import Points
from virtual_rig.canister.variation import REFERENCE_C, Variation
from virtual_rig.errors import InputError, RigError, import_extra
from virtual_rig.faults import Fault
from virtual_rig.instruments import converters
from virtual_rig.instruments.chain import Setup
from virtual_rig.instruments.sensors import Sensors
from virtual_rig.instruments.shaker import Amplifier, transmitted_force
from virtual_rig.instruments.specs import NOMINAL_RATE_HZ, Specs
from virtual_rig.noise.model import NoiseModel
from virtual_rig.noise.scatter import Scatter
from virtual_rig.protocols import Protocol, find_protocol
from virtual_rig.streams import derive_seed, stream
from virtual_rig.yaml_file import validate_options

if TYPE_CHECKING:
    from virtual_rig.chassis.chassis import Chassis, Reservation
    from virtual_rig.daqmx.interpreter import Interpreter

MAX_SENSORS = 15
ClockName = Literal["fast", "wall"]


class VirtualRig:
    """Inside ``with``, the official nidaqmx package talks to this rig in place of NI's driver.

    The force sensor is on ``cDAQ1Mod1/ai0``, the accelerometers follow it in order, and the
    shaker is on ``cDAQ1Mod5/ao0``.

    Parameters
    ----------
    seed
        Decides the as-built canister, the sensors and all noise.
    protocol
        Under ``ideal`` the sensors are nominal and the converters' clocks agree.
    sensors
        A named set, cell names, or (x, y) pairs in metres: 15 at most.
    model
        A preset, or a model file or folder.
    noise
        A noise model, or its folder, in place of the protocol's.
    clock
        ``fast`` skips every wait; ``wall`` keeps to real time.
    aliases
        More names for devices, such as ``{"Dev1": "cDAQ1"}``.
    specs
        The hardware's figures.

    Attributes
    ----------
    survey, next_measurement
        With the seed, they decide the next measurement's drift, scatter and noise.
    """

    def __init__(
        self,
        seed: int = 0,
        protocol: str | Protocol = "blind",
        sensors: Points = "uniform-14",
        model: Model = None,
        noise: str | Path | NoiseModel | None = None,
        clock: ClockName = "fast",
        aliases: Mapping[str, str] | None = None,
        specs: Specs | None = None,
    ) -> None:
        if clock not in ("fast", "wall"):
            raise InputError(f"there is no clock {clock!r}; choose fast or wall")
        self.seed, self.protocol, self.specs = seed, find_protocol(protocol), specs or Specs()
        self._drawings = load_drawings(model)
        self.layout = self._drawings.layout
        self.positions_m = self.layout.positions_m(sensors)
        if not 1 <= len(self.positions_m) <= MAX_SENSORS:
            raise InputError(
                f"{len(self.positions_m)} sensors were given; the chassis takes 1 to {MAX_SENSORS}"
            )
        self.scatter = Scatter(self.protocol, seed, noise)
        self.damage: tuple[Damage, ...] = ()
        self.faults: tuple[Fault, ...] = ()
        self.survey = self.next_measurement = 0
        self._survey_is_used = False
        self._temperature_c, self._sham = REFERENCE_C, False
        self._mass_kg: float | None = None
        self._taps: list[tuple[int, float]] = []
        self._sampled: dict[tuple[int, float], np.ndarray] = {}
        self._is_ideal = self.protocol.name == "ideal"
        tolerances = None if self._is_ideal else stream(seed, "sensors")
        self._sensors = Sensors.draw(self.specs, len(self.positions_m), tolerances)
        self._amplifier = Amplifier(self.specs.amplifier_n_per_v, self.specs.amplifier_limit_n)
        self._wall, self._aliases = clock == "wall", dict(aliases or {})
        self._entered: ExitStack | None = None

    def __enter__(self) -> Self:
        from virtual_rig.daqmx.hook import install

        if self._entered:
            raise RigError("this virtual rig is already active")
        install()
        with ExitStack() as stack:
            stack.enter_context(activated(self._interpreter))
            stack.callback(self._interpreter.close)
            self._entered = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        entered, self._entered = self._entered, None
        if entered:
            entered.close()

    def load(
        self,
        damage: Iterable[Damage],
        temperature_c: float = REFERENCE_C,
        *,
        survey: int | None = None,
        sham: bool = False,
    ) -> None:
        """Rearrange the canister and start the next survey: number 0 on an unused rig.

        A ``sham`` keeps the damage's scatter but leaves the structure healthy, which shows
        whether a detector reads the scatter in place of the damage.
        """
        checked = self._drawings.check(damage)
        Variation(temperature_c=temperature_c)
        with self._rearranging():
            self.damage, self._temperature_c, self._sham = checked, temperature_c, sham
            self.survey = self.survey + self._survey_is_used if survey is None else survey
            self.next_measurement, self._survey_is_used = 0, True
            self._sampled.clear()

    def mount_mass(self, mass_kg: float | None) -> None:
        """Put the shaker and all sensors on a rigid mass, or with None back on the canister."""
        if mass_kg is not None and not 0 < mass_kg < math.inf:
            raise InputError(f"the mass is {mass_kg} kg; it should be above 0")
        with self._rearranging():
            self._mass_kg = mass_kg
            self._sampled.clear()

    def inject(self, faults: Iterable[Fault | Mapping[str, object]]) -> None:
        """Replace the active faults. Their times count from each start of the input task."""
        checked = [f if isinstance(f, Fault) else validate_options(Fault, **f) for f in faults]
        for fault in checked:
            fault.channel_indices(len(self.positions_m))
        with self._rearranging() as chassis:
            self.faults = tuple(checked)
            if chassis:
                chassis.reconnect()

    def tap(self, channel: str, at_s: float) -> None:
        """Tap beside ``force`` or a sensor such as ``S3``, during the next input task only."""
        place = validate_options(Fault, kind="reversed", channel=channel, start_s=at_s)
        self._taps.append((place.channel_indices(len(self.positions_m))[0], at_s))

    def wait(self, seconds: float) -> None:
        """Let rig time pass, as if the program had stalled."""
        from virtual_rig.chassis.clock import to_ticks

        with self._chassis.clock:
            self._chassis.clock.sleep(to_ticks(seconds))

    def serve(self, host: str = "127.0.0.1", port: int = 0) -> AbstractContextManager[str]:
        """Answer NI's gRPC device protocol inside ``with``, which gives the address.

        Port 0 picks a free one. The rig need not be entered.
        """
        for module in ("grpc", "psutil"):
            import_extra(module, extra="grpc")
        from virtual_rig.daqmx.server import serving

        return serving(self._chassis, host, port)

    def true_frf(self, frequency_hz: ArrayLike) -> np.ndarray:
        """Return this survey's accelerance in (m/s²)/N, shaped (sensor, frequency)."""
        return self._structure(np.atleast_1d(np.asarray(frequency_hz, float)))[0]

    def transfer(self, frequency_hz: ArrayLike) -> np.ndarray:
        """Return what calibrated channels read for a volt of drive, in SI units, force first.

        It holds the gains' drift, but neither scatter nor the converters' filters and delay.
        """
        self._survey_is_used = True
        n_per_v = self._amplifier.coil_force_n(np.ones(1))
        return self._per_newton(np.asarray(frequency_hz, float)) * n_per_v

    @property
    def noise_density(self) -> np.ndarray:
        """Each channel's one-sided noise floor at 5,120 S/s in SI units squared per hertz."""
        noise_v = np.hypot(
            self._sensors.noise_v(NOMINAL_RATE_HZ), self.specs.converter_noise_v(NOMINAL_RATE_HZ)
        )
        return (noise_v / self._sensors.volts_per_si) ** 2 / (NOMINAL_RATE_HZ / 2)

    @property
    def calibration(self) -> np.ndarray:
        """The calibration sheet: the force sensor's mV/N, then each accelerometer's mV/g."""
        return self._sensors.calibration

    @property
    def output_v(self) -> float:
        """The voltage at the amplifier's input now."""
        with self._chassis.clock:
            return self._chassis.output.now_v

    @property
    def time_s(self) -> float:
        with self._chassis.clock:
            return self._chassis.clock.seconds

    @property
    def amplifier_on(self) -> bool:
        return self._amplifier.on

    @amplifier_on.setter
    def amplifier_on(self, on: bool) -> None:
        with self._between_samples() as chassis:
            self._amplifier.on = bool(on)
            if chassis:
                chassis.drive_changed()

    @property
    def reserved_by(self) -> Reservation:
        """Who has reserved the network chassis: "this host", "another host" or "nobody"."""
        return self._chassis.reservation

    @reserved_by.setter
    def reserved_by(self, host: Reservation) -> None:
        if host not in ("this host", "another host", "nobody"):
            raise InputError(f"{host!r} is no host; choose this host, another host or nobody")
        self._chassis.reservation = host

    @cached_property
    def _specimen(self) -> Specimen:
        return Specimen(self.protocol, self.seed, self.positions_m, self._drawings)

    @cached_property
    def _chassis(self) -> Chassis:
        from virtual_rig.chassis.chassis import Cables, Chassis

        mismatch = 0 if self._is_ideal else stream(self.seed, "clocks").triangular(-1, 0, 1)
        return Chassis(
            Cables(self.specs, self._begin_measurement, self._latency_rng),
            wall=self._wall,
            aliases=self._aliases,
            drift_ppm=mismatch * self.specs.clock_mismatch_ppm,
        )

    @cached_property
    def _interpreter(self) -> Interpreter:
        from virtual_rig.daqmx.interpreter import Interpreter

        return Interpreter(self._chassis)

    @contextmanager
    def _between_samples(self) -> Iterator[Chassis | None]:
        """Hold the chassis still, if one has been needed so far."""
        if "_chassis" not in vars(self):
            yield None
            return
        with self._chassis.clock:
            yield self._chassis

    @contextmanager
    def _rearranging(self) -> Iterator[Chassis | None]:
        with self._between_samples() as chassis:
            yield chassis
            if chassis:
                chassis.rewire()

    def _latency_rng(self, direction: str) -> np.random.Generator:
        return stream(self.seed, "latency", self.survey, self.next_measurement, direction)

    def _begin_measurement(self) -> Callable[[], Setup]:
        measurement, taps = self.next_measurement, self._taps
        seed = derive_seed(self.seed, "instruments", self.survey, measurement)
        self.next_measurement, self._taps, self._survey_is_used = measurement + 1, [], True
        response = partial(self._sampled_response, measurement)
        return lambda: Setup(seed, self._sensors, self._amplifier, response, self.faults, taps)

    def _structure(self, frequency_hz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._mass_kg:
            rigid = np.full((1 + len(self.positions_m), len(frequency_hz)), 1 / self._mass_kg + 0j)
            return rigid[1:], rigid[0]
        return self._specimen.accelerance(
            () if self._sham else self.damage,
            frequency_hz,
            survey=self.survey,
            temperature_c=self._temperature_c,
        )

    def _per_newton(self, frequency_hz: np.ndarray) -> np.ndarray:
        accelerance, driving_point = self._structure(frequency_hz)
        force = transmitted_force(self.specs, frequency_hz, driving_point)
        force *= converters.coupling(self.specs, frequency_hz)
        return np.vstack([force, accelerance * force * self._specimen.gains(self.survey)[:, None]])

    def _sampled_response(self, measurement: int, rate_hz: float) -> np.ndarray:
        key = (self.survey, rate_hz)
        if key not in self._sampled:
            analogue = self._per_newton(converters.response_grid_hz(rate_hz))
            analogue *= self._sensors.volts_per_si[:, None]
            self._sampled[key] = converters.sampled_response(self.specs, analogue, rate_hz)
        response = self._sampled[key].copy()
        if not self._mass_kg:
            grid_hz = np.linspace(0, rate_hz / 2, response.shape[1])
            scatter = self.scatter.response(
                self.damage, len(response) - 1, grid_hz, survey=self.survey, measurement=measurement
            )
            response[1:] *= 1 if scatter is None else scatter
        return response
