"""Skills whose policy sets the speed of the item's set-point: scooping, and striking the puck."""

from abc import abstractmethod

import numpy as np

from armada.arrays import Flags, Floats
from armada.policy.manifest import Contract
from armada.robot.config import RobotConfig
from armada.robot.stations import RINK, rink_height_m
from armada.skills.skill import TICK_S, Measured, Skill
from armada.slosh import GRAVITY_M_S2
from armada.tasks.held import SCOOP_TASKS

_SPEED_LAG_S, _BRAKING_S = 0.05, 0.1
_SETTLING_S = 0.2  # Of the difference between where the item starts and where it is meant to.
_MEMORY_S = 0.3
_HOVER_M = 0.016  # The hand dips by a centimetre in a hard stroke.
_RINK_NORMAL = np.array([0, -np.sin(RINK.roll_rad), np.cos(RINK.roll_rad)])
_SLIDING_M_S2 = np.array([0, -GRAVITY_M_S2 * np.sin(RINK.roll_rad)])
_VELOCITY_SPAN_S = 0.045  # Over less, the tracker's noise would swamp the puck's velocity.
_LONGEST_PREDICTION_S = 0.2


class Jog(Skill):
    def __init__(self, contract: Contract, config: RobotConfig, count: int) -> None:
        super().__init__(contract, config, count)
        spec = contract.action.jog
        assert spec
        self._low, self._high, self._top_speed = np.array([spec.low, spec.high, spec.top_speed])
        self._set_point, self._speed = np.zeros((2, count, len(self._low)))
        self._misplaced = np.zeros((count, 6))

    def start(self, rows: Flags, measured: Measured, goals: Floats) -> None:
        super().start(rows, measured, goals)
        self._set_point[rows], self._speed[rows] = self._coordinates()[rows], 0
        meant = np.hstack(self._placing())
        self._misplaced[rows] = (np.hstack([self.point_m, self.up]) - meant)[rows]

    def command(self, measured: Measured) -> Floats:
        room = np.array([self._low - self._set_point, self._high - self._set_point])
        wanted = (self.action * self._top_speed).clip(*room / _BRAKING_S)
        wanted = wanted.clip(-self._top_speed, self._top_speed)  # It may start outside its box.
        self._speed += (wanted - self._speed) * (TICK_S / _SPEED_LAG_S)
        self._set_point += self._speed * TICK_S
        self._misplaced *= 1 - TICK_S / _SETTLING_S
        point_m, up = self._placing()
        return self.steering.command(point_m + self._misplaced[:, :3], up + self._misplaced[:, 3:])

    @abstractmethod
    def _coordinates(self) -> Floats:
        """Of the item as measured."""

    @abstractmethod
    def _placing(self) -> tuple[Floats, Floats]:
        """The item's point and its up direction at the set-point."""


class Scoop(Jog):
    """Coordinates: x, y and z of the rim's centre, and the tilt towards +y."""

    def __init__(self, contract: Contract, config: RobotConfig, count: int) -> None:
        super().__init__(contract, config, count)
        self._capacity_kg = SCOOP_TASKS[contract.task].vessel.capacity_kg
        # The scale is late, so the policy is reminded of the amount, height and tilt a moment ago.
        self._amount, self._recent = np.zeros((count, 1)), np.zeros((count, 3))

    def start(self, rows: Flags, measured: Measured, goals: Floats) -> None:
        super().start(rows, measured, goals)
        self._recent[rows] = self._weigh(measured)[rows]

    def track(self, measured: Measured) -> None:
        super().track(measured)
        self._recent += (self._weigh(measured) - self._recent) * (TICK_S / _MEMORY_S)

    def terms(self) -> dict[str, Floats]:
        return super().terms() | {
            "scoop_set_point": np.hstack([self._set_point - self._coordinates(), self._speed]),
            "scoop_recent": self._recent,
            "amount": self._amount,
            "goal_amount": self.goal[:, 3:],
        }

    def _weigh(self, measured: Measured) -> Floats:
        self._amount = -measured.reading / self._capacity_kg
        return np.hstack([self._amount, self._coordinates()[:, 2:]])

    def _coordinates(self) -> Floats:
        return np.column_stack([self.point_m, np.arctan2(self.up[:, 1], self.up[:, 2])])

    def _placing(self) -> tuple[Floats, Floats]:
        tilt_rad = self._set_point[:, 3]
        up = np.column_stack([0 * tilt_rad, np.sin(tilt_rad), np.cos(tilt_rad)])
        return self._set_point[:, :3], up


class Strike(Jog):
    """Coordinates: x and y of the mallet, which hovers over the rink."""

    def __init__(self, contract: Contract, config: RobotConfig, count: int) -> None:
        super().__init__(contract, config, count)
        self._puck_m, self._puck_m_s, self._earlier_m = np.zeros((3, count, 2))
        self._earlier_s, self._nearest_m = np.zeros((2, count, 1))

    def start(self, rows: Flags, measured: Measured, goals: Floats) -> None:
        super().start(rows, measured, goals)
        self._puck_m[rows] = self._earlier_m[rows] = measured.reading[rows]
        self._earlier_s[rows, 0] = -measured.reading_age_s[rows]
        self._puck_m_s[rows], self._nearest_m[rows] = 0, 1

    def track(self, measured: Measured) -> None:
        super().track(measured)
        seen_m, age_s = measured.reading, measured.reading_age_s[:, None]
        span_s = self.clock_s[:, None] - age_s - self._earlier_s
        is_new = span_s >= _VELOCITY_SPAN_S
        mean_m_s = (seen_m - self._earlier_m) / np.maximum(span_s, _VELOCITY_SPAN_S)
        np.copyto(self._puck_m_s, mean_m_s + _SLIDING_M_S2 * span_s / 2, where=is_new)
        np.copyto(self._earlier_m, seen_m, where=is_new)
        self._earlier_s += span_s * is_new
        self._puck_m = seen_m + self._puck_m_s * np.minimum(age_s, _LONGEST_PREDICTION_S)
        distance_m = np.linalg.norm(seen_m - self.goal[:, :2], axis=1, keepdims=True)
        self._nearest_m = np.minimum(self._nearest_m, distance_m)

    def terms(self) -> dict[str, Floats]:
        mallet_m = self._coordinates()
        mallet = [mallet_m, self.velocity_m_s[:, :2], self._set_point - mallet_m, self._speed]
        return super().terms() | {
            "mallet": np.hstack(mallet),
            "mallet_to_puck": self._puck_m - mallet_m,
            "puck_position": self._puck_m,
            "puck_velocity": self._puck_m_s,
            "puck_goal": self.goal[:, :2],
            "puck_nearest": self._nearest_m,
        }

    def _coordinates(self) -> Floats:
        return self.point_m[:, :2]

    def _placing(self) -> tuple[Floats, Floats]:
        height_m = rink_height_m(self._set_point[:, 1:]) + _HOVER_M
        return np.hstack([self._set_point, height_m]), np.tile(_RINK_NORMAL, (len(height_m), 1))
