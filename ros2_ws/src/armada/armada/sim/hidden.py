"""Simulated robots as they might come off the bench, for the calibrations to find out."""

import math
from collections.abc import Collection
from typing import Any, get_args

import numpy as np

from armada.robot.config import JOINTS_PER_ARM, RobotConfig, Side
from armada.sim.shaft import WINDOW_RAD

BACKLASH_RAD = math.radians(0.2)
MASS_ERROR = 0.3
TORQUE_SCALE = (1.0, 1.6)
# The least and the most dry friction. The most is the AK70-10's rated back-drive torque.
FRICTION_NM = np.array([[0.05] * 4 + [0.01] * 2, [0.48] * 4 + [0.06] * 2])
HAND_ZERO_ERROR_RAD = math.radians(0.15)
GRIPPER_ERROR_DEG = 12.0


def hidden_options(config: RobotConfig, seed: int, faced: Collection[str]) -> dict[str, Any]:
    """The `RigOptions` of robot `seed`. Each arm is the same with or without the other.

    Friction and backlash are always there. The large errors that a calibration removes appear
    only if its name is in `faced`: because it is being run, or because its result is in force.
    """
    arms = [_draw_arm(seed, side) for side in config.arms]
    drawn = {name: np.concatenate([arm[name] for arm in arms]).tolist() for name in arms[0]}
    options = {
        "backlash_rad": BACKLASH_RAD,
        "friction_nm": drawn["friction_nm"],
        "zero_offset_rad": drawn["mounting_rad" if "zero" in faced else "hand_zero_rad"],
    }
    if "dynamics" in faced:
        options |= {name: drawn[name] for name in ("mass_scale", "motor_scale")}
    if "gripper" in faced:
        joints = [arm.gripper.joint for arm in config.arms.values()]
        errors_deg = [tuple(arm["gripper_deg"]) for arm in arms]
        options["gripper_error_deg"] = dict(zip(joints, errors_deg, strict=True))
    return options


def _draw_arm(seed: int, side: Side) -> dict[str, np.ndarray]:
    rng, count = np.random.default_rng([seed, get_args(Side).index(side)]), JOINTS_PER_ARM
    return {
        "friction_nm": np.asarray(rng.uniform(*FRICTION_NM)),
        "hand_zero_rad": rng.normal(0, HAND_ZERO_ERROR_RAD, count),
        "mounting_rad": rng.uniform(-WINDOW_RAD / 2, WINDOW_RAD / 2, count),
        "mass_scale": 1 + rng.uniform(-MASS_ERROR, MASS_ERROR, count),
        "motor_scale": rng.uniform(*TORQUE_SCALE, count),
        "gripper_deg": rng.uniform(-GRIPPER_ERROR_DEG, GRIPPER_ERROR_DEG, 2),
    }
