"""Taking the arms to their supports and letting go, one tick at a time."""

from collections.abc import Generator

import numpy as np

from armada.control.commands import POSITION, VELOCITY
from armada.control.encoders import Encoders
from armada.control.health import Fault
from armada.control.motion import Motion
from armada.planning.route import RoutePlanner
from armada.planning.trajectory import Trajectory
from armada.robot.config import RobotConfig, Side

Steps = Generator[None, None, Fault | None]

_TOOL_SPEED_M_S = 0.16
_SETTLE_S, _CATCH_UP_S = 0.25, 2.0
_NEAR_REST_RAD = 0.05
_MAX_LAG_RAD = 0.3


class Parking:
    def __init__(self, config: RobotConfig, encoders: Encoders, motion: Motion) -> None:
        self._config, self._encoders, self._motion = config, encoders, motion
        self._planner = RoutePlanner(config)
        self._rest_rad = np.array(config.rest_rad)

    def steps(self) -> Steps:
        """Ends with the motors off, or with the fault that prevents that."""
        yield from self._settle()
        waiting = [side for side in self._config.arms if not self._is_near_rest(side)]
        while waiting:
            # One arm may have to leave before the other can.
            for side in waiting:
                goal_rad = self._rest_rad[self._config.arm_slice(side)]
                start_rad = self._encoders.position_rad
                route = yield from self._planner.plan(start_rad, side, goal_rad, _TOOL_SPEED_M_S)
                if route is not None:
                    break
            else:
                return Fault(
                    "park-blocked",
                    f"The {side} arm has no free route to its rest pose. Guide it there in float.",
                )
            if fault := (yield from self._follow(side, route)):
                return fault
            waiting.remove(side)
        yield from self._settle()
        return (yield from self._let_go())

    def _is_near_rest(self, side: Side) -> bool:
        error_rad = self._encoders.error_from_rest_rad()[self._config.arm_slice(side)]
        return bool(np.abs(error_rad).max() < _NEAR_REST_RAD)

    def _settle(self) -> Generator[None, None, None]:
        for _ in range(round(_SETTLE_S * self._config.servo_hz)):
            yield

    def _follow(self, side: Side, route: Trajectory) -> Steps:
        arm, hold, hz = self._config.arm_slice(side), self._motion.hold, self._config.servo_hz
        along_s, ticks_left = 0.0, _CATCH_UP_S * hz
        # The anchor slips behind a lagging arm, so the route's end is repeated until it is reached.
        while along_s <= route.duration_s or (ticks_left > 0 and not self._is_near_rest(side)):
            measured_rad = self._encoders.position_rad[arm]
            hold[POSITION, arm], hold[VELOCITY, arm], pace = route.sample_paced(
                along_s, measured_rad
            )
            along_s += pace / hz
            ticks_left -= along_s > route.duration_s
            if np.abs(hold[POSITION] - self._encoders.position_rad).max() > _MAX_LAG_RAD:
                return Fault("park-blocked", f"Something held the {side} arm back. Clear its way.")
            yield
        hold[VELOCITY] = 0
        return None

    def _let_go(self) -> Steps:
        """Torque fades slowly enough to catch an arm that nothing carries."""
        self._motion.wants_power = False
        while self._motion.effort_share.any():
            if (away := self._encoders.away_from_rest()).any():
                self._motion.wants_power = True
                self._motion.effort_share[:] = 1
                return Fault(
                    "not-supported",
                    f"{self._config.joints[away.argmax()].name} left its rest angle as torque "
                    "faded. Put the rest support where robot.yaml says that it is.",
                )
            yield
        return None
