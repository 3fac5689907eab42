"""PPO from Stable-Baselines3, with a critic that sees the true state, and checkpoints."""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import create_mlp
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from armada.errors import ConfigError
from armada_learn import run_folder
from armada_learn.cube_env import CubeEnv
from armada_learn.learners.mlp import HAS_BFLOAT16
from armada_learn.sb3 import WithTruth

HORIZON = 32
_DISCOUNT = 0.985
_KL_BAND = (0.01, 0.025)
_UPDATES_PER_CHECKPOINT = 25
_WIDTHS = (256, 256, 128)


class _Networks(nn.Module):
    def __init__(self, policy_inputs: int, critic_inputs: int) -> None:
        super().__init__()
        self.policy_inputs = policy_inputs
        self.is_rough = False  # bfloat16, which is three times as fast where a CPU has it.
        self.latent_dim_pi = self.latent_dim_vf = _WIDTHS[-1]
        self.actor, self.critic = (
            nn.Sequential(*create_mlp(inputs, 0, list(_WIDTHS), nn.ELU))
            for inputs in (policy_inputs, critic_inputs)
        )

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(features), self.forward_critic(features)

    def forward_actor(self, features: torch.Tensor) -> torch.Tensor:
        return self._through(self.actor, features[:, : self.policy_inputs])

    def forward_critic(self, features: torch.Tensor) -> torch.Tensor:
        return self._through(self.critic, features)

    def _through(self, layers: nn.Module, features: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", enabled=self.is_rough):
            return layers(features).float()


class _AsymmetricPolicy(ActorCriticPolicy):
    def __init__(self, *args: Any, policy_inputs: int, **kwargs: Any) -> None:
        self.policy_inputs = policy_inputs
        super().__init__(*args, **kwargs)

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = _Networks(self.policy_inputs, self.features_dim)  # type: ignore[assignment]


class Trainer:
    """Carries on from the checkpoint in `run_dir`, if there is one."""

    def __init__(self, env: CubeEnv, run_dir: Path, seed: int) -> None:
        torch.set_num_threads(1)
        self.env = env
        self.batch = WithTruth(env)
        self.normaliser = VecNormalize(self.batch, gamma=_DISCOUNT)
        self._learning_rate = 1e-3
        self._folder = run_dir
        self.ppo = PPO(
            _AsymmetricPolicy,
            self.normaliser,
            learning_rate=lambda _: self._learning_rate,
            n_steps=HORIZON,
            batch_size=HORIZON * env.num_envs // 4,
            n_epochs=4,
            gamma=_DISCOUNT,
            gae_lambda=0.92,
            ent_coef=0.001,
            max_grad_norm=1.0,
            stats_window_size=2000,
            policy_kwargs={"policy_inputs": self.batch.policy_inputs, "log_std_init": np.log(0.5)},
            seed=seed,
            device="cpu",
        )
        self.ppo.set_logger(Logger(folder=None, output_formats=[]))
        run_folder.make_folder(run_dir)
        if saved := run_folder.load_checkpoint(run_dir):
            self._restore(saved)
            print(f"Resuming after {self.ppo.num_timesteps:,} steps.", file=sys.stderr)

    def train(self, total_steps: int) -> None:
        updates, started_s = 0, time.process_time()
        networks: Any = self.ppo.policy.mlp_extractor
        networks.is_rough = HAS_BFLOAT16
        while self.ppo.num_timesteps < total_steps:
            self.ppo.learn(1, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
            self._adapt_learning_rate(1 - self.ppo.num_timesteps / total_steps)
            updates += 1
            if updates % _UPDATES_PER_CHECKPOINT == 0 or self.ppo.num_timesteps >= total_steps:
                self._save()
                self._report(time.process_time() - started_s)
        networks.is_rough = False

    @property
    def success_rate(self) -> float:
        """Of the latest training episodes, which include exploration noise."""
        return float(np.mean(self.ppo.ep_success_buffer or [0]))

    def _adapt_learning_rate(self, remaining: float) -> None:
        kl = self.ppo.logger.name_to_value["train/approx_kl"]
        factor = 1.2 if kl < _KL_BAND[0] else 1 / 1.2 if kl > _KL_BAND[1] else 1.0
        # The ceiling falls towards the end, so that the last policy is not a noisy one.
        ceiling = 5e-5 + 2e-3 * max(remaining, 0)
        self._learning_rate = float(np.clip(self._learning_rate * factor, 2e-5, ceiling))

    def _report(self, cpu_s: float) -> None:
        steps, ladders = self.ppo.num_timesteps, self.env.ladders
        print(
            f"{steps / 1e6:6.2f} million steps, {cpu_s / 60:5.1f} core-minutes, "
            f"{self.success_rate:4.0%} of training episodes end at the goal",
            *(
                f"| {name} {each.value:g}: {each.success_rate:.0%}"
                for name, each in ladders.items()
            ),
            file=sys.stderr,
        )
        rungs = {name: each.value for name, each in ladders.items()}
        run_folder.extend_curve(self._folder, steps, {"success_rate": self.success_rate} | rungs)
        run_folder.draw_curve(self._folder)

    def _statistics(self) -> dict[str, Any]:
        return {"observations": self.normaliser.obs_rms, "returns": self.normaliser.ret_rms}

    def _save(self) -> None:
        content = {
            "parameters": self.ppo.get_parameters(),
            "contract": self.env.contract.model_dump_json(exclude_none=True),
            "steps": self.ppo.num_timesteps,
            "learning_rate": self._learning_rate,
            "rungs": {name: ladder.rung for name, ladder in self.env.ladders.items()},
        }
        for name, statistics in self._statistics().items():
            content[name] = {key: torch.tensor(value) for key, value in vars(statistics).items()}
        run_folder.save_checkpoint(self._folder, content)

    def _restore(self, content: dict[str, Any]) -> None:
        if content.get("contract") != self.env.contract.model_dump_json(exclude_none=True):
            raise ConfigError(
                f"{self._folder} is from another task, preset or robot. Give another --out."
            )
        self.ppo.set_parameters(content["parameters"])
        self.ppo.num_timesteps, self._learning_rate = content["steps"], content["learning_rate"]
        for name, rung in content["rungs"].items():
            self.env.ladders[name].rung = rung
        for name, statistics in self._statistics().items():
            vars(statistics).update({key: value.numpy() for key, value in content[name].items()})
