"""Camera images without OpenGL: the cube's region is drawn afresh on a kept, noisy background."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import mujoco
import numpy as np

from armada.arrays import Floats
from armada.drivers.camera import Image, Intrinsics
from armada.geometry import pose_from
from armada.perception.layout import CELLS, UNIT_CORNERS, Tag, tag_cells
from armada.perception.placement import Placement
from armada.robot.config import RobotConfig
from armada.robot.scene import CUBE, CUBE_SIZE_M, add_cube, scene_spec
from armada.robot.stations import PUCK_HEIGHT_M

_NOISE_LEVELS = 2.0  # Standard deviation, in grey levels.
_INK_LEVEL = 35  # Of 255, for paper in full light.
_ARM_LEVEL = 70
_TABLE_LEVEL = 127
_PAPER_LEVEL = 235
_SMEAR_PX = (0.5, 12.0)  # Less would not show. More is a cube that was put somewhere else.
_TOWARDS_LIGHT = np.array([0.3, -0.2, 0.93])
_MARGIN_PX = 4
_SUBPIXEL_BITS = 4
_MIN_FACING = 0.12  # The cosine below which a tag is too slanted to draw.
_NEAREST_M = 0.1
# Occlusion is judged on a slightly smaller cube, so that a paddle pressed into it stays outside.
_SKIN_M = 0.003
_PUCK_HALF_M = (0.02, 0.04, PUCK_HEIGHT_M / 2)  # It is drawn as the block under its tags.

_STILL = np.zeros(3)
_BOX = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_FACE_NORMALS = np.concatenate([np.eye(3), -np.eye(3)])
_FACE_CORNERS = [np.flatnonzero(_BOX @ normal > 0)[[0, 1, 3, 2]] for normal in _FACE_NORMALS]
_DIRECTIONS = np.array(
    [p for p in itertools.product(range(-2, 3), repeat=3) if max(map(abs, p)) == 2]
)
_BALL = _DIRECTIONS / np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)


@dataclass(frozen=True, slots=True)
class Optics:
    blur_px: float = 0.6
    dimmest: float = 0.75  # The least light in the image, as a share of the most.


class Sensor:
    """Turns how pale each surface is into an image, with uneven light, blur and noise."""

    def __init__(self, lens: Intrinsics, optics: Optics, rng: np.random.Generator) -> None:
        self._blur_px, self._rng = optics.blur_px, rng
        uneven_light = rng.integers(int(255 * optics.dimmest), 256, (3, 4), np.uint8)
        self._light = np.asarray(cv2.resize(uneven_light, (lens.width, lens.height)), np.uint8)
        self._noise = _noise_field(lens.width, lens.height)

    def expose(self, surfaces: Image, region: tuple[slice, slice] = np.s_[:, :]) -> Image:
        clean = cv2.multiply(surfaces, self._light[region], scale=1 / 255)
        cv2.GaussianBlur(clean, (2 * round(2 * self._blur_px) + 1,) * 2, self._blur_px, clean)
        height, width = clean.shape
        top, left = self._rng.integers(np.subtract(self._noise.shape, clean.shape))
        noise = self._noise[top : top + height, left : left + width]
        return np.asarray(cv2.add(clean, noise, dtype=cv2.CV_8U), np.uint8)


class Scene:
    """The shapes that cameras see, shared by all of them. `tool_tags` go by the tool's frame."""

    def __init__(
        self,
        config: RobotConfig,
        placement: Placement,
        tool_tags: Mapping[str, Sequence[Tag]] | None = None,
    ) -> None:
        spec = scene_spec(config, moving_jaws=True)
        add_cube(spec)
        self.half_m = np.array(_PUCK_HALF_M if config.station == "rink" else [CUBE_SIZE_M / 2] * 3)
        spec.geom(CUBE).size = self.half_m - _SKIN_M
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        self._cube = self._model.geom(CUBE).id
        self._hulls_m = [hull_m(self._model, geom) for geom in range(self._model.ngeom)]
        self._tool_tags, self._table_top_m = tool_tags or {}, config.table.top_m
        self.table_tags, self.tags = placement.table_tags, placement.tracked_tags(config)
        self.tag_corners_m = np.array([tag.corners_m for tag in self.tags])
        self.tag_normals = np.array([-tag.object_from_tag[:3, 2] for tag in self.tags])

    def arrange(self, qpos: Floats) -> Floats:
        """Put everything in place, and return `base_from_cube`."""
        self._data.qpos[:] = qpos
        mujoco.mj_kinematics(self._model, self._data)
        base_from_cube = np.eye(4)
        base_from_cube[:3, :3] = self._data.geom_xmat[self._cube].reshape(3, 3)
        base_from_cube[:3, 3] = self._data.geom_xpos[self._cube]
        return base_from_cube

    def occluders(self, eye_m: Floats) -> list[Floats]:
        """Points in the base frame that span each shape which may hide part of the cube."""
        centres_m, radii_m = self._data.geom_xpos - eye_m, self._model.geom_rbound
        sight_m = centres_m[self._cube]
        along = np.clip(centres_m @ sight_m / (sight_m @ sight_m), 0, 1)
        off_sight_m = np.linalg.norm(centres_m - along[:, None] * sight_m, axis=1)
        return [
            self._span_m(geom)
            for geom in np.flatnonzero(off_sight_m < radii_m + CUBE_SIZE_M).tolist()
            if geom != self._cube and self._is_in_front(geom, eye_m)
        ]

    def shapes(self) -> list[Floats]:
        """Points that span each shape that is higher than the table, except the cube."""
        higher = self._data.geom_xpos[:, 2] > self._table_top_m
        return [
            self._span_m(geom) for geom in np.flatnonzero(higher).tolist() if geom != self._cube
        ]

    def tool_tags(self) -> list[Tag]:
        """In the base frame."""
        placed = []
        for frame, tags in self._tool_tags.items():
            tool = self._data.body(frame)
            base_from_tool = pose_from(tool.xpos, np.roll(tool.xquat, -1))
            placed += [Tag.at(t.id, t.size_m, base_from_tool @ t.object_from_tag) for t in tags]
        return placed

    def shapes_before(self, eye_m: Floats, points_m: Floats) -> list[Floats]:
        """Points that span each shape which hides one of `points_m`."""
        geom, hiding = np.zeros(1, np.int32), set()
        for point_m in points_m:
            share = mujoco.mj_ray(
                self._model, self._data, eye_m.copy(), point_m - eye_m, None, True, -1, geom
            )
            if 0 <= share < 1:
                hiding.add(int(geom[0]))
        return [self._span_m(one) for one in hiding]

    def _span_m(self, geom: int) -> Floats:
        turn = self._data.geom_xmat[geom].reshape(3, 3)
        return self._hulls_m[geom] @ turn.T + self._data.geom_xpos[geom]

    def _is_in_front(self, geom: int, eye_m: Floats) -> bool:
        """Of two convex shapes, the nearer is on the eye's side of the plane that parts them."""
        nearest_m = np.zeros(6)
        gap_m = mujoco.mj_geomDistance(self._model, self._data, self._cube, geom, 2.0, nearest_m)
        return bool(gap_m * (nearest_m[3:] - nearest_m[:3]) @ (eye_m - nearest_m[3:]) > 0)


class Renderer:
    def __init__(
        self, scene: Scene, lens: Intrinsics, base_from_camera: Floats, sensor: Sensor
    ) -> None:
        self._scene, self._lens, self._sensor = scene, lens, sensor
        self._eye_m = base_from_camera[:3, 3]
        self._camera_axes = base_from_camera[:3, :3]
        self._table = np.full((lens.height, lens.width), _TABLE_LEVEL, np.uint8)
        for tag in scene.table_tags:
            self._draw_sticker(self._table, tag)
        self._background = sensor.expose(self._table)

    def render_arms(self, qpos: Floats) -> Image:
        """The whole image afresh, with the tools' tags and without the cube."""
        scene, surfaces = self._scene, self._table.copy()
        scene.arrange(qpos)
        for points_m in scene.shapes():
            _fill(surfaces, self._project(points_m), _ARM_LEVEL)
        for tag in sorted(scene.tool_tags(), key=lambda t: -math.dist(t.position_m, self._eye_m)):
            if self._draw_sticker(surfaces, tag):
                for points_m in scene.shapes_before(self._eye_m, tag.border_m):
                    _fill(surfaces, self._project(points_m), _ARM_LEVEL)
        return self._sensor.expose(surfaces)

    def render(self, qpos: Floats, travel_m: Floats = _STILL) -> Image:
        """`travel_m` is how far the cube moves while the shutter is open."""
        image = self._background.copy()
        base_from_cube = self._scene.arrange(qpos)
        turn, centre_m = base_from_cube[:3, :3], base_from_cube[:3, 3]
        if (centre_m - self._eye_m) @ self._camera_axes[:, 2] < _NEAREST_M:
            return image
        cube_px = self._project(self._scene.half_m * _BOX @ turn.T + centre_m)
        origin_px, region = _bounds(cube_px, _MARGIN_PX)
        patch = self._table[region].copy()
        if patch.size == 0:
            return image
        eye_in_cube_m = (self._eye_m - centre_m) @ turn
        for face in np.flatnonzero(_FACE_NORMALS @ eye_in_cube_m > np.tile(self._scene.half_m, 2)):
            level = 200 + 45 * (turn @ _FACE_NORMALS[face]) @ _TOWARDS_LIGHT
            _fill(patch, cube_px[_FACE_CORNERS[face]] - origin_px, level)
        self._draw_tags(patch, origin_px, base_from_cube, eye_in_cube_m)
        for points_m in self._scene.occluders(self._eye_m):
            _fill(patch, self._project(points_m) - origin_px, _ARM_LEVEL)
        if travel_m @ travel_m > 1e-8:
            start_px, end_px = self._project(np.array([centre_m, centre_m + travel_m]))
            patch = smeared(patch, end_px - start_px)
        image[region] = self._sensor.expose(patch, region)
        return image

    def _draw_sticker(self, surfaces: Image, tag: Tag) -> bool:
        """A tag on its own paper. False if it faces away or is not in front of the lens."""
        sight_m = tag.position_m - self._eye_m
        facing = sight_m @ tag.object_from_tag[:3, 2] / np.linalg.norm(sight_m)
        if facing < _MIN_FACING or sight_m @ self._camera_axes[:, 2] < _NEAREST_M:
            return False
        _fill(surfaces, self._project(tag.border_m), _PAPER_LEVEL)
        _draw_tag(surfaces, tag.id, self._project(tag.corners_m).astype(np.float32))
        return True

    def _draw_tags(
        self, patch: Image, origin_px: Floats, base_from_cube: Floats, eye_in_cube_m: Floats
    ) -> None:
        scene = self._scene
        to_eye_m = eye_in_cube_m - scene.tag_corners_m[:, 0]
        facing = (to_eye_m * scene.tag_normals).sum(axis=1) / np.linalg.norm(to_eye_m, axis=1)
        shown = np.flatnonzero(facing > _MIN_FACING)
        corners_m = scene.tag_corners_m[shown] @ base_from_cube[:3, :3].T + base_from_cube[:3, 3]
        for index, corners_px in zip(shown, self._project(corners_m) - origin_px, strict=True):
            _draw_tag(patch, scene.tags[index].id, corners_px.astype(np.float32))

    def _project(self, points_m: Floats) -> Floats:
        return self._lens.project((points_m - self._eye_m) @ self._camera_axes)


def smeared(image: Image, travel_px: Floats) -> Image:
    """Motion blur, centred on the middle of the exposure."""
    if not _SMEAR_PX[0] < math.hypot(*travel_px) < _SMEAR_PX[1]:
        return image
    path_px = np.linspace(-0.5, 0.5, 9)[:, None] * travel_px
    across, down = (
        np.maximum(1 - np.abs(np.arange(-reach, reach + 1) - along_px[:, None]), 0)
        for along_px, reach in zip(path_px.T, np.ceil(np.abs(travel_px) / 2), strict=True)
    )
    return np.asarray(cv2.filter2D(image, -1, down.T @ across / len(path_px)), np.uint8)


def _draw_tag(patch: Image, tag_id: int, corners_px: np.ndarray) -> None:
    left, top, width, height = cv2.boundingRect(corners_px)
    x, y = max(left - 2, 0), max(top - 2, 0)
    paper = patch[y : max(top + height + 2, 0), x : max(left + width + 2, 0)]
    if paper.size == 0:
        return
    # With texels about a pixel wide both ways, bilinear sampling gives properly smoothed edges.
    area_px = cv2.contourArea(corners_px)
    across_px, down_px = (area_px / cv2.norm(corners_px[0], corners_px[end]) for end in (3, 1))
    texture, texture_corners = _texture(
        tag_id, max(int(across_px / CELLS), 1), max(int(down_px / CELLS), 1)
    )
    warp = cv2.getPerspectiveTransform(texture_corners, corners_px - np.array([x, y], np.float32))
    ink = cv2.warpPerspective(texture, warp, paper.shape[::-1], borderValue=(255,))
    cv2.multiply(paper, ink, paper, scale=1 / 255)


@functools.lru_cache(maxsize=2048)
def _texture(tag_id: int, across: int, down: int) -> tuple[Image, np.ndarray]:
    """A tag with so many texels a cell, and where its corners are in that image."""
    texture = np.maximum(tag_cells(tag_id), _INK_LEVEL).repeat(down, 0).repeat(across, 1)
    corners = (UNIT_CORNERS[:, :2] + 0.5) * texture.shape[::-1] - 0.5
    return texture, corners.astype(np.float32)


@functools.cache
def _noise_field(width: int, height: int) -> np.ndarray:
    """Drawing noise is slow, so each frame cuts its own out of this at a random place."""
    noise = np.random.default_rng(0).standard_normal((height + 64, width + 64), np.float32)
    return np.round(_NOISE_LEVELS * noise).astype(np.int8)


def _bounds(points_px: Floats, margin_px: int) -> tuple[Floats, tuple[slice, slice]]:
    low = np.maximum(np.floor(points_px.min(axis=0)) - margin_px, 0)
    high = np.maximum(points_px.max(axis=0) + margin_px, 0)
    return low, (slice(int(low[1]), int(high[1])), slice(int(low[0]), int(high[0])))


def _fill(patch: Image, points_px: Floats, level: float) -> None:
    outline = cv2.convexHull((points_px * 2**_SUBPIXEL_BITS).astype(np.int32))
    cv2.fillConvexPoly(patch, outline, (level,), cv2.LINE_8, _SUBPIXEL_BITS)


def hull_m(model: mujoco.MjModel, geom: int) -> Floats:
    """Points that span a shape, in its own frame. A mesh counts as its bounding box."""
    kind = mujoco.mjtGeom(model.geom_type[geom])
    if kind in (mujoco.mjtGeom.mjGEOM_SPHERE, mujoco.mjtGeom.mjGEOM_CAPSULE):
        radius_m, half_length_m, _ = model.geom_size[geom]
        return np.concatenate([radius_m * _BALL + [0, 0, end * half_length_m] for end in (-1, 1)])
    return model.geom_aabb[geom, :3] + model.geom_aabb[geom, 3:] * _BOX
