"""The robot and its surroundings in MuJoCo. The controller, simulator and trainer start here."""

from xml.etree import ElementTree

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from armada.arrays import Ints
from armada.errors import ConfigError
from armada.robot.config import Box, MeasuredJoint, RobotConfig
from armada.robot.description import robot_urdf
from armada.robot.stations import HOLDING_SIDE, ITEM, STATIONS, Item

TABLE = "table"
CUBE = "cube"
CUBE_SIZE_M = 0.09
CUBE_MASS_KG = 0.141

# Rotor inertia at the output, which URDF cannot express. Estimates from the vendors' figures.
_ARMATURE_KG_M2 = {"ak-mit": 0.004, "rmd-motion": 0.0005, "rmd-current": 0.0005}
# The authors' contact friction. MuJoCo takes the larger of two touching shapes'.
_TOOL_FRICTION = 2.0
_OTHER_FRICTION = 0.25
# Two shapes can touch if they share a bit.
_BASE_BIT, _SHOULDER_BIT = 1, 2
_SHOULDER_REACH_M = 0.1
_PAYLOAD_GYRATION_M = 0.02


def scene_spec(config: RobotConfig, moving_jaws: bool = False) -> mujoco.MjSpec:
    """The arms, table and rest supports. Without `moving_jaws`, grippers are rigid and open."""
    robot = robot_urdf(config)
    if not moving_jaws:
        _fix_jaws_open(robot, config)
    try:
        spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, encoding="unicode"))
    except ValueError as error:
        raise ConfigError(f"{config.urdf} is not a usable URDF: {error}") from None
    spec.compiler.fusestatic = False
    spec.compiler.meshdir = str(config.urdf.parent)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for joint in config.joints:
        spec.joint(joint.name).armature = _ARMATURE_KG_M2[config.motors[joint.motor].protocol]
        if joint.measured:
            _apply_measured(spec.joint(joint.name), joint.measured)
    for name, box in surfaces(config).items():
        _add_box(spec, name, box)
    for side, arm in config.arms.items():
        if arm.payload:
            load = spec.body(arm.tool_frame).add_body(name=payload_name(side))
            load.explicitinertial, load.mass = True, arm.payload.mass_kg
            load.ipos, load.inertia = arm.payload.centre_m, [load.mass * _PAYLOAD_GYRATION_M**2] * 3
        _add_box(spec, support_name(side), arm.support)
    if config.station:
        _add_item(spec.body(config.arms[HOLDING_SIDE].tool_frame), STATIONS[config.station].item)
    for index, geom in enumerate(spec.geoms):
        geom.name = geom.name or f"shape{index}"
        geom.friction[0] = _OTHER_FRICTION
        geom.contype = geom.conaffinity = (_BASE_BIT | _SHOULDER_BIT) * bool(geom.contype)
        if geom.type == mujoco.mjtGeom.mjGEOM_CYLINDER:
            geom.type = mujoco.mjtGeom.mjGEOM_CAPSULE
    for arm in config.arms.values():
        for geom in spec.joint(arm.joint_names[-1]).parent.find_all("geom"):
            geom.friction[0] = _TOOL_FRICTION
        _ignore_built_in_overlaps(spec, [spec.joint(name).parent for name in arm.joint_names])
    for geom in spec.body(config.base_frame).geoms:
        geom.contype = geom.conaffinity = _BASE_BIT
    return spec


def add_cube(spec: mujoco.MjSpec) -> None:
    """A free cube whose body, joint and geom are all named `CUBE`."""
    body = spec.worldbody.add_body(name=CUBE)
    body.add_freejoint(name=CUBE)
    cube = body.add_geom(name=CUBE, type=mujoco.mjtGeom.mjGEOM_BOX, mass=CUBE_MASS_KG)
    cube.size = [CUBE_SIZE_M / 2] * 3
    cube.friction[0] = _OTHER_FRICTION


def vary_cube(
    model: mujoco.MjModel, config: RobotConfig, mass_scale: float, friction_scale: float
) -> None:
    model.body(CUBE).mass *= mass_scale
    model.body(CUBE).inertia *= mass_scale
    model.geom_friction[[model.geom(CUBE).id, *surface_ids(model, config)], 0] *= friction_scale
    mujoco.mj_setConst(model, mujoco.MjData(model))


def surfaces(config: RobotConfig) -> dict[str, Box]:
    """The table and what is fixed on it, by the names of their shapes."""
    fixtures = config.fixtures | (STATIONS[config.station].fixtures if config.station else {})
    return {TABLE: config.table} | {f"{TABLE}_{name}": box for name, box in fixtures.items()}


def surface_ids(model: mujoco.MjModel, config: RobotConfig) -> list[int]:
    return [model.geom(name).id for name in surfaces(config)]


def support_name(side: str) -> str:
    return f"{side}_support"


def payload_name(side: str) -> str:
    return f"{side}_payload"


def joint_addresses(model: mujoco.MjModel, config: RobotConfig) -> tuple[Ints, Ints]:
    """Where `config.joints` sit in `qpos` and in `qvel`."""
    ids = [model.joint(joint.name).id for joint in config.joints]
    return model.jnt_qposadr[ids].astype(np.int64), model.jnt_dofadr[ids].astype(np.int64)


def _apply_measured(joint: mujoco.MjsJoint, measured: MeasuredJoint) -> None:
    """The link's inertia about its centre keeps its shape, and so stays physically possible."""
    link = joint.parent
    ratio = measured.mass_kg / link.mass
    link.inertia, link.fullinertia = ratio * link.inertia, ratio * link.fullinertia
    link.mass, link.ipos = measured.mass_kg, measured.centre_m
    joint.frictionloss, joint.damping[0] = measured.friction_nm, measured.damping_nm_s_rad


def _add_box(spec: mujoco.MjSpec, name: str, box: Box) -> None:
    spec.worldbody.add_geom(
        name=name,
        type=mujoco.mjtGeom.mjGEOM_BOX,
        pos=box.centre_m,
        size=np.divide(box.size_m, 2),
        quat=Rotation.from_euler("xz", [box.roll_rad, box.yaw_rad]).as_quat(scalar_first=True),
    )


def _add_item(tool: mujoco.MjsBody, item: Item) -> None:
    """Its frame is at the steered point, with z up."""
    body = tool.add_body(name=ITEM, pos=item.point_m, explicitinertial=True, mass=item.mass_kg)
    mujoco.mju_quatZ2Vec(body.quat, np.array(item.up, float))
    body.ipos, body.inertia = [0, 0, 0], [item.mass_kg * _PAYLOAD_GYRATION_M**2] * 3
    body.add_geom(name=ITEM, size=[item.ball_radius_m] * 3, pos=[0, 0, item.ball_above_m])


def _ignore_built_in_overlaps(spec: mujoco.MjSpec, links: list[mujoco.MjsBody]) -> None:
    """The shoulder's motors sit inside the block's bounding box, and tubes meet at the elbow."""
    for link in links[:3]:
        for geom in link.geoms:
            if np.linalg.norm(geom.pos) < _SHOULDER_REACH_M:
                geom.contype = geom.conaffinity = geom.contype & _SHOULDER_BIT
    for inner, outer in ((0, 2), (2, 4)):
        spec.add_exclude(bodyname1=links[inner].name, bodyname2=links[outer].name)


def _fix_jaws_open(robot: ElementTree.Element, config: RobotConfig) -> None:
    openings_m = {gripper.joint: gripper.opening_m for gripper in config.grippers.values()}
    for joint in robot.findall("joint[@type='prismatic']"):
        mimic = joint.find("mimic")
        if mimic is None:
            travel_m = openings_m.get(joint.attrib["name"], 0.0)
        else:
            multiplier = float(mimic.get("multiplier", 1))
            travel_m = multiplier * openings_m.get(mimic.attrib["joint"], 0.0)
            joint.remove(mimic)
        origin, axis = next(joint.iter("origin")), next(joint.iter("axis"))
        start_m, direction = (np.array(e.attrib["xyz"].split(), float) for e in (origin, axis))
        origin.set("xyz", " ".join(map(str, start_m + travel_m * direction)))
        joint.set("type", "fixed")
