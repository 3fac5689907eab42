"""Finds the cube in one camera's frames, looking at as few pixels as it can."""

import math
from collections.abc import Sequence

import numpy as np

from armada.arrays import Floats
from armada.drivers.camera import Frame, Intrinsics
from armada.geometry import pose_error
from armada.perception.consensus import Fit, acquire, follow
from armada.perception.detector import Detection, detect_between, detect_tags
from armada.perception.layout import Tag
from armada.perception.sighting import CubeSighting
from armada.perception.solve import View
from armada.robot.config import RobotConfig

# The fastest motion that is followed from frame to frame. Anything faster is found afresh.
MAX_SPEED_M_S, MAX_PUCK_SPEED_M_S = 0.5, 1.3
MAX_TURN_RAD_S = 6.0
_FOLLOW_FOR_S = 0.12
_SLACK_M = 0.005  # Covers the error of the last pose.
_SLACK_RAD = 0.1
# Whole images are dear, so an empty table must not cost one search a frame.
_SEARCH_PERIOD_S = 0.25
_DECIMATE_ABOVE_PX = 30  # With tags this large, half resolution misses only the most slanted.


class CubeFinder:
    def __init__(self, base_from_camera: Floats, tags: Sequence[Tag], config: RobotConfig) -> None:
        self._base_from_camera = base_from_camera
        self._table = config.table
        self._speed_m_s = MAX_PUCK_SPEED_M_S if config.station == "rink" else MAX_SPEED_M_S
        self._corners_m = {tag.id: tag.corners_m for tag in tags}
        self._borders_m = np.concatenate([tag.border_m for tag in tags])
        self._tag_size_m = min(tag.size_m for tag in tags)
        self._searched_at_s = -math.inf

    def find(self, frame: Frame, lens: Intrinsics, last: CubeSighting | None) -> Fit | None:
        fit = None if last is None else self._look_near(frame, lens, last)
        if fit is None and frame.captured_at_s >= self._searched_at_s + _SEARCH_PERIOD_S:
            self._searched_at_s = frame.captured_at_s
            fit = self._search(frame, lens)
        return fit

    def _look_near(self, frame: Frame, lens: Intrinsics, last: CubeSighting) -> Fit | None:
        age_s = abs(frame.captured_at_s - last.captured_at_s)
        reach_m = _SLACK_M + self._speed_m_s * min(age_s, _FOLLOW_FOR_S)
        view = self._view(self._detect_round(frame, lens, last.base_from_cube, reach_m), lens)
        if view is None:
            return None
        fit = follow(view, last.base_from_cube) if age_s < _FOLLOW_FOR_S else None
        if fit is not None and 2 * fit.tags > len(view.rays):
            moved_m, turned_rad = pose_error(fit.base_from_object, last.base_from_cube)
            # A lone tag cannot prove a turn: its flipped pose would look like one.
            turn_rad = _SLACK_RAD + MAX_TURN_RAD_S * age_s * (fit.tags > 1)
            if moved_m < reach_m and turned_rad < turn_rad:
                return fit
        return acquire(view, self._is_above_table)

    def _search(self, frame: Frame, lens: Intrinsics) -> Fit | None:
        view = self._view(detect_tags(frame.image, decimate=2), lens)
        rough = None if view is None else acquire(view, self._is_above_table)
        if rough is None:
            return None
        # A closer look finds the tags that were too small for the coarse pass.
        sighting = CubeSighting(rough.base_from_object, rough.covariance, frame.captured_at_s)
        return self._look_near(frame, lens, sighting) or rough

    def _detect_round(
        self, frame: Frame, lens: Intrinsics, base_from_cube: Floats, reach_m: float
    ) -> list[Detection]:
        camera_from_cube = np.linalg.solve(self._base_from_camera, base_from_cube)
        borders_m = self._borders_m @ camera_from_cube[:3, :3].T + camera_from_cube[:3, 3]
        if (depth_m := borders_m[:, 2].mean()) <= reach_m:
            return []
        px_per_m = lens.focal_px[0] / depth_m
        decimate = 2 if self._tag_size_m * px_per_m > _DECIMATE_ABOVE_PX else 1
        return detect_between(frame.image, lens.project(borders_m), reach_m * px_per_m, decimate)

    def _view(self, detections: list[Detection], lens: Intrinsics) -> View | None:
        known = [tag for tag in detections if tag.id in self._corners_m]
        if not known:
            return None
        return View(
            self._base_from_camera,
            lens.focal_px[0],
            np.array([self._corners_m[tag.id] for tag in known]),
            lens.rays(np.array([tag.corners_px for tag in known])),
            np.array([tag.noise_px for tag in known]),
        )

    def _is_above_table(self, base_from_cube: Floats) -> bool:
        """A spare printed face lying on the table looks like a cube sunk into it."""
        return bool(base_from_cube[2, 3] > self._table.centre_m[2])
