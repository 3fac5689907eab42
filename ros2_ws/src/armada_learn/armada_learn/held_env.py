"""What the environments of the cup, the scoop and the puck share."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Dict

from armada.arrays import Flags, Floats
from armada.policy.manifest import Contract
from armada.policy.observation import Senses
from armada.robot.config import load_config
from armada.robot.stations import HOLDING_SIDE
from armada.sim.props.station import prop_of
from armada.skills.actor import skill_of
from armada.skills.skill import TICK_S, Measured
from armada.tasks.held import HELD_TASKS
from armada_learn.held_arm import HeldArm
from armada_learn.seeded_env import SeededEnv, unbounded

_START_SCATTER_RAD, _VELOCITY_NOISE_RAD_S = 0.008, 0.01
_NO_POSE = np.eye(4)


class HeldEnv(SeededEnv, ABC):
    """The robot's own skill steers a simulated arm.

    With a `goal_size`, the contract's terms end in the measured and then the desired goal.
    """

    goal_size = 0

    def __init__(
        self, contract: Contract, num_envs: int, config: Path | str, training: bool, seed: int
    ) -> None:
        self.contract, self._training = contract, training
        self.task = HELD_TASKS[contract.task]
        self._config = self.task.staged(load_config(Path(config), HOLDING_SIDE))
        self.skill = skill_of(contract, self._config, num_envs)
        self._observe = contract.observer()
        self._ticks = round(1 / contract.rate_hz / TICK_S)
        self._limit = round(self.task.episode_s * contract.rate_hz)
        self._age = np.zeros(num_envs, int)
        observed: Space[Any] = unbounded(self._observe.size - 2 * self.goal_size)
        if self.goal_size:
            goal = unbounded(self.goal_size)
            goals = dict.fromkeys(("measured_goal", "achieved_goal", "desired_goal"), goal)
            observed = Dict(observation=observed, **goals)
        super().__init__(num_envs, observed, contract.action.size, seed)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._seed(seed)
        self.arm = HeldArm(self._config, self.contract.profile, self.num_envs, self._rng)
        self.prop: Any = prop_of(self.task.station, self.num_envs, TICK_S)
        self._force_n = np.zeros((self.num_envs, 3))
        self._restart(np.ones(self.num_envs, bool))
        if self._training:  # Staggered episodes keep every batch a mix of beginnings and ends.
            self._age = self._rng.integers(self._limit, size=self.num_envs)
        return self._look()

    def step(self, actions: Floats) -> tuple[Any, Floats, Flags, Flags, dict[str, Any]]:
        skill, arm = self.skill, self.arm
        skill.action = np.asarray(actions, float).clip(-1, 1)
        for _ in range(self._ticks):
            command = skill.command(self._measured)
            arm.step(command, np.vecmat(self._force_n, skill.steering.reference.jacobian[:, :3]))
            self._force_n = self.prop.step(arm.point_m, arm.up, skill.grip_n)
            self._measure()
            skill.track(self._measured)
            self._after_tick()
        self._age += 1
        observations, info = self._look()
        rewards, terminated = self._judge(observations)
        truncated = ~terminated & (self._age >= self._limit)
        if (done := terminated | truncated).any():
            ending = info | self.prop.outcome()
            ending["is_success"] = ending.pop("success")
            final = {"final_obs": observations, "final_info": ending}
            self._restart(done)
            observations, info = self._look()
            info |= final | {"_final_obs": done, "_final_info": done}
        return observations, rewards, terminated, truncated, info

    @abstractmethod
    def _judge(self, observations: Any) -> tuple[Floats, Flags]:
        """The step's rewards, and which episodes it terminates."""

    @abstractmethod
    def _truth(self) -> tuple[Floats, dict[str, Any]]:
        """The achieved goal, and `info`."""

    def _reading(self) -> tuple[Floats, Floats]:
        """As `Measured` has them."""
        return np.zeros((self.num_envs, 0)), np.zeros(self.num_envs)

    def _after_tick(self) -> None:
        return

    def _after_restock(self, rows: Flags) -> None:
        return

    def _measure(self) -> None:
        noise_rad_s = self._rng.normal(0, _VELOCITY_NOISE_RAD_S, (self.num_envs, 6))
        joints = self.arm.position_rad, self.arm.velocity_rad_s + noise_rad_s
        self._measured = Measured(*joints, *self._reading())

    def _restart(self, rows: Flags) -> None:
        count, rng = int(rows.sum()), self._rng
        position_rad = rng.normal(self.contract.start_rad, _START_SCATTER_RAD, (count, 6))
        point_m, up, _ = self.skill.steering.chain.locate(position_rad)
        self.arm.place(rows, position_rad, point_m, up)
        self.prop.restock(rows, rng, point_m, up)
        self.prop.goal[rows] = goals = self.task.draw_goals(rng, count)
        self._after_restock(rows)
        self._force_n[rows] = self._age[rows] = 0
        self._measure()
        self.skill.start(rows, self._measured, goals)

    def _look(self) -> tuple[Any, dict[str, Any]]:
        poses, skill = (_NO_POSE,) * 3, self.skill
        seen = self._observe(Senses(*self._measured[:2], *poses, skill.action, skill.terms()))
        achieved, info = self._truth()
        if not (size := self.goal_size):
            return seen, info
        parts = np.split(seen, [-2 * size, -size], axis=1)
        keys = "observation", "measured_goal", "desired_goal"
        return dict(zip(keys, parts, strict=True)) | {"achieved_goal": achieved}, info


class GoalEnv(HeldEnv):
    """Pays by the goals alone, and its episodes run their time."""

    @staticmethod
    @abstractmethod
    def compute_reward(achieved: Floats, desired: Floats, info: object = None) -> Floats: ...

    def _judge(self, observations: Any) -> tuple[Floats, Flags]:
        rewards = self.compute_reward(observations["achieved_goal"], observations["desired_goal"])
        return rewards, np.zeros(self.num_envs, bool)
