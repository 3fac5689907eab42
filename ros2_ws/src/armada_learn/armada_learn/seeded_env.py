"""What all the batched environments share."""

from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from armada.arrays import Floats


def unbounded(size: int) -> Any:
    return Box(-np.inf, np.inf, (size,), np.float64)


class SeededEnv(VectorEnv[Any, Floats, Any]):
    """Actions lie between -1 and 1. An episode that ends restarts within the same step."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(self, num_envs: int, observed: Space[Any], action_size: int, seed: int) -> None:
        self.num_envs = num_envs
        self.single_observation_space = observed
        self.single_action_space = Box(-1, 1, (action_size,))
        self.observation_space = batch_space(observed, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._seed(seed)

    def _seed(self, seed: int) -> None:
        # Evaluations draw from the plain seed, so no seed makes the two streams meet.
        self._rng = np.random.default_rng([seed, *b"training"])
