"""The grippers' own process, since one serial read can outlast several of the arm's ticks.

Run as `python -m armada.drivers.gripper_loop HARDWARE CONFIG_PATH ARMS`, by `start_child`.
"""

import contextlib
import math
import sys
import termios
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import serial

from armada.clock import Clock, SystemClock
from armada.drivers.device_lock import lock_device
from armada.drivers.dynamixel import (
    PORT_LOST,
    DynamixelBus,
    NoReplyError,
    PortLostError,
    SerialPort,
)
from armada.drivers.gripper import REBOOT_S, Gripper
from armada.drivers.gripper_link import (
    REQUESTS,
    GripperState,
    open_requests,
    open_states,
    write_states,
)
from armada.errors import DeviceError
from armada.ipc.children import exit_with_message, parent_is_gone
from armada.paths import Hardware, runtime_dir
from armada.robot.config import GripperConfig, RobotConfig, load_config

RATE_HZ = 200
_FULL_RATE_BAUD = 1_000_000
_CHECK_PERIOD_S = 0.2
_RECONNECT_PERIOD_S = 0.25
_ATTEMPTS = 3
_RATE_SMOOTHING = 0.02
_LET_GO = "it restarted and let go. Check its 12 V supply, then recover or command it again"


def _retry[ResultT](action: Callable[[], ResultT]) -> ResultT:
    """One lost packet is no fault."""
    for _ in range(_ATTEMPTS - 1):
        with contextlib.suppress(NoReplyError):
            return action()
    return action()


class _Supervisor:
    """Keeps one gripper connected, and turns what goes wrong with it into a fault."""

    def __init__(self, config: GripperConfig, clock: Clock) -> None:
        self.state = GripperState(math.nan, math.nan, math.nan, math.nan, -math.inf, 0.0, "")
        self.command: tuple[float, float] | None = None
        self.recover = False
        self._config = config
        self._clock = clock
        self._gripper: Gripper | None = None
        self._was_holding = False
        self._due_s = -math.inf  # Of the next check, or of the next try to connect.
        self._period_s = 1 / RATE_HZ

    def connect(self, bus: DynamixelBus) -> None:
        """The first contact, where failure is an error and not a fault."""
        try:
            self._gripper = _retry(lambda: Gripper(self._config, bus))
        except DeviceError as error:
            raise DeviceError(self._describe(error)) from None

    def step(self, bus: DynamixelBus) -> None:
        try:
            if self._gripper is None:
                if self._clock.now_s() < self._due_s:
                    return
                self._gripper = Gripper(self._config, bus)
            gripper = self._gripper
            _retry(lambda: self._exchange(gripper))
        except PortLostError:
            raise
        except DeviceError as error:
            self.disconnect(error)

    def disconnect(self, cause: object, for_s: float = _RECONNECT_PERIOD_S) -> None:
        self._gripper = None
        self._due_s = self._clock.now_s() + for_s
        self.state = replace(self.state, rate_hz=0.0, fault=self._describe(cause))

    def _exchange(self, gripper: Gripper) -> None:
        if self._clock.now_s() >= self._due_s:
            gripper.check()
            self._due_s = self._clock.now_s() + _CHECK_PERIOD_S
        if self.recover:
            self._was_holding = False
            if gripper.error:
                gripper.reboot()
                self.disconnect("it is restarting", REBOOT_S)
                return
        if self.command and not gripper.error:
            gripper.command(*self.command)
        gripper.measure()
        self._was_holding |= gripper.holding
        cause = ""
        if gripper.error:
            cause = f"it reports {gripper.error}. Remove the cause, then recover"
        elif self._was_holding and not gripper.holding:
            cause = _LET_GO
        now_s = self._clock.now_s()
        if self.state.rate_hz:
            self._period_s += _RATE_SMOOTHING * (now_s - self.state.measured_at_s - self._period_s)
        self.state = GripperState(
            gripper.opening_m,
            gripper.velocity_m_s,
            gripper.force_n,
            gripper.temperature_c,
            now_s,
            1 / self._period_s,
            cause and self._describe(cause),
        )

    def _describe(self, cause: object) -> str:
        return f"{self._config.joint} (ID {self._config.id}): {cause}."


class GripperLoop:
    """Carries out a `GripperLink`'s requests. Raises `DeviceError` only while starting."""

    def __init__(
        self,
        hardware: Hardware,
        config: RobotConfig,
        open_port: Callable[[], SerialPort],
        clock: Clock,
    ) -> None:
        self._open_port = open_port
        self._baud = config.gripper_port.baud
        self._clock = clock
        self._supervisors = {
            side: _Supervisor(gripper, clock) for side, gripper in config.grippers.items()
        }
        self._bus: DynamixelBus | None = DynamixelBus(open_port(), self._baud, clock)
        self._reopen_at_s = -math.inf
        for supervisor in self._supervisors.values():
            supervisor.connect(self._bus)
        self._requests = open_requests(hardware)
        self._states = open_states(hardware)
        # Whatever is there already was meant for an earlier run.
        left_over = self._requests.read()
        self._seen = np.zeros((), REQUESTS) if left_over is None else left_over

    def step(self) -> None:
        self._take_requests()
        try:
            if self._bus is None and self._clock.now_s() >= self._reopen_at_s:
                self._bus = DynamixelBus(self._open_port(), self._baud, self._clock)
            if self._bus is not None:
                for supervisor in self._supervisors.values():
                    supervisor.step(self._bus)
        except DeviceError:
            if self._bus is not None:
                self._bus.close()
            self._bus = None
            self._reopen_at_s = self._clock.now_s() + _RECONNECT_PERIOD_S
            for supervisor in self._supervisors.values():
                supervisor.disconnect(PORT_LOST, 0.0)
        write_states(self._states, {side: each.state for side, each in self._supervisors.items()})

    def _take_requests(self) -> None:
        """Each is tried in this step only: one that waited out a fault would be a surprise."""
        seen, latest = self._seen, self._requests.read()
        if latest is not None:
            self._seen = latest
        recover = self._seen["recover_serial"].item() not in (0, seen["recover_serial"].item())
        for side, supervisor in self._supervisors.items():
            serial_number, opening_m, force_n = self._seen[side].item()
            is_new = serial_number not in (0, seen[side]["serial"].item())
            supervisor.command = (opening_m, force_n) if is_new else None
            supervisor.recover = recover


def open_serial_port(device: Path, baud: int) -> SerialPort:
    try:
        port = serial.Serial(str(device), baud, timeout=0, write_timeout=0.1, exclusive=True)
    except (OSError, ValueError, termios.error) as error:
        raise DeviceError(
            f"Cannot open the grippers' serial port {device} ({error}). Plug in the adapter, "
            "name it as hardware/README.md describes or correct gripper_port in robot.yaml, and "
            "join the group dialout."
        ) from None
    # Cuts an FTDI adapter's 16 ms of latency to 1 ms. Other kinds of port have no such setting.
    with contextlib.suppress(ValueError):
        port.set_low_latency_mode(True)
    return port


def main() -> None:
    hardware = cast(Hardware, sys.argv[1])
    config = load_config(Path(sys.argv[2]), sys.argv[3])
    baud = config.gripper_port.baud
    device = Path(config.gripper_port.device)
    if hardware == "sim":
        device = runtime_dir("sim") / "gripper"
    clock = SystemClock()
    with lock_device(str(device.absolute())):
        loop = GripperLoop(hardware, config, lambda: open_serial_port(device, baud), clock)
        if baud < _FULL_RATE_BAUD:
            print(
                f"The grippers' link is at {baud} baud, so their loop runs as fast as that "
                f"allows. {RATE_HZ} Hz needs {_FULL_RATE_BAUD} baud: set it on the servos with "
                "Dynamixel Wizard, and in robot.yaml.",
                file=sys.stderr,
            )
        due_s = clock.now_s()
        while not parent_is_gone():
            loop.step()
            due_s = max(due_s + 1 / RATE_HZ, clock.now_s())
            clock.sleep_until(due_s)


if __name__ == "__main__":
    exit_with_message(main)
