"""From where a held item should be to joint commands, for a batch of arms."""

from typing import NamedTuple

import mujoco
import numpy as np

from armada.arrays import Flags, Floats
from armada.control.commands import DAMPING, EFFORT, POSITION, STIFFNESS, VELOCITY
from armada.policy.action import ActionSpec
from armada.robot.config import RobotConfig
from armada.robot.scene import scene_spec
from armada.robot.stations import HOLDING_SIDE, ITEM

RATE_HZ = 100
_TILT_LEVER_M = 0.2
# Position and tilt leave one motion free. It is drawn towards the start pose, the wrist's most.
_POSTURE_WEIGHTS, _POSTURE_SHARE = 1e-5 * np.array([1, 1, 1, 1, 1, 4]), 0.1
_MAX_STEP_RAD = 4.0 / RATE_HZ
# The wrist is too light for a Cartesian spring, and only keeps the item's tilt.
_SPRUNG = np.array([1.0, 1, 1, 1, 0, 0])
_NEXT, _AFTER_NEXT = [1, 2, 0], [2, 0, 1]


class Placing(NamedTuple):
    """The item in the base frame."""

    point_m: Floats
    up: Floats
    jacobian: Floats  # (arms, 6, joints): of the point, and then of `up`.


class ItemChain:
    """Kinematics as a product of exponentials, since MuJoCo's take one arm at a time."""

    def __init__(self, config: RobotConfig) -> None:
        model = scene_spec(config).compile()
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        joints = [model.joint(name).id for name in config.arms[HOLDING_SIDE].joint_names]
        axes, anchors_m, item = data.xaxis[joints], data.xanchor[joints], data.body(ITEM)
        twists = np.zeros((6, 4, 4))
        twists[:, :3, :3] = np.cross(np.eye(3), axes[:, None])
        twists[:, :3, 3] = np.cross(anchors_m, axes)
        self._terms = np.stack([np.tile(np.eye(4), (6, 1, 1)), twists, twists @ twists], axis=1)
        # Homogeneous columns: a point, then a direction.
        self._joints = np.stack([np.c_[anchors_m, np.ones(6)], np.c_[axes, np.zeros(6)]], axis=2)
        self._item = np.array([[*item.xpos, 1], [*item.xmat[2::3], 0]]).T

    def locate(self, position_rad: Floats) -> Placing:
        count, angles = len(position_rad), position_rad.T
        weights = np.stack([np.ones_like(angles), np.sin(angles), 1 - np.cos(angles)], axis=2)
        moved = (weights @ self._terms.reshape(6, 3, 16)).reshape(6, count, 4, 4)
        for joint in range(1, 6):
            moved[joint] = moved[joint - 1] @ moved[joint]
        joints = (moved.reshape(6, -1, 4) @ self._joints).reshape(6, count, 4, 2)[:, :, :3]
        item = (moved[-1].reshape(-1, 4) @ self._item).reshape(count, 4, 2)[:, :3]
        axes, levers = joints[..., 1:], item - joints * (1, 0)
        rates = axes[:, :, _NEXT] * levers[:, :, _AFTER_NEXT]
        rates -= axes[:, :, _AFTER_NEXT] * levers[:, :, _NEXT]
        return Placing(item[..., 0], item[..., 1], rates.transpose(1, 3, 2, 0).reshape(-1, 6, 6))


class Steering:
    """Joint springs about a reference from inverse kinematics, and a Cartesian one at the item."""

    def __init__(
        self, config: RobotConfig, spec: ActionSpec, start_rad: Floats, count: int
    ) -> None:
        self.chain, self._spec, self._start_rad = ItemChain(config), spec, start_rad
        self.reference_rad = np.tile(start_rad, (count, 1))
        self._hold_gains = np.array([config.hold_gains.stiffness, config.hold_gains.damping])
        self._row_weights = np.repeat([1, _TILT_LEVER_M**2], 3)

    def command(self, point_m: Floats, up: Floats) -> Floats:
        """One step on. Returns (arms, 5, joints), with the rows of `armada.control.commands`."""
        spec, before_rad = self._spec, self.reference_rad
        self.reference = here = self.chain.locate(before_rad)
        error = np.hstack([point_m - here.point_m, up - here.up])
        weighted = here.jacobian.mT * self._row_weights
        pull = _POSTURE_WEIGHTS * _POSTURE_SHARE * (self._start_rad - before_rad)
        step_rad = np.linalg.solve(
            weighted @ here.jacobian + np.diag(_POSTURE_WEIGHTS),
            weighted @ error[..., None] + pull[..., None],
        )[..., 0]
        step_rad /= np.maximum(np.abs(step_rad).max(axis=1, keepdims=True) / _MAX_STEP_RAD, 1)
        self.reference_rad = (before_rad + step_rad).clip(spec.target_rad.low, spec.target_rad.high)
        command = np.zeros((len(step_rad), 5, 6))
        command[:, POSITION] = self.reference_rad
        command[:, VELOCITY] = (self.reference_rad - before_rad) * RATE_HZ
        command[:, STIFFNESS], command[:, DAMPING] = spec.stiffness.low, spec.damping.low
        return command

    def add_spring(self, command: Floats, gains: Floats, state: Floats) -> None:
        """`gains` is (arms, 2, 3), stiffness and damping. `state` is (arms, 2, joints), measured.

        Each joint's own share goes in its gains, which the servo loop applies without this delay.
        That stops at the hold's gains: were the gate to lower them, the rest would be unbalanced.
        """
        jacobian = (self.reference.jacobian[:, :3] * _SPRUNG)[:, None]
        coupled = jacobian.mT * gains[:, :, None] @ jacobian
        spare = np.maximum(self._hold_gains - command[:, STIFFNESS:EFFORT], 0)
        own = np.minimum(coupled.diagonal(axis1=2, axis2=3), spare)
        lag = command[:, :STIFFNESS] - state
        command[:, STIFFNESS:EFFORT] += own
        command[:, EFFORT] = (np.matvec(coupled, lag) - own * lag).sum(axis=1)

    def restart(self, rows: Flags, position_rad: Floats) -> None:
        self.reference_rad[rows] = position_rad
