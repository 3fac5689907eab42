"""The controller's rigid-body model: tool poses, dynamics, and the gaps to obstacles."""

from itertools import product
from typing import NamedTuple

import mujoco
import numpy as np

from armada.arrays import Floats, Ints
from armada.robot.config import RobotConfig
from armada.robot.scene import joint_addresses, scene_spec, surfaces

# Every set of an arm's joints, with the wrist's two as one. The last is the whole arm.
JOINT_SETS = np.array([(*bits, bits[-1]) for bits in product((0, 1), repeat=5)][1:], float)
_CORNERS = np.array(list(product((-1, 1), repeat=3)))


class Gaps(NamedTuple):
    """One entry for each near approach of two shapes."""

    shapes: Ints  # (gaps, 2) geom ids
    distance_m: Floats
    jacobian: Floats  # (gaps, joints): how fast each gap opens


class ArmModel:
    """Joint arrays follow `config.joints`, and tool arrays `config.arms`.

    `gaps` reports shapes that are within `sight_m` of each other.
    """

    def __init__(self, config: RobotConfig, sight_m: float = 0.0) -> None:
        self.mujoco = model = _distance_spec(config, sight_m).compile()
        self._data = mujoco.MjData(model)
        self._qpos, self._dofs = joint_addresses(model, config)
        self._block = np.ix_(self._dofs, self._dofs)
        self._tools = np.array([model.body(arm.tool_frame).id for arm in config.arms.values()])
        self._full_jacobian = np.zeros((len(self._tools), 6, model.nv))
        self._joint_sets = np.tile(JOINT_SETS, len(self._tools))
        self._full_mass = np.zeros((model.nv, model.nv))
        self.lowest_rad, self.highest_rad = model.jnt_range[model.dof_jntid[self._dofs]].T
        self.rest_rad = np.array(config.rest_rad)
        self.base_from_tool = np.tile(np.eye(4), (len(self._tools), 1, 1))
        self.update(self.rest_rad, np.zeros_like(self.rest_rad))

    def locate(self, position_rad: Floats) -> None:
        """Set `base_from_tool` alone, which is far cheaper than `update`."""
        self._data.qpos[self._qpos] = position_rad
        mujoco.mj_kinematics(self.mujoco, self._data)
        self._read_tool_poses()

    def update(self, position_rad: Floats, velocity_rad_s: Floats) -> None:
        model, data, dofs = self.mujoco, self._data, self._dofs
        data.qpos[self._qpos] = position_rad
        data.qvel[dofs] = velocity_rad_s
        mujoco.mj_fwdPosition(model, data)
        mujoco.mj_fwdVelocity(model, data)
        self._read_tool_poses()
        self._gaps: Gaps | None = None
        for jacobian, tool in zip(self._full_jacobian, self._tools, strict=True):
            mujoco.mj_jacBody(model, data, jacobian[:3], jacobian[3:], tool)
        mujoco.mj_fullM(model, data, self._full_mass)
        # (arms, 6, joints): linear then angular velocity, in the base frame.
        self.tool_jacobian: Floats = self._full_jacobian[:, :, dofs]
        self.mass: Floats = self._full_mass[self._block]
        self.gravity_nm: Floats = data.qfrc_gravcomp[dofs]
        # Gravity, Coriolis and viscous terms: the torque that keeps the velocity as it is.
        self.bias_nm: Floats = (data.qfrc_bias - data.qfrc_damper)[dofs]

    def gaps(self) -> Gaps:
        """As of the last `update`. Callers share the arrays, and must not change them."""
        if self._gaps is None:
            data = self._data
            jacobian = np.zeros((data.nefc, self.mujoco.nv))
            mujoco.mju_sparse2dense(
                jacobian, data.efc_J, data.efc_J_rownnz, data.efc_J_rowadr, data.efc_J_colind
            )
            shapes = data.contact.geom.take(data.efc_id, axis=0)
            self._gaps = Gaps(shapes, data.efc_pos.copy(), jacobian.take(self._dofs, axis=1))
        return self._gaps

    def speed_rows(self, velocity_rad_s: Floats) -> Floats:
        """(arms, sets, joints). `rows @ velocity` is each tool's speed if only that set moved.

        Joints may cancel each other at the tool, which speeds up if some stop before the others.
        """
        linear = self.tool_jacobian[:, :3]
        tool_m_s = (self._joint_sets * velocity_rad_s) @ linear.mT
        heading = tool_m_s / np.sqrt(np.vecdot(tool_m_s, tool_m_s) + 1e-9)[..., None]
        return heading @ linear * self._joint_sets

    def _read_tool_poses(self) -> None:
        self.base_from_tool[:, :3, :3] = self._data.xmat[self._tools].reshape(-1, 3, 3)
        self.base_from_tool[:, :3, 3] = self._data.xpos[self._tools]


def _distance_spec(config: RobotConfig, sight_m: float) -> mujoco.MjSpec:
    """A scene whose only constraints are frictionless contacts, one row for each gap."""
    spec = scene_spec(config)
    spec.option.jacobian = mujoco.mjtJacobian.mjJAC_SPARSE
    for unused in ("FRICTIONLOSS", "LIMIT", "EQUALITY", "ISLAND", "MULTICCD"):
        spec.option.disableflags |= int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{unused}"))
    for body in spec.bodies[1:]:
        body.gravcomp = 1
    for geom in spec.geoms:
        geom.condim, geom.margin = 1, sight_m / 2  # The margins of two shapes add up.
    for arm in config.arms.values():
        # Rigid jaws count as the hand, and MuJoCo would never test that against the forearm.
        forearm, hand = (spec.joint(name).parent for name in arm.joint_names[-2:])
        jaws = [geom for body in hand.find_all("body") for geom in body.geoms]
        for tube, pad in product(forearm.geoms, jaws):
            if tube.contype and pad.contype:
                spec.add_pair(geomname1=tube.name, geomname2=pad.name, condim=1, margin=sight_m)
        for geom in hand.find_all("geom"):
            if geom.type == mujoco.mjtGeom.mjGEOM_BOX and geom.contype:
                for corner, surface in product(_add_corners(geom), surfaces(config)):
                    spec.add_pair(geomname1=corner, geomname2=surface, condim=1, margin=sight_m)
        for geom in spec.joint(arm.joint_names[0]).parent.find_all("geom"):
            # MuJoCo's box-to-box test misses boxes that are apart; its convex test is exact.
            if geom.type == mujoco.mjtGeom.mjGEOM_BOX and geom.contype:
                corners_m = _CORNERS * geom.size
                geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, f"box{len(spec.meshes)}"
                spec.add_mesh(name=geom.meshname, uservert=corners_m.ravel())
    return spec


def _add_corners(box: mujoco.MjsGeom) -> list[str]:
    """Balls in a box's corners. As it pivots, a far one can close faster than its nearest point."""
    radius_m, names = box.size.min(), list[str]()
    for offset_m in np.unique(_CORNERS * (box.size - radius_m), axis=0):
        names.append(f"{box.name}_corner{len(names)}")
        ball = box.parent.add_geom(name=names[-1], size=[radius_m] * 3, mass=0)
        ball.contype = ball.conaffinity = 0
        mujoco.mju_rotVecQuat(ball.pos, offset_m, box.quat)
        ball.pos += box.pos
    return names
