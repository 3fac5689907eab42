"""`armada calibrate cameras`: the arms show tags on their tools to the cameras."""

from collections.abc import Sequence

import numpy as np

from armada.calibration.cameras_fit import ToolSample, fit_cameras, rough_cameras
from armada.calibration.cameras_poses import viewing_poses
from armada.calibration.report import CalibrationError, Fit
from armada.calibration.robot import Robot
from armada.calibration.snapshots import Snapshot, take_snapshot
from armada.calibration.vision_results import CameraCalibration
from armada.drivers.camera import Camera
from armada.errors import ConfigError
from armada.perception.placement import TOOL_TAG_IDS
from armada.robot.config import Side

POSES = 32  # Shared between the arms.
_RETURN_SPEED_M_S = 0.1
_STILL_S = 0.15
_STILL_RAD = 0.001
_SETTLING_TRIES = 10
_GIVE_UP_AFTER = 6  # Poses, if none has shown a tag.


def calibrate_cameras(robot: Robot) -> Fit:
    saved = robot.store.load("cameras", CameraCalibration)
    return fit_cameras(robot.config, *collect(robot), saved)


def collect(robot: Robot) -> tuple[Snapshot, list[ToolSample]]:
    """A view of the bare table, and then one at each pose of each arm."""
    config = robot.config
    if not config.cameras:
        raise ConfigError("There is no camera to calibrate. Add one to robot.yaml's cameras.")
    tools = ", ".join("{} and {} on the {}".format(*TOOL_TAG_IDS[s], s) for s in config.arms)
    robot.ask(
        f"Stick a tag on each flat side of each tool ({tools}), and the four table tags on the "
        "table. Take everything else off the table, and stand clear: the arms will move.",
        "prepare_for_cameras",
    )
    samples = []
    with robot.cameras() as cameras:
        table = take_snapshot(cameras, robot.clock, robot.idle)
        rough = rough_cameras(config, table)
        views = [(rough[camera.name], camera.intrinsics) for camera in cameras]
        count = POSES // len(config.arms)
        tours = {side: viewing_poses(config, side, views, count) for side in config.arms}
        for side, tour_rad in tours.items():
            if len(tour_rad) < count:
                raise CalibrationError(
                    f"The cameras see too little of the space that the {side} arm can reach. "
                    "Move them back, or aim them at the middle of the table."
                )
        for side, tour_rad in tours.items():
            with robot.enabled():
                samples += _show_tool(robot, cameras, side, list(tour_rad))
    return table, samples


def _show_tool(
    robot: Robot, cameras: Sequence[Camera], side: Side, tour_rad: list[np.ndarray]
) -> list[ToolSample]:
    samples: list[ToolSample] = []
    for done, goal_rad in enumerate(tour_rad, 1):
        if (route := robot.route(side, goal_rad)) is not None:
            robot.follow(side, route)
            samples += _sample(robot, cameras, side)
        robot.progress(f"Poses of the {side} arm", done, len(tour_rad))
        seen = {tag for one in samples for tags in one.snapshot.values() for tag in tags}
        if len(samples) == _GIVE_UP_AFTER and seen.isdisjoint(TOOL_TAG_IDS[side]):
            raise CalibrationError(
                "No camera sees tag {} or {} on the {} tool. Stick them on its flat sides, with "
                "their white borders.".format(*TOOL_TAG_IDS[side], side)
            )
    # The way back turns the joints far, and a stiff arm would fall behind parking's own pace.
    robot.move_to(side, np.array(robot.config.arms[side].rest_rad), _RETURN_SPEED_M_S)
    return samples


def _sample(robot: Robot, cameras: Sequence[Camera], side: Side) -> list[ToolSample]:
    """None of an arm that does not keep still."""
    arm = robot.config.arm_slice(side)
    for _ in range(_SETTLING_TRIES):
        statuses = robot.wait(_STILL_S)
        if np.ptp(statuses["position_rad"][:, arm], axis=0).max() > _STILL_RAD:
            continue
        snapshot = take_snapshot(cameras, robot.clock, robot.tick)
        position_rad = robot.position_rad
        if np.abs(position_rad - statuses["position_rad"][-1])[arm].max() <= _STILL_RAD:
            return [ToolSample(side, position_rad, statuses["torque_nm"].mean(axis=0), snapshot)]
    return []
