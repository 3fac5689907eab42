"""A policy that acts through a skill, on one real arm."""

from typing import NamedTuple

import numpy as np

from armada.arrays import Floats
from armada.control.commands import DAMPING, EFFORT, POSITION, STIFFNESS, VELOCITY
from armada.errors import ConfigError
from armada.policy.actor import Actor
from armada.policy.folder import Policy
from armada.policy.manifest import Contract
from armada.policy.observation import Senses
from armada.robot.config import RobotConfig
from armada.skills.carry import Carry
from armada.skills.jog import Scoop, Strike
from armada.skills.skill import Measured, Skill
from armada.skills.steering import RATE_HZ
from armada.tasks.held import HELD_TASKS

_THE_ARM = np.ones(1, bool)


class Reading(NamedTuple):
    """What a skill is told beyond the joints: the scale's weight, or the puck's x and y."""

    values: Floats
    age_s: float


def skill_of(contract: Contract, config: RobotConfig, count: int) -> Skill:
    config = HELD_TASKS[contract.task].staged(config)
    return {"cup": Carry, "puck": Strike}.get(contract.task, Scoop)(contract, config, count)


def actor_of(policy: Policy, config: RobotConfig) -> Actor:
    return (SkillActor if policy.manifest.task in HELD_TASKS else Actor)(policy, config)


class SkillActor(Actor):
    """Its rows of commands also have the joints' velocities and efforts."""

    def __init__(self, policy: Policy, config: RobotConfig) -> None:
        super().__init__(policy, config)
        if (np.diff(self.columns) != 1).any():
            raise ConfigError("A skill's joints run from shoulder to wrist. Put them in order.")
        self._skill = skill_of(policy.manifest, config, 1)
        self.rate_hz, self._ticks_a_step = RATE_HZ, round(RATE_HZ / policy.manifest.rate_hz)
        self.grip_n = float(self._skill.grip_n[0])

    def reset(self) -> None:
        super().reset()
        self._ticks = 0

    def add_skill_terms(self, senses: Senses, reading: Reading, goal_amount: float) -> None:
        """Call this before each `act`."""
        skill, rows = self._skill, (senses.position_rad, senses.velocity_rad_s, *reading)
        self._measured = measured = Measured(*(np.array([row]) for row in rows))
        if self._ticks:
            skill.track(measured)
        else:
            skill.start(_THE_ARM, measured, np.append(senses.base_from_goal[:3, 3], goal_amount))
        senses.skill.update((name, rows[0]) for name, rows in skill.terms().items())

    def act(self, senses: Senses) -> Floats:
        self.has_inferred = self._ticks % self._ticks_a_step == 0
        if self.has_inferred:
            self._skill.action[0] = self._infer(senses)
        self._ticks += 1
        (command,) = self._skill.command(self._measured)
        self.grip_n = float(self._skill.grip_n[0])
        return command[[POSITION, STIFFNESS, DAMPING, VELOCITY, EFFORT]].ravel()
