"""GOATS: training goals that move from easy ones to the desired ones, factor by factor."""

from collections import deque
from typing import Any

import numpy as np

from armada.arrays import Flags, Floats
from armada_learn.learners.environment import Environment
from armada_learn.learners.settings import GoalFactor, Sampling, Settings

_JUDGED_EPISODES = 50
_SURVEYED_EPISODES = 256


def interpolated(
    factor: GoalFactor, desired: Floats, progress: float, rng: np.random.Generator
) -> Floats:
    """Displacement interpolation: each goal slides from its own quantile of the easy box."""
    low, easy_low = np.asarray(factor.low, float), np.asarray(factor.easy_low, float)
    span = np.broadcast_to(np.asarray(factor.high, float) - low, desired.shape)
    quantiles = rng.random(desired.shape)
    np.divide(desired - low, span, out=quantiles, where=span > 0)
    easy = quantiles.clip(0, 1) * (np.asarray(factor.easy_high, float) - easy_low)
    return (1 - progress) * (easy_low + easy) + progress * desired


def mixed(factor: GoalFactor, desired: Floats, progress: float, rng: np.random.Generator) -> Floats:
    is_desired = rng.random((len(desired), 1)) < progress
    return np.where(is_desired, desired, interpolated(factor, desired, 0, rng))


def universal(factor: GoalFactor, desired: Floats, rng: np.random.Generator) -> Floats:
    low, high = np.minimum(factor.easy_low, factor.low), np.maximum(factor.easy_high, factor.high)
    return rng.uniform(low, high, desired.shape)


def surveyed_factor(env: Environment, seed: int) -> GoalFactor:
    """From the box of the goals that are achieved at the start, to that of the desired ones."""
    seeds = range(seed, seed + _SURVEYED_EPISODES, env.num_envs)
    states = np.vstack([env.reset(each) for each in seeds])
    easy, desired = states[:, env.layout.achieved], states[:, env.layout.desired]
    return GoalFactor(slice(None), easy.min(0), easy.max(0), desired.min(0), desired.max(0))


class GoalCurriculum:
    def __init__(
        self, env: Environment, sampling: Sampling, settings: Settings, rng: np.random.Generator
    ) -> None:
        self._env, self._sampling, self._settings, self._rng = env, sampling, settings, rng
        offered = env.offered("goal_factors")
        self._factors = (
            list(offered.values()) if offered else [surveyed_factor(env, int(rng.integers(2**31)))]
        )
        self._outcomes = deque[bool](maxlen=_JUDGED_EPISODES)
        self.progress = 0.0

    def draw(self, desired: Floats) -> Floats:
        """Training goals in place of the environment's own."""
        goals, rng = desired.copy(), self._rng
        for number, factor in enumerate(self._factors):
            own = desired[:, factor.columns]
            if self._sampling == "universal":
                goals[:, factor.columns] = universal(factor, own, rng)
            elif number == 0 or self._sampling == "adaptive":
                blend = mixed if number and self._settings.mixture else interpolated
                goals[:, factor.columns] = blend(factor, own, self.progress, rng)
        return goals

    def record(self, achieved: Floats, goals: Floats, run_share: float) -> Flags:
        """Takes the ends of some episodes, and returns which of them mastered their goals."""
        env, settings = self._env, self._settings
        judge = env.offered("is_mastered")
        mastered = (
            judge(achieved, goals)
            if judge
            else env.reward(achieved, goals) >= env.reward(goals, goals)
        )
        self._outcomes.extend(mastered)
        if len(self._outcomes) == _JUDGED_EPISODES and np.mean(self._outcomes) >= settings.mastery:
            self._outcomes.clear()
            self.progress += 1 / settings.stages
        self.progress = min(max(self.progress, run_share / settings.curriculum_share), 1.0)
        return mastered

    def state_dict(self) -> dict[str, Any]:
        return {"progress": self.progress}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.progress = state["progress"]
