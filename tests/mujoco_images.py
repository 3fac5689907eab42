"""Images from MuJoCo's OpenGL renderer, as a check on the simulator's warped quads.

Tags are meshes of black squares in a lit scene, and a depth buffer decides what is hidden. Set
MUJOCO_GL=egl before MuJoCo is imported.
"""

import cv2
import mujoco
import numpy as np

from armada.geometry import quat_xyzw_of
from armada.perception.layout import CELLS, tag_cells
from armada.robot.scene import CUBE, TABLE, add_cube, scene_spec
from armada.sim.render import Sensor, smeared

LIFT_M = 1e-4  # Of ink above paper, for the depth buffer.
WIDTH, HEIGHT = 1344, 784  # Room for the lens's distortion and its centre's offset.


class MujocoImages:
    """Mix into a `VisionRobot`."""

    def renderers(self):
        spec = scene_spec(self.config, moving_jaws=True)
        add_cube(spec)
        spec.geom(CUBE).size -= 4 * LIFT_M
        for geom in spec.geoms:
            geom.rgba = [{CUBE: 0.9, TABLE: 0.5}.get(geom.name, 0.3)] * 3 + [1]
        for tag in self.placement.cube_tags:
            stick(spec, spec.body(CUBE), tag)
        for tag in self.placement.table_tags:
            stick(spec, spec.worldbody, tag, paper=True)
        for frame, tags in self.tool_tags.items():
            for tag in tags:
                stick(spec, spec.body(frame), tag, paper=True)
        for name, lens in self.lenses.items():
            pose = self.placement.base_from_camera[name] @ np.diag([1, -1, -1, 1])
            spec.worldbody.add_camera(
                name=name,
                pos=pose[:3, 3],
                quat=np.roll(quat_xyzw_of(pose), 1),
                fovy=np.degrees(2 * np.arctan(HEIGHT / 2 / lens.focal_px[1])),
            )
        spec.worldbody.add_light(
            pos=[0.6, 0, 2], dir=[-0.2, 0, -1], castshadow=False, diffuse=[0.4] * 3
        )
        spec.visual.headlight.ambient = [0.25] * 3
        spec.visual.global_.offwidth, spec.visual.global_.offheight = WIDTH, HEIGHT
        spec.visual.quality.numslices = spec.visual.quality.numstacks = 10
        spec.stat.extent, spec.visual.map.znear, spec.visual.map.zfar = 1, 0.1, 3
        spec.compiler.discardvisual = False
        self.gl = mujoco.Renderer(spec.compile(), HEIGHT, WIDTH)
        return {
            name: MujocoCamera(self.gl, name, lens, Sensor(lens, self.optics, self._rng))
            for name, lens in self.lenses.items()
        }


class MujocoCamera:
    def __init__(self, gl, name, lens, sensor):
        self.gl, self.name, self.lens, self.sensor = gl, name, lens, sensor
        self.data = mujoco.MjData(gl.model)
        (focal_px, _), (x, y) = lens.focal_px, lens.centre_px
        real = np.array([[focal_px, 0, x], [0, focal_px, y], [0, 0, 1]])
        # Coarse, because undistorting every pixel is slow and the map is smooth.
        step = 8
        grid = (np.mgrid[-1 : lens.width // step + 1, -1 : lens.height // step + 1].T + 0.5) * step
        rays = cv2.undistortPoints((grid - 0.5).reshape(-1, 1, 2), real, np.array(lens.distortion))
        source = rays.reshape(grid.shape) * focal_px + [(WIDTH - 1) / 2, (HEIGHT - 1) / 2]
        whole = cv2.resize(source.astype(np.float32), None, fx=step, fy=step)
        self.source_px = np.ascontiguousarray(whole[step:-step, step:-step])

    def render(self, qpos, travel_m=(0, 0, 0)):
        """All of the image is smeared as the cube is, which is harsh on the table tags."""
        model, data = self.gl.model, self.data
        data.qpos[:] = qpos
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        self.gl.update_scene(data, self.name)
        pinhole = cv2.cvtColor(self.gl.render(), cv2.COLOR_RGB2GRAY)
        image = cv2.remap(pinhole, self.source_px, None, cv2.INTER_LINEAR)
        camera = data.camera(self.name)
        ends_m = data.body(CUBE).xpos + np.array([(0, 0, 0), travel_m]) - camera.xpos
        start_px, end_px = self.lens.project(ends_m @ camera.xmat.reshape(3, 3) * [1, -1, -1])
        return self.sensor.expose(smeared(image, end_px - start_px))

    render_arms = render


def stick(spec, body, tag, paper=False):
    layers = [(np.argwhere(tag_cells(tag.id) == 0), 1, 0.12, LIFT_M)]
    if paper:
        layers.append((np.array([[-1, -1]]), CELLS + 2, 0.9, LIFT_M / 2))
    for cells, width, grey, lift_m in layers:
        squares = cells[:, None, ::-1] + width * np.array([[0, 0], [0, 1], [1, 1], [1, 0]])
        flat_m = (squares.reshape(-1, 2) / CELLS - 0.5) * tag.size_m
        points_m = np.column_stack([flat_m, np.full(len(flat_m), -lift_m * paper)])
        faces = 4 * np.arange(len(cells))[:, None] + [0, 1, 2, 0, 2, 3]
        mesh = spec.add_mesh(
            name=f"tag{tag.id}-{width}",
            uservert=points_m.ravel(),
            userface=faces.ravel(),
            inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
        )
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH,
            meshname=mesh.name,
            pos=tag.position_m,
            quat=np.roll(tag.quat_xyzw, 1),
            rgba=[grey] * 3 + [1],
            contype=0,
            conaffinity=0,
            mass=0,
        )
