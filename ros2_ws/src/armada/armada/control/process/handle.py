"""The arm node's hold on the servo and gripper processes."""

import contextlib
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from armada.control.process.channels import Channels
from armada.drivers.gripper_link import GripperLink
from armada.errors import DeviceError
from armada.ipc.children import start_child
from armada.ipc.requests import NotRunningError
from armada.ipc.roles import announce, ask_sim
from armada.paths import Hardware
from armada.robot.config import RobotConfig

_START_TIMEOUT_S = 60.0
_EXIT_WAIT_S = 1.0


class Loops:
    """Starts both loops, and starts either again if it is lost."""

    def __init__(
        self, hardware: Hardware, config: RobotConfig, config_path: Path, arms: str, profile: str
    ) -> None:
        self._hardware, self._has_grippers = hardware, bool(config.grippers)
        self._arguments, self._profile = (hardware, str(config_path), arms), profile
        self.channels, self.grippers = Channels(hardware, config), GripperLink(hardware, config)
        self._children: list[subprocess.Popen[bytes]] = []

    def start(self, is_cancelled: Callable[[], bool]) -> None:
        """Returns once both run. A loop that cannot start prints its own reason."""
        deadline_s = time.monotonic() + _START_TIMEOUT_S

        def wait_for(what: str, is_ready: Callable[[], bool]) -> None:
            while not (is_cancelled() or is_ready()):
                if any(child.poll() is not None for child in self._children):
                    raise DeviceError(
                        f"{what} did not start. Fix the error above, and start again."
                    )
                if time.monotonic() > deadline_s:
                    raise DeviceError(f"{what} did not start within {_START_TIMEOUT_S:.0f} s.")
                time.sleep(0.02)

        if self._hardware == "sim":
            wait_for("The simulator", _simulator_answers)
        self._start_servo()
        wait_for("The servo loop", self._servo_is_in_charge)
        if self._has_grippers:
            self._start_gripper()
            wait_for("The gripper loop", lambda: self.grippers.read() is not None)

    def keep_running(self) -> bool:
        """False once the servo process has been told to end, or has nothing left to drive."""
        loop = self.channels.loop.read()
        if self._servo.poll() == 0:
            return False
        if self._servo_is_in_charge():
            if self._servo.poll() is not None or (loop is not None and not loop["has_standby"]):
                self._start_servo()
        elif self._servo.poll() is not None:
            raise DeviceError("A new servo process did not start. Fix the error above.")
        if self._has_grippers and (self._gripper.poll() or 0) < 0:
            self._start_gripper()
        return True

    def close(self) -> None:
        """Each loop ends when its input closes, unless it must go on holding."""
        for child in self._children:
            if child.stdin:
                child.stdin.close()
        for child in self._children:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_EXIT_WAIT_S)

    def _start_servo(self) -> None:
        self._servo = start_child("armada.control.process", *self._arguments, self._profile)
        self._servo_has_run = False
        self._children.append(self._servo)

    def _start_gripper(self) -> None:
        self._gripper = start_child("armada.drivers.gripper_loop", *self._arguments)
        self._children.append(self._gripper)
        announce(self._hardware, "gripper", self._gripper.pid)

    def _servo_is_in_charge(self) -> bool:
        """Or has been: the newest servo process, that is."""
        loop = self.channels.loop.read()
        self._servo_has_run |= loop is not None and int(loop["pid"]) == self._servo.pid
        return self._servo_has_run


def _simulator_answers() -> bool:
    try:
        return bool(ask_sim("ping"))
    except NotRunningError:
        return False
