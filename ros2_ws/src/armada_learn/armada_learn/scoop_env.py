"""Scooping a requested amount, as a batched goal-conditioned environment."""

from pathlib import Path
from typing import Any

import numpy as np

from armada.arrays import Flags, Floats
from armada.robot.config import SHIPPED_CONFIG
from armada.sim.props.water import DEPTH_M, Water
from armada.tasks.held import SCOOP_AMOUNTS, SCOOP_TOLERANCE_M
from armada_learn.held_contracts import scoop_contract
from armada_learn.held_env import GoalEnv
from armada_learn.learners.settings import GoalFactor

_LEFT_OVER_SHARE = 0.1  # Of training episodes, those that begin with water in the scoop.
_UNDER_WATER_M = (0.39, -0.14, 0.558), (0.43, -0.06, 0.57)
_MASTERED_AMOUNT = 0.2


class ScoopEnv(GoalEnv):
    """A goal is the position of the rim's centre, and the share of the scoop that is full."""

    goal_size = 4
    prop: Water
    training_defaults = {  # noqa: RUF012
        "algo": "goats",
        "steps": 700_000,
        "num_envs": 128,
        "steps_per_update": 8,
        "batch": 256,
        "discount": 0.985,  # With 0.96, a dip costs more than an empty scoop does at 40 %.
        "random_steps": 15_000,
    }

    def __init__(
        self,
        task: str,
        num_envs: int,
        config: Path | str = SHIPPED_CONFIG,
        training: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__(scoop_contract(task), num_envs, config, training, seed)
        self.goal_factors = {
            "position": GoalFactor(slice(0, 3), *_UNDER_WATER_M, self.task.low_m, self.task.high_m),
            "amount": GoalFactor(slice(3, 4), 1.0, 1.0, *SCOOP_AMOUNTS),
        }

    @staticmethod
    def compute_reward(achieved: Floats, desired: Floats, info: object = None) -> Floats:
        """Position is left sparse: a distance would pull the scoop away from the water."""
        miss = achieved - desired
        is_there = np.vecdot(miss[..., :3], miss[..., :3]) <= SCOOP_TOLERANCE_M**2
        return is_there * (1 - np.abs(miss[..., 3])) - 1

    def is_mastered(self, achieved: Floats, desired: Floats) -> Flags:
        return self.compute_reward(achieved, desired) > -_MASTERED_AMOUNT

    def _truth(self) -> tuple[Floats, dict[str, Any]]:
        water = self.prop
        truth = np.column_stack([water.surface_m, water.discharge])
        return np.column_stack([water.point_m, water.amount]), {"truth": truth}

    def _reading(self) -> tuple[Floats, Floats]:
        return self.prop.scale_kg[:, None], np.zeros(self.num_envs)

    def _after_restock(self, rows: Flags) -> None:
        if self._training:
            rows = rows & (self._rng.random(self.num_envs) < _LEFT_OVER_SHARE)
            count = int(rows.sum())
            self.prop.fill(rows, self._rng.uniform(*DEPTH_M, count), self._rng.random(count))
