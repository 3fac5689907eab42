"""A `Robot` on simulated hardware in lockstep, with a simulated user to follow its prompts."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import can
import numpy as np

from armada.calibration.apply import calibrated
from armada.calibration.robot import PROFILE, Robot
from armada.calibration.store import Store
from armada.calibration.zero import load_zero_rad
from armada.control.desk import CommandDesk
from armada.control.servo import Servo
from armada.drivers.buses import close_buses
from armada.drivers.camera import Camera
from armada.drivers.dynamixel import SerialPort
from armada.drivers.motors import Motors
from armada.errors import RefusedError
from armada.evaluation.user import SimulatedUser
from armada.robot.config import RobotConfig
from armada.setup.inventory import Adapter, Inventory, UsbCamera
from armada.sim.hidden import hidden_options
from armada.sim.lockstep import MemoryBus, SimulatedHardware


class SimulatedRobot(Robot):
    """Robot `seed`, about to undergo the calibration `facing`. `options` are `RigOptions`.

    `hardware` is the truth, for scoring, and procedures never read it. `deeds` are what the
    simulated user can do.
    """

    def __init__(self, config: RobotConfig, seed: int, facing: str = "", **options: Any) -> None:
        super().__init__(config, Store("sim", seed))
        self.seed = seed
        hidden = hidden_options(config, seed, {facing, *self.store.names()})
        self.hardware = SimulatedHardware(config, seed, **hidden | options)
        self.clock = self.hardware.clock
        self.deeds: dict[str, Callable[..., Any]] = SimulatedUser(self.hardware, config, seed).deeds
        wires = np.random.default_rng(seed).permutation(list(self.hardware.rig.wires)).tolist()
        self._wire_of = {f"sim{number}": wire for number, wire in enumerate(wires)}

    def ask(self, text: str, deed: str = "", **details: Any) -> Any:
        self.say(f"{text} (The simulated user does.)")
        return self.deeds[deed](**details)

    def tell(self, text: str, deed: str, **details: Any) -> None:
        self.ask(text, deed, **details)

    def inventory(self) -> Inventory:
        """Adapters are numbered in no useful order, and the first two share a serial number."""
        adapters = [
            Adapter("socketcan", channel, f"00{max(number, 1)}A0031", f"1-2.{number + 1}")
            for number, channel in enumerate(self._wire_of)
        ]
        cameras = [
            UsbCamera(camera.model, camera.serial or f"90000000000{number}", "3.2")
            for number, camera in enumerate(self.config.cameras.values())
        ]
        gripper = Adapter("rs485", self.config.gripper_port.device, "FT000001", "1-3", 1)
        return Inventory(adapters, [] if self.hardware.rig.line.unplugged else [gripper], cameras)

    def cameras(self) -> contextlib.AbstractContextManager[Sequence[Camera]]:
        """Only a `VisionRobot` has any."""
        return contextlib.nullcontext(())

    @contextlib.contextmanager
    def buses(self, config: RobotConfig | None = None) -> Iterator[dict[str, can.BusABC]]:
        config = config or self.config
        buses: dict[str, can.BusABC] = {
            name: MemoryBus(self.hardware, self._wire_of.get(config.buses[name].channel, name))
            for name in dict.fromkeys(joint.bus for joint in config.joints)
        }
        try:
            yield buses
        finally:
            close_buses(buses)

    def gripper_port(
        self, device: str | None = None
    ) -> contextlib.AbstractContextManager[SerialPort]:
        return contextlib.nullcontext(self.hardware.gripper_port)

    @contextlib.contextmanager
    def _servo(self) -> Iterator[None]:
        config = calibrated(self.config, self.store)
        if (zero_rad := load_zero_rad(self.store, config)) is None:
            raise RefusedError("The joints have no zero yet. Run `armada calibrate zero`.")
        with self.buses() as buses:
            motors = Motors(config, buses, self.clock)
            self.servo = Servo(config, PROFILE, motors, self.clock, zero_rad)
            self.servo.start()
            self.status, self.desk = self.servo.status, CommandDesk(config, self.servo.status)
            self._due_s = -np.inf
            self._advance()
            yield

    def _request(self, op: str) -> None:
        getattr(self.servo.supervisor, op)()

    def _advance(self) -> None:
        self._due_s = max(self._due_s + 1 / self.config.servo_hz, self.clock.now_s())
        self.clock.sleep_until(self._due_s)
        self.desk.update(self.servo.tick(self.desk.commands), self.clock.now_s())
