"""What the skills share. The same object runs one real arm, or a trainer's batch."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from armada.arrays import Flags, Floats
from armada.policy.manifest import Contract
from armada.robot.config import RobotConfig
from armada.robot.stations import HOLDING_SIDE
from armada.skills.steering import RATE_HZ, Steering

TICK_S = 1 / RATE_HZ


class Measured(NamedTuple):
    """All that a skill is told. `reading` is the scale's, or the tracked puck's x and y."""

    position_rad: Floats
    velocity_rad_s: Floats
    reading: Floats
    reading_age_s: Floats


class Skill(ABC):
    """After `start`, each tick calls `track` and then `command`.

    In a policy's ticks, `terms` and then an assignment to `action` come between the two.
    """

    def __init__(self, contract: Contract, config: RobotConfig, count: int) -> None:
        self.steering = Steering(config, contract.action, np.array(contract.start_rad), count)
        self.action = np.zeros((count, contract.action.size))
        self.goal = np.zeros((count, 4))  # A position, and an amount.
        self.clock_s = np.zeros(count)
        self.grip_n = np.full(count, config.arms[HOLDING_SIDE].gripper.max_force_n)
        self.point_m, self.up, self.velocity_m_s, self.up_rate = np.zeros((4, count, 3))

    def start(self, rows: Flags, measured: Measured, goals: Floats) -> None:
        """`measured` has every row, and `goals` the chosen ones."""
        self.steering.restart(rows, measured.position_rad[rows])
        self.action[rows], self.goal[rows], self.clock_s[rows] = 0, goals, 0
        self._locate(measured)

    def track(self, measured: Measured) -> None:
        self.clock_s += TICK_S
        self._locate(measured)

    def terms(self) -> dict[str, Floats]:
        return {
            "clock": self.clock_s[:, None],
            "item_position": self.point_m,
            "item_velocity": self.velocity_m_s,
            "item_tilt": self.up[:, :2],
            "item_tilt_rate": self.up_rate[:, :2],
            "item_goal": self.goal[:, :3],
        }

    @abstractmethod
    def command(self, measured: Measured) -> Floats:
        """As `Steering.command` returns it."""

    def _locate(self, measured: Measured) -> None:
        self.point_m, self.up, jacobian = self.steering.chain.locate(measured.position_rad)
        rates = np.matvec(jacobian, measured.velocity_rad_s)
        self.velocity_m_s, self.up_rate = rates[:, :3], rates[:, 3:]
