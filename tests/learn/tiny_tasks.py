"""Planar tasks that a learner solves in seconds. Importing this registers them."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict
from gymnasium.vector import AutoresetMode, VectorEnv

RADIUS = 0.15
EPISODE_STEPS = 20


def reward(achieved, desired, info):
    return (np.linalg.norm(achieved - desired, axis=-1) < RADIUS) - 1.0


def goal_space(*keys):
    return Dict({key: Box(-np.inf, np.inf, (2,), float) for key in keys})


class Reach(VectorEnv):
    """A point goes to a goal. It passes a post at the origin, which counts as a contact."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012
    single_observation_space = goal_space(
        "observation", "achieved_goal", "measured_goal", "desired_goal"
    )
    single_action_space = Box(-1, 1, (2,))
    compute_reward = staticmethod(reward)
    touching_m = 0.2
    training_defaults = {  # noqa: RUF012
        "algo": "sac-her",
        "steps": 12_000,
        "random_steps": 1000,
        "steps_per_update": 12,
        "batch": 64,
        "width": 32,
        "embedding": 8,
        "discount": 0.9,
        "actor_every": 1,
        "actor_rate": 3e-3,
        "critic_rate": 3e-3,
        "target_rate": 0.05,
        "eval_episodes": 100,
        "bfloat16": False,
    }

    def __init__(self, num_envs, training, seed, is_dense=False):
        self.num_envs, self._is_dense = num_envs, is_dense

    def reset(self, *, seed=None, options=None):
        self._rng = np.random.default_rng(seed)
        return self._restart()

    def step(self, actions):
        self._point = (self._point + 0.2 * actions).clip(-1, 1)
        self._age += 1
        observations, info = self._look()
        rewards = reward(self._point, self._goal, info)
        ending = info | {"is_success": rewards == 0}
        if self._is_dense:
            rewards = -np.linalg.norm(self._point - self._goal, axis=1)
        done = np.full(self.num_envs, self._age == EPISODE_STEPS)
        if done.any():
            final = {"final_obs": observations, "final_info": ending, "_final_obs": done}
            observations, info = self._restart()
            info |= final
        return observations, rewards, np.zeros_like(done), done, info

    def _restart(self):
        self._point, self._goal = self._rng.uniform(-0.9, 0.9, (2, self.num_envs, 2))
        self._age = 0
        return self._look()

    def _look(self):
        measured = self._point + self._rng.normal(0, 0.01, self._point.shape)
        observations = {
            "observation": np.full_like(measured, self._age / EPISODE_STEPS),
            "achieved_goal": self._point,
            "measured_goal": measured,
            "desired_goal": self._goal,
        }
        distance_m = np.linalg.norm(self._point, axis=1)
        return observations, {"truth": self._point**2, "contact_distance_m": distance_m}


class OutsideReach(gymnasium.Env):
    """As other packages write theirs: single, with its own action range, and ending on success."""

    observation_space = goal_space("observation", "achieved_goal", "desired_goal")
    action_space = Box(0, 4, (2,))
    compute_reward = staticmethod(reward)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._point = self.np_random.uniform(-0.1, 0.1, 2)
        self._goal = self.np_random.uniform(0.5, 0.9, 2)
        return self._look(), {}

    def step(self, action):
        self._point = (self._point + 0.1 * (action - 2)).clip(-1, 1)
        earned = reward(self._point, self._goal, {})
        return self._look(), earned, earned == 0, False, {"is_success": earned == 0}

    def _look(self):
        point = self._point
        return {"observation": point, "achieved_goal": point, "desired_goal": self._goal}


gymnasium.register("armada/TinyReach-v0", vector_entry_point=Reach)
gymnasium.register("armada/TinyDense-v0", vector_entry_point=Reach, kwargs={"is_dense": True})
gymnasium.register("OutsideReach-v0", OutsideReach, max_episode_steps=EPISODE_STEPS)
