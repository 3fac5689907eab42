"""One arm's kinematics and gaps at many poses, without the dynamics that `ArmModel` works out."""

from copy import copy
from operator import lt
from typing import NamedTuple

import mujoco
import numpy as np

from armada.arrays import Floats, Ints
from armada.robot.config import RobotConfig, Side
from armada.robot.model import ArmModel, Gaps
from armada.robot.scene import joint_addresses


class Sweep(NamedTuple):
    base_from_tool: Floats
    tool_jacobian: Floats
    gaps: Gaps  # Of all the poses, in order.
    pose_of_gap: Ints


class Probe:
    """Sees only the gaps that involve this arm, up to `sight_m`. So does its `model`."""

    def __init__(self, config: RobotConfig, side: Side, sight_m: float) -> None:
        self.model = ArmModel(config, sight_m)
        shapes = self.model.mujoco
        self._data = mujoco.MjData(shapes)
        self._qpos = joint_addresses(shapes, config)[0]
        self._own_qpos = self._qpos[config.arm_slice(side)]
        arm = config.arms[side]
        self._joints = [shapes.joint(name).id for name in arm.joint_names]
        self._tool = shapes.body(arm.tool_frame).id
        self._workspace_m = config.limits.workspace_min_m, config.limits.workspace_max_m

        carried = np.arange(shapes.nbody)[:, None] == shapes.jnt_bodyid[self._joints]
        for body, parent in enumerate(shapes.body_parentid):
            carried[body] |= carried[parent]
        self._moves = carried[shapes.geom_bodyid].astype(float)  # (shapes, joints)
        # Two shapes are tested if either has a type, so those that stay still need none.
        is_still = ~self._moves.any(axis=1)
        shapes.geom_contype[is_still] = shapes.body_contype[~carried.any(axis=1)] = 0
        self._pair_moves = ~(is_still[shapes.pair_geom1] & is_still[shapes.pair_geom2])
        shapes.pair_margin[:] *= self._pair_moves
        self._shapes = copy(shapes)  # Whose sight changes.

    def place(self, position_rad: Floats) -> None:
        """All the joints, of which the other arm's stay."""
        self._data.qpos[self._qpos] = position_rad

    def sweep(self, path_rad: Floats, sight_m: float) -> Sweep:
        """Less sight is quicker."""
        shapes, data, contact = self._shapes, self._data, self._data.contact
        shapes.geom_margin[:], shapes.pair_margin[:] = sight_m / 2, sight_m * self._pair_moves
        wanted = data.xpos[self._tool], data.xmat[self._tool], data.xaxis, data.xanchor
        qpos, frames, near = data.qpos, [], []
        for qpos[self._own_qpos] in path_rad:
            mujoco.mj_kinematics(shapes, data)
            mujoco.mj_collision(shapes, data)
            frames.append(tuple(map(np.ndarray.copy, wanted)))
            found = contact.geom, contact.dist, contact.pos, contact.frame
            near.append(tuple(map(np.ndarray.copy, found)))
        tool_m, tool_turn, axes, anchors_m = map(np.array, zip(*frames, strict=True))
        pairs, distance_m, point_m, frame = map(np.concatenate, zip(*near, strict=True))
        pose = np.arange(len(path_rad)).repeat([len(each[0]) for each in near])

        base_from_tool = np.tile(np.eye(4), (len(path_rad), 1, 1))
        base_from_tool[:, :3, :3], base_from_tool[:, :3, 3] = tool_turn.reshape(-1, 3, 3), tool_m
        axes = axes[:, self._joints]
        levers_m: Floats = tool_m[:, None] - anchors_m[:, self._joints]
        linear: Floats = np.cross(axes, levers_m)
        twists = np.dstack([linear, axes])
        # A gap opens at the work that a unit force along its normal would do.
        normal = frame[:, :3]
        reach_m: Floats = point_m - tool_m[pose]
        moments: Floats = np.cross(reach_m, normal)
        wrenches = np.hstack([normal, moments])
        rows = np.matvec(twists[pose], wrenches)
        between = self._moves[pairs[:, 1]] - self._moves[pairs[:, 0]]
        own = between.any(axis=1)
        gaps = Gaps(pairs[own], distance_m[own], (rows * between)[own])
        return Sweep(base_from_tool, twists.mT, gaps, pose[own])

    def require(self, needed_m: Floats) -> None:
        """Set the gap that `free_count` asks of each pair of shapes, and look no further."""
        shapes, moving = self._shapes, self._moves.any(axis=1)
        can_change = (self._moves[:, None] != self._moves).any(axis=2)
        self._needed_m = np.where(can_change, needed_m, -np.inf).tolist()
        # The margins of two shapes add up.
        farthest_m = needed_m[:, moving].max(axis=1)
        shapes.geom_margin[:] = farthest_m - farthest_m[moving].min() / 2

    def free_count(self, path_rad: Floats) -> int:
        """How many of the first poses keep the required gaps, with the tool in the workspace."""
        shapes, data, needed_m = self._shapes, self._data, self._needed_m
        contact = data.contact
        qpos, tool_m, (low_m, high_m) = data.qpos, data.xpos[self._tool], self._workspace_m
        for count, qpos[self._own_qpos] in enumerate(path_rad):
            mujoco.mj_kinematics(shapes, data)
            mujoco.mj_collision(shapes, data)
            # On so few numbers, lists are quicker than arrays.
            for (first, second), gap_m in zip(
                contact.geom.tolist(), contact.dist.tolist(), strict=True
            ):
                if gap_m < needed_m[first][second]:
                    return count
            at_m = tool_m.tolist()
            if any(map(lt, at_m, low_m)) or any(map(lt, high_m, at_m)):
                return count
        return len(path_rad)
