"""The shapes that the page draws, and where the robot's are for given joint positions."""

from collections.abc import Mapping

import mujoco
import numpy as np

from armada.arrays import Floats
from armada.documents import load_document
from armada.geometry import pose_from, quat_xyzw_of
from armada.ipc.requests import Message
from armada.perception.layout import CELLS, UNIT_CORNERS, TagLayout, tag_cells
from armada.perception.placement import PUCK_LAYOUT
from armada.robot.config import RobotConfig
from armada.robot.description import robot_urdf
from armada.robot.scene import CUBE_SIZE_M, TABLE, scene_spec
from armada.robot.stations import PUCK_HEIGHT_M, PUCK_RADIUS_M
from armada.tasks.cube import BUMP, CUBE_TASKS

_INK_HEIGHT_M = 0.0004  # Clear of the cube's face, which would otherwise flicker through.


def flat_pose(pose: Floats) -> list[float]:
    """x, y, z and a quaternion with w last, for each pose."""
    return np.concatenate([pose[..., :3, 3], quat_xyzw_of(pose)], axis=-1).round(5).tolist()


class Scene:
    """The shapes are the ones that the safety gate keeps apart."""

    def __init__(self, config: RobotConfig) -> None:
        self._config = config
        self._model = scene_spec(config, moving_jaws=True).compile()
        self._data = mujoco.MjData(self._model)
        self._mimics = {
            joint.attrib["name"]: mimic
            for joint in robot_urdf(config).findall("joint")
            for mimic in joint.findall("mimic")
        }
        self._joints = {self._model.joint(index).name for index in range(self._model.njnt)}
        table, task = config.table, CUBE_TASKS["bump" if BUMP in config.fixtures else "push"]
        is_puck = config.station == "rink"
        layout = load_document(PUCK_LAYOUT if is_puck else config.cube_layout, TagLayout)
        self.description: Message = {
            "shapes": [self._shape(geom) for geom in range(self._model.ngeom)],
            "table": table.model_dump() | {"top_m": table.top_m},
            "cube_size_m": CUBE_SIZE_M,
            "puck_m": [PUCK_RADIUS_M, PUCK_HEIGHT_M] if is_puck else None,
            "cube_ink": _ink(layout).round(5).tolist(),
            "goal_patch": task.goals[0][:2],
            "cameras": {
                name: flat_pose(pose_from(camera.position_m, camera.quat_xyzw))
                for name, camera in config.cameras.items()
            },
        }

    def place(self, positions: Mapping[str, float]) -> Message:
        """The poses of `description["shapes"]`, and of each arm's tool."""
        data = self._data
        for name in self._joints & positions.keys():
            data.joint(name).qpos = positions[name]
        for name, mimic in self._mimics.items():
            lead = positions.get(mimic.attrib["joint"], 0.0)
            data.joint(name).qpos = lead * float(mimic.get("multiplier", 1))
        mujoco.mj_kinematics(self._model, data)
        tools = {side: data.body(arm.tool_frame) for side, arm in self._config.arms.items()}
        return {
            "shapes": flat_pose(_poses(data.geom_xpos, data.geom_xmat)),
            "tools": {
                side: flat_pose(_poses(tool.xpos, tool.xmat)) for side, tool in tools.items()
            },
        }

    def _shape(self, index: int) -> Message:
        """Triangles, or a box with rounded edges, which covers spheres and capsules too."""
        model, geom = self._model, self._model.geom(index)
        kind, size, shape = mujoco.mjtGeom(geom.type.item()), geom.size, {"part": self._part(index)}
        if kind == mujoco.mjtGeom.mjGEOM_MESH:
            mesh = geom.dataid.item()
            faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
            vertices_m = model.mesh_vert[model.mesh_vertadr[mesh] + faces].astype(float)
            return shape | {"triangles": vertices_m.round(5).tolist()}
        if kind == mujoco.mjtGeom.mjGEOM_BOX:
            radius_m = min(0.006, size.min() / 2)
            return shape | {"core_m": (size - radius_m).tolist(), "radius_m": radius_m}
        return shape | {"core_m": [0, 0, size[1]], "radius_m": size[0]}

    def _part(self, index: int) -> str:
        model, geom = self._model, self._model.geom(index)
        link = model.body_weldid[geom.bodyid.item()]
        if link == 0:
            return "table" if geom.name == TABLE else "frame"
        for side, arm in self._config.arms.items():
            hand, body = model.joint(arm.joint_names[-1]).bodyid.item(), link
            while body not in (0, hand):
                body = model.body_parentid[body]
            if body == hand:
                return side
        return "motor" if geom.name.endswith("_motor") else "link"


def _poses(positions_m: Floats, rotations: Floats) -> Floats:
    poses = pose_from(positions_m)
    poses[..., :3, :3] = rotations.reshape(*positions_m.shape, 3)
    return poses


def _ink(layout: TagLayout) -> Floats:
    """(triangles, 3, 3): the tags' black cells in the cube's frame."""
    triangles = []
    for tag in layout.tags:
        rows, columns = np.nonzero(tag_cells(tag.id) == 0)
        centres = np.stack([columns + 0.5 - CELLS / 2, rows + 0.5 - CELLS / 2, 0 * rows], axis=-1)
        corners_m = (centres[:, None] + UNIT_CORNERS[[0, 1, 2, 0, 2, 3]]) * tag.size_m / CELLS
        corners_m[..., 2] = -_INK_HEIGHT_M
        triangles.append(
            corners_m.reshape(-1, 3, 3) @ tag.object_from_tag[:3, :3].T + tag.position_m
        )
    return np.concatenate(triangles)
