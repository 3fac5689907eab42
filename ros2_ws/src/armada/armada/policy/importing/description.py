"""What an export leaves unsaid. Each key is asked for until it is known; none is guessed."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, ValidationError

from armada.documents import Section
from armada.errors import ConfigError
from armada.policy.action import Gains, Range
from armada.policy.manifest import Rate, TaskName
from armada.policy.observation import (
    PIXEL_TERMS,
    QUATERNION_TERMS,
    TERMS,
    Numbers,
    PinholeCamera,
    Steps,
    Term,
)
from armada.robot.config import Tool
from armada.tasks.catalogue import TASKS

Source = Literal["isaac_lab", "rsl_rl", "mjlab", "rl_games", "sb3_ppo", "sb3_sac", "armada", "onnx"]
BOUNDED_SOURCES = ("rl_games", "sb3_ppo", "sb3_sac")
Nothing = Literal["none"]


def _terms(given: Any) -> Any:
    """A name alone stands for a term with no scaling."""
    listed = [given] if isinstance(given, str | dict) else given
    if not isinstance(listed, list | tuple):
        return given
    return [{"name": term} if isinstance(term, str) else term for term in listed]


def _asked(question: str) -> Any:
    return Field(None, description=question)


class Description(Section):
    format_version: Literal[1] = 1
    source: Source | None = _asked(
        "the trainer: isaac_lab, rsl_rl, mjlab, rl_games, sb3_ppo, sb3_sac, armada (the authors' "
        "checkpoint) or onnx (any other, whose first output is the action)"
    )
    preset: Literal["paper", "none"] | None = _asked(
        "paper, if it was trained with the ARMADA authors' configuration unchanged; or none"
    )
    task: TaskName | None = _asked(f"what an episode is: {', '.join(TASKS)}")
    profile: str | None = _asked("the limit profile that it needs, such as cautious or contact")
    tool: Tool | None = _asked("the tool that it was trained with: paddle or gripper")
    rate_hz: Rate | None = _asked("policy steps a second: 1 / (physics step x decimation)")
    joints: tuple[str, ...] | None = _asked("one arm's six joints by name, in the network's order")
    rename: dict[str, str] | None = _asked(
        "the robot's name for each of the trainer's joints, as {joint1: left_shoulder_yaw, ...}"
    )
    start_rad: tuple[float, ...] | None = _asked("the default pose, from which episodes begin")
    terms: Annotated[tuple[Term, ...], BeforeValidator(_terms)] | None = _asked(
        "what it observes, in order, such as {name: joint_position, offset: start}, "
        f"joint_velocity. The terms are {', '.join(TERMS | PIXEL_TERMS)}"
    )
    quaternion: Literal["xyzw", "wxyz"] | None = _asked(
        "the order of its quaternions: wxyz (MuJoCo, Isaac Lab 2) or xyzw (Isaac Gym, ROS)"
    )
    camera: PinholeCamera | None = _asked(
        "the training camera, as {focal_px: ..., centre_px: ..., camera_from_base: ...}"
    )
    observation_clip: PositiveFloat | Nothing | None = _asked(
        "the bound to which the environment clipped observations (clip_observations), or none"
    )
    history: Steps | None = _asked("how many whole observations are stacked, oldest first")
    history_fill: Literal["first", "zeros"] | None = _asked(
        "what fills the history at a reset: first (the first observation) or zeros"
    )
    normaliser: str | None = _asked(
        "where the observation normaliser is: inside (the graph), none (training had none), or "
        "the path of a VecNormalize file"
    )
    state: dict[str, str] | None = _asked(
        "for each recurrent input, the output that feeds it, as {h_in: h_out, ...}"
    )
    chunk_steps: PositiveInt | None = _asked("how many actions of a chunk to play before the next")
    action_bounds: tuple[Numbers, Numbers] | None = _asked(
        "the low and the high of the environment's action space, such as -1, 1"
    )
    action_scale_rad: Numbers | None = _asked("the scale in target = offset + scale x action")
    action_offset_rad: tuple[float, ...] | Literal["start", "measured"] | None = _asked(
        "the offset in target = offset + scale x action: start (the default pose), measured (the "
        "present angle), or six angles"
    )
    action_clip: PositiveFloat | Nothing | None = _asked(
        "the bound to which actions were clipped before that (clip_actions), or none"
    )
    residual_rad: Range | None = _asked(
        "for 18 outputs, the span of the first six, as {low: [...], high: [...]}"
    )
    stiffness: Gains | None = _asked("six gains in N m/rad; for 18 outputs, {low: ..., high: ...}")
    damping: Gains | None = _asked("six gains in N m s/rad; for 18 outputs, {low: ..., high: ...}")
    target_rad: Range | None = _asked("bounds on the targets; by default the robot's own")
    episode_s: PositiveFloat | None = _asked("an episode's time limit; by default the task's")
    recording: str | None = _asked(
        "the path of steps recorded in the trainer (.npz), against which these answers are "
        "checked; or none, to go without"
    )

    def with_keys(self, keys: dict[str, Any]) -> "Description":
        try:
            return Description.model_validate({**dict(self), **keys})
        except ValidationError as error:
            raise ConfigError(first_problem(error)) from None

    def missing(self, has_state: bool, output_shape: tuple[int, ...]) -> list[str]:
        """As far as can be told: an answer may raise further questions."""
        return [key for key in self._needed(has_state, output_shape) if getattr(self, key) is None]

    def _needed(self, has_state: bool, output_shape: tuple[int, ...]) -> Iterator[str]:
        names = {term.name for term in self.terms or ()}
        depths = {self.history, *(term.history for term in self.terms or ())}
        yield from ("task", "profile", "tool", "rate_hz", "joints", "start_rad", "terms")
        conditions = {
            "quaternion": names & set(QUATERNION_TERMS),
            "camera": names & set(PIXEL_TERMS),
            "observation_clip": self.source in ("rl_games", "armada", "onnx"),
            "history_fill": depths - {None, 1},
            "state": has_state,
            "chunk_steps": max(output_shape[:-1], default=1) > 1,
            "action_bounds": self.source in BOUNDED_SOURCES,
        }
        yield from (key for key, holds in conditions.items() if holds)
        if output_shape[-1] == 18:
            yield "residual_rad"
        else:
            yield from ("action_scale_rad", "action_offset_rad")
            if self.source not in BOUNDED_SOURCES:
                yield "action_clip"
        yield from ("stiffness", "damping", "normaliser", "recording")


QUESTIONS = {key: f.description for key, f in Description.model_fields.items() if f.description}


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    if problem["type"] == "value_error":
        return problem["msg"].removeprefix("Value error, ")
    key = str(problem["loc"][0])
    fix = f" Give {QUESTIONS[key]}." if key in QUESTIONS else ""
    return f"{key} cannot be {problem['input']!r:.60}. {problem['msg']}.{fix}"
