"""`armada calibrate zero`: read the motors in the reference pose, with torque off."""

from itertools import islice

import numpy as np

from armada.arrays import Floats
from armada.calibration.report import CalibrationError, Fit
from armada.calibration.robot import Robot
from armada.calibration.zero import ZeroCalibration
from armada.control.encoders import REST_TOLERANCE_RAD, within_window
from armada.drivers.motors import Motors
from armada.plots import Plot
from armada.robot.config import Side
from armada.setup.probe import readings

_PLACEMENTS = 3
_READINGS, _SETTLING_READINGS = 20, 5
_STILL_RAD = 0.01
_LIMIT_DEG = 1.0
_REFERENCE_POSE = (
    "upper arm straight down, forearm level and straight ahead, wrist straight, and the paddle "
    "facing, or the jaws opening, sideways"
)


def calibrate_zero(robot: Robot) -> Fit:
    """The arm goes back to rest between placements, so that each is independent of the others."""
    config, saved = robot.config, robot.store.load("zero", ZeroCalibration)
    saved_rad = saved.offsets_rad if saved else {}
    robot.ask("Lay the arms on their supports. The motors stay off throughout.")
    with robot.buses() as buses:
        motors = Motors(config, buses, robot.clock)
        motors.identify()
        placed_rad = np.hstack([_placements_rad(robot, motors, side) for side in config.arms])
    zero_rad = placed_rad.mean(axis=0)
    # Each placement against the mean of the others.
    errors_deg = np.degrees(placed_rad - zero_rad) * _PLACEMENTS / (_PLACEMENTS - 1)
    names = config.joint_names
    # The saved zero competes, by its own placements, only while these bear it out.
    previous_deg = None
    if saved and saved.held_out_error and saved_rad.keys() >= set(names):
        shift_rad = within_window(zero_rad - [saved_rad[name] for name in names])
        if np.degrees(np.abs(shift_rad)).max() < _rms(errors_deg).max():
            previous_deg = max(saved.held_out_error, _LIMIT_DEG / 2)
    offsets_rad = dict(zip(names, within_window(zero_rad).round(5).tolist(), strict=True))
    points = {
        f"placement {n + 1}": (np.arange(len(names)) + 1, e) for n, e in enumerate(errors_deg)
    }
    return Fit(
        "zero",
        ZeroCalibration(
            format_version=1,
            held_out_error=_rms(errors_deg).max(),
            offsets_rad=saved_rad | offsets_rad,
        ),
        "degrees",
        _LIMIT_DEG,
        f"{names[_rms(errors_deg).argmax()]} varied most. Set it with a level and a square.",
        previous_deg,
        {"offsets_rad": offsets_rad},
        [Plot("Each placement against the others", "joint", "error [degrees]", points=points)],
    )


def _placements_rad(robot: Robot, motors: Motors, side: Side) -> Floats:
    arm, placed_rad = robot.config.arms[side], []
    for done in range(_PLACEMENTS):
        robot.ask(
            f"Prop the {side} arm in the reference pose: {_REFERENCE_POSE}.", "square", side=side
        )
        placed_rad.append(_still_reading_rad(robot, motors, side))
        robot.ask(f"Lay the {side} arm on its support, in the rest pose.", "lay_down", side=side)
        travel_rad = _still_reading_rad(robot, motors, side) - placed_rad[-1]
        for joint, turned_rad, tolerance_rad in zip(
            arm.joints, travel_rad, REST_TOLERANCE_RAD, strict=True
        ):
            if abs(turned_rad - joint.rest_rad) > tolerance_rad:
                raise CalibrationError(
                    f"{joint.name} turned {np.degrees(turned_rad):+.0f} degrees from the "
                    f"reference pose to rest, and robot.yaml expects "
                    f"{np.degrees(joint.rest_rad):+.0f}. Check both poses and its rest_rad, and "
                    "its wiring with `armada first-motion`."
                )
        robot.progress(f"Zeroing the {side} arm", done + 1, _PLACEMENTS)
    return np.array(placed_rad)


def _still_reading_rad(robot: Robot, motors: Motors, side: Side) -> Floats:
    stream = islice(readings(motors, robot.config, robot.clock), _SETTLING_READINGS, None)
    for _ in range(10):
        angles_rad = np.array([row for _, row in islice(stream, _READINGS)])
        angles_rad = angles_rad[:, robot.config.arm_slice(side)]
        if np.ptp(angles_rad, axis=0).max() < _STILL_RAD:
            return angles_rad.mean(axis=0)
    raise CalibrationError(f"The {side} arm did not keep still. Prop it on something firm.")


def _rms(errors: Floats) -> Floats:
    return np.sqrt(np.mean(errors**2, axis=0))
