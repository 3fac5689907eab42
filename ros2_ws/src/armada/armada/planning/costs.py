"""An arm's costs for temporal optimisation: waypoints, speeds, obstacles and staying upright."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from armada.arrays import Flags, Floats
from armada.planning.problem import Quadratic
from armada.planning.surroundings import Surroundings, Survey
from armada.planning.waypoints import ToolPose, Waypoint
from armada.robot.config import JOINTS_PER_ARM
from armada.robot.model import JOINT_SETS
from armada.teleop.ik import LEVER_M

# A plan costs time_cost * duration + EFFORT / 2 * the integral of |acceleration|^2.
EFFORT = 100.0
# Other weights are in seconds: an error of one scale costs as much as that much time.
_JOINT_SCALE_RAD, _TOOL_SCALE_M, _ROOM_SCALE_M = 3e-4, 1e-3, 0.006
# Speed costs nothing below the knee. With this weight, cruising is cheapest just at the top speed.
_KNEE = 0.9
_SPEED_WEIGHT = 2 / (1 - _KNEE**2)
_ROOM_BAND_M, _PACE_BAND = 0.002, 0.02
# Plans brake earlier and more gently than the gate would.
_REACTION_S, _BRAKING_M_S2_PER_NM = 0.09, 0.7
_OUTRUN = 1.15  # A link can be faster than the tool.
_POSITION, _VELOCITY = np.split(np.eye(2 * JOINTS_PER_ARM), 2)
_INNER = np.minimum.outer(np.arange(JOINTS_PER_ARM), np.arange(JOINTS_PER_ARM))
_OUTER = np.maximum.outer(np.arange(JOINTS_PER_ARM), np.arange(JOINTS_PER_ARM))


@dataclass(frozen=True)
class Speeds:
    tool_m_s: float
    joint_rad_s: Floats

    def paces(self, tool_jacobian: Floats, velocity_rad_s: Floats) -> Floats:
        """Each speed that the gate limits, as a share of its top: joints', then sets of joints'."""
        tool_m_s = (JOINT_SETS * velocity_rad_s[:, None]) @ tool_jacobian[:, :3].mT
        tool_pace = np.sqrt(np.vecdot(tool_m_s, tool_m_s)) / self.tool_m_s
        return np.hstack([np.abs(velocity_rad_s) / self.joint_rad_s, tool_pace])


@dataclass(frozen=True)
class Upright:
    up_in_tool: Floats
    max_tilt_rad: float

    def tilt_rad(self, base_from_tool: Floats) -> float:
        """The most over these poses."""
        return float(np.arccos(min((base_from_tool[:, 2, :3] @ self.up_in_tool).min(), 1)))


@dataclass(frozen=True)
class ArmCosts:
    """Arrays run over the states. The last waypoint is the goal, and is reached at rest."""

    surroundings: Surroundings
    time_cost: float
    waypoints: dict[int, Waypoint]  # By state.
    speeds: Speeds
    step_s: Floats  # As first guessed.
    wanted_m: Floats  # The room to keep before every boundary.
    is_low: Flags  # Where the tool keeps over `track_m`, as it rises or sinks among objects.
    track_m: Floats
    upright: Upright | None

    def __call__(self, states: Floats) -> tuple[Quadratic, Quadratic]:
        fixed, running = Quadratic(states), Quadratic(states)
        position_rad, velocity_rad_s = np.hsplit(states, 2)
        survey = self.surroundings.survey(
            position_rad, self._stopping_m(_OUTRUN * self.speeds.tool_m_s)
        )
        self._add_waypoints(fixed, states, survey)
        self._add_room(fixed, position_rad, velocity_rad_s, survey)
        self._add_speeds(running, velocity_rad_s, survey.tool_jacobian)
        jacobian, everywhere = survey.tool_jacobian @ _POSITION, slice(None)
        if self.is_low.any():
            aside_m = (survey.base_from_tool[:, :3, 3] - self.track_m)[:, :2]
            precision = self._per_step(_ROOM_SCALE_M) * self.is_low[:, None]
            fixed.add(everywhere, aside_m, jacobian[:, :2], precision)
        if self.upright:
            up = survey.base_from_tool[:, :3, :3] @ self.upright.up_in_tool
            turning = np.cross(jacobian[:, 3:], up[..., None], axis=1)
            precision = self._per_step(self.upright.max_tilt_rad / 2)
            fixed.add(everywhere, up - (0, 0, 1), turning, precision)
        return fixed, running

    @property
    def _braking_m_s2(self) -> float:
        return _BRAKING_M_S2_PER_NM * min(self.surroundings.profile.torque_beyond_gravity_nm[:4])

    def _stopping_m[Speed: (float, Floats)](self, closing_m_s: Speed) -> Speed:
        return closing_m_s * (_REACTION_S + closing_m_s / (2 * self._braking_m_s2))

    def _per_step(self, scale: float) -> Floats:
        """Not a running cost, which would pay the arm to hurry past obstacles."""
        return self.time_cost * self.step_s[:, None] / scale**2

    def _add_waypoints(self, fixed: Quadratic, states: Floats, survey: Survey) -> None:
        joint_precision = self.time_cost / _JOINT_SCALE_RAD**2
        for at, waypoint in self.waypoints.items():
            if isinstance(waypoint, ToolPose):
                error_m = tool_error_m(survey.base_from_tool[at], waypoint)
                jacobian = survey.tool_jacobian[at] * np.repeat([[1], [LEVER_M]], 3, axis=0)
                precision = self.time_cost / _TOOL_SCALE_M**2
                precision *= max(1, 0.2 / self.speeds.tool_m_s)  # A miss saves a slow arm more.
                fixed.add(at, error_m, jacobian[: len(error_m)] @ _POSITION, precision)
            else:
                fixed.add(at, _POSITION @ states[at] - waypoint, _POSITION, joint_precision)
        fixed.add(-1, _VELOCITY @ states[-1], _VELOCITY, joint_precision)

    def _add_room(
        self, fixed: Quadratic, position_rad: Floats, velocity_rad_s: Floats, survey: Survey
    ) -> None:
        """Keep the room that is wanted, or that braking needs if that is more."""
        wanted_m = np.take_along_axis(self.wanted_m, survey.boundary, axis=1)
        closing_m_s = np.maximum(-np.matvec(survey.opening, velocity_rad_s), 0)
        stopping_m = self._stopping_m(closing_m_s) + np.minimum(wanted_m, 0)
        lacking_m = np.maximum(wanted_m, stopping_m) - survey.room_m
        ahead_s = (stopping_m > wanted_m) * (_REACTION_S + closing_m_s / self._braking_m_s2)
        jacobian = -np.dstack([survey.opening, survey.opening * ahead_s[..., None]])
        # The closing speed also changes with the pose, just as the opening does with time.
        at, slot = np.nonzero((ahead_s > 0) & (lacking_m > -10 * _ROOM_BAND_M))
        move_rad = np.linalg.norm(np.diff(position_rad, axis=0, append=position_rad[-1:]), axis=1)
        steps_per_s = np.linalg.norm(velocity_rad_s, axis=1) / (move_rad + 1e-6)
        steps_ahead = ahead_s[at, slot] * steps_per_s[at]
        jacobian[at, slot, :JOINTS_PER_ARM] -= steps_ahead[:, None] * survey.veering(at, slot)
        fixed.add_limit(lacking_m, jacobian, self._per_step(_ROOM_SCALE_M), _ROOM_BAND_M)

    def _add_speeds(
        self, running: Quadratic, velocity_rad_s: Floats, tool_jacobian: Floats
    ) -> None:
        speeds, count = self.speeds, len(velocity_rad_s)
        linear, angular = tool_jacobian[:, :3].mT, tool_jacobian[:, 3:].mT
        moving_rad_s = JOINT_SETS * velocity_rad_s[:, None]
        tool_m_s = moving_rad_s @ linear
        heading = tool_m_s / np.sqrt(np.vecdot(tool_m_s, tool_m_s) + 1e-12)[..., None]
        # How one joint's column of the Jacobian changes as another turns.
        bending = np.cross(angular[:, _INNER], linear[:, _OUTER]).reshape(count, JOINTS_PER_ARM, -1)
        by_position = (moving_rad_s @ bending).reshape(*moving_rad_s.shape, 3)
        by_velocity = heading @ linear.mT * JOINT_SETS
        tool_rows = np.dstack([np.matvec(by_position, heading), by_velocity]) / speeds.tool_m_s
        joint_rows = (np.sign(velocity_rad_s) / speeds.joint_rad_s)[..., None] * _VELOCITY
        over = speeds.paces(tool_jacobian, velocity_rad_s) - _KNEE
        rows = np.hstack([joint_rows, tool_rows])
        running.add_limit(over, rows, self.time_cost * _SPEED_WEIGHT, _PACE_BAND)


def tool_error_m(base_from_tool: Floats, wanted: ToolPose) -> Floats:
    """The shift, and then any turn, as it moves a point near the tool."""
    shift_m = base_from_tool[:3, 3] - np.asarray(wanted.position_m)
    if wanted.quat_xyzw is None:
        return shift_m
    turned = Rotation.from_matrix(base_from_tool[:3, :3], assume_valid=True)
    return np.append(
        shift_m, LEVER_M * (turned * Rotation.from_quat(wanted.quat_xyzw).inv()).as_rotvec()
    )
