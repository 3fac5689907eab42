"""Tasks with an item in the gripper: carrying the cup, scooping, and striking the puck."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from armada.arrays import Floats
from armada.errors import ConfigError, RefusedError
from armada.policy.observation import Senses
from armada.robot.config import Point, RobotConfig, StationName
from armada.robot.stations import PUCK_HEIGHT_M, STATIONS, TABLE_TOP_M, rink_height_m
from armada.tasks.task import AMOUNT, CUBE, DONE_S, GOAL, SCALE, Task
from armada.vessels import Cylinder, Hemisphere, Vessel

CUP_DEADLINE_S, CUP_TOLERANCE_M, CUP_ARRIVAL_M_S = 1.0, 0.02, 0.1
SCOOP_TOLERANCE_M, SCOOP_AMOUNTS, _SCOOP_DONE_AMOUNT = 0.03, (0.3, 0.9), 0.05
PUCK_TOLERANCE_M = 0.04
_GOAL_SLACK_M, _TABLE_SLACK_M = 0.01, 0.005
_PUCK_EXPOSURE_S = 0.002
_ITEM_TERMS = (
    "clock",
    "item_position",
    "item_velocity",
    "item_tilt",
    "item_tilt_rate",
    "item_goal",
)


@dataclass
class HeldTask(Task):
    """Goals are rows of x, y and z, which lie in a box, and an amount."""

    station: StationName
    low_m: Point
    high_m: Point
    episode_s: float

    def __post_init__(self) -> None:
        self.time_limit_s = self.episode_s + 1

    def staged(self, config: RobotConfig) -> RobotConfig:
        table = config.table
        if STATIONS[self.station].fixtures:
            table = table.raised(round(TABLE_TOP_M - table.top_m, 6))
        return config.model_copy(update={"station": self.station, "table": table})

    def draw_goals(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.uniform((*self.low_m, 0), (*self.high_m, 0), (count, 4))

    def check_scene(self, config: RobotConfig) -> None:
        if config.station != self.station:
            raise ConfigError(
                f"The policy needs `station: {self.station}` in robot.yaml. Write such a file with "
                "`armada policy stage POLICY FILE`, and start the robot with --config FILE."
            )
        if abs(self.staged(config).table.top_m - config.table.top_m) > _TABLE_SLACK_M:
            raise ConfigError(
                f"The station needs the table's top at {TABLE_TOP_M} m, and robot.yaml has "
                f"{config.table.top_m:.4g}. Move the table, and then correct the file."
            )

    def check_goal(self, config: RobotConfig, base_from_goal: Floats) -> None:
        goal_m = base_from_goal[:3, 3]
        if np.abs(goal_m - goal_m.clip(self.low_m, self.high_m)).max() > _GOAL_SLACK_M:
            raise RefusedError(
                f"The goal is at {goal_m.round(2).tolist()} m. It must be between {self.low_m} "
                f"and {self.high_m}, as in training."
            )

    def _ends_within(self, senses: Senses, tolerance_m: float) -> bool:
        terms = senses.skill
        miss_m = np.linalg.norm(terms["item_goal"] - terms["item_position"])
        return bool(terms["clock"][0] >= self.episode_s - DONE_S and miss_m <= tolerance_m)


class CupTask(HeldTask):
    senses = frozenset({GOAL})
    done_is_success = False  # The robot cannot see a spill.
    action_form = "carry", None
    skill_terms = (
        *_ITEM_TERMS,
        *("item_to_goal", "item_to_plan", "planned_acceleration", "felt_acceleration"),
        *("slosh", "correction"),
    )

    def is_done(self, senses: Senses) -> bool:
        return self._ends_within(senses, CUP_TOLERANCE_M)


@dataclass
class ScoopTask(HeldTask):
    vessel: Vessel
    senses = frozenset({GOAL, AMOUNT, SCALE})
    action_form = "jog", 4
    skill_terms = (*_ITEM_TERMS, "scoop_set_point", "scoop_recent", "amount", "goal_amount")

    def draw_goals(self, rng: np.random.Generator, count: int) -> Floats:
        low, high = SCOOP_AMOUNTS
        return rng.uniform((*self.low_m, low), (*self.high_m, high), (count, 4))

    def check_amount(self, amount: float | None) -> None:
        low, high = SCOOP_AMOUNTS
        if amount is None or not low <= amount <= high:
            raise RefusedError(
                f"The amount is {'missing' if amount is None else amount}. Give a share from {low} "
                f"to {high} of the {self.station}, with --amount or on `goal_amount`."
            )

    def check_start(self, config: RobotConfig, senses: Senses) -> None:
        if not -0.05 < (amount := senses.skill["amount"][0]) < 1.05:
            raise RefusedError(
                f"The scale reads {-1e3 * amount * self.vessel.capacity_kg:.0f} g. Publish "
                "kilograms, and tare it with the tank filled and the scoop empty."
            )

    def is_done(self, senses: Senses) -> bool:
        miss = abs(senses.skill["amount"][0] - senses.skill["goal_amount"][0])
        return self._ends_within(senses, SCOOP_TOLERANCE_M) and miss <= _SCOOP_DONE_AMOUNT


class PuckTask(HeldTask):
    """A goal's height is ignored."""

    senses = frozenset({GOAL, CUBE})
    action_form = "jog", 2
    skill_terms = (
        *_ITEM_TERMS,
        *("mallet", "mallet_to_puck", "puck_position", "puck_velocity", "puck_goal"),
        "puck_nearest",
    )
    tracked, max_cube_age_s = "puck", 0.6

    def staged(self, config: RobotConfig) -> RobotConfig:
        """The usual exposure would smear the tags of a struck puck."""
        brief = {"exposure_s": _PUCK_EXPOSURE_S}
        cameras = {name: each.model_copy(update=brief) for name, each in config.cameras.items()}
        return super().staged(config).model_copy(update={"cameras": cameras})

    def draw_goals(self, rng: np.random.Generator, count: int) -> Floats:
        """From a grid of 4 by 5."""
        lines_m = map(np.linspace, self.low_m, self.high_m, (4, 5))
        goals_m = rng.choice(list(product(*lines_m)), count)
        height_m = rink_height_m(goals_m[:, 1]) + PUCK_HEIGHT_M / 2
        return np.column_stack([goals_m, height_m, np.zeros(count)])

    def check_goal(self, config: RobotConfig, base_from_goal: Floats) -> None:
        level = base_from_goal.copy()
        level[2, 3] = self.low_m[2]
        super().check_goal(config, level)

    def is_done(self, senses: Senses) -> bool:
        return bool(senses.skill["puck_nearest"][0] <= PUCK_TOLERANCE_M - 0.003)


_OVER_TANK_M = (0.39, -0.14, 0.66), (0.43, -0.06, 0.74)
SCOOP_TASKS = {
    "scoop": ScoopTask("bowl", *_OVER_TANK_M, 4.0, Hemisphere(0.04, 0.04)),
    "scoop-bucket": ScoopTask("bucket", *_OVER_TANK_M, 4.0, Cylinder(0.035, 0.04)),
}
HELD_TASKS: dict[str, HeldTask] = {
    "cup": CupTask("cup", (0.29, 0.11, 0.73), (0.33, 0.14, 0.755), CUP_DEADLINE_S + 0.5),
    **SCOOP_TASKS,
    "puck": PuckTask("rink", (0.24, 0.14, 0.55), (0.48, 0.34, 0.55), 5.0),
}
