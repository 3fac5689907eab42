"""From an operator's intent to joint impedance targets."""

import math
from dataclasses import dataclass

import numpy as np

from armada.arrays import Floats
from armada.errors import ConfigError
from armada.planning.follow import lag_at_rad
from armada.robot.config import JOINTS_PER_ARM, ProfileConfig, RobotConfig, Side
from armada.teleop.ik import ToolIk, moved, offset_between, shortened
from armada.teleop.intent import SILENCE_S, Intent

PERIOD_S = 0.01
# Stiffer than the hold, so that friction does not swallow a small step.
_GAIN_SHARE_OF_MAX = 0.8
_LEADER_DAMPING_SHARE = 0.2
_SMOOTHING_S = 0.015
# A moving place is aimed at this far ahead, which is about the time to the motors and back.
_ANTICIPATION_S = 0.016
# Reflection in the plane between the arms: of a shift, then of a turn.
_MIRROR = np.array([1, -1, 1, -1, 1, -1])


@dataclass(frozen=True, slots=True)
class Target:
    position_rad: Floats
    velocity_rad_s: Floats
    stiffness: Floats
    damping: Floats


class Pilot:
    """Drives the tool of `side`. With `is_led`, the other arm's tool moves the goal, mirrored."""

    def __init__(
        self, config: RobotConfig, profile: ProfileConfig, side: Side, is_led: bool = False
    ) -> None:
        self._side, self._ik = side, ToolIk(config, profile, side)
        most = config.limits.max_gains
        self._gains = _GAIN_SHARE_OF_MAX * np.array([most.stiffness, most.damping])
        self._most_lag_rad = lag_at_rad(config, profile, torque_share=1)
        self._leader = _Leader(config, profile, side) if is_led else None
        self._stepped_at_s = -math.inf
        self._was_released = False
        self._base_from_goal = self._base_from_aim = np.eye(4)

    def step(
        self, now_s: float, position_rad: Floats, is_enabled: bool, intent: Intent
    ) -> dict[Side, Target]:
        """Arms without a target are to hold. `position_rad` follows `config.joints`.

        A dead-man that was already held when the robot became free to move must first be let go.
        """
        self._was_released = is_enabled and (self._was_released or intent.offset is None)
        if intent.offset is None or not self._was_released:
            self._stepped_at_s = -math.inf
            return {}
        passed_s, self._stepped_at_s = max(now_s - self._stepped_at_s, 1e-4), now_s
        if passed_s > SILENCE_S:
            self._engage(position_rad)
            passed_s = PERIOD_S
        offset, is_place, targets = intent.offset, intent.is_place, {}
        if leader := self._leader:
            offset, is_place = leader.offset(position_rad), True
            targets[leader.side] = leader.limp_target(position_rad)
        self._base_from_goal = moved(self._base_from_goal, offset)
        if intent.grant_m is not None:
            base_from_tool = self._ik.base_from_tool(position_rad)
            granted = shortened(
                offset_between(base_from_tool, self._base_from_goal), intent.grant_m
            )
            self._base_from_aim = moved(base_from_tool, granted)
        if not is_place:
            self._base_from_goal = self._base_from_aim
        ahead_s = _ANTICIPATION_S if intent.grant_m == math.inf else 0.0
        return targets | {self._side: self._advance(position_rad, passed_s, ahead_s)}

    def _engage(self, position_rad: Floats) -> None:
        self._base_from_goal = self._base_from_aim = self._ik.base_from_tool(position_rad)
        self._reference_rad = position_rad[self._ik.arm]
        self._velocity_rad_s = np.zeros(JOINTS_PER_ARM)
        if self._leader:
            self._leader.offset(position_rad)

    def _advance(self, position_rad: Floats, passed_s: float, ahead_s: float) -> Target:
        arm, before_rad = self._ik.arm, position_rad.copy()
        before_rad[arm] = self._reference_rad
        stepped_rad = self._ik.step(before_rad, self._base_from_aim, passed_s)[arm]
        # The reference waits for an arm that is held back, so that letting go causes no lunge.
        lag_rad = stepped_rad - position_rad[arm]
        excess = max((np.abs(lag_rad) / self._most_lag_rad).max(), 1)
        self._reference_rad = position_rad[arm] + lag_rad / excess
        surprise_rad = self._reference_rad - before_rad[arm] - self._velocity_rad_s * passed_s
        velocity_rad_s = self._velocity_rad_s + surprise_rad / (_SMOOTHING_S + passed_s)
        self._velocity_rad_s = velocity_rad_s
        return Target(self._reference_rad + ahead_s * velocity_rad_s, velocity_rad_s, *self._gains)


class _Leader:
    def __init__(self, config: RobotConfig, profile: ProfileConfig, follower: Side) -> None:
        self.side: Side = "left" if follower == "right" else "right"
        if self.side not in config.arms:
            raise ConfigError("One arm leading the other needs both. Start with --arms both.")
        self._ik = ToolIk(config, profile, self.side)
        self._damping = _LEADER_DAMPING_SHARE * np.array(config.hold_gains.damping)
        self._base_from_tool = np.eye(4)

    def offset(self, position_rad: Floats) -> Floats:
        """Since the last call, as the follower should copy it."""
        before, self._base_from_tool = self._base_from_tool, self._ik.base_from_tool(position_rad)
        return _MIRROR * offset_between(before, self._base_from_tool)

    def limp_target(self, position_rad: Floats) -> Target:
        none = np.zeros(JOINTS_PER_ARM)
        return Target(position_rad[self._ik.arm], none, none, self._damping)
