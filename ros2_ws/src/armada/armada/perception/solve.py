"""Least-squares pose of a rigid object from tag corners seen by any number of cameras.

A small change of pose is six numbers in the base frame: a shift [m], then a turn [rad] about the
object's own origin.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from armada.arrays import Floats

_MAX_ITERATIONS = 12
_SETTLED = 2e-3  # A step this small [m, rad] leaves an error of about its square.
_IDENTITY = np.eye(6)
# Keeps the normal equations solvable when a wild guess puts the object at the horizon.
_DAMPING = 1e-3 * _IDENTITY
# v @ _CROSS, reshaped to 3x3, is the matrix of the cross product with v.
_CROSS = np.cross(np.eye(3)[None], np.eye(3)[:, None]).reshape(3, 9)


@dataclass(frozen=True, slots=True)
class View:
    """The tags in one frame of one camera."""

    base_from_camera: Floats
    focal_px: float
    corners_m: Floats  # (tags, 4, 3), in the object's frame.
    rays: Floats  # (tags, 4, 2): where each corner was seen, as (x / z, y / z).
    noise_px: Floats  # (tags,): the standard deviation of each tag's corner coordinates.
    # The covariance of a pose error that all these corners share: calibration, or timing.
    shared_error: Floats = field(default_factory=lambda: np.zeros((6, 6)))

    def tag_errors_px(self, base_from_object: Floats) -> Floats:
        """The root-mean-square distance of each tag's corners from where the pose puts them."""
        points_m = self._in_camera(base_from_object)[1]
        misses = (points_m[:, :2] / points_m[:, 2:]).reshape(self.rays.shape) - self.rays
        return self.focal_px * np.sqrt((misses * misses).sum(axis=(1, 2)) / 4)

    def normal_equations(self, base_from_object: Floats) -> tuple[Floats, Floats]:
        """The information matrix and vector of a change of pose, less what `shared_error` hides."""
        levers_m, points_m = self._in_camera(base_from_object)
        rays = points_m[:, :2] / points_m[:, 2:]
        axes = self.base_from_camera[:3, :3].T
        per_shift = (axes[:2] - rays[:, :, None] * axes[2]) / points_m[:, 2:, None]
        per_turn = -per_shift @ (levers_m @ _CROSS).reshape(-1, 3, 3)
        jacobian = np.concatenate([per_shift, per_turn], axis=2).reshape(-1, 6)
        weighted = ((self.focal_px / self.noise_px) ** 2).repeat(8) * jacobian.T
        information = weighted @ jacobian
        gradient = weighted @ (self.rays.ravel() - rays.ravel())
        if not self.shared_error.any():
            return information, gradient
        discount = np.linalg.inv(_IDENTITY + information @ self.shared_error)
        return discount @ information, discount @ gradient

    def _in_camera(self, base_from_object: Floats) -> tuple[Floats, Floats]:
        """The corners from the object's origin in the base frame, and in the camera's frame."""
        levers_m = self.corners_m.reshape(-1, 3) @ base_from_object[:3, :3].T
        offset_m = base_from_object[:3, 3] - self.base_from_camera[:3, 3]
        return levers_m, (levers_m + offset_m) @ self.base_from_camera[:3, :3]


def solve_pose(views: Sequence[View], guess: Floats) -> tuple[Floats, Floats]:
    """Gauss-Newton on every corner at once. Returns `base_from_object` and its covariance."""
    pose = guess
    for _ in range(_MAX_ITERATIONS):
        informations, gradients = zip(*(view.normal_equations(pose) for view in views), strict=True)
        covariance = np.linalg.inv(sum(informations, _DAMPING))
        step = covariance @ sum(gradients[1:], gradients[0])
        pose = changed(pose, step)
        if np.abs(step).max() < _SETTLED:
            break
    return pose, (covariance + covariance.T) / 2


def changed(pose: Floats, change: Floats) -> Floats:
    result = pose.copy()
    result[:3, :3] = cv2.Rodrigues(change[3:])[0] @ pose[:3, :3]
    result[:3, 3] += change[:3]
    return result


def change_between(start: Floats, end: Floats) -> Floats:
    turn_rad = cv2.Rodrigues(end[:3, :3] @ start[:3, :3].T)[0].ravel()
    return np.concatenate([end[:3, 3] - start[:3, 3], turn_rad])
