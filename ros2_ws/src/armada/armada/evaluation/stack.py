"""The real drivers, servo loop and command desk, on simulated hardware, in one thread."""

import contextlib
import copy

import numpy as np

from armada.arrays import Floats
from armada.control.desk import CommandDesk
from armada.control.servo import Servo
from armada.control.state import State
from armada.drivers.dynamixel import DynamixelBus
from armada.drivers.gripper import Gripper
from armada.drivers.motors import Motors
from armada.errors import RefusedError
from armada.planning.trajectory import Trajectory
from armada.policy.actor import JointReading
from armada.policy.runner import split_command
from armada.robot.config import RobotConfig, Side
from armada.sim.lockstep import SimulatedHardware
from armada.sim.rig import Rig


class LockstepStack:
    """Starts zeroed, resting and not enabled."""

    def __init__(self, config: RobotConfig, profile: str, hardware: SimulatedHardware) -> None:
        self.config, self.hardware, self.clock = config, hardware, hardware.clock
        buses = hardware.open_buses()
        motors = Motors(config, buses, self.clock)
        # Copying a servo that has never run is much quicker than building its models again.
        self._unused = Servo(config, profile, motors, self.clock, np.zeros(len(config.joints)))
        self._shared = {id(part): part for part in (config, self.clock, *buses.values())}
        self.start()

    def new_servo(self) -> Servo:
        return copy.deepcopy(self._unused, dict(self._shared))

    def start(self) -> None:
        """Start the software afresh, as after `hardware.reset`."""
        self.servo = self.new_servo()
        self.servo.start()
        self._next_tick_s = self.clock.now_s()
        self.desk = CommandDesk(self.config, self.servo.status)
        self.tick()

    @property
    def state(self) -> State:
        return self.servo.supervisor.state

    def joints(self) -> JointReading:
        status = self.servo.status.copy()
        measured_at_s = float(status["measured_at_s"])
        return JointReading(status["position_rad"], status["velocity_rad_s"], measured_at_s)

    def tick(self) -> None:
        self._next_tick_s = max(self._next_tick_s + 1 / self.config.servo_hz, self.clock.now_s())
        self.clock.sleep_until(self._next_tick_s)
        self.desk.update(self.servo.tick(self.desk.commands), self.clock.now_s())

    def enable(self) -> None:
        self.servo.supervisor.enable()
        self.tick()
        while self.state == State.ENABLING:
            self.tick()


class DeskPort:
    """A policy runner's way to one arm. As over ROS, a refused command is simply dropped."""

    def __init__(self, stack: LockstepStack, side: Side) -> None:
        self._stack, self._side = stack, side
        self._rig: Rig | None = None

    def follow(self, names: tuple[str, ...], route: Trajectory) -> None:
        points = route.positions_rad.tolist()
        self._stack.desk.trajectory(
            self._side, "policy", self._now_s, names, route.times_s.tolist(), points, [()]
        )

    def command(self, names: list[str], values: Floats) -> None:
        with contextlib.suppress(RefusedError):
            now_s, rows = self._now_s, split_command(values, len(names))
            self._stack.desk.joints(self._side, "policy", now_s, now_s, names, *rows)

    def grip(self, force_n: float) -> None:
        hardware, config = self._stack.hardware, self._stack.config
        if self._rig is not hardware.rig:  # A reset replaces the devices.
            self._rig = hardware.rig
            bus = DynamixelBus(hardware.gripper_port, config.gripper_port.baud, hardware.clock)
            self._gripper = Gripper(config.grippers[self._side], bus)
        self._gripper.command(0.0, force_n)

    def hold(self) -> None:
        with contextlib.suppress(RefusedError):
            self._stack.desk.trajectory(self._side, "policy", self._now_s, (), (), (), ())

    @property
    def _now_s(self) -> float:
        return self._stack.clock.now_s()
