"""One episode at a time: travel to the policy's start pose, act, and hold at the end."""

from enum import StrEnum, auto
from typing import Protocol

import numpy as np

from armada.arrays import Floats
from armada.clock import Clock
from armada.errors import RefusedError
from armada.perception.sighting import CubeSighting
from armada.planning.planner import Planner
from armada.planning.trajectory import Trajectory
from armada.policy.actor import JointReading as JointReading
from armada.policy.folder import UNKNOWN_POSE, Policy
from armada.robot.config import JOINTS_PER_ARM, RobotConfig
from armada.robot.stations import HOLDING_SIDE
from armada.skills.actor import Reading, SkillActor, actor_of
from armada.skills.steering import ItemChain
from armada.tasks.task import AMOUNT, CUBE, DONE_S, GOAL, SCALE

MAX_JOINT_AGE_S = 0.1
MAX_SCALE_AGE_S = 0.5
_APPROACH_SPEED_M_S = 0.25
_START_TOLERANCE_RAD = 0.1
_ARRIVAL_PATIENCE_S = 10.0
_UPRIGHT_RAD = 0.15
_CLOCK_SLACK_S = 0.02


class Phase(StrEnum):
    IDLE = auto()
    RESETTING = auto()  # On the way to the start pose, with no episode to follow.
    APPROACHING = auto()
    ACTING = auto()
    REACHED = auto()
    ENDED = auto()  # An episode with no goal has run its time.
    FAILED = auto()
    TAKEN_OVER = auto()


BUSY = (Phase.RESETTING, Phase.APPROACHING, Phase.ACTING)


class ArmPort(Protocol):
    """Where a runner's commands go."""

    def follow(self, names: tuple[str, ...], route: Trajectory) -> None: ...

    def command(self, names: list[str], values: Floats) -> None:
        """A value for each name, and after those there may be velocities and efforts."""

    def grip(self, force_n: float) -> None: ...

    def hold(self) -> None: ...


def split_command(values: Floats, names: int) -> tuple[list[float], list[float], list[float]]:
    """A JointState's position, velocity and effort. The last two may be empty."""
    row = values.tolist()
    return row[:names], row[names : names + JOINTS_PER_ARM], row[names + JOINTS_PER_ARM :]


def _is_fresh(age_s: float, most_s: float) -> bool:
    """A stamp from the future is from another clock, and could be of any age."""
    return -_CLOCK_SLACK_S <= age_s <= most_s


class PolicyRunner:
    """Call `step` at `actor.rate_hz`. `reason` says why it is holding or has failed.

    With a `clock`, an action that took more than a period to compute is dropped. A `shadow` does
    not move the arm, so it acts from wherever arm and cube happen to be.
    """

    def __init__(
        self,
        policy: Policy,
        config: RobotConfig,
        arm: ArmPort,
        clock: Clock | None = None,
        shadow: bool = False,
    ) -> None:
        self.policy, self._config, self._arm = policy, config, arm
        self._clock, self._shadow = clock, shadow
        self.actor = actor_of(policy, config)
        self.side, self._task = self.actor.side, policy.task
        self._task.check_scene(config)
        self.has_goal = GOAL in self._task.senses
        self.time_limit_s = policy.manifest.episode_s or self._task.time_limit_s
        joints = policy.manifest.joints
        self._names = [name + gain for gain in ("", "/stiffness", "/damping") for name in joints]
        self._planner = Planner(config, config.profile(policy.manifest.profile), self.side)
        self._item = ItemChain(config) if config.station and self.side == HOLDING_SIDE else None
        self.base_from_goal: Floats | None = None
        self.goal_amount: float | None = None
        self._scale_kg, self._weighed_at_s = np.nan, -np.inf
        self._enter(Phase.IDLE, 0.0)

    @property
    def is_busy(self) -> bool:
        return self.phase in BUSY

    def reset(self, now_s: float, joints: JointReading) -> None:
        """Go to the start pose, and wait there."""
        self._enter(Phase.RESETTING, now_s + self._approach(joints))

    def begin(
        self,
        base_from_goal: Floats,
        now_s: float,
        joints: JointReading,
        amount: float | None = None,
    ) -> None:
        """Refuses a goal that the policy was not trained for."""
        self._task.check_goal(self._config, base_from_goal)
        self._task.check_amount(amount)
        self._enter(Phase.APPROACHING, now_s + self._approach(joints))
        self.base_from_goal = base_from_goal if self.has_goal else None
        self.goal_amount = amount if AMOUNT in self._task.senses else None

    def weigh(self, scale_kg: float, now_s: float) -> None:
        if np.isfinite(scale_kg):
            self._scale_kg, self._weighed_at_s = scale_kg, now_s

    def abandon(self, reason: str) -> None:
        self.end(Phase.FAILED, reason)

    def end(self, phase: Phase, reason: str = "") -> None:
        if self.is_busy:
            self._arm.hold()
        self.phase, self.reason = phase, reason

    def step(self, now_s: float, joints: JointReading, cube: CubeSighting | None) -> None:
        if not self.is_busy or now_s < self._acting_from_s:
            return
        try:
            if self.phase == Phase.RESETTING:
                self._arrive(now_s, joints)
            else:
                self._act(now_s, joints, cube)
        except RefusedError as refusal:
            self.abandon(str(refusal))

    def _enter(self, phase: Phase, acting_from_s: float) -> None:
        self.actor.reset()
        self.phase, self.reason, self.steps = phase, "", 0
        self.unusual_inputs: set[str] = set()
        self._acting_from_s = self._away_at_s = acting_from_s

    def _approach(self, joints: JointReading) -> float:
        """Set off for the start pose. Returns how long that will take."""
        if self._shadow:
            return 0.0
        self._grip()
        if self._is_at_start(joints, _START_TOLERANCE_RAD / 2):
            self.end(Phase.IDLE)
            return 0.0
        start_rad = joints.position_rad.copy()
        start_rad[self.actor.columns] = self.policy.manifest.start_rad
        try:
            route = self._route(joints.position_rad, start_rad)
        except RefusedError as refusal:
            raise RefusedError(f"The start pose cannot be reached. {refusal}") from None
        self._arm.follow(self._config.arms[self.side].joint_names, route)
        return route.duration_s

    def _route(self, from_rad: Floats, to_rad: Floats) -> Trajectory:
        """An item that is upright may be full, so it stays upright."""
        max_tilt_rad, arm = None, self._config.arm_slice(self.side)
        if self._item:
            up = self._item.locate(from_rad[None, arm]).up[0]
            max_tilt_rad = 1.2 * _UPRIGHT_RAD if up[2] > np.cos(_UPRIGHT_RAD) else None
        return self._planner.move(from_rad, to_rad[arm], _APPROACH_SPEED_M_S, max_tilt_rad)

    def _grip(self) -> None:
        if self.actor.grip_n:
            self._arm.grip(self.actor.grip_n)

    def _is_at_start(self, joints: JointReading, within_rad: float = _START_TOLERANCE_RAD) -> bool:
        error_rad = joints.position_rad[self.actor.columns] - self.policy.manifest.start_rad
        return self._shadow or bool(np.abs(error_rad).max() <= within_rad)

    def _arrive(self, now_s: float, joints: JointReading) -> None:
        if self._is_at_start(joints):
            self.end(Phase.IDLE)
        elif now_s - self._acting_from_s > _ARRIVAL_PATIENCE_S:
            raise RefusedError("The arm has not reached the start pose. Clear its way.")

    def _act(self, now_s: float, joints: JointReading, cube: CubeSighting | None) -> None:
        if now_s - self._acting_from_s > self.time_limit_s:
            if not self.has_goal and self.steps and not self.reason:
                return self.end(Phase.ENDED)
            what = "The goal was not reached" if self.has_goal else "The episode did not finish"
            raise RefusedError(f"{what} in {self.time_limit_s:g} s. {self.reason}")
        if cube and not _is_fresh(now_s - cube.captured_at_s, self._task.max_cube_age_s):
            cube = None
        if cube is None and CUBE in self.policy.senses:
            thing = self._task.tracked
            return self._wait(now_s, f"The {thing} is not in view, or its pose comes too late.")
        if not _is_fresh(now_s - joints.measured_at_s, MAX_JOINT_AGE_S):
            return self._wait(now_s, "The joint states come too late.")
        if SCALE in self.policy.senses and now_s - self._weighed_at_s > MAX_SCALE_AGE_S:
            return self._wait(now_s, "Nothing arrives on the topic `scale`.")
        base_from_cube = cube.base_from_cube if cube else UNKNOWN_POSE
        base_from_goal = UNKNOWN_POSE if self.base_from_goal is None else self.base_from_goal
        senses = self.actor.sense(joints, base_from_cube, base_from_goal)
        if isinstance(self.actor, SkillActor):
            self.actor.add_skill_terms(senses, self._reading(now_s, cube), self.goal_amount or 0.0)
        if self.phase == Phase.APPROACHING and not self._shadow:
            if not self._is_at_start(joints):
                return self._wait(now_s, "The arm has not reached the start pose.")
            self._task.check_start(self._config, senses)
        if not self._task.is_done(senses):
            self._away_at_s = now_s
        elif now_s - self._away_at_s >= DONE_S:
            return self.end(Phase.REACHED)
        command = self.actor.act(senses)
        if self._clock and self._clock.now_s() - now_s > 1 / self.policy.manifest.rate_hz:
            return self._wait(now_s, "Inference takes longer than the policy's period.")
        self._arm.command(self._names, command)
        self.phase, self.reason = Phase.ACTING, ""
        if self.actor.has_inferred:
            self._grip()
            self.steps += 1
            self.unusual_inputs |= self.actor.unusual_inputs()
        return None

    def _reading(self, now_s: float, cube: CubeSighting | None) -> Reading:
        if cube and CUBE in self.policy.senses:
            return Reading(cube.base_from_cube[:2, 3], now_s - cube.captured_at_s)
        return Reading(np.array([self._scale_kg]), now_s - self._weighed_at_s)

    def _wait(self, now_s: float, reason: str) -> None:
        """The policy never trained on a gap, so it starts afresh after one."""
        if self.phase == Phase.ACTING and not self.reason:
            self._arm.hold()
        self.reason, self._away_at_s = reason, now_s
        self.actor.reset()
