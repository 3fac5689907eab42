"""The physical scene: arms, jaws, table and cube, a little unlike the controller's model."""

import weakref
from collections.abc import Callable, Sequence

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from armada.arrays import Floats
from armada.errors import RefusedError
from armada.robot.config import RobotConfig
from armada.robot.scene import CUBE, CUBE_SIZE_M, add_cube, joint_addresses, scene_spec
from armada.sim.props.station import SimulatedStation, lay_out
from armada.sim.props.water import Water
from armada.sim.truth import Truth

STEP_S = 0.0025
BLOCK, BLOCK_SIZE_M = "block", 0.04
_BLOCK_MASS_KG, _BLOCK_FRICTION = 0.04, 0.8
_CUBE_START_M = (0.30, 0.10)
_CUBE_SCATTER_M = 0.005
_MASS_ERROR = 0.03
_FRICTION_ERROR = 0.15
# At MuJoCo's default impedance dry friction creeps, and an unpowered wrist would leave its rest.
_STICTION_IMPEDANCE = 0.9999
# The gripper servo's gear train as the jaws feel it. Estimates.
_JAW_INERTIA_KG = 1.0
_JAW_DAMPING_N_S_M = 20.0
_JAW_FRICTION_N = 0.5


class World:
    """Joint arrays follow `config.joints`. Each joint has an actuator of the same name."""

    def __init__(self, config: RobotConfig) -> None:
        self._config = config
        self.axes: weakref.WeakSet[Axis] = weakref.WeakSet()
        self._plain_model = _compile(config)
        self._plain_data = mujoco.MjData(self._plain_model)
        self._use(self._plain_model, self._plain_data)
        self.station = config.station and SimulatedStation(config, self.data, 2 * STEP_S)
        self.on_step: Callable[[], None] | None = None
        self.time_s = 0.0
        self.camera_frozen = False
        self.camera_delay_s = 0.0
        self._qpos_index, self._qvel_index = joint_addresses(self.model, config)
        self._model_mass = self.model.body_mass.copy()
        self._model_inertia = self.model.body_inertia.copy()
        self._model_friction = self.model.dof_frictionloss.copy()
        self._model_sliding = self.model.geom_friction.copy()

    def reset(
        self,
        rng: np.random.Generator,
        model_error: float,
        link_scale: Sequence[float] | None = None,
        friction_nm: Sequence[float] | None = None,
    ) -> None:
        """Draw new errors, except those given for each joint, and put everything at rest."""
        self._use(self._plain_model, self._plain_data)
        model, config = self.model, self._config
        mass_scale = 1 + model_error * _MASS_ERROR * rng.uniform(-1, 1, model.nbody)
        friction_scale = 1 + model_error * _FRICTION_ERROR * rng.uniform(-1, 1, model.nv)
        if link_scale is not None:
            mass_scale[model.dof_bodyid[self._qvel_index]] = link_scale
        model.body_mass[:] = self._model_mass * mass_scale
        model.body_inertia[:] = self._model_inertia * mass_scale[:, None]
        model.dof_frictionloss[:] = self._model_friction * friction_scale
        if friction_nm is not None:
            model.dof_frictionloss[self._qvel_index] = friction_nm
        model.geom_friction[:] = self._model_sliding
        model.actuator_biasprm[:] = 0
        mujoco.mj_setConst(model, self.data)
        mujoco.mj_resetData(model, self.data)
        self.time_s, self.camera_frozen, self.camera_delay_s = 0.0, False, 0.0
        for gripper in config.grippers.values():
            self._open_jaws(gripper.joint, gripper.opening_m)
        # On a fixture if there is one, since it could otherwise start inside it.
        places_m = [(*box.centre_m[:2], box.top_m) for box in config.fixtures.values()]
        self._cube.qpos[:3] = [*places_m, (*_CUBE_START_M, config.table.top_m)][0]
        scatter_m = rng.uniform(-_CUBE_SCATTER_M, _CUBE_SCATTER_M, 2)
        self._cube.qpos[:3] += *scatter_m, CUBE_SIZE_M / 2
        self.place_arms(config.rest_rad)
        if self.station:
            self.station.restock(rng.spawn(1)[0], wait_s=np.inf)

    def step(self) -> None:
        mujoco.mj_step(self.model, self.data)
        self.time_s += STEP_S
        if self.station and round(self.time_s / STEP_S) % 2:
            self.station.step()
        if self.on_step is not None:
            self.on_step()

    @property
    def position_rad(self) -> Floats:
        return self.data.qpos[self._qpos_index]

    @property
    def velocity_rad_s(self) -> Floats:
        return self.data.qvel[self._qvel_index]

    @property
    def torque_nm(self) -> Floats:
        """What the motors applied in the latest step."""
        return self.data.qfrc_actuator[self._qvel_index]

    @property
    def base_from_cube(self) -> Floats:
        return _pose_of(self._cube.qpos)

    @property
    def base_from_block(self) -> Floats | None:
        return None if self.model is self._plain_model else _pose_of(self.data.joint(BLOCK).qpos)

    @property
    def scale_kg(self) -> float | None:
        """What the scale under the tank shows, if there is one."""
        prop = self.station and self.station.prop
        return float(prop.scale_kg[0]) if isinstance(prop, Water) else None

    def place_cube(self, base_from_cube: Floats) -> None:
        self._refuse_at_station()
        self._place(CUBE, base_from_cube)

    def place_block(self, base_from_block: Floats) -> None:
        """A block small enough to grasp. It is in the model only from now until `reset`."""
        self._refuse_at_station()
        if self.model is self._plain_model:
            model = _compile(self._config, with_block=True)
            data = mujoco.MjData(model)
            # The block comes last in every array, so the rest carries over as it is.
            drawn = ("body_mass", "body_inertia", "dof_frictionloss", "actuator_biasprm")
            _copy_starts(self.model, model, drawn)
            mujoco.mj_setConst(model, data)
            _copy_starts(self.data, data, ("qpos", "qvel", "ctrl"))
            self._use(model, data)
        self._place(BLOCK, base_from_block)

    def place_arms(self, position_rad: ArrayLike) -> None:
        """Move the arms at once, as if by hand: the encoders count the turns."""
        self.data.qpos[self._qpos_index] = position_rad
        self.data.qvel[self._qvel_index] = 0
        mujoco.mj_forward(self.model, self.data)

    def disturb(self, torque_nm: Floats) -> None:
        """Acts on the joints, beside the motors, until the next call."""
        self.data.qfrc_applied[self._qvel_index] = torque_nm

    def truth(self) -> Truth:
        return Truth(
            self.time_s,
            self.data.qpos[: self._plain_model.nq].copy(),
            self.position_rad,
            self.velocity_rad_s,
            self.torque_nm,
            self.base_from_cube,
            self.camera_frozen,
            self.camera_delay_s,
            self.base_from_block,
            self.scale_kg,
        )

    def _refuse_at_station(self) -> None:
        if self.station:
            raise RefusedError("The table is laid for a station. Remove that from robot.yaml.")

    def _use(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self.model, self.data, self._cube = model, data, data.joint(CUBE)
        for axis in self.axes:
            axis.bind(model, data)

    def _place(self, name: str, base_from_body: Floats) -> None:
        joint = self.data.joint(name)
        joint.qpos[:3], joint.qvel[:] = base_from_body[:3, 3], 0
        mujoco.mju_mat2Quat(joint.qpos[3:], base_from_body[:3, :3].flatten())
        mujoco.mj_forward(self.model, self.data)

    def _open_jaws(self, joint_name: str, opening_m: float) -> None:
        model = self.model
        self.data.joint(joint_name).qpos = opening_m
        for mimic in np.flatnonzero(model.eq_obj2id == model.joint(joint_name).id):
            offset_m, multiplier = model.eq_data[mimic, :2]
            self.data.joint(model.eq_obj1id[mimic]).qpos = offset_m + multiplier * opening_m


def _pose_of(free_qpos: Floats) -> Floats:
    rotation = np.empty(9)
    mujoco.mju_quat2Mat(rotation, free_qpos[3:])
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation.reshape(3, 3), free_qpos[:3]
    return pose


def _copy_starts(source: object, destination: object, names: Sequence[str]) -> None:
    for name in names:
        values = getattr(source, name)
        getattr(destination, name)[: len(values)] = values


def _compile(config: RobotConfig, with_block: bool = False) -> mujoco.MjModel:
    spec = scene_spec(config, moving_jaws=True)
    add_cube(spec)
    if config.station:
        lay_out(spec, config)
    if with_block:
        block = spec.worldbody.add_body(name=BLOCK)
        block.add_freejoint(name=BLOCK)
        box = block.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, mass=_BLOCK_MASS_KG, priority=1)
        box.size, box.friction[0] = [BLOCK_SIZE_M / 2] * 3, _BLOCK_FRICTION
        # MuJoCo's usual contact is so soft for a light body that the jaws would pass through it.
        box.solref[0], box.solimp[:2] = 2 * STEP_S, 0.99
    spec.option.timestep = STEP_S
    jaws = [spec.joint(gripper.joint) for gripper in config.grippers.values()]
    for joint in [spec.joint(joint.name) for joint in config.joints] + jaws:
        joint.actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
        joint.solimp_friction[:2] = _STICTION_IMPEDANCE
        spec.add_actuator(
            name=joint.name,
            target=joint.name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
        )
    model = spec.compile()
    for jaw in jaws:
        dof = model.joint(jaw.name).dofadr
        model.dof_armature[dof] = _JAW_INERTIA_KG
        model.dof_damping[dof] = _JAW_DAMPING_N_S_M
        model.dof_frictionloss[dof] = _JAW_FRICTION_N
    return model


class Axis:
    """One joint's slots in MuJoCo's arrays. Memory views read a scalar far faster than NumPy."""

    def __init__(self, world: World, joint_name: str) -> None:
        self._joint_name = joint_name
        world.axes.add(self)
        self.bind(world.model, world.data)

    def bind(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        joint, actuator = data.joint(self._joint_name), model.actuator(self._joint_name)
        self.position: memoryview[float] = joint.qpos.data
        self.velocity: memoryview[float] = joint.qvel.data
        # The actuator's force is effort[0] + bias[2] * velocity, which MuJoCo treats implicitly.
        self.effort: memoryview[float] = data.ctrl[actuator.id :].data
        self.bias: memoryview[float] = actuator.biasprm.data
