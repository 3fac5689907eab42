"""Striking the puck to a goal, as a batched goal-conditioned environment."""

from pathlib import Path
from typing import Any

import numpy as np

from armada.arrays import Flags, Floats
from armada.robot.config import SHIPPED_CONFIG
from armada.sim.props.puck import TOUCHING_M, Puck
from armada.skills.skill import TICK_S
from armada.tasks.held import PUCK_TOLERANCE_M
from armada_learn.held_contracts import puck_contract
from armada_learn.held_env import GoalEnv

# The tracker: how often a tick brings a sighting, how old that is, and how far off.
_SIGHTING_SHARE, _SIGHTING_TICKS, _SIGHTING_NOISE_M = 0.3, (2, 7), 0.001


class PuckEnv(GoalEnv):
    """A goal is the puck's x and y. Success is to have passed it."""

    goal_size = 2
    prop: Puck
    touching_m = TOUCHING_M
    training_defaults = {  # noqa: RUF012
        "algo": "iwr",
        "steps": 3_600_000,
        "num_envs": 256,
        "steps_per_update": 16,
        "batch": 256,
        "discount": 0.985,
        "random_steps": 30_000,
    }

    def __init__(
        self,
        num_envs: int,
        config: Path | str = SHIPPED_CONFIG,
        training: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__(puck_contract(), num_envs, config, training, seed)
        self._recent_m = np.zeros((_SIGHTING_TICKS[1], num_envs, 2))  # Newest first.
        self._seen_m, self._seen_age_s = np.zeros((num_envs, 2)), np.zeros(num_envs)

    @staticmethod
    def compute_reward(achieved: Floats, desired: Floats, info: object = None) -> Floats:
        return (np.linalg.norm(achieved - desired, axis=-1) <= PUCK_TOLERANCE_M) - 1.0

    def _truth(self) -> tuple[Floats, dict[str, Any]]:
        puck = self.prop
        distance_m = np.linalg.norm(puck.puck_m - puck.point_m[:, :2], axis=1)
        return puck.puck_m.copy(), {"contact_distance_m": distance_m}

    def _reading(self) -> tuple[Floats, Floats]:
        return self._seen_m, self._seen_age_s

    def _after_tick(self) -> None:
        rng, count = self._rng, self.num_envs
        self._recent_m[1:], self._recent_m[0] = self._recent_m[:-1], self.prop.puck_m
        ticks = rng.integers(*_SIGHTING_TICKS, count)
        seen_m = rng.normal(self._recent_m[ticks, np.arange(count)], _SIGHTING_NOISE_M)
        age_s = (ticks + 1) * TICK_S  # It is read in the next tick.
        is_new = (rng.random(count) < _SIGHTING_SHARE) & (age_s < self._seen_age_s + TICK_S)
        self._seen_m = np.where(is_new[:, None], seen_m, self._seen_m)
        self._seen_age_s = np.where(is_new, age_s, self._seen_age_s + TICK_S)

    def _after_restock(self, rows: Flags) -> None:
        self._recent_m[:, rows] = self._seen_m[rows] = self.prop.puck_m[rows]
        self._seen_age_s[rows] = _SIGHTING_TICKS[1] * TICK_S
