"""Differential inverse kinematics for one arm, within the limits that the gate enforces."""

import contextlib

import mink
import numpy as np

from armada.arrays import Floats
from armada.geometry import pose_error
from armada.robot.clearance import clearances_m, joint_margins_rad
from armada.robot.config import ProfileConfig, RobotConfig, Side
from armada.robot.model import ArmModel
from armada.robot.scene import joint_addresses

# Commands keep below this share of the profile's speeds, so that the gate need not brake.
SPEED_SHARE = 0.7
# Speeds and errors of turning count as those of a point this far from the tool.
LEVER_M = 0.1
_SIGHT_M = 0.08
# A step may use this share of the room left, since the bounds are only linear.
_ROOM_SHARE = 0.5
_SPARE_M, _SPARE_RAD = 0.002, 0.01
_RETREAT_RAD_S = 0.1
# Where a limit allows only one of them, the position wins over the orientation.
_TURN_COST_M = 0.02
_DAMPING = 1e-5
# With two wrist joints, keeping the orientation can fling the elbow about. So moving the four
# heavy joints has a cost that sets in between these tool speeds, and the orientation lags.
_SWING_SPEEDS_M_S, _SWING_COST_M = (0.15, 0.3), 0.08
_ARRIVED_M, _LINE_STEP_M = 0.001, 0.005
_STALLED_SHARE = 0.005
_SEARCH_STEP_S, _SEARCH_STEPS, _SEARCH_STARTS = 0.2, 80, 20


def offset_between(base_from_start: Floats, base_from_end: Floats) -> Floats:
    """The shift [m] and then the turn [rad] from one pose to another, along the base's axes."""
    turn = base_from_end[:3, :3] @ base_from_start[:3, :3].T
    turn_rad = mink.SO3.from_matrix(turn).log()
    return np.concatenate([base_from_end[:3, 3] - base_from_start[:3, 3], turn_rad])


def moved(base_from_tool: Floats, offset: Floats) -> Floats:
    """The inverse of `offset_between`."""
    pose = base_from_tool.copy()
    pose[:3, 3] += offset[:3]
    pose[:3, :3] = mink.SO3.exp(offset[3:]).as_matrix() @ pose[:3, :3]
    return pose


def shortened(offset: Floats, most_m: float) -> Floats:
    """Shift and turn are each cut to `most_m`, and keep their directions."""
    halves = offset.reshape(2, 3)
    sizes_m = np.linalg.norm(halves, axis=1) * (1, LEVER_M)
    return (halves / np.maximum(sizes_m / most_m, 1)[:, None]).ravel()


def distance_m(base_from_a: Floats, base_from_b: Floats) -> float:
    apart_m, apart_rad = pose_error(base_from_a, base_from_b)
    return max(float(apart_m), LEVER_M * float(apart_rad))


class _Boundaries(mink.Limit):
    """Joint limits, the workspace, collisions and the tool's speed.

    mink's own limits take one clearance for all pairs, and have no solution inside a margin.
    """

    def __init__(self, config: RobotConfig, profile: ProfileConfig, side: Side) -> None:
        self.model = model = ArmModel(config, _SIGHT_M)
        self.qpos, self._dofs = joint_addresses(model.mujoco, config)
        self._limits, self._arm = config.limits, config.arm_slice(side)
        self.retreat_rad_s = 0.0  # How fast an arm that is inside a margin must leave it.
        self.speed_rows = np.zeros((0, len(config.joints)))
        self.nearby: tuple[Floats, Floats]  # The `room` at a step's start, for all of its solves.
        self.top_speed_m_s = SPEED_SHARE * profile.tool_speed_m_s
        self.tool = config.arm_index(side)
        self._clearance_m = clearances_m(config, model, profile.tool_may_touch_table)
        self._clearance_m += _SPARE_M * (self._clearance_m > 0)
        margin_rad = joint_margins_rad(config, profile)[self._arm] + _SPARE_RAD
        self.low_rad = model.lowest_rad[self._arm] + margin_rad
        self.high_rad = model.highest_rad[self._arm] - margin_rad

    def room(self, position_rad: Floats) -> tuple[Floats, Floats]:
        """Rows over the arm's joints that point at each boundary, and how far off it is."""
        model, arm, limits = self.model, self._arm, self._limits
        model.update(position_rad, np.zeros_like(position_rad))
        shapes, gap_m, opening = model.gaps()
        own = opening[:, arm].any(axis=1)
        tool_m, linear = model.base_from_tool[self.tool, :3, 3], model.tool_jacobian[self.tool, :3]
        joints = np.eye(len(self.low_rad))
        rows = [joints, -joints, linear[:, arm], -linear[:, arm], -opening[own, arm]]
        room = [
            self.high_rad - position_rad[arm],
            position_rad[arm] - self.low_rad,
            limits.workspace_max_m - tool_m - _SPARE_M,
            tool_m - limits.workspace_min_m - _SPARE_M,
            (gap_m - self._clearance_m[tuple(shapes.T)])[own],
        ]
        return np.concatenate(rows), np.concatenate(room)

    def compute_qp_inequalities(
        self, configuration: mink.Configuration, dt: float
    ) -> mink.Constraint:
        rows, room = self.nearby
        retreat = self.retreat_rad_s * dt * np.linalg.norm(rows, axis=1)
        most = np.maximum(_ROOM_SHARE * room, -retreat)
        most = np.append(most, np.full(len(self.speed_rows), self.top_speed_m_s * dt))
        wide = np.zeros((len(most), configuration.nv))
        wide[:, self._dofs[self._arm]] = np.vstack([rows, self.speed_rows[:, self._arm]])
        return mink.Constraint(wide, most)


class ToolIk:
    """Joint arrays follow `config.joints`. The other arm stays where it is, as an obstacle."""

    def __init__(self, config: RobotConfig, profile: ProfileConfig, side: Side) -> None:
        self.arm, arm = config.arm_slice(side), config.arms[side]
        self._boundaries = _Boundaries(config, profile, side)
        self.top_speed_m_s = self._boundaries.top_speed_m_s
        model = self._boundaries.model.mujoco
        self._configuration = mink.Configuration(model)
        self._task = mink.FrameTask(arm.tool_frame, "body", 1.0, _TURN_COST_M, lm_damping=0.1)
        self._swing = mink.DampingTask(model, 0.0)
        speeds_rad_s = SPEED_SHARE * np.array(profile.joint_speed_rad_s)
        self._speeds = mink.VelocityLimit(
            model, dict(zip(arm.joint_names, speeds_rad_s, strict=True))
        )
        self._dofs = joint_addresses(model, config)[1][self.arm]

    def base_from_tool(self, position_rad: Floats) -> Floats:
        self._boundaries.model.locate(position_rad)
        return self._boundaries.model.base_from_tool[self._boundaries.tool].copy()

    def step(self, position_rad: Floats, base_from_goal: Floats, duration_s: float) -> Floats:
        """Where the joints are after heading straight for the goal for `duration_s`."""
        base_from_tool = self.base_from_tool(position_rad)
        offset = offset_between(base_from_tool, base_from_goal)
        offset = shortened(offset, self.top_speed_m_s * duration_s)
        self._task.set_target(mink.SE3.from_matrix(moved(base_from_tool, offset)))
        speed_m_s = np.linalg.norm(offset[:3]) / duration_s
        self._swing.cost[self._dofs[:4]] = np.interp(
            speed_m_s, _SWING_SPEEDS_M_S, (0, _SWING_COST_M)
        )
        qpos = self._configuration.q
        qpos[self._boundaries.qpos] = position_rad
        self._configuration.update(qpos)
        # The gate also limits the speed that any set of joints gives the tool. That is not linear,
        # so a step that breaks it is solved again with its tangents, and then shortened.
        boundaries = self._boundaries
        boundaries.nearby = boundaries.room(position_rad)
        boundaries.speed_rows = boundaries.speed_rows[:0]
        for _ in range(2):
            velocity_rad_s = self._velocity_rad_s(duration_s)
            boundaries.speed_rows = boundaries.model.speed_rows(velocity_rad_s)[boundaries.tool]
            pace = (boundaries.speed_rows @ velocity_rad_s).max() / self.top_speed_m_s
            if pace <= 1:
                break
        return position_rad + velocity_rad_s * duration_s / max(pace, 1)

    def is_free(self, position_rad: Floats) -> bool:
        return bool(self._boundaries.room(position_rad)[1].min() > -2 * _SPARE_M)

    def line(self, position_rad: Floats, base_from_goal: Floats, may_turn: bool) -> Floats | None:
        """The arm's joints at each step of a straight line, or None if it cannot be followed."""
        start = self.base_from_tool(position_rad)
        offset = offset_between(start, base_from_goal)
        path_rad = [position_rad[self.arm]]
        steps = int(distance_m(start, base_from_goal) / _LINE_STEP_M) + 1
        for share in np.linspace(0, 1, steps + 1)[1:]:
            reached_rad = self._converged(position_rad, moved(start, share * offset), may_turn)
            if reached_rad is None:
                return None
            position_rad = reached_rad
            path_rad.append(position_rad[self.arm])
        return np.array(path_rad)

    def solve(self, position_rad: Floats, base_from_goal: Floats, may_turn: bool) -> Floats | None:
        """The arm's joints at the goal, sought from the present posture outwards.

        With `may_turn`, the goal's orientation is only a preference.
        """
        rng, start_rad = np.random.default_rng(0), position_rad.copy()
        low_rad, high_rad = self._boundaries.low_rad, self._boundaries.high_rad
        for attempt in range(_SEARCH_STARTS):
            reached_rad = self._converged(start_rad, base_from_goal, may_turn)
            if reached_rad is not None and self.is_free(reached_rad):
                return reached_rad[self.arm]
            drawn_rad = rng.normal(position_rad[self.arm], 0.5 + attempt / 10)
            start_rad[self.arm] = drawn_rad.clip(low_rad, high_rad)
        return None

    def _velocity_rad_s(self, duration_s: float) -> Floats:
        tasks, limits = [self._task, self._swing], [self._boundaries, self._speeds]
        velocity_rad_s = np.zeros(len(self._boundaries.qpos))
        # Between two margins there may be no retreat. Then it is enough to go no deeper.
        for self._boundaries.retreat_rad_s in (_RETREAT_RAD_S, 0.0):
            with contextlib.suppress(mink.NoSolutionFound):
                velocity_rad_s[self.arm] = mink.solve_ik(
                    self._configuration, tasks, duration_s, "daqp", _DAMPING, limits=limits
                )[self._dofs]
                break
        return velocity_rad_s

    def _converged(
        self, position_rad: Floats, base_from_goal: Floats, may_turn: bool
    ) -> Floats | None:
        left_m = np.inf
        for _ in range(_SEARCH_STEPS):
            position_rad = self.step(position_rad, base_from_goal, _SEARCH_STEP_S)
            apart_m, apart_rad = pose_error(self.base_from_tool(position_rad), base_from_goal)
            if max(apart_m, LEVER_M * apart_rad) < _ARRIVED_M:
                return position_rad
            before_m, left_m = left_m, float(apart_m + _TURN_COST_M * apart_rad)
            if before_m - left_m < _STALLED_SHARE * left_m:
                break
        if not may_turn:
            return None
        turned = self.base_from_tool(position_rad)
        turned[:3, 3] = base_from_goal[:3, 3]
        return self._converged(position_rad, turned, may_turn=False)
