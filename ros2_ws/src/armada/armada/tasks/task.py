"""What a policy runner needs to know of a task."""

from dataclasses import dataclass

from armada.arrays import Floats
from armada.errors import RefusedError
from armada.geometry import pose_error
from armada.policy.observation import Senses
from armada.robot.config import RobotConfig
from armada.tasks.cube import TIME_LIMIT_S, CubeTask, is_at_goal

# The tracker must show the cube this well inside the tolerance, to leave room for its own error.
_DONE_SHARE = 0.8
_TOOL_TOLERANCE_M = 0.02
DONE_S = 0.3  # For so long a task must look done.
MAX_CUBE_AGE_S = 0.14


class Task:
    """The checks raise an `ArmadaError` that says what to change. By default they pass."""

    time_limit_s: float = TIME_LIMIT_S
    # What it reads beyond the arm's own state. The runner waits until those are fresh.
    # A task that reads no goal has none, and its episodes simply run their time.
    senses: frozenset[str] = frozenset()
    tracked: str = "cube"
    max_cube_age_s: float = MAX_CUBE_AGE_S
    done_is_success: bool = True
    # With a skill: the key of its section in `action`, its number of axes, and the terms it adds.
    action_form: tuple[str, int | None] | None = None
    skill_terms: tuple[str, ...] = ()

    def staged(self, config: RobotConfig) -> RobotConfig:
        """The same robot, laid out for this task."""
        return config

    def check_scene(self, config: RobotConfig) -> None:
        return

    def check_goal(self, config: RobotConfig, base_from_goal: Floats) -> None:
        return

    def check_amount(self, amount: float | None) -> None:
        return

    def check_start(self, config: RobotConfig, senses: Senses) -> None:
        return

    def is_done(self, senses: Senses) -> bool:
        return False


CUBE, GOAL = "base_from_cube", "base_from_goal"
AMOUNT, SCALE = "goal_amount", "scale"


class NoGoal(Task):
    """Hold a posture, or move freely."""


@dataclass
class ToolGoal(Task):
    tolerance_rad: float
    senses = frozenset({GOAL})

    def check_goal(self, config: RobotConfig, base_from_goal: Floats) -> None:
        low_m, high_m = config.limits.workspace_min_m, config.limits.workspace_max_m
        goal_m = base_from_goal[:3, 3]
        if (goal_m < low_m).any() or (goal_m > high_m).any():
            raise RefusedError(
                f"The goal is at {goal_m.round(2).tolist()} m. It must be in the workspace, "
                f"between {low_m} and {high_m}."
            )

    def is_done(self, senses: Senses) -> bool:
        distance_m, angle_rad = pose_error(senses.base_from_tool, senses.base_from_goal)
        return bool(distance_m <= _TOOL_TOLERANCE_M and angle_rad <= self.tolerance_rad)


@dataclass
class CubeGoal(Task):
    cube: CubeTask
    senses = frozenset({CUBE, GOAL})

    def staged(self, config: RobotConfig) -> RobotConfig:
        return self.cube.staged(config)

    def check_scene(self, config: RobotConfig) -> None:
        self.cube.check_scene(config)

    def check_goal(self, config: RobotConfig, base_from_goal: Floats) -> None:
        self.cube.check_goal(config.table, base_from_goal)

    def check_start(self, config: RobotConfig, senses: Senses) -> None:
        self.cube.check_start(config.table, senses.base_from_cube)

    def is_done(self, senses: Senses) -> bool:
        return bool(is_at_goal(senses.base_from_cube, senses.base_from_goal, _DONE_SHARE))
