"""What `station` in robot.yaml stands for: an item in the right gripper, and its fixtures."""

import math
from typing import NamedTuple

import numpy as np

from armada.arrays import Floats
from armada.robot.config import Box, Point, Side, StationName

HOLDING_SIDE: Side = "right"
ITEM = "item"
HANDLE_WIDTH_M = 0.05
TABLE_TOP_M = 0.5065

TANK = Box(centre_m=(0.38, -0.1, TABLE_TOP_M + 0.045), size_m=(0.22, 0.3, 0.09))  # Inside.
WATER_DEPTH_M = 0.075
_WALL_M = 0.006

# The top of this slab is the playing surface. It rises towards +y.
RINK = Box(centre_m=(0.36, 0.04, 0.53), size_m=(0.4, 0.72, 0.006), roll_rad=0.05)
PUCK_RADIUS_M, PUCK_HEIGHT_M, MALLET_RADIUS_M = 0.045, 0.03, 0.035


class Item(NamedTuple):
    """In the tool frame. A ball, `ball_above_m` along `up` from `point_m`, encloses it."""

    mass_kg: float
    point_m: Point  # What skills steer.
    up: Point
    ball_radius_m: float
    ball_above_m: float


class Station(NamedTuple):
    item: Item
    fixtures: dict[str, Box]


def rink_height_m[Y: (float, Floats)](y_m: Y) -> Y:
    return RINK.top_m + math.tan(RINK.roll_rad) * (y_m - RINK.centre_m[1])


def _tank_walls() -> dict[str, Box]:
    walls = {}
    for axis, names in enumerate((("near", "far"), ("right", "left"))):
        for name, end in zip(names, (-0.5, 0.5), strict=True):
            centre_m, size_m = np.array([TANK.centre_m, TANK.size_m])
            centre_m[axis] += end * (size_m[axis] + _WALL_M)
            size_m[axis] = _WALL_M
            walls[f"tank_{name}"] = Box(centre_m=centre_m, size_m=size_m)
    return walls


def _up_with_fingers_down(angle_deg: float) -> Point:
    """For an item that is level when the fingers point so far below the horizontal."""
    return math.cos(math.radians(angle_deg)), -math.sin(math.radians(angle_deg)), 0.0


_SCOOP_UP = _up_with_fingers_down(42)
STATIONS: dict[StationName, Station] = {
    # Held from the side, the cup's weight loads neither wrist motor.
    "cup": Station(Item(0.21, (0, 0.025, 0), (0, 0, 1), 0.05, -0.01), {}),
    "bowl": Station(Item(0.04, (0, 0.085, 0), _SCOOP_UP, 0.042, 0), _tank_walls()),
    "bucket": Station(Item(0.04, (0, 0.085, 0), _SCOOP_UP, 0.042, -0.02), _tank_walls()),
    "rink": Station(
        Item(0.06, (0, 0.07, 0), _up_with_fingers_down(60), MALLET_RADIUS_M, MALLET_RADIUS_M),
        {"rink": RINK},
    ),
}
