"""Plays an episode on the running robot, as any client would: every target passes the gate."""

from collections import deque
from collections.abc import Callable

import numpy as np

from armada.arrays import Floats
from armada.clock import SystemClock
from armada.control.state import LATCHED, State
from armada.errors import RefusedError
from armada.planning.follow import lag_at_rad, waiting_times
from armada.planning.route import RoutePlanner, finish
from armada.recording.actions import Actions, Grip
from armada.recording.episode import EpisodeInfo, arms_of
from armada.robot.config import Side
from armada_ros.client import Robot

_APPROACH_SPEED_M_S = 0.1
_AT_START_RAD = 0.02
_PERIOD_S = 0.01
_SETTLE_S = 0.3
# An arm lags once its spring asks for this many times the torque that the profile gives it.
_LAG_SHARE = 1.25


class Replay:
    """Whatever ends a step early leaves the arms holding."""

    def __init__(self, robot: Robot, info: EpisodeInfo, actions: Actions) -> None:
        self._robot, self._actions, self._profile = robot, actions, info.profile
        status = robot.status()
        if list(info.arms.items()) != list(arms_of(robot.config).items()):
            raise RefusedError(
                "The episode was recorded with other arms, joints or tools than this robot's: "
                f"{', '.join(f'{side} with a {arm.tool}' for side, arm in info.arms.items())}. "
                "Start the robot with the same --arms and robot.yaml."
            )
        if status.profile != info.profile:
            raise RefusedError(
                f"The episode was recorded with the profile {info.profile}, and the robot runs "
                f"with {status.profile}. Start the robot with --profile {info.profile}."
            )
        if status.state != State.ENABLED:
            fix = "recover" if status.state in LATCHED else "enable"
            raise RefusedError(
                f"The robot's state is {status.message.rstrip('.')}. Run `armada {fix}` first."
            )

    def go_to_start(self) -> None:
        """The grippers first, so that open fingers arrive open. Then one arm at a time."""
        config = self._robot.config
        for side, grips in self._actions.grips.items():
            self._grip(side, grips[0], wait=True)
        for side in config.arms:
            own, here_rad = config.arm_slice(side), self._positions_rad()
            start_rad = self._actions.positions_rad[0, own]
            if np.abs(start_rad - here_rad[own]).max() < _AT_START_RAD:
                continue
            # Not the optimiser, which refuses a recorded pose that lies inside a margin.
            planning = RoutePlanner(config).plan(here_rad, side, start_rad, _APPROACH_SPEED_M_S)
            if (route := finish(planning)) is None:
                raise RefusedError(
                    f"The {side} arm has no free route to the episode's start. Run `armada park` "
                    "and `armada enable`, and replay again."
                )
            times_s = np.arange(0, route.duration_s + _PERIOD_S, _PERIOD_S)
            path_rad = np.tile(here_rad, (len(times_s), 1))
            path_rad[:, own] = [route.sample(time_s)[0] for time_s in times_s]
            self._follow(times_s, path_rad, path_rad, lambda _: None)

    def play(self) -> Floats:
        """Returns how far each joint was from the episode's position, at each step [rad]."""
        actions = self._actions
        waiting = {side: deque(grips[1:]) for side, grips in actions.grips.items()}

        def grip_when_due(time_s: float) -> None:
            for side, grips in waiting.items():
                while grips and grips[0].time_s <= time_s:
                    self._grip(side, grips.popleft(), wait=False)

        return self._follow(
            actions.times_s, actions.targets_rad, actions.positions_rad, grip_when_due
        )

    def _follow(
        self,
        times_s: Floats,
        targets_rad: Floats,
        expected_rad: Floats,
        on_step: Callable[[float], None],
    ) -> Floats:
        config, errors_rad = self._robot.config, []

        def row_at(time_s: float) -> int:
            return min(int(np.searchsorted(times_s, time_s)), len(times_s) - 1)

        try:
            for time_s in waiting_times(
                SystemClock(),
                (float(times_s[0]), times_s[-1] + _SETTLE_S),
                lambda time_s: targets_rad[row_at(time_s)] - self._positions_rad(),
                np.tile(
                    lag_at_rad(config, config.profile(self._profile), _LAG_SHARE), len(config.arms)
                ),
                config.joint_names,
            ):
                for side, arm in self._robot.arms.items():
                    arm.stream_joints(targets_rad[row_at(time_s), config.arm_slice(side)])
                on_step(time_s)
                errors_rad.append(np.abs(self._positions_rad() - expected_rad[row_at(time_s)]))
        finally:
            for arm in self._robot.arms.values():
                arm.hold()
        return np.array(errors_rad)

    def _positions_rad(self) -> Floats:
        return self._robot.link.position_rad(self._robot.config)

    def _grip(self, side: Side, grip: Grip, wait: bool) -> None:
        """A measured grip, or one from another robot, may lie outside this gripper's range."""
        gripper = self._robot.config.grippers[side]
        force_n = None if grip.force_n is None else min(grip.force_n, gripper.max_force_n)
        self._robot.arm(side).grip(min(grip.opening_m, gripper.opening_m), force_n, wait=wait)
