"""The cube's pose from all cameras, which are not synchronised and may stall or lag."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from armada.arrays import Floats
from armada.drivers.camera import Camera, Frame, Image
from armada.errors import ConfigError
from armada.perception.consensus import Fit
from armada.perception.finder import MAX_SPEED_M_S, MAX_TURN_RAD_S, CubeFinder
from armada.perception.landmarks import TableWatch
from armada.perception.placement import Placement, nominal_placement
from armada.perception.sighting import CubeSighting
from armada.perception.solve import View, change_between, changed, solve_pose
from armada.robot.config import RobotConfig

# Standard deviations, each for three shifts and then three turns.
_CALIBRATION_ERROR = np.repeat([0.001, 0.003], 3)  # Of the cube's pose, through one camera.
_UNKNOWN_VELOCITY = np.repeat([MAX_SPEED_M_S, MAX_TURN_RAD_S], 3) / 2
_ACCELERATION = np.repeat([3.0, 50.0], 3)
# Beyond this, two cameras are not looking at the same thing, or one has been moved.
_DISAGREEMENT = np.repeat([0.01, 0.08], 3)
_TYPICAL_RANGE_M = 0.5
_MAX_SKEW_S = 0.08
_STALE_AFTER_S = 0.2
_COMPARED_ROW_STEP = 16
_MAX_PREDICTION_S = 0.15
_SCALE_SMOOTHING = 0.05  # The share of each new pair of views in the tags' measured scale.
_WRONG_SCALE = 0.012


@dataclass(slots=True)
class CameraHealth:
    """As of the camera's newest frame."""

    captured_at_s: float = -math.inf
    tags: int = 0
    repeats_image: bool = False
    disagrees: bool = False
    table_tags: int = 0
    table_shift_m: float = 0.0  # Above 0 once the table tags show that the camera has moved.
    tag_scale: float = 1.0  # The cube's real size, as a share of its layout's.

    def problem(self, now_s: float) -> str | None:
        age_s = now_s - self.captured_at_s
        if math.isinf(age_s):
            return "No frame has arrived yet. If this lasts, replug the camera."
        if age_s > _STALE_AFTER_S:
            return f"The newest frame is {age_s:.2f} s old. Check the USB cable and the CPU load."
        if self.repeats_image:
            return "The same image keeps arriving. Replug the camera."
        if self.table_shift_m:
            return (
                f"The table tags appear {1e3 * self.table_shift_m:.0f} mm out of place, so this "
                "camera or the table has moved. Run `armada calibrate cameras`."
            )
        if abs(self.tag_scale - 1) > _WRONG_SCALE:
            return (
                f"The cube's tags are about {100 * self.tag_scale:.0f} % of the size in their "
                "layout. Print them at 100 %, or run `armada calibrate cube`."
            )
        if self.disagrees:
            return (
                "The cameras disagree. Remove spare tags, check the tags' printed size, "
                "or run `armada calibrate cameras`."
            )
        return None


@dataclass(frozen=True, slots=True)
class _Glimpse:
    """The cube as one camera saw it. Its velocity is free of that camera's calibration error."""

    fit: Fit
    captured_at_s: float
    rows: Image
    velocity: Floats
    velocity_variance: Floats


class CubeTracker:
    """Without `placement`, cameras and tags are where robot.yaml and the layouts say."""

    def __init__(
        self, config: RobotConfig, cameras: Sequence[Camera], placement: Placement | None = None
    ) -> None:
        if not cameras:
            raise ConfigError("There is no camera to track with. Add one to robot.yaml's cameras.")
        placed = placement or nominal_placement(config)
        poses = {camera.name: placed.base_from_camera[camera.name] for camera in cameras}
        self._cameras = cameras
        tags = placed.tracked_tags(config)
        self._finders = {name: CubeFinder(pose, tags, config) for name, pose in poses.items()}
        self._watches = {name: TableWatch(pose, placed.table_tags) for name, pose in poses.items()}
        self.health = {camera.name: CameraHealth() for camera in cameras}
        self._glimpses: dict[str, _Glimpse] = {}
        self._last: CubeSighting | None = None
        self._tag_scale = 1.0

    def poll(self, only: Camera | None = None) -> CubeSighting | None:
        """Take in any new frames. A result is always stamped later than the one before."""
        seen = False
        for camera in [only] if only else self._cameras:
            if (frame := camera.read()) is not None:
                seen |= self._take_in(camera, frame)
        if not seen:
            return None
        sighting = self._fuse()
        if self._last is not None and sighting.captured_at_s <= self._last.captured_at_s:
            return None
        self._last = sighting
        return sighting

    def predict(self, at_s: float) -> CubeSighting | None:
        """The last sighting, carried on to `at_s` at constant velocity. None if it is too old."""
        last = self._last
        if last is None or (ahead_s := at_s - last.captured_at_s) > _MAX_PREDICTION_S:
            return None
        velocity, variance = _velocity(list(self._glimpses.values()), last.captured_at_s)
        drift = variance * ahead_s**2 + (_ACCELERATION * ahead_s**2 / 2) ** 2
        pose = changed(last.base_from_cube, velocity * ahead_s)
        return CubeSighting(pose, last.covariance + np.diag(drift), at_s)

    def _take_in(self, camera: Camera, frame: Frame) -> bool:
        health, before = self.health[camera.name], self._glimpses.get(camera.name)
        if frame.captured_at_s <= health.captured_at_s:
            return False
        self.health[camera.name] = health = CameraHealth(
            frame.captured_at_s, tag_scale=self._tag_scale
        )
        # A live sensor's noise never gives the same pixels twice.
        rows = frame.image[::_COMPARED_ROW_STEP]
        if before is not None and np.array_equal(rows, before.rows):
            health.repeats_image = True
            return False
        watch = self._watches[camera.name]
        watch.check(frame, camera.intrinsics)
        health.table_tags, health.table_shift_m = watch.tags, watch.shift_m
        if watch.shift_m and self._has_unmoved_camera(frame.captured_at_s):
            return False
        last = self._nearest(frame, before)
        if (fit := self._finders[camera.name].find(frame, camera.intrinsics, last)) is None:
            return False
        health.tags = fit.tags
        motion = _motion(fit, frame.captured_at_s, before)
        self._glimpses[camera.name] = _Glimpse(fit, frame.captured_at_s, rows, *motion)
        return True

    def _has_unmoved_camera(self, now_s: float) -> bool:
        return any(
            not health.table_shift_m and now_s - health.captured_at_s < _STALE_AFTER_S
            for health in self.health.values()
        )

    def _nearest(self, frame: Frame, own: _Glimpse | None) -> CubeSighting | None:
        """Where to look. A camera that lags, or was moved, is best led by its own last view."""
        if own is None or (self._last and frame.captured_at_s - own.captured_at_s > _MAX_SKEW_S):
            return self._last
        return CubeSighting(own.fit.base_from_object, own.fit.covariance, own.captured_at_s)

    def _fuse(self) -> CubeSighting:
        """One solve over the corners of each camera's newest view, carried to the same moment."""
        now_s = max(glimpse.captured_at_s for glimpse in self._glimpses.values())
        recent = {
            name: glimpse
            for name, glimpse in self._glimpses.items()
            if now_s - glimpse.captured_at_s < _MAX_SKEW_S
        }
        velocity, variance = _velocity(list(recent.values()), now_s)
        carried = {name: _carry(one, now_s, velocity, variance) for name, one in recent.items()}
        # A camera moved towards the other would look just like tags of the wrong size.
        if len(carried) > 1 and all(self._watches[name].is_in_place for name in carried):
            scale = _tag_scale(*list(carried.values())[:2])
            self._tag_scale += _SCALE_SMOOTHING * (scale - self._tag_scale)
        # Cameras that are known to have moved are used only when there is no other.
        shift_m = max(self._watches[name].shift_m for name in recent)
        doubt = np.diag(np.repeat([shift_m, shift_m / _TYPICAL_RANGE_M], 3) ** 2)
        leader = max(recent, key=lambda name: recent[name].fit.tags)
        guess, leading_view = carried[leader]
        dissent = np.zeros((6, 6))
        for name, (pose, view) in carried.items():
            gap = change_between(guess, pose)
            spread = leading_view.shared_error + view.shared_error + recent[name].fit.covariance
            allowed = _DISAGREEMENT + 3 * np.sqrt(spread.diagonal())
            self.health[name].disagrees = bool(np.any(np.abs(gap) > allowed))
            dissent += self.health[name].disagrees * np.outer(gap, gap)
        if dissent.any():
            # Under its own stamp: the leader may be the older view, and must not pass for new.
            chosen = recent[leader]
            covariance = chosen.fit.covariance + np.diag(_CALIBRATION_ERROR**2) + dissent + doubt
            return CubeSighting(chosen.fit.base_from_object, covariance, chosen.captured_at_s)
        pose, covariance = solve_pose([view for _, view in carried.values()], guess)
        return CubeSighting(pose, covariance + doubt, now_s)


def _tag_scale(one: tuple[Floats, View], other: tuple[Floats, View]) -> float:
    """Tags of the wrong size stretch both lines of sight alike, so that their ends miss each other.

    Returns the scale that makes them meet, or 1 if the miss is of another kind.
    """
    baseline_m = other[1].base_from_camera[:3, 3] - one[1].base_from_camera[:3, 3]
    seen_m = baseline_m + one[0][:3, 3] - other[0][:3, 3]
    scale = np.linalg.lstsq(seen_m[:, None], baseline_m)[0].item()
    unexplained_m = np.linalg.norm(scale * seen_m - baseline_m)
    return scale if unexplained_m < np.linalg.norm(seen_m - baseline_m) / 3 else 1.0


def _motion(fit: Fit, captured_at_s: float, before: _Glimpse | None) -> tuple[Floats, Floats]:
    """The velocity since the camera's previous view, and its variance."""
    if before is None or (interval_s := captured_at_s - before.captured_at_s) > _MAX_SKEW_S:
        return np.zeros(6), _UNKNOWN_VELOCITY**2
    velocity = change_between(before.fit.base_from_object, fit.base_from_object) / interval_s
    noise = (fit.covariance + before.fit.covariance).diagonal() / interval_s**2
    # A push can start or end anywhere within the interval.
    return velocity, noise + (velocity / 2) ** 2 + (velocity - before.velocity) ** 2


def _velocity(glimpses: list[_Glimpse], now_s: float) -> tuple[Floats, Floats]:
    """The weighted mean of the cameras' velocities, and its variance."""
    weights = [
        1 / (one.velocity_variance + (_ACCELERATION * (now_s - one.captured_at_s)) ** 2)
        for one in glimpses
    ]
    variance = 1 / np.sum(weights, axis=0)
    velocities = np.array([one.velocity for one in glimpses])
    return variance * (velocities * weights).sum(axis=0), variance


def _carry(
    glimpse: _Glimpse, now_s: float, velocity: Floats, variance: Floats
) -> tuple[Floats, View]:
    """The pose and view at `now_s`, had the camera moved along with the cube since its frame."""
    age_s = now_s - glimpse.captured_at_s
    then, view = glimpse.fit.base_from_object, glimpse.fit.view
    now = changed(then, velocity * age_s)
    return now, replace(
        view,
        base_from_camera=now @ np.linalg.solve(then, view.base_from_camera),
        shared_error=np.diag(_CALIBRATION_ERROR**2 + variance * age_s**2),
    )
