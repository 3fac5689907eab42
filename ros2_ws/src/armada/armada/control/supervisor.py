"""The state machine: which requests are granted, and what a fault does."""

import numpy as np

from armada.arrays import Flags, Floats
from armada.control.encoders import Encoders
from armada.control.health import Fault, Health
from armada.control.motion import Motion
from armada.control.parking import Parking, Steps
from armada.control.state import LATCHED, State
from armada.errors import RefusedError
from armada.robot.config import RobotConfig

STOP = Fault("stopped", "A stop was requested.")
_PARKABLE_FAULTS = ("overheated", "supply-voltage")


class Supervisor:
    """A request that is refused raises `RefusedError`, and changes nothing."""

    def __init__(
        self, config: RobotConfig, encoders: Encoders, health: Health, motion: Motion
    ) -> None:
        self._config = config
        self._encoders, self._health, self._motion = encoders, health, motion
        self._parking = Parking(config, encoders, motion)
        self._park_steps: Steps | None = None
        self.state = State.DISABLED
        self.fault: Fault | None = None
        self.enable_count = self.recover_count = 0

    def enable(self) -> None:
        self._refuse_if_latched()
        if not self._motion.wants_power:
            self._refuse_if_unhealthy()
            self._confirm_rest(np.ones_like(self._encoders.tracked))
            self._motion.wants_power = True
        self.enable_count += 1
        if self.state != State.ENABLED:
            self._enter(State.ENABLING)

    def float(self) -> None:
        self._refuse_if_latched()
        if self.state not in (State.ENABLED, State.FLOATING):
            raise RefusedError(f"The robot is {self.state}. Enable it first.")
        self._enter(State.FLOATING)

    def park(self) -> None:
        if self.fault and self.fault.name in _PARKABLE_FAULTS and self._encoders.trusted.all():
            self.fault = None
        self._refuse_if_latched()
        if self.state not in (State.DISABLED, State.PARKING):
            self._enter(State.PARKING)
            self._park_steps = self._parking.steps()

    def stop(self) -> None:
        self.trip(STOP)

    def trip(self, fault: Fault) -> None:
        """Hold. The first cause is kept, though a real fault replaces a mere stop."""
        if self.fault is None:
            self._motion.wants_power = self.state != State.DISABLED
            self._motion.hold_at(self._encoders.position_rad)
        if self.fault in (None, STOP):
            self.fault = fault
            self.state = State.STOPPED if fault == STOP else State.FAULT

    def recover(self) -> None:
        """Back to holding wherever the arm now is. An arm whose zero is lost must lie at rest."""
        self.recover_count += 1
        if self.fault is None:
            return
        if self._motion.wants_power:
            lost_arms = ~self._encoders.tracked.reshape(-1, 6).all(axis=1).repeat(6)
            self._refuse_if_unhealthy(restarting=lost_arms)
            self._confirm_rest(lost_arms)
            # A motor that has restarted must be switched off before it can be switched on.
            self._motion.restart(lost_arms)
        self.fault = None
        self._enter(State.ENABLING if self._motion.wants_power else State.DISABLED)

    def step(self, demanded_nm: Floats, wrench: Floats) -> None:
        """Check health and advance, once a tick."""
        health, carrying = self._health, self._motion.effort_share.min() == 1
        if self._motion.effort_share.all():
            # Drives are watched even in a fault: one that is off must not pass for recovered.
            fault = health.drive(demanded_nm)
            fault = health.feedback() or health.position() or health.set_up() or fault
            if self.state != State.PARKING:
                fault = fault or health.operating_range()
            if carrying and self.state not in (State.ENABLING, *LATCHED):
                fault = fault or health.contact(wrench)
            if fault:
                self.trip(fault)
        if self.state == State.ENABLING and carrying:
            self.state = State.ENABLED
        elif self.state == State.PARKING and self._park_steps:
            try:
                next(self._park_steps)
            except StopIteration as end:
                if end.value:
                    self.trip(end.value)
                else:
                    self.state = State.DISABLED

    def _enter(self, state: State) -> None:
        self._motion.hold_at(self._encoders.position_rad)
        carrying = self._motion.effort_share.min() == 1
        self.state = State.ENABLED if state == State.ENABLING and carrying else state

    def _refuse_if_latched(self) -> None:
        if self.fault:
            name, detail = self.fault
            raise RefusedError(f"{name}: {detail} To go on, call recover (`armada recover`).")

    def _refuse_if_unhealthy(self, restarting: Flags | bool = False) -> None:
        if fault := self._health.feedback(restarting) or self._health.operating_range():
            raise RefusedError(f"{fault.name}: {fault.detail}")

    def _confirm_rest(self, joints: Flags) -> None:
        if (away := joints & self._encoders.away_from_rest()).any():
            error_deg = np.degrees(self._encoders.error_from_rest_rad()[away][0])
            raise RefusedError(
                f"{self._health.label(away)} reads {error_deg:+.0f} degrees from its rest angle. "
                "Lay the arm on its support in the rest pose. If it is there already, check the "
                "wiring against robot.yaml and run `armada calibrate zero`."
            )
        self._encoders.trust()
