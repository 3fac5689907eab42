"""A policy's step, from measurements to a joint command, and all that it remembers in between."""

import math
from typing import NamedTuple

import numpy as np

from armada.arrays import Floats
from armada.errors import ConfigError, RefusedError
from armada.policy.folder import Policy
from armada.policy.history import History
from armada.policy.manifest import Contract
from armada.policy.observation import Senses
from armada.robot.config import RobotConfig
from armada.robot.model import ArmModel


class JointReading(NamedTuple):
    """In the order of `config.joints`."""

    position_rad: Floats
    velocity_rad_s: Floats
    measured_at_s: float


def check_start_pose(contract: Contract, model: ArmModel) -> None:
    for name, start_rad in zip(contract.joints, contract.start_rad, strict=True):
        low_rad, high_rad = model.mujoco.joint(name).range
        if not low_rad <= start_rad <= high_rad:
            raise ConfigError(
                f"The policy starts {name} at {start_rad:g}, and its range is {low_rad:.2f} to "
                f"{high_rad:.2f} rad. Check the joint order and the units, or else it is another "
                "robot's policy."
            )


class Actor:
    """Call `act` at `rate_hz`. `has_inferred` says whether that was one of the policy's steps."""

    has_inferred = True
    grip_n: float | None = None

    def __init__(self, policy: Policy, config: RobotConfig) -> None:
        self._policy, manifest = policy, policy.manifest
        self.rate_hz = manifest.rate_hz
        self.side = policy.side_in(config)
        self.columns = np.array([config.joint_names.index(name) for name in manifest.joints])
        self._model = model = ArmModel(config)
        check_start_pose(manifest, model)
        self._base_from_tool = model.base_from_tool[config.arm_index(self.side)]
        self._history = History(manifest.observation, policy.observe)
        self._size = policy.targets.size
        self._played_size = self._size * (manifest.action.chunk_steps or 1)
        self.observation = self.output = np.zeros(0)  # The network's latest input and output.
        self.reset()

    def reset(self) -> None:
        self._history.reset()
        self._policy.infer.reset()
        self._action, self._next = np.zeros(self._size), 0

    def sense(self, joints: JointReading, base_from_cube: Floats, base_from_goal: Floats) -> Senses:
        self._model.locate(joints.position_rad)
        return Senses(
            joints.position_rad[self.columns],
            joints.velocity_rad_s[self.columns],
            self._base_from_tool,
            base_from_cube,
            base_from_goal,
            self._action,
        )

    def act(self, senses: Senses) -> Floats:
        """The targets, the stiffnesses and the dampings, in one row."""
        return self._policy.targets.command(self._infer(senses), senses.position_rad)

    def _infer(self, senses: Senses) -> Floats:
        policy, first = self._policy, self._next
        self.observation = observation = self._history.push(policy.observe(senses))
        if not math.isfinite(observation.dot(observation)):
            raise RefusedError("The policy's observation is not finite.")
        if first == 0:
            self.output = output = policy.infer(observation)
            if not math.isfinite(output.dot(output)):
                raise RefusedError("The policy's output is not finite.")
        self._next = (first + self._size) % max(self._played_size, 1)
        self._action = policy.targets.clipped(self.output[first : first + self._size])
        return self._action

    def unusual_inputs(self) -> set[str]:
        """Those of the latest observation that are far from what training saw."""
        if not (usual := self._policy.manifest.usual_inputs):
            return set()
        outside = (self.observation < usual.low) | (self.observation > usual.high)
        return {self._policy.observe.labels[column] for column in self._history.columns[outside]}
