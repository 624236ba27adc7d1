"""What tasks share: the network link, modules, timing engines, triggers and the cables."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC
from typing import Literal

import numpy as np
import simpy
from hightime import datetime, timedelta
from nidaqmx import constants as ni

from virtual_rig.chassis.acquisition import Acquisition
from virtual_rig.chassis.channels import Channel
from virtual_rig.chassis.clock import Clock, to_ticks
from virtual_rig.chassis.devices import ENGINES, MASTER_CLOCK_HZ, Device, Direction, Names
from virtual_rig.chassis.generation import Generation
from virtual_rig.chassis.refusals import Code, DaqError
from virtual_rig.chassis.run import BILLION, Run
from virtual_rig.chassis.shaker_output import Feed, ShakerOutput
from virtual_rig.faults import CHASSIS_KINDS, Fault
from virtual_rig.instruments.chain import Input, Setup, SignalChain
from virtual_rig.instruments.specs import NOMINAL_RATE_HZ, Specs

Reservation = Literal["this host", "another host", "nobody"]

_START_LATENCY_SAMPLES = (25, 150)
"""At 5,120 S/s. Tasks that share no trigger must not seem to start together."""
_STRIKES = {
    "overflow": (["ai"], "The device's input FIFO overflowed."),
    "underflow": (["ao"], "The device's output FIFO ran dry."),
    "disconnect": (["ai", "ao"], "The connection to the network device was lost."),
}


@dataclass(frozen=True)
class Cables:
    """The rig, as the chassis sees it."""

    specs: Specs
    begin_measurement: Callable[[], Callable[[], Setup]]
    """Counts a measurement, and returns what gives its set-up at any moment."""
    latency_rng: Callable[[Direction], np.random.Generator]


@dataclass
class Claim:
    """The modules and the timing engine that one task has reserved, and its run."""

    direction: Direction
    slots: set[int]
    engine: str
    run: Run | None = None
    trigger: str | None = None
    on_trigger: Callable[[], None] | None = None
    rewire: Callable[[], None] | None = None


class Chassis:
    def __init__(
        self, cables: Cables, *, wall: bool, aliases: Mapping[str, str], drift_ppm: float
    ) -> None:
        self.names = Names(aliases)
        self.clock = Clock(wall=wall)
        self.specs = cables.specs
        self.output = ShakerOutput(self.clock)
        self.reservation: Reservation = "this host"
        self._cables = cables
        self._drift_ppb = round(drift_ppm * 1000)
        self._epoch = datetime.now(UTC)
        self._claims: list[Claim] = []
        self._powered_at: dict[int, int] = {}
        self._unreachable_until: float = 0
        self._wiring_number = 0

    @property
    def reachable(self) -> bool:
        return self.clock.now >= self._unreachable_until

    def check_link(self) -> None:
        if not self.reachable:
            raise DaqError("The network device is unreachable.", Code.NETWORK_TARGET_UNREACHABLE)

    def check_reserved(self) -> None:
        self.check_link()
        if self.reservation == "another host":
            raise DaqError(
                "The network device is reserved by another host.",
                Code.NETWORK_DEVICE_RESERVED_BY_ANOTHER_HOST,
            )
        if self.reservation == "nobody":
            raise DaqError(
                "The network device is not reserved for this host. Call reserve_network_device.",
                Code.NETWORK_DEVICE_NOT_RESERVED_BY_HOST,
            )

    def claim(self, direction: Direction, slots: set[int]) -> Claim:
        self.check_reserved()
        free = [e for e in ENGINES[direction] if all(c.engine != e for c in self._claims)]
        if not free or any(slots & claim.slots for claim in self._claims):
            raise DaqError(
                "The specified resource is reserved: another task holds the module or the timing "
                "engine.",
                Code.PAL_RESOURCE_RESERVED,
            )
        self._claims.append(Claim(direction, slots, free[0]))
        return self._claims[-1]

    def release(self, claim: Claim) -> None:
        self._claims = [other for other in self._claims if other is not claim]

    def excite(self, channels: Sequence[Channel]) -> None:
        """Switch the IEPE currents. They stay as they are when the task has gone."""
        for channel in channels:
            if channel.current_a:
                self._powered_at.setdefault(channel.physical.socket, self.clock.now)
            else:
                self._powered_at.pop(channel.physical.socket, None)

    def reset(self, module: Device) -> None:
        for socket in module.sockets("ai"):
            self._powered_at.pop(socket, None)
        if module.sockets("ao"):
            self.zero_output()

    def start(self, claim: Claim, run: Run, channels: Sequence[Channel]) -> None:
        """Arm a run, and begin it at once unless it waits for a trigger."""
        claim.trigger = run.settings.trigger(self.names)
        if not self.clock.wall and claim.trigger is None:
            samples = self._cables.latency_rng(claim.direction).integers(*_START_LATENCY_SAMPLES)
            self.clock.sleep(to_ticks(int(samples) / NOMINAL_RATE_HZ))
        claim.run = run
        if isinstance(run, Acquisition):
            setup = self._cables.begin_measurement()
            claim.on_trigger = lambda: self._begin_input(claim, run, channels, setup)
        elif isinstance(run, Generation):
            claim.on_trigger = lambda: self._begin_output(run, channels)
        if claim.trigger is None:
            self._fire(claim)

    def drive_changed(self) -> None:
        for acquisition in self.clock.followers:
            if isinstance(acquisition, Acquisition):
                acquisition.chain.forget_from(acquisition.acquired)

    def zero_output(self) -> None:
        self.output.zero(to_ticks(1 / NOMINAL_RATE_HZ) * BILLION)
        self.drive_changed()

    def rewire(self) -> None:
        """Let running inputs see a changed canister or new faults from now on."""
        self._wiring_number += 1
        for claim in self._claims:
            if claim.rewire and claim.run and not claim.run.ended:
                claim.rewire()

    def reconnect(self) -> None:
        self._unreachable_until = 0

    def _fire(self, claim: Claim) -> None:
        begin, claim.on_trigger = claim.on_trigger, None
        if begin is None or claim.run is None or claim.run.ended:
            return
        begin()
        sent = {f"{claim.engine}/StartTrigger"}
        if sum(other.direction == "ai" for other in self._claims) == 1:
            sent.add(f"{claim.direction}/StartTrigger")
        for other in self._claims:
            if other.trigger in sent:
                self._fire(other)

    def _begin_output(self, run: Generation, channels: Sequence[Channel]) -> None:
        if not run.settings.shares_timebase:
            run.period += run.period // BILLION * self._drift_ppb
        shaker = next((c for c in channels if c.physical.socket == 0), None)
        if shaker:
            self.output.play(run, zero_when_done=not shaker.holds_last_value)
            self.drive_changed()
        else:
            self.zero_output()
        run.begin()

    def _begin_input(
        self,
        claim: Claim,
        run: Acquisition,
        channels: Sequence[Channel],
        setup: Callable[[], Setup],
    ) -> None:
        now = self.clock.now
        if not any(isinstance(other, Acquisition) for other in self.clock.followers):
            self.output.settle(now)  # So a measurement does not depend on the ones before it.
        inputs = [self._input(channel) for channel in channels]
        feed = Feed(self.output, run, self.specs)

        @self.clock.paused()
        def rewire() -> None:
            current = setup()
            response = self.clock.paused()(current.response)
            run.chain = SignalChain(replace(current, response=response), inputs, run.rate_hz, feed)
            for fault in current.faults:
                if fault.kind in CHASSIS_KINDS:
                    self.clock.env.process(self._strike(fault, run, now, self._wiring_number))

        claim.rewire = rewire
        rewire()
        run.started_at = self._epoch + timedelta(seconds=self.clock.seconds)
        if run.log:
            run.log.set_start(run.started_at)
        run.begin()

    def _input(self, channel: Channel) -> Input:
        socket = channel.physical.socket
        since = self._powered_at.get(socket)
        powered_s = None if since is None else (self.clock.now - since) / MASTER_CLOCK_HZ
        return Input(socket, powered_s, channel.coupling == ni.Coupling.AC.value)

    def _strike(
        self, fault: Fault, run: Acquisition, start_tick: int, wiring_number: int
    ) -> Generator[simpy.Event, None, None]:
        env = self.clock.env
        yield env.timeout(max(0, start_tick + to_ticks(fault.start_s) - env.now))
        if run.ended or wiring_number != self._wiring_number:
            return
        directions, message = _STRIKES[fault.kind]
        for claim in self._claims:
            if claim.run and claim.direction in directions:
                claim.run.end(DaqError(message, fault.code))
        if fault.kind == "disconnect":
            self._unreachable_until = self.clock.deadline(fault.duration_s or -1)
        self.drive_changed()
