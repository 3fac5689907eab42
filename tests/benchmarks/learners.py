"""CPU time of one update: these learners against Stable-Baselines3's, at equal sizes and counts."""

import sys
import time
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

if not find_spec("stable_baselines3"):
    print("Skipped: this needs the learn extra (make setup-learn).")
    sys.exit()

from stable_baselines3 import SAC, HerReplayBuffer

from armada_learn.learners.environment import Environment
from armada_learn.learners.settings import Settings
from armada_learn.learners.trainer import Trainer

STORED_STEPS, UPDATES, ROUNDS = 1024, 16, 10


class Noise(gymnasium.Env):
    """As large as the robot's tasks."""

    observation_space = Dict(
        observation=Box(-1, 1, (30,)), achieved_goal=Box(-1, 1, (3,)), desired_goal=Box(-1, 1, (3,))
    )
    action_space = Box(-1, 1, (4,))

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), -1.0, False, False, {}

    def compute_reward(self, achieved, desired, info):
        return (np.linalg.norm(achieved - desired, axis=-1) < 0.1) - 1.0


def milliseconds(update):
    update()
    started_s = time.process_time()
    for _ in range(ROUNDS):
        update()
    return (time.process_time() - started_s) / ROUNDS / UPDATES * 1e3


def ours(algo, **options):
    with TemporaryDirectory() as folder:
        env = Environment("Noise-v0", 8, 0, True)
        trainer = Trainer(env, algo, Settings(**options), 0, Path(folder))
        trainer.train(STORED_STEPS)
    return milliseconds(lambda: trainer.learner.update(UPDATES, 1))


def library(algo, width, batch):
    model = SAC(
        "MultiInputPolicy",
        gymnasium.make("Noise-v0"),
        buffer_size=2 * STORED_STEPS,
        learning_starts=STORED_STEPS,
        replay_buffer_class=HerReplayBuffer if algo == "sac-her" else None,
        policy_kwargs={"net_arch": [width, width]},
        device="cpu",
    ).learn(STORED_STEPS)
    return milliseconds(lambda: model.train(UPDATES, batch))


gymnasium.register("Noise-v0", Noise, max_episode_steps=50)
print("Milliseconds an update. Equal: no LayerNorm, and an actor update with each critic update.")
for sizes in ({"width": 128, "batch": 128}, {"width": 256, "batch": 256}):
    equal = sizes | {"layer_norm": False, "actor_every": 1}
    for algo in ("sac", "sac-her"):
        print(
            f"{algo} {sizes}: equal in float32 {ours(algo, **equal, bfloat16=False):.2f}, "
            f"equal {ours(algo, **equal):.2f}, default {ours(algo, **sizes):.2f}, "
            f"Stable-Baselines3 {library(algo, **sizes):.2f}"
        )
    print(f"crtr {sizes}: default {ours('crtr', **sizes):.2f}")
