"""A `Robot` in real time: the servo process without ROS, and a user at the terminal."""

import contextlib
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import can

from armada.calibration.apply import calibrated_copy
from armada.calibration.robot import PROFILE, Robot
from armada.calibration.store import Store
from armada.clock import SystemClock
from armada.control.desk import CommandDesk
from armada.control.process.handle import Loops
from armada.control.process.power_record import may_be_live
from armada.drivers.buses import close_buses, open_buses
from armada.drivers.camera import Camera, typical_intrinsics
from armada.drivers.device_lock import lock_device
from armada.drivers.dynamixel import SerialPort
from armada.drivers.gripper_loop import open_serial_port
from armada.drivers.realsense import RealSenseCamera
from armada.drivers.shared_camera import SharedCamera
from armada.errors import DeviceError, RefusedError
from armada.ipc.roles import ask_servo, running_roles
from armada.paths import Hardware, runtime_dir
from armada.robot.config import RobotConfig
from armada.setup.inventory import Inventory, can_adapters, gripper_adapters, realsense_cameras

_POLL_S = 0.001
_SILENCE_S = 1.0


class LiveRobot(Robot):
    def __init__(self, hardware: Hardware, config: RobotConfig) -> None:
        super().__init__(config, Store.in_force(hardware))
        self.clock = SystemClock()
        self._hardware = hardware

    def ask(self, text: str, deed: str = "", **details: Any) -> str:
        if not sys.stdin.isatty():
            raise RefusedError(f'This step needs a person: "{text}" Run it in a terminal.')
        print(f"{text} [Enter] ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            raise RefusedError("The input ended before the procedure did. Nothing was saved.")
        return line.strip()

    def tell(self, text: str, deed: str, **details: Any) -> None:
        self.say(text)

    def inventory(self) -> Inventory:
        return Inventory(can_adapters(), gripper_adapters(), realsense_cameras())

    @contextlib.contextmanager
    def cameras(self) -> Iterator[Sequence[Camera]]:
        with contextlib.ExitStack() as opened:
            yield [
                opened.enter_context(contextlib.closing(self._open_camera(name)))
                for name in self.config.cameras
            ]

    @contextlib.contextmanager
    def buses(self, config: RobotConfig | None = None) -> Iterator[dict[str, can.BusABC]]:
        self._refuse_if_in_use()
        buses = open_buses(config or self.config, self._hardware)
        try:
            yield buses
        finally:
            close_buses(buses)

    @contextlib.contextmanager
    def gripper_port(self, device: str | None = None) -> Iterator[SerialPort]:
        port = self.config.gripper_port
        path = (
            Path(device or port.device)
            if self._hardware == "real"
            else runtime_dir("sim") / "gripper"
        )
        with (
            lock_device(str(path.absolute())),
            contextlib.closing(open_serial_port(path, port.baud)) as opened,
        ):
            yield opened

    @contextlib.contextmanager
    def _servo(self) -> Iterator[None]:
        self._refuse_if_in_use()
        path = calibrated_copy(self.config, self.store)
        self._loops = Loops(self._hardware, self.config, path, "both", PROFILE)
        with contextlib.closing(self._loops):
            self._loops.start(is_cancelled=lambda: False)
            self.status = self._status_after(-1)
            self.desk = CommandDesk(self.config, self.status)
            try:
                yield
            finally:
                if self.status["powered"].any():
                    self.say(
                        "The arms go on holding. When it is safe, run `armada recover` and "
                        f"`armada park`, both with --hardware {self._hardware}."
                    )

    def _request(self, op: str) -> None:
        ask_servo(self._hardware, op)

    def _advance(self) -> None:
        self.status = self._status_after(int(self.status["tick"]))
        self.desk.update(self.status, time.monotonic())
        self._loops.channels.commands.write(self.desk.commands)

    def _status_after(self, tick: int) -> Any:
        deadline_s = time.monotonic() + _SILENCE_S
        while time.monotonic() < deadline_s:
            status = self._loops.channels.status.read()
            if status is not None and status["tick"] != tick:
                return status
            time.sleep(_POLL_S)
        raise DeviceError("The servo process has stopped. Run `armada doctor`.")

    def _open_camera(self, name: str) -> Camera:
        camera = self.config.cameras[name]
        if self._hardware == "real":
            return RealSenseCamera(name, camera)
        return SharedCamera(runtime_dir("sim"), name, typical_intrinsics(camera))

    def _refuse_if_in_use(self) -> None:
        if "servo" in running_roles(self._hardware):
            raise RefusedError("The robot is running. Park it and end `armada up` first.")
        if may_be_live(self._hardware):
            raise RefusedError(
                "The last run left the motors holding, and probing would release them. Run "
                "`armada up`, `armada recover` and `armada park` first."
            )
