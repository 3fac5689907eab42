"""What the arm's model says along a path: the tool, and the room left before each boundary."""

from typing import NamedTuple

import numpy as np

from armada.arrays import Floats, Ints
from armada.control.gate.barriers import sight_m
from armada.planning.probe import Probe
from armada.planning.route import HEIGHT_M
from armada.robot.clearance import clearances_m, joint_margins_rad
from armada.robot.config import JOINTS_PER_ARM, ProfileConfig, RobotConfig, Side
from armada.robot.scene import surface_ids

# Room that a plan keeps where it can, and by how much a check may find it short.
SPARE_M, SLACK_M = 0.015, 0.001
CHECK_RAD = 0.05  # Between the poses at which a path is checked.
SWEEP = np.array([1, 1, 1, 1, 0.4, 0.4])
# The room at a joint's limit counts as that of a point this far from its axis.
_LEVER_M = 0.3
_MIN_SIGHT_M = 0.12
_PLAIN = 2 * JOINTS_PER_ARM + 6  # Joint limits and the workspace's walls. Pairs of shapes follow.


def swept_rad(path_rad: Floats) -> Floats:
    """The size of each step by how far it sweeps the links, which the wrist does little."""
    return np.linalg.norm(SWEEP * np.diff(path_rad, axis=0), axis=1)


class Survey(NamedTuple):
    """Arrays run over poses, and then over the boundaries in sight, padded with distant ones."""

    base_from_tool: Floats
    tool_jacobian: Floats
    boundary: Ints
    room_m: Floats  # Beyond the gate's margin.
    opening: Floats  # How fast each joint adds room.

    def veering(self, at: Ints, slot: Ints) -> Floats:
        """How these entries' `opening` changes from one pose to the next."""
        sides = np.array([[-1], [1]])
        beside = (at + sides).clip(0, len(self.opening) - 1)
        changes = self.opening[beside] - self.opening[at, slot, None]
        is_same = self.boundary[beside] == self.boundary[at, slot, None]
        # Two shapes can be near at several points, and the most alike is the same point.
        likest = np.where(is_same, np.vecdot(changes, changes), np.inf).argmin(axis=2)
        change = np.take_along_axis(changes, likest[..., None, None], axis=2)[:, :, 0]
        return np.mean((sides * is_same.any(axis=2))[..., None] * change, axis=0)


class Surroundings:
    """For one arm. The other stays where `position_rad`, which follows `config.joints`, has it."""

    def __init__(self, config: RobotConfig, profile: ProfileConfig, side: Side) -> None:
        self.config, self.profile, self.side = config, profile, side
        self._sight_m = max(sight_m(config, profile), _MIN_SIGHT_M)
        self._probe = Probe(config, side, self._sight_m)
        self.model = model = self._probe.model
        self.arm, self.tool = config.arm_slice(side), config.arm_index(side)
        self.position_rad = model.rest_rad.copy()
        self._clearance_m = clearances_m(config, model, profile.tool_may_touch_table).ravel()
        margin_rad = joint_margins_rad(config, profile)[self.arm]
        self.low_rad = model.lowest_rad[self.arm] + margin_rad
        self.high_rad = model.highest_rad[self.arm] - margin_rad
        on_table = np.isin(np.arange(model.mujoco.ngeom), surface_ids(model.mujoco, config))
        self.is_table = np.append(np.zeros(_PLAIN, bool), on_table | on_table[:, None])
        self.over_objects_m = HEIGHT_M - config.limits.clearance_m  # Room that clears a cube.

    def with_arm_at(self, arm_rad: Floats) -> Floats:
        position_rad = self.position_rad.copy()
        position_rad[self.arm] = arm_rad
        return position_rad

    def survey(self, path_rad: Floats, ahead_m: float = 0.0) -> Survey:
        """Sees what is near, and as far as the gate does what has up to `ahead_m` of room."""
        limits, count = self.config.limits, len(path_rad)
        self._probe.place(self.position_rad)
        seen_m = min(max(limits.clearance_m + ahead_m, _MIN_SIGHT_M), self._sight_m)
        base_from_tool, jacobian, gaps, pose = self._probe.sweep(path_rad, seen_m)
        slot = _PLAIN + np.arange(len(pose)) - np.searchsorted(pose, pose)
        pair = gaps.shapes @ (self.model.mujoco.ngeom, 1)

        size = count, slot.max(initial=_PLAIN - 1) + 1
        boundary, room_m = np.zeros(size, int), np.ones(size)
        opening = np.zeros((*size, JOINTS_PER_ARM))
        tool_m, linear = base_from_tool[:, :3, 3], jacobian[:, :3]
        levers_m = np.broadcast_to(_LEVER_M * np.eye(JOINTS_PER_ARM), jacobian.shape)
        boundary[:, :_PLAIN] = np.arange(_PLAIN)
        room_m[:, :_PLAIN] = np.hstack(
            [
                _LEVER_M * (path_rad - self.low_rad),
                _LEVER_M * (self.high_rad - path_rad),
                tool_m - limits.workspace_min_m,
                limits.workspace_max_m - tool_m,
            ]
        )
        opening[:, :_PLAIN] = np.hstack([levers_m, -levers_m, linear, -linear])
        boundary[pose, slot], opening[pose, slot] = _PLAIN + pair, gaps.jacobian
        room_m[pose, slot] = gaps.distance_m - self._clearance_m[pair]
        return Survey(base_from_tool, jacobian, boundary, room_m, opening)

    def room_by_boundary_m(self, survey: Survey) -> Floats:
        """(poses, every boundary). One that is out of sight has a metre."""
        room_m = np.ones((len(survey.room_m), len(self.is_table)))
        np.minimum.at(room_m, (np.arange(len(room_m))[:, None], survey.boundary), survey.room_m)
        return room_m

    def describe(self, boundary: int) -> str:
        """What is wrong when this boundary is crossed."""
        if boundary < 2 * JOINTS_PER_ARM:
            joint = boundary % JOINTS_PER_ARM
            return (
                f"{self.config.arms[self.side].joint_names[joint]} is outside its joint limits, "
                f"{self.low_rad[joint]:.2f} to {self.high_rad[joint]:.2f} rad"
            )
        if boundary < _PLAIN:
            return f"the tool is outside the workspace along {'xyz'[boundary % 3]}"
        shapes = self.model.mujoco
        first, second = (shapes.geom(int(i)).name for i in divmod(boundary - _PLAIN, shapes.ngeom))
        return f"{first} is too near {second}"
