"""manifest.yaml: everything that training and deployment must agree on."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from armada.documents import Section
from armada.paths import DATA_DIR
from armada.policy.action import ActionSpec, Range
from armada.policy.observation import SKILL_TERMS, ObservationSpec, Observer
from armada.robot.config import Tool
from armada.tasks.catalogue import TASKS

PAPER_PRESET = DATA_DIR / "presets" / "paper.yaml"


def _known_task(name: str) -> str:
    if name not in TASKS:
        raise ValueError(f"there is no task {name!r}. Use {', '.join(TASKS)}.")
    return name


TaskName = Annotated[str, AfterValidator(_known_task)]
Rate = Annotated[float, Field(ge=10, le=200)]


class Contract(Section):
    """How a policy meets the robot. `profile` is a request; only the user grants it."""

    task: TaskName
    rate_hz: Rate
    profile: str
    tool: Tool
    joints: tuple[str, ...]
    start_rad: tuple[float, ...]
    observation: ObservationSpec
    action: ActionSpec
    state: dict[str, str] | None = None  # Each recurrent input, and the output that feeds it.
    episode_s: PositiveFloat | None = None  # In place of the task's time limit.

    def observer(self) -> Observer:
        return Observer(self.observation, np.array(self.start_rad), self.action.size)

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if not len(set(self.joints)) == len(self.joints) == len(self.start_rad):
            raise ValueError("joints must name each joint once, and start_rad give each a value.")
        if len(self.action.target_rad.low) != len(self.joints):
            raise ValueError(f"each action range needs {len(self.joints)} values, one per joint.")
        self.observer()
        return self

    @model_validator(mode="after")
    def _check_skill(self) -> Self:
        task, action = TASKS[self.task], self.action
        form = ("carry", None) if action.carry else ("jog", action.size) if action.jog else None
        if form != task.action_form or (action.jog and len(action.jog.low) != action.size):
            raise ValueError(f"the action does not suit the task {self.task}. Correct one of them.")
        if form and self.rate_hz not in (10, 20, 25, 50, 100):
            raise ValueError("a skill runs at 100 Hz, so rate_hz must divide that. Use 20.")
        for term in self.observation.terms:
            if term.name in SKILL_TERMS and term.name not in task.skill_terms:
                raise ValueError(f"the task {self.task} has no term {term.name}. Remove it.")
        return self


class Example(Section):
    """An input and the output that the trainer's own network gave for it."""

    input: tuple[float, ...]
    output: tuple[float, ...]


class Manifest(Contract):
    format_version: Literal[1]
    model_sha256: str | None = None
    # What the importer had to take on trust.
    unconfirmed: tuple[str, ...] | None = None
    # Inputs outside this are far from what training saw.
    usual_inputs: Range | None = None
    # Consecutive steps from a reset, since the network may be recurrent.
    examples: tuple[Example, ...] = ()

    @model_validator(mode="after")
    def _check_model(self) -> Self:
        """An action with nothing to choose is a plain controller's, and has no model."""
        if {bool(self.model_sha256), bool(self.examples)} != {self.action.size > 0}:
            raise ValueError(
                "model_sha256 and examples are needed if the action has outputs, and only then. "
                "Export the policy again."
            )
        return self
