"""`armada calibrate gripper`: find each gripper's two stops by pressing on them gently."""

import numpy as np

from armada.arrays import Floats
from armada.calibration.apply import GripperCalibration
from armada.calibration.report import CalibrationError, Fit, held_out
from armada.calibration.robot import Robot
from armada.drivers.dynamixel import DynamixelBus
from armada.drivers.gripper import Gripper
from armada.plots import Plot
from armada.robot.config import GripperAngles, GripperConfig, Side

_STROKES = 4
_FORCE_N = 4.0
_SEARCH_DEG = 20.0  # Beyond each angle in robot.yaml.
_POLL_S, _STILL_POLLS, _MOST_POLLS = 0.02, 12, 200
_STILL_DEG, _ARRIVED_DEG = 0.1, 2.0
_LEAST_TRAVEL_SHARE = 0.5
_LIMIT_DEG = 0.5


def calibrate_gripper(robot: Robot) -> Fit:
    """The arms stay off. The last stroke is held out."""
    if not robot.config.grippers:
        raise CalibrationError("No chosen arm has a gripper. Set `tool: gripper` in robot.yaml.")
    saved = robot.store.load("gripper", GripperCalibration)
    robot.ask("The jaws will open and close. Empty them, and keep fingers clear.")
    with robot.gripper_port() as port:
        bus = DynamixelBus(port, robot.config.gripper_port.baud, robot.clock)
        stops_deg = {side: _strokes_deg(robot, bus, g) for side, g in robot.config.grippers.items()}
    previous, unseen = saved.arms if saved else {}, held_out(_STROKES)
    found = {}
    for side, strokes_deg in stops_deg.items():
        closed_deg, open_deg = strokes_deg[~unseen].mean(axis=0).round(2)
        found[side] = GripperAngles(open_deg=open_deg, closed_deg=closed_deg)

    def error_deg(arms: dict[Side, GripperAngles]) -> float:
        return max(
            float(np.abs(strokes[unseen] - (arms[side].closed_deg, arms[side].open_deg)).max())
            for side, strokes in stops_deg.items()
        )

    points = {
        f"{side} {end}": (np.arange(_STROKES) + 1, angles_deg - angles_deg[~unseen].mean())
        for side, strokes_deg in stops_deg.items()
        for end, angles_deg in zip(("closed", "open"), strokes_deg.T, strict=True)
    }
    return Fit(
        "gripper",
        GripperCalibration(
            format_version=1, held_out_error=error_deg(found), arms=previous | found
        ),
        "degrees",
        _LIMIT_DEG,
        "Check that the jaws slide freely, and that the servo's horn is tight.",
        max(error_deg(previous), _STILL_DEG) if previous.keys() >= found.keys() else None,
        {side: angles.model_dump() for side, angles in found.items()},
        [Plot("Each stop against its mean", "stroke", "error [degrees]", points=points)],
        [
            f"The {s} gripper: open at {a.open_deg}, closed at {a.closed_deg} degrees."
            for s, a in found.items()
        ],
    )


def _strokes_deg(robot: Robot, bus: DynamixelBus, config: GripperConfig) -> Floats:
    """The closed and the open angle of each stroke. Ends with the jaws just short of open."""
    travel_deg = config.open_deg - config.closed_deg
    beyond_deg = np.copysign(_SEARCH_DEG, travel_deg)
    m_per_deg, origin_deg = config.opening_m / travel_deg, config.closed_deg - beyond_deg
    wide_m = (travel_deg + 2 * beyond_deg) * m_per_deg
    wide = {"open_deg": config.open_deg + beyond_deg, "closed_deg": origin_deg, "opening_m": wide_m}
    gripper = Gripper(config.model_copy(update=wide), bus)
    still_m, arrived_m = abs(_STILL_DEG * m_per_deg), abs(_ARRIVED_DEG * m_per_deg)
    stops_m = []
    try:
        for stroke in range(_STROKES):
            for aim_m in (0.0, wide_m):
                stops_m.append(_press(robot, gripper, aim_m, still_m))
                if gripper.error:
                    raise CalibrationError(
                        f"{config.joint} reports {gripper.error}. Cycle its 12 V supply."
                    )
                if abs(stops_m[-1] - aim_m) < arrived_m:
                    raise CalibrationError(
                        f"{config.joint} met no stop within {_SEARCH_DEG:g} degrees of its "
                        "angles in robot.yaml. Correct open_deg and closed_deg roughly there first."
                    )
            if stops_m[-1] - stops_m[-2] < _LEAST_TRAVEL_SHARE * config.opening_m:
                raise CalibrationError(
                    f"{config.joint} made under half its travel. Clear the jaws."
                )
            robot.progress(f"Measuring {config.joint}", stroke + 1, _STROKES)
    finally:
        gripper.command(gripper.opening_m - arrived_m, _FORCE_N)
    return origin_deg + np.reshape(stops_m, (-1, 2)) / m_per_deg


def _press(robot: Robot, gripper: Gripper, aim_m: float, still_m: float) -> float:
    gripper.command(aim_m, _FORCE_N)
    openings_m = []
    for _ in range(_MOST_POLLS):
        robot.idle(_POLL_S)
        gripper.measure()
        openings_m.append(gripper.opening_m)
        if len(openings_m) > _STILL_POLLS and np.ptp(openings_m[-_STILL_POLLS:]) < still_m:
            break
    return openings_m[-1]
