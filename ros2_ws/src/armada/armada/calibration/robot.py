"""The robot as a guided procedure drives it. Procedures run unchanged on every implementation."""

import contextlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import can
import numpy as np

from armada.arrays import Floats
from armada.calibration.store import Store
from armada.clock import Clock
from armada.control.desk import CommandDesk
from armada.control.state import LATCHED, State
from armada.control.status import text_of
from armada.drivers.camera import Camera
from armada.drivers.dynamixel import SerialPort
from armada.errors import ArmadaError, RefusedError
from armada.ipc.shared import Record
from armada.planning.route import RoutePlanner, finish
from armada.planning.trajectory import Trajectory
from armada.robot.config import RobotConfig, Side
from armada.setup.inventory import Inventory

SENDER, PROFILE = "calibration", "cautious"
# The gate also bounds what each set of joints adds to the speed, and a faster route would lag.
TOOL_SPEED_M_S = 0.13
_ARRIVED_RAD, _CATCH_UP_RAD_S = 0.03, 0.3


class Robot(ABC):
    """Starts with torque off. Arms move only inside `enabled`, through the servo and its gate.

    A stop or a fault raises `RefusedError` from whichever call is waiting.
    """

    clock: Clock
    desk: CommandDesk
    status: Record  # The servo's latest, once it runs. The next tick overwrites it.

    def __init__(self, config: RobotConfig, store: Store) -> None:
        self.config, self.store = config, store

    @abstractmethod
    def ask(self, text: str, deed: str = "", **details: Any) -> Any:
        """Have the user do `text`, and give the answer. A simulated user does `deed(**details)`."""

    @abstractmethod
    def tell(self, text: str, deed: str, **details: Any) -> None:
        """As `ask`, but returns at once, so that the user's doing can be watched."""

    @abstractmethod
    def inventory(self) -> Inventory:
        """What is plugged into this computer."""

    @abstractmethod
    def cameras(self) -> AbstractContextManager[Sequence[Camera]]: ...

    @abstractmethod
    def buses(
        self, config: RobotConfig | None = None
    ) -> AbstractContextManager[dict[str, can.BusABC]]:
        """For reading motors that are off. Refused while any may be holding."""

    @abstractmethod
    def gripper_port(self, device: str | None = None) -> AbstractContextManager[SerialPort]: ...

    @abstractmethod
    def _servo(self) -> AbstractContextManager[None]:
        """Run the servo under `PROFILE` with `store`'s results, and set `desk` and `status`."""

    @abstractmethod
    def _request(self, op: str) -> None: ...

    @abstractmethod
    def _advance(self) -> None:
        """Pass on the desk's commands, and wait for the next status."""

    def say(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def progress(self, what: str, done: int, total: int) -> None:
        if sys.stderr.isatty():
            bar = "#" * (20 * done // total)
            end = "\n" * (done == total)
            print(f"\r{what} [{bar:20}] {done}/{total}", end=end, file=sys.stderr, flush=True)
        elif 4 * done // total != 4 * (done - 1) // total:
            self.say(f"{what}: {done}/{total}")

    @property
    def position_rad(self) -> Floats:
        return self.status["position_rad"].copy()

    def idle(self, duration_s: float = 0.01) -> None:
        """Let time pass outside `enabled`, where there is no tick to wait for."""
        self.clock.sleep_until(self.clock.now_s() + duration_s)

    @contextlib.contextmanager
    def enabled(self) -> Iterator[None]:
        """Ends parked. After a stop, a fault or Ctrl-C the arms hold where they are instead."""
        with self._servo():
            try:
                self.enable()
                try:
                    yield
                except ArmadaError:
                    if self.desk.state not in LATCHED:
                        self.park()
                    raise
                self.park()
            except KeyboardInterrupt:
                self._request("stop")
                raise

    def enable(self) -> None:
        """Also ends floating."""
        self._enter("enable")

    def float_arms(self) -> None:
        self._enter("float")

    def park(self) -> None:
        self._enter("park")

    def tick(self) -> Record:
        self._advance()
        if self.desk.state in LATCHED:
            fault, detail = text_of(self.status["fault"]), text_of(self.status["detail"])
            raise RefusedError(f"{fault}: {detail}")
        return self.status

    def wait(self, duration_s: float) -> np.ndarray:
        """Gives the status of each tick meanwhile."""
        end_s, statuses = self.clock.now_s() + duration_s, [self.tick().copy()]
        while self.clock.now_s() < end_s:
            statuses.append(self.tick().copy())
        return np.array(statuses, self.status.dtype)

    def route(
        self, side: Side, goal_rad: Floats, tool_speed_m_s: float = TOOL_SPEED_M_S
    ) -> Trajectory | None:
        """A collision-free route from where the arm is, if there is one."""
        return finish(self._planner.plan(self.position_rad, side, goal_rad, tool_speed_m_s))

    def start(self, side: Side, path: Trajectory) -> None:
        """Set an arm off, without waiting."""
        names, times_s = self.config.arms[side].joint_names, path.times_s[1:]
        points = [path.sample(time_s) for time_s in times_s]
        positions, velocities = ([point[row].tolist() for point in points] for row in (0, 1))
        self.desk.trajectory(
            side, SENDER, self.clock.now_s(), names, times_s.tolist(), positions, velocities
        )

    def follow(self, side: Side, path: Trajectory) -> np.ndarray:
        """Slows down while the gate holds the arm back, so that it stays on the path."""
        names, arm = self.config.arms[side].joint_names, self.config.arm_slice(side)
        along_s, statuses = 0.0, [self.tick().copy()]
        while along_s < path.duration_s:
            position_rad, velocity_rad_s, pace = path.sample_paced(along_s, self.position_rad[arm])
            now_s, velocities = self.clock.now_s(), velocity_rad_s.tolist()
            self.desk.joints(side, SENDER, now_s, now_s, names, position_rad.tolist(), velocities)
            statuses.append(self.tick().copy())
            along_s += pace * (self.clock.now_s() - now_s)
        return np.array(statuses, self.status.dtype)

    def move_to(
        self, side: Side, goal_rad: Floats, tool_speed_m_s: float = TOOL_SPEED_M_S
    ) -> np.ndarray:
        if (route := self.route(side, goal_rad, tool_speed_m_s)) is None:
            raise RefusedError(
                f"The {side} arm has no free route to {goal_rad.round(2).tolist()}. Check the "
                "table and the supports in robot.yaml."
            )
        statuses = self.follow(side, route)
        # The path may end a little ahead of the arm, which then holds where it is.
        reached_rad = self.position_rad[self.config.arm_slice(side)]
        if (lag_rad := np.abs(goal_rad - reached_rad).max()) > _ARRIVED_RAD:
            times_s = np.array([0, lag_rad / _CATCH_UP_RAD_S])
            self.follow(side, Trajectory(times_s, np.array([reached_rad, goal_rad])))
        return statuses

    @cached_property
    def _planner(self) -> RoutePlanner:
        return RoutePlanner(self.config)

    def _enter(self, op: str) -> None:
        self._request(op)
        asked_at_s = self.clock.now_s()
        while self.tick()["measured_at_s"] <= asked_at_s:
            pass
        while self.desk.state in (State.ENABLING, State.PARKING):
            self.tick()
