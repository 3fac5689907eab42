"""Bring the cube to a goal pose: across the flat table, or over the paper's bump."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armada.arrays import Flags, Floats
from armada.errors import ConfigError, RefusedError
from armada.geometry import pose_error, pose_from
from armada.robot.config import Box, RobotConfig
from armada.robot.scene import CUBE_SIZE_M

TOLERANCE_M = 0.01
TOLERANCE_RAD = 0.1
TIME_LIMIT_S, HOLD_S = 10.0, 0.5
NOISE_PERIOD_S = 0.005
BUMP = "bump"
BUMP_Y_M, BUMP_WIDTH_M, BUMP_HEIGHT_M = 0.15, 0.10, 0.0235
_FIXTURE_TOLERANCE_M = 0.005


class Patch(NamedTuple):
    """Where a cube may stand: x [m], y [m] and yaw [rad] in the base frame."""

    low: tuple[float, float, float]
    high: tuple[float, float, float]
    above_table_m: float = 0.0


class Variation(NamedTuple):
    """How episodes differ, in training and in evaluation, either way."""

    cube_share: float  # Of its mass, and of its friction.
    table_m: float = 0.0
    torque_nm: float = 0.0  # A standard deviation, drawn afresh in each `NOISE_PERIOD_S`.


def on_table(table: Box, x_y_yaw: Floats, above_table_m: Floats | float = 0.0) -> Floats:
    """The pose of a cube that stands on the table, or on something that lies there."""
    x, y, yaw = np.moveaxis(x_y_yaw, -1, 0)
    zero = np.zeros_like(x)
    return pose_from(
        np.stack([x, y, zero + table.top_m + above_table_m + CUBE_SIZE_M / 2], axis=-1),
        np.stack([zero, zero, np.sin(yaw / 2), np.cos(yaw / 2)], axis=-1),
    )


def is_at_goal(base_from_cube: Floats, base_from_goal: Floats, share: float = 1.0) -> Flags:
    """Whether the cube is within `share` of the tolerances."""
    distance_m, angle_rad = pose_error(base_from_cube, base_from_goal)
    return (distance_m <= share * TOLERANCE_M) & (angle_rad <= share * TOLERANCE_RAD)


def crosses_bump(base_from_cube: Floats, base_from_goal: Floats) -> Flags:
    """Whether the cube stands on the table, on the other side of the bump from its goal."""
    offset_m = base_from_cube[..., 1, 3] - BUMP_Y_M
    beyond_m = offset_m * np.sign(BUMP_Y_M - base_from_goal[..., 1, 3])
    return beyond_m > BUMP_WIDTH_M / 2


@dataclass(frozen=True, slots=True)
class CubeTask:
    """Each patch that is listed is drawn equally often."""

    starts: tuple[Patch, ...]
    goals: tuple[Patch, ...]
    variation: Variation
    min_travel_m: float = 0.0
    has_bump: bool = False

    def fixtures(self, table: Box) -> dict[str, Box]:
        centre_m = (table.centre_m[0], BUMP_Y_M, table.top_m + BUMP_HEIGHT_M / 2)
        size_m = (table.size_m[0], BUMP_WIDTH_M, BUMP_HEIGHT_M)
        return {BUMP: Box(centre_m=centre_m, size_m=size_m)} if self.has_bump else {}

    def staged(self, config: RobotConfig, rise_m: float = 0.0) -> RobotConfig:
        """The same robot, with the table laid for this task."""
        table = config.table.raised(rise_m)
        layout = {"table": table, "fixtures": self.fixtures(table), "station": None}
        return config.model_copy(update=layout)

    def check_scene(self, config: RobotConfig) -> None:
        """Refuse a table that is not laid as in training."""
        if config.station:
            raise ConfigError("The policy needs a clear table. Remove `station` from robot.yaml.")
        wanted, found = self.fixtures(config.table), config.fixtures
        if wanted.keys() != found.keys() or not all(
            np.allclose(_extent(box), _extent(found[name]), 0, _FIXTURE_TOLERANCE_M)
            for name, box in wanted.items()
        ):
            listed = ", ".join(
                f"{name}: {{centre_m: {np.round(box.centre_m, 5).tolist()}, "
                f"size_m: {list(box.size_m)}}}"
                for name, box in wanted.items()
            )
            raise ConfigError(
                "The policy was trained on another table. Lay it out as this line says, and put "
                f"the line in robot.yaml: fixtures: {{{listed}}}"
            )

    def draw_episodes(
        self, table: Box, rng: np.random.Generator, count: int
    ) -> tuple[Floats, Floats]:
        """`base_from_cube` at the start and `base_from_goal`, for `count` episodes."""
        poses, redrawn = np.zeros((2, count, 4, 4)), np.ones(count, bool)
        while redrawn.any():
            for pose, patches in zip(poses, (self.starts, self.goals), strict=True):
                chosen = rng.integers(len(patches), size=redrawn.sum())
                low, high, above_m = (np.array(c)[chosen] for c in zip(*patches, strict=True))
                pose[redrawn] = on_table(table, rng.uniform(low, high), above_m)
            redrawn = pose_error(*poses)[0] < self.min_travel_m
        return poses[0], poses[1]

    def check_start(self, table: Box, base_from_cube: Floats) -> None:
        _check_in("cube", self.starts, table, base_from_cube)

    def check_goal(self, table: Box, base_from_goal: Floats) -> None:
        _check_in("goal", self.goals, table, base_from_goal)


FLAT_PATCH = Patch((0.24, 0.03, -0.15), (0.36, 0.23, 0.15))
# As the ARMADA authors draw them.
_RIGHT_OF_BUMP = Patch((0.164, -0.074, 0), (0.436, 0.026, 0))
_LEFT_OF_BUMP = Patch((0.164, 0.274, 0), (0.436, 0.374, 0))
_ON_BUMP = Patch((0.164, 0.10, 0), (0.436, 0.20, 0), BUMP_HEIGHT_M)

CUBE_TASKS = {
    "push": CubeTask((FLAT_PATCH,), (FLAT_PATCH,), Variation(0.3), min_travel_m=0.06),
    "bump": CubeTask(
        (_ON_BUMP, _ON_BUMP, _RIGHT_OF_BUMP, _LEFT_OF_BUMP),
        (_RIGHT_OF_BUMP, _LEFT_OF_BUMP),
        Variation(0.3, table_m=0.01, torque_nm=0.1),
        has_bump=True,
    ),
}


def _extent(box: Box) -> tuple[float, ...]:
    return (*box.centre_m[:2], box.top_m, *box.size_m[:2], box.yaw_rad)


def _check_in(what: str, patches: tuple[Patch, ...], table: Box, base_from_pose: Floats) -> None:
    """Refuse a pose that is well outside what policies are trained on."""
    x, y, z = base_from_pose[:3, 3]
    yaw_rad = np.arctan2(base_from_pose[1, 0], base_from_pose[0, 0])
    for low, high, above_m in patches:
        nearest = on_table(table, np.clip([x, y, yaw_rad], low, high), above_m)
        if is_at_goal(base_from_pose, nearest, share=3):
            return
    places = " or ".join(
        f"between {low} and {high} at z {table.top_m + above_m + CUBE_SIZE_M / 2:.2f}"
        for low, high, above_m in dict.fromkeys(patches)
    )
    raise RefusedError(
        f"The {what} is at ({x:.2f}, {y:.2f}, {z:.2f}) m with yaw {yaw_rad:.2f} rad. It must "
        f"stand upright, with x, y and yaw {places}."
    )
