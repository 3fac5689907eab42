"""The 200 Hz loop: ticks on absolute deadlines, requests, and when to end."""

import os
import time
from collections import deque

import numpy as np

from armada.control.health import Fault
from armada.control.process.channels import LOOP_DTYPE, Channels
from armada.control.process.flight import FlightRecorder
from armada.control.process.power_record import record_power
from armada.control.process.standby import Standby
from armada.control.servo import Servo
from armada.control.state import State
from armada.drivers.motors import Motors
from armada.drivers.stop_button import StopButton
from armada.errors import RefusedError
from armada.ipc.children import parent_is_gone
from armada.ipc.requests import Message, RequestServer
from armada.ipc.roles import servo_socket
from armada.paths import Hardware, state_dir
from armada.robot.config import RobotConfig

ARM_NODE_LOST = Fault("arm-node-lost", "The arm node ended while the motors were on.")
_STANDBY_LOST = Fault("standby-lost", "The standby process died or froze.")
_BUTTON = Fault("stop-button", "The stop button is pressed, or its cable is broken. Release it.")
_TICKS_PER_REVIEW = 20
_TIMING_WINDOW_S = 5
_LONGEST_STARVATION_S = 0.3


class Loop:
    """Without a `standby` it only holds, until a new servo process takes over."""

    def __init__(
        self,
        hardware: Hardware,
        config: RobotConfig,
        servo: Servo,
        motors: Motors,
        channels: Channels,
        standby: Standby | None,
        facts: Message,
        signals: list[int],
    ) -> None:
        self._servo, self._motors, self._channels = servo, motors, channels
        self._standby, self._facts, self._signals = standby, facts, signals
        self._period_s = 1 / config.servo_hz
        self._hardware = hardware
        self._button = StopButton(config.stop_button) if config.stop_button else None
        known_fault = standby is not None and servo.supervisor.fault is not None
        self._flight = FlightRecorder(
            config, channels, state_dir(hardware) / "flights", known_fault
        )
        self._starts_s: deque[float] = deque(maxlen=_TIMING_WINDOW_S * config.servo_hz)
        self._timing = np.zeros((), LOOP_DTYPE)
        self._requests = RequestServer(servo_socket(hardware))
        self._powered = self._orphaned = self._pressed = self._leaving = False

    def run(self) -> None:
        servo, channels = self._servo, self._channels
        deadline_s, ticks, starved_s = time.monotonic(), 0, 0.0
        while not self._leaving:
            # A simulator that has stalled for longer than an exchange waits is no bus fault.
            starved_s = starved_s + self._period_s if self._motors.are_starved() else 0.0
            if 0 < starved_s < _LONGEST_STARVATION_S:
                self._timing["late_ticks"] += 1
            else:
                self._starts_s.append(time.monotonic())
                status = servo.tick(channels.commands.read())
                channels.publish(status)
                self._flight.watch(status)
            self._watch_surroundings()
            if ticks % _TICKS_PER_REVIEW == 0:
                self._review()
            self._requests.answer_one(self._answer)
            ticks, deadline_s = ticks + 1, deadline_s + self._period_s
            # A short delay is made up for. After a longer one the missed ticks are dropped.
            if (spare_s := deadline_s - time.monotonic()) > 0:
                time.sleep(spare_s)
            elif dropped := int(-spare_s / self._period_s):
                self._timing["late_ticks"] += dropped
                deadline_s += dropped * self._period_s
        self._flight.flush(servo.status)
        self._requests.close()
        if self._standby:
            self._standby.dismiss()

    def _watch_surroundings(self) -> None:
        supervisor = self._servo.supervisor
        if self._standby and not self._standby.beat():
            self._standby.dismiss()
            self._standby = None
            supervisor.trip(_STANDBY_LOST)
        self._pressed = self._button is not None and self._button.is_pressed()
        if self._pressed:
            supervisor.trip(_BUTTON)
        if (powered := bool(self._servo.status["powered"].any())) != self._powered:
            self._powered = powered
            record_power(self._hardware, powered)

    def _review(self) -> None:
        """With the motors on, the loop outlives the arm node and goes on holding."""
        supervisor = self._servo.supervisor
        if not self._orphaned and parent_is_gone():
            self._orphaned = True
            if self._powered:
                supervisor.trip(ARM_NODE_LOST)
        if self._signals and not supervisor.fault:
            supervisor.park()
        is_idle = not self._powered and supervisor.state != State.ENABLING
        is_told_to_end = bool(self._signals) and supervisor.state != State.PARKING
        self._leaving = (self._orphaned and is_idle) or is_told_to_end or self._motors.link_closed
        timing, periods_s = self._timing, np.diff(self._starts_s)
        timing["pid"], timing["has_standby"] = os.getpid(), self._standby is not None
        timing["real_time"] = os.sched_getparam(0).sched_priority > 0
        if len(periods_s):
            errors_s = np.sort(np.abs(periods_s - self._period_s))
            timing["servo_hz"] = 1 / periods_s.mean()
            timing["period_error_p99_ms"] = 1e3 * errors_s[int(0.99 * len(errors_s))]
        self._channels.loop.write(timing)

    def _answer(self, request: Message) -> Message:
        supervisor, op = self._servo.supervisor, request["op"]
        if op == "hand_over":
            if self._standby and not self._orphaned:
                raise RefusedError(
                    f"This robot is already running (servo process {os.getpid()}). Use that "
                    "one, or end it first."
                )
            self._leaving = True
        elif op == "stop":
            supervisor.stop()
        elif op != "status":
            self._refuse_if_barred(op)
            {
                "enable": supervisor.enable,
                "recover": supervisor.recover,
                "float": supervisor.float,
                "park": supervisor.park,
            }[op]()
        name, detail = supervisor.fault or (None, None)
        timing = dict(zip(LOOP_DTYPE.names or (), self._timing.item(), strict=True))
        return {"state": supervisor.state, "fault": name, "detail": detail} | self._facts | timing

    def _refuse_if_barred(self, op: str) -> None:
        if self._standby is None:
            raise RefusedError(
                "The arms only hold until a new servo process has started. Try again in a few "
                "seconds, or start the robot again."
            )
        if self._pressed:
            raise RefusedError(f"{_BUTTON.name}: {_BUTTON.detail}")
        if op == "enable" and not self._facts["zeroed"]:
            raise RefusedError("The joints have no zero yet. Run `armada calibrate zero`.")
