"""Any Gymnasium environment as a batch whose states are flat rows and whose actions are +-1."""

import itertools
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from armada.arrays import Flags, Floats
from armada.errors import ConfigError

_GOAL_KEYS = {"observation", "achieved_goal", "desired_goal"}


class Layout(NamedTuple):
    """The columns of a state. The actor sees those up to the end of `desired`."""

    measured: slice
    desired: slice
    achieved: slice  # The same as `measured` where the environment does not tell them apart.
    size: int
    actions: int


class Step(NamedTuple):
    """Where an episode ended, `reached` and `info` are its last, and `states` the next's first."""

    reached: Floats
    rewards: Floats
    terminated: Flags
    done: Flags
    info: dict[str, Any]
    states: Floats


class Environment:
    def __init__(
        self, env_id: str, num_envs: int, seed: int, training: bool, config: Path | None = None
    ) -> None:
        self.name, self.num_envs = env_id, num_envs
        self.batch = _make(env_id, num_envs, seed, training, config)
        self._source = self.batch.envs[0] if isinstance(self.batch, SyncVectorEnv) else self.batch
        space, actions = self.batch.single_observation_space, self.batch.single_action_space
        self.has_goals = isinstance(space, Dict) and set(space) >= _GOAL_KEYS
        if not (isinstance(actions, Box) and actions.is_bounded() and len(actions.shape) == 1):
            raise ConfigError(f"{env_id} has the actions {actions}. Learners need a bounded Box.")
        if not (self.has_goals or (isinstance(space, Box) and len(space.shape) == 1)):
            raise ConfigError(
                f"{env_id} observes {space}. Learners need a flat Box, or a Dict with "
                f"{', '.join(sorted(_GOAL_KEYS))}."
            )
        self.action_middle = (actions.high + actions.low) / 2
        self.action_reach = (actions.high - actions.low) / 2
        observations, info = self.batch.reset(seed=seed)
        self.reports_contacts = "contact_distance_m" in info
        self.states = self._rows(observations, info)
        seen, goal = (
            (observations[key].shape[1] for key in ("observation", "desired_goal"))
            if self.has_goals
            else (observations.shape[1], 0)
        )
        measured, desired, achieved = itertools.starmap(
            slice, itertools.pairwise(seen + goal * count for count in range(4))
        )
        if not (self.has_goals and "measured_goal" in observations):
            achieved = measured
        self.layout = Layout(measured, desired, achieved, self.states.shape[1], actions.shape[0])

    def offered(self, name: str) -> Any:
        """One of the environment's optional attributes, or None."""
        return getattr(self._source.unwrapped, name, None)

    def reward(self, achieved: Floats, desired: Floats) -> Floats:
        return np.asarray(self.offered("compute_reward")(achieved, desired, {}), np.float32)

    def reset(self, seed: int) -> Floats:
        self.states = self._rows(*self.batch.reset(seed=seed))
        return self.states

    def step(self, actions: Floats) -> Step:
        observations, rewards, terminated, truncated, info = self.batch.step(
            self.action_middle + self.action_reach * actions
        )
        self.states = self._rows(observations, info)
        reached, done = self.states.copy(), terminated | truncated
        figures = _figures(info)
        if done.any():
            ending, last = info["final_info"], info["final_obs"]
            if getattr(last, "dtype", None) == np.dtype(object):  # As Gymnasium's own batches do.
                last = [last[row if ended else done.argmax()] for row, ended in enumerate(done)]
                if self.has_goals:
                    last = {key: [each[key] for each in last] for key in last[0]}
            reached[done] = self._rows(last, ending)[done]
            for key, values in _figures(ending).items():
                figures[key] = np.where(done, values, figures.get(key, 0))
        return Step(reached, rewards, terminated, done, figures, self.states)

    def _rows(self, observations: Any, info: Mapping[str, Any]) -> Floats:
        parts = [observations]
        if self.has_goals:
            keys = ["observation", "achieved_goal", "desired_goal"]
            if "measured_goal" in observations:
                keys = ["observation", "measured_goal", "desired_goal", "achieved_goal"]
            parts = [observations[key] for key in keys]
        if "truth" in info:
            parts.append(info["truth"])
        rows: Any = np.concatenate(parts, axis=1, dtype=np.float32)
        if not np.isfinite(rows).all():
            raise ConfigError(f"{self.name} gave an observation that is not finite. Correct it.")
        return rows


def finite_means(figures: Mapping[str, Iterable[float]]) -> dict[str, float]:
    """An episode may give NaN for a figure that it does not have, such as a time of arrival."""
    finite = {name: list(filter(math.isfinite, values)) for name, values in figures.items()}
    return {name: float(np.mean(values)) for name, values in finite.items() if values}


def _figures(info: Mapping[str, Any]) -> dict[str, Floats]:
    """The entries that are one number for each row."""
    figures = {}
    for key, values in info.items():
        if isinstance(values, np.ndarray) and values.ndim == 1 and not key.startswith("_"):
            if values.dtype.kind in "biuf":
                figures[key] = values
            elif any(isinstance(each, np.bool_) for each in values):  # Gymnasium boxes these.
                figures[key] = values.astype(bool)
    return figures


def _make(env_id: str, num_envs: int, seed: int, training: bool, config: Path | None) -> Any:
    try:
        if env_id.startswith("armada/"):
            robot: dict[str, Any] = {"config": config} if config else {}
            return gymnasium.make_vec(env_id, num_envs, training=training, seed=seed, **robot)
        makers = [lambda: gymnasium.make(env_id, disable_env_checker=True)] * num_envs
        return SyncVectorEnv(makers, autoreset_mode=AutoresetMode.SAME_STEP)
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        raise ConfigError(
            f"Cannot make the environment {env_id}: {error} Name one of armada's tasks, or give "
            "a Gymnasium id, as module:Name-v0 if an installed module registers it."
        ) from None
