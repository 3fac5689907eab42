"""Many copies of one arm and the cube, each a little different, stepped by `mujoco.rollout`."""

import mujoco
import numpy as np
from mujoco.rollout import Rollout
from numpy.typing import NDArray

from armada.arrays import Flags, Floats, Ints
from armada.control.gate.gate import TORQUE_SHARE
from armada.geometry import pose_from, quat_xyzw_of
from armada.policy.action import JointTargets
from armada.robot.config import RobotConfig
from armada.robot.scene import add_cube, scene_spec, vary_cube

STEP_S = 0.01
# The host cancels the motor's own damper with a velocity this old, which feels like inertia.
FEEDBACK_DELAY_S = 0.006
_KEEP_OUT_BIT = 4
# Columns of a MuJoCo state: time, then qpos and qvel, each with the arm before the cube.
_JOINTS, _CUBE_POSE = slice(1, 7), slice(7, 14)
_JOINT_RATES, _CUBE_TWIST = slice(14, 20), slice(20, 26)


class BatchedArm:
    """Times are counted in physics steps. Each row is run by the entry of `models` beside it."""

    def __init__(self, models: list[mujoco.MjModel], steps: int) -> None:
        count = len(models)
        self.models = models
        self._data = mujoco.MjData(models[0])
        self._rollout = Rollout(nthread=0)
        self._steps = steps
        self._rows = np.arange(count)
        # Two control periods, so that a camera may be more than one period late.
        self._states = np.zeros((count, 2 * steps, _CUBE_TWIST.stop))
        self._tool = np.zeros((count, 7))
        self._controls = np.zeros((count, models[0].nu))

    def place(
        self,
        chosen: Flags,
        position_rad: Floats,
        base_from_cube: Floats,
        velocity_rad_s: Floats | float = 0.0,
    ) -> None:
        state = np.zeros((len(position_rad), _CUBE_TWIST.stop))
        state[:, _JOINTS], state[:, _JOINT_RATES] = position_rad, velocity_rad_s
        quat_wxyz = np.roll(quat_xyzw_of(base_from_cube), 1, axis=1)
        state[:, _CUBE_POSE] = np.hstack([base_from_cube[:, :3, 3], quat_wxyz])
        self._states[chosen] = state[:, None]
        self._controls[chosen] = 0
        for row, joints_rad in zip(self._rows[chosen], position_rad, strict=True):
            self._data.qpos[:6] = joints_rad
            mujoco.mj_kinematics(self.models[row], self._data)
            mujoco.mj_sensorPos(self.models[row], self._data)
            self._tool[row] = self._data.sensordata

    def step(self, targets: JointTargets, delay_steps: Ints, noise_nm: NDArray[np.float32]) -> None:
        """`noise_nm` has a value for each row, physics step and joint."""
        controls = np.hstack([targets.stiffness * targets.position_rad, *targets[1:]])
        arrived = np.arange(self._steps)[:, None] >= delay_steps[:, None, None]
        schedule = np.where(arrived, controls[:, None], self._controls[:, None])
        schedule[..., :6] += noise_nm
        states, sensors = self._rollout.rollout(
            self.models, self._data, self._states[:, -1], schedule
        )
        self._states = np.concatenate([self._states[:, self._steps :], states], axis=1)
        self._tool, self._controls = sensors[:, -1], controls

    # Sensors run before a step, so the joints that match the tool's pose are one step old.
    @property
    def position_rad(self) -> Floats:
        return self._states[:, -2, _JOINTS]

    @property
    def velocity_rad_s(self) -> Floats:
        return self._states[:, -2, _JOINT_RATES]

    @property
    def cube_twist(self) -> Floats:
        return self._states[:, -1, _CUBE_TWIST]

    def base_from_tool(self) -> Floats:
        return _poses(self._tool)

    def base_from_cube(self, age_steps: Ints | int = 0) -> Floats:
        return _poses(self._states[self._rows, -1 - age_steps, _CUBE_POSE])


def _poses(rows: Floats) -> Floats:
    """Each row is a position and then a quaternion with w first, as MuJoCo has them."""
    return pose_from(rows[:, :3], rows[:, [4, 5, 6, 3]])


def training_model(
    config: RobotConfig, profile: str, cube_share: float, rng: np.random.Generator
) -> mujoco.MjModel:
    """One arm and the cube, with shells for the gate's clearances."""
    spec, (arm,) = arm_spec(config, profile), config.arms.values()
    _keep_links_clear(spec, config)
    for kind in (mujoco.mjtSensor.mjSENS_FRAMEPOS, mujoco.mjtSensor.mjSENS_FRAMEQUAT):
        spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_XBODY, objname=arm.tool_frame)
    add_cube(spec)
    model = vary_arm(spec.compile(), rng)
    vary_cube(model, config, *rng.uniform(1 - cube_share, 1 + cube_share, 2))
    return model


def vary_arm(
    model: mujoco.MjModel, rng: np.random.Generator, gravity_error: float = 1.0
) -> mujoco.MjModel:
    """Gives it errors like those between the robot and its model."""
    scale = rng.uniform(0.94, 1.06) * rng.uniform(0.96, 1.04, model.nbody)
    model.body_gravcomp *= 1 + gravity_error * (scale - 1)
    model.dof_frictionloss[:6] *= rng.uniform(0.6, 1.5, 6)
    model.dof_armature[:6] *= rng.uniform(0.6, 1.4, 6)
    model.actuator_gainprm *= np.tile(rng.uniform(0.85, 1.15, 6), 3)[:, None]
    return model


def arm_spec(config: RobotConfig, profile: str) -> mujoco.MjSpec:
    """The scene with the gate's bounds on torque and joint angles."""
    spec = scene_spec(config)
    spec.option.timestep = STEP_S
    (arm,) = config.arms.values()
    limits = config.limits
    bounds_nm = TORQUE_SHARE * np.array(config.profile(profile).torque_beyond_gravity_nm)
    for name, bound_nm, damping in zip(
        arm.joint_names, bounds_nm, config.hold_gains.damping, strict=True
    ):
        joint = spec.joint(name)
        joint.actfrcrange = [-bound_nm, bound_nm]
        joint.range += [limits.joint_margin_rad, -limits.joint_margin_rad]
        joint.armature += damping * (arm.delay_s or FEEDBACK_DELAY_S)
    # Three actuators a joint take stiffness x target, stiffness and damping as their controls.
    for gain in ([1, 0, 0], [0, -1, 0], [0, 0, -1]):
        for name in arm.joint_names:
            actuator = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
            actuator.gaintype = mujoco.mjtGain.mjGAIN_AFFINE
            actuator.gainprm[:3] = gain
    for body in spec.joint(arm.joint_names[0]).parent.parent.find_all("body"):
        body.gravcomp = 1
    return spec


def _keep_links_clear(spec: mujoco.MjSpec, config: RobotConfig) -> None:
    """Frictionless shells round the obstacles stand in for the gate's braking."""
    (arm,) = config.arms.values()
    for name in arm.joint_names[3:5]:
        for geom in spec.joint(name).parent.geoms:
            geom.contype = geom.contype | _KEEP_OUT_BIT
    for obstacle in list(spec.worldbody.geoms):
        spec.worldbody.add_geom(
            type=obstacle.type,
            pos=obstacle.pos,
            quat=obstacle.quat,
            size=obstacle.size + 1.5 * config.limits.clearance_m,
            contype=0,
            conaffinity=_KEEP_OUT_BIT,
            condim=1,
            priority=1,
        )
