"""Which tags in a frame belong to the object, and which of a flat tag's two poses is real."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from armada.arrays import Flags, Floats
from armada.geometry import pose_error
from armada.perception.solve import View, solve_pose

# How far a tag may be from its place: under a pose from one other tag, and under the fitted pose.
_ROUGH_PX = 8.0
_FITTED_PX = 2.0
# A tag this many times worse than the median has a corner that is partly hidden.
_OUTLIER_RATIO = 3.0
_EXPECTED_ERROR = 2**0.5  # A corner's distance from its place, in standard deviations.
_DISTINCT_RAD = 0.15
_DISTINCT_M = 0.02
_FLAT_M = 0.004  # The standard deviation of corners from their best plane.
# A rival pose with as many tags must be this much worse, in squared standard deviations.
_CLEARLY_WORSE = 30.0


@dataclass(frozen=True, slots=True)
class Fit:
    view: View  # Only the tags that agree.
    base_from_object: Floats
    covariance: Floats
    misfit: float  # The sum of squared corner errors, in standard deviations.

    @property
    def tags(self) -> int:
        return len(self.view.rays)


def follow(view: View, guess: Floats) -> Fit | None:
    """The fit nearest `guess`, dropping the worst tag until the others agree."""
    while len(view.rays):
        pose, covariance = solve_pose([view], guess)
        errors_px = view.tag_errors_px(pose)
        errors = errors_px / view.noise_px
        typical = max(np.sort(errors)[(len(errors) - 1) // 2], _EXPECTED_ERROR)
        excess = np.maximum(errors_px / _FITTED_PX, errors / (_OUTLIER_RATIO * typical))
        if excess.max() < 1:
            misfit = 4 * float(errors @ errors)
            noise_ratio = max(1.0, misfit / (8 * len(errors) - 6))
            return Fit(view, pose, covariance * noise_ratio, misfit)
        view = _only(view, np.arange(len(errors)) != excess.argmax())
    return None


def acquire(view: View, is_possible: Callable[[Floats], bool]) -> Fit | None:
    """The pose on which most tags agree, given no guess. None if there is no clear winner.

    One tag is never enough: it could be a stray, and it has two poses.
    """
    fits: list[Fit] = []
    for guess in _single_tag_poses(view):
        if any(_is_same(guess, fit.base_from_object) for fit in fits):
            continue
        near = view.tag_errors_px(guess) < _ROUGH_PX
        if near.sum() < 2 or (fit := follow(_only(view, near), guess)) is None:
            continue
        near = view.tag_errors_px(fit.base_from_object) < _ROUGH_PX
        fit = follow(_only(view, near), fit.base_from_object)
        if fit is not None and fit.tags >= 2 and is_possible(fit.base_from_object):
            if _is_beyond_doubt(fit, len(view.rays)):
                return fit
            fits.append(fit)
    if not fits:
        return None
    best = min(fits, key=lambda fit: (-fit.tags, fit.misfit))
    has_rival = any(
        fit.tags == best.tags
        and fit.misfit < best.misfit + _CLEARLY_WORSE
        and not _is_same(fit.base_from_object, best.base_from_object)
        for fit in fits
    )
    return None if has_rival else best


def _is_beyond_doubt(fit: Fit, tags_seen: int) -> bool:
    """Only tags in one plane have a second pose, and too few others are left for a rival."""
    corners_m = fit.view.corners_m.reshape(-1, 3)
    spreads_m2 = np.linalg.eigvalsh(np.cov(corners_m.T))
    return 2 * fit.tags > tags_seen and bool(spreads_m2[0] > _FLAT_M**2)


def _single_tag_poses(view: View) -> Iterator[Floats]:
    for corners_m, rays in zip(view.corners_m, view.rays, strict=True):
        _, turns, shifts, _ = cv2.solvePnPGeneric(
            corners_m, rays, np.eye(3), np.zeros(5), flags=cv2.SOLVEPNP_IPPE
        )
        for turn_rad, shift_m in zip(turns, shifts, strict=True):
            camera_from_object = np.eye(4)
            camera_from_object[:3] = np.hstack([cv2.Rodrigues(turn_rad)[0], shift_m])
            yield view.base_from_camera @ camera_from_object


def _only(view: View, tags: Flags) -> View:
    return replace(
        view, corners_m=view.corners_m[tags], rays=view.rays[tags], noise_px=view.noise_px[tags]
    )


def _is_same(one: Floats, other: Floats) -> bool:
    distance_m, angle_rad = pose_error(one, other)
    return bool(distance_m < _DISTINCT_M and angle_rad < _DISTINCT_RAD)
