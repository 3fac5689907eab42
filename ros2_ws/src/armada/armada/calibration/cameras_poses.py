"""Arm poses that show a tool's tags to the cameras, spread as widely as the arm allows."""

from collections.abc import Sequence

import numpy as np

from armada.arrays import Flags, Floats
from armada.drivers.camera import Intrinsics
from armada.robot.config import JOINTS_PER_ARM, RobotConfig, Side
from armada.robot.model import ArmModel

_DRAWS = 30_000
_CLEARANCE_M = 0.05  # The tags stick out beyond the tool.
_ABOVE_TABLE_M = 0.14
_INSIDE_WORKSPACE_M = 0.05
_JOINT_MARGIN_RAD = 0.1
_WRIST_YAW_RAD = 1.6  # Each tool has a tag on both sides, so half a turn shows all there is.
_NEAREST_CAMERA_M = 0.25  # The planner knows nothing of cameras or their stands.
_IMAGE_MARGIN = 0.08
_LEAST_FACING = 0.6
_LEAST_SCATTER_M2 = 1e-3
_TRAVEL_PER_RAD = np.array([1, 1, 1, 1, 0.4, 0.4])


def viewing_poses(
    config: RobotConfig, side: Side, views: Sequence[tuple[Floats, Intrinsics]], count: int
) -> Floats:
    """Up to `count` rows of joint angles, as a short tour. `views` have `base_from_camera`."""
    model, arm = ArmModel(config, _CLEARANCE_M), config.arm_slice(side)
    margin_rad = config.limits.joint_margin_rad + _JOINT_MARGIN_RAD
    low_rad, high_rad = model.lowest_rad[arm] + margin_rad, model.highest_rad[arm] - margin_rad
    low_rad[4], high_rad[4] = max(low_rad[4], -_WRIST_YAW_RAD), min(high_rad[4], _WRIST_YAW_RAD)
    drawn_rad = np.tile(model.rest_rad, (_DRAWS, 1))
    drawn_rad[:, arm] = np.random.default_rng(0).uniform(
        low_rad, high_rad, (_DRAWS, JOINTS_PER_ARM)
    )
    tools, index = np.zeros((_DRAWS, 4, 4)), config.arm_index(side)
    for tool, all_rad in zip(tools, drawn_rad, strict=True):
        model.locate(all_rad)
        tool[:] = model.base_from_tool[index]
    shown = np.array([_is_shown(tools, *view) for view in views])
    shown &= _is_allowed(tools, config, views)
    # A pose that several cameras see at once ties them to each other.
    merit = np.square(shown.sum(axis=0)).astype(float)
    candidates = np.flatnonzero(merit)
    traits = np.hstack([drawn_rad[:, arm] * _TRAVEL_PER_RAD / 4, tools[:, :3, 3]])[candidates]
    merit, apart, chosen = merit[candidates], np.ones(len(candidates)), list[Floats]()
    shown, places_m = shown[:, candidates], tools[candidates, :3, 3]
    is_chosen = np.zeros(len(candidates), bool)
    while len(chosen) < count and merit.any():
        widening = sum(seen * _unusual(places_m, seen & is_chosen) for seen in shown)
        best = int((merit * apart * widening).argmax())
        merit[best] = 0
        if _is_clear(model, drawn_rad[candidates[best]], arm):
            chosen.append(drawn_rad[candidates[best], arm])
            is_chosen[best] = True
            apart = np.minimum(apart, np.square(traits - traits[best]).sum(axis=1))
    return _tour(model.rest_rad[arm], chosen)


def _unusual(places_m: Floats, known: Flags) -> Floats:
    """How far each place is from the known ones, in their own spread: most where they lie thin."""
    if not known.any():
        return np.ones(len(places_m))
    offsets_m = places_m - places_m[known].mean(axis=0)
    scatter_m2 = offsets_m[known].T @ offsets_m[known] + _LEAST_SCATTER_M2 * np.eye(3)
    return np.vecdot(offsets_m @ np.linalg.inv(scatter_m2), offsets_m) + 1 / known.sum()


def _is_shown(tools: Floats, base_from_camera: Floats, lens: Intrinsics) -> Flags:
    sights_m = tools[:, :3, 3] - base_from_camera[:3, 3]
    facing = np.abs((sights_m * tools[:, :3, 0]).sum(axis=1)) / np.linalg.norm(sights_m, axis=1)
    shares = lens.project(sights_m @ base_from_camera[:3, :3]) / [lens.width, lens.height]
    return (facing > _LEAST_FACING) & (np.abs(shares - 0.5) < 0.5 - _IMAGE_MARGIN).all(axis=1)


def _is_allowed(
    tools: Floats, config: RobotConfig, views: Sequence[tuple[Floats, Intrinsics]]
) -> Flags:
    at_m, limits = tools[:, :3, 3], config.limits
    inside_m = np.minimum(at_m - limits.workspace_min_m, limits.workspace_max_m - at_m).min(axis=1)
    from_cameras_m = np.min([np.linalg.norm(at_m - pose[:3, 3], axis=1) for pose, _ in views], 0)
    return (
        (inside_m > _INSIDE_WORKSPACE_M)
        & (from_cameras_m > _NEAREST_CAMERA_M)
        & (at_m[:, 2] > config.table.top_m + _ABOVE_TABLE_M)
        & (at_m[:, 0] > config.table.centre_m[0] - config.table.size_m[0] / 2)
    )


def _is_clear(model: ArmModel, all_rad: Floats, arm: slice) -> bool:
    """Shapes that are close at rest may stay as close as they are there."""
    least_m = np.full((model.mujoco.ngeom,) * 2, _CLEARANCE_M)
    model.update(model.rest_rad, np.zeros_like(all_rad))
    resting = model.gaps()
    is_own = (model.mujoco.geom_bodyid[resting.shapes] > 0).all(axis=1)
    least_m[tuple(resting.shapes[is_own].T)] = resting.distance_m[is_own] * 0.8
    model.update(all_rad, np.zeros_like(all_rad))
    gaps = model.gaps()
    is_near = gaps.distance_m < least_m[tuple(gaps.shapes.T)]
    return not gaps.jacobian[is_near, arm].any()


def _tour(start_rad: Floats, poses_rad: list[Floats]) -> Floats:
    tour = [start_rad]
    while poses_rad:
        travel = (np.abs(np.array(poses_rad) - tour[-1]) * _TRAVEL_PER_RAD).max(axis=1)
        tour.append(poses_rad.pop(int(travel.argmin())))
    return np.array(tour)[1:]
