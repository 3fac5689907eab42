"""Where a plan must pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from armada.arrays import Floats
from armada.control.desk import check_radians
from armada.errors import RefusedError
from armada.robot.config import JOINTS_PER_ARM

MAX_WAYPOINTS = 100


@dataclass(frozen=True, slots=True)
class ToolPose:
    """In the base frame. Without `quat_xyzw`, the plan chooses the orientation."""

    position_m: ArrayLike
    quat_xyzw: ArrayLike | None = None


Waypoint = Floats | ToolPose  # An array holds the arm's six joint angles [rad].


def checked(waypoints: Sequence[Waypoint]) -> list[Waypoint]:
    """With arrays in place of lists. Refuses whatever is malformed."""
    if not 0 < len(waypoints) <= MAX_WAYPOINTS:
        raise RefusedError(
            f"There are {len(waypoints)} waypoints. Give 1 to {MAX_WAYPOINTS}, or plan in parts."
        )
    result: list[Waypoint] = []
    for waypoint in waypoints:
        if isinstance(waypoint, ToolPose):
            turn = None if waypoint.quat_xyzw is None else unit_quaternion(waypoint.quat_xyzw)
            result.append(ToolPose(vector("position_m", waypoint.position_m, 3), turn))
        else:
            check_radians(position_rad := vector("A waypoint, unless a ToolPose,", waypoint))
            result.append(position_rad)
    return result


def name_of(index: int, waypoints: Sequence[Waypoint]) -> str:
    return "the goal" if index == len(waypoints) - 1 else f"via-point {index + 1}"


def vector(name: str, values: ArrayLike, size: int = JOINTS_PER_ARM) -> Floats:
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.shape != (size,) or not (np.abs(array) < 1e6).all():
        raise RefusedError(f"{name} is {values!r:.80}. Give {size} finite numbers.")
    return array


def unit_quaternion(quat_xyzw: ArrayLike) -> Floats:
    if abs(np.linalg.norm(turn := vector("quat_xyzw", quat_xyzw, 4)) - 1) > 0.01:
        raise RefusedError(f"quat_xyzw is {turn}. Give one of length 1, with w last.")
    return turn
