"""The loop that every off-policy learner shares: act, store, update, and checkpoint."""

import sys
import time
from collections import defaultdict, deque
from pathlib import Path
from typing import Any

import numpy as np
import torch

from armada.arrays import Floats
from armada.errors import ConfigError
from armada_learn import run_folder
from armada_learn.learners.contrastive import Contrastive
from armada_learn.learners.environment import Environment, Step, finite_means
from armada_learn.learners.features import Features
from armada_learn.learners.goats import GoalCurriculum
from armada_learn.learners.replay import Replay, Transitions
from armada_learn.learners.sac import Sac
from armada_learn.learners.settings import ALGORITHMS, Algorithm, Settings

FORMAT_VERSION = 1
_CHECKPOINT_PERIOD_S, _CHECKPOINTS_PER_DRAWING = 60, 5
_REPORTED_EPISODES = 200
_UPDATES_AT_ONCE = 16  # They share one draw from the replay.
_FINAL_RATE_SHARE = 0.05
# A checkpoint cannot be continued with other values of these.
_FIXED = {"width", "depth", "layer_norm", "goal_gain", "embedding", "energy", "replay_steps"}


class Trainer:
    """Carries on from the checkpoint in `folder`, if there is one."""

    def __init__(
        self, env: Environment, algo: str, settings: Settings, seed: int, folder: Path
    ) -> None:
        torch.set_num_threads(1)
        self.env, self._settings, self._folder = env, settings, folder
        self._algorithm = algorithm = ALGORITHMS[algo]
        if algorithm != Algorithm() and not env.has_goals:
            raise ConfigError(f"{algo} needs goals, and {env.name} has none. Use --algo sac.")
        saved = run_folder.load_checkpoint(folder)
        self.steps, self.cpu_s = (saved.get(key, 0) if saved else 0 for key in ("steps", "cpu_s"))
        self._rng = rng = np.random.default_rng([seed, self.steps])
        torch.manual_seed(rng.integers(2**31))
        self.features = features = Features(env.layout, settings.goal_gain)
        self.replay = replay = Replay(
            env.layout, settings.replay_steps, env.num_envs, settings.discount, rng
        )
        repeats = settings.repeats if algorithm.repeats_episodes else 1
        self.learner = learner = (
            Contrastive(env, features, replay, settings, repeats, rng)
            if algorithm.is_contrastive
            else Sac(env, features, replay, settings, algorithm.relabels, rng)
        )
        self.contacts = None
        if isinstance(learner, Contrastive) and learner.contacts.are_known:
            self.contacts = learner.contacts
        if algorithm.weights_contacts and not self.contacts:
            raise ConfigError(
                f"{algo} needs contact distances, and {env.name} reports none. Give "
                "--set effector_column=COLUMN --set touching_m=METRES, or use --algo crtr."
            )
        self._parts: dict[str, Any] = {"actor": learner.actor, "inputs": features, "replay": replay}
        self._parts |= learner.parts
        self.curriculum = None
        if algorithm.goals != "desired":
            self.curriculum = GoalCurriculum(env, algorithm.goals, settings, rng)
            self._parts["curriculum"] = self.curriculum
        contract = env.offered("contract")
        self._identity = settings.model_dump(include=_FIXED) | {
            "format_version": FORMAT_VERSION,
            "task": env.name,
            "algo": algo,
            "seed": seed,
            "observation or action": str(env.layout),
            "robot": contract and contract.model_dump_json(exclude_none=True),
        }
        self._endings = defaultdict[str, deque[float]](lambda: deque(maxlen=_REPORTED_EPISODES))
        self._learning_settings = settings.model_dump(exclude={"eval_episodes"})
        self._trained_with = saved and saved.get("settings")
        run_folder.make_folder(folder)
        if saved:
            self._restore(saved)

    def train(self, total_steps: int) -> None:
        env, settings, desired = self.env, self._settings, self.env.layout.desired
        if self.steps >= total_steps and self._trained_with != self._learning_settings:
            raise ConfigError(
                f"{self._folder} has had its {self.steps:,} steps, with other settings. Give a "
                "larger --steps to carry on with these, or another --out."
            )
        # Held-out episodes have seeds from 2 ** 31 on.
        states = env.reset(int(self._rng.integers(2**30)))
        goals, returns = self._goals(states), np.zeros(env.num_envs)
        self._counted_s, saved_s = time.process_time(), time.monotonic()
        owed, checkpoints = 0.0, 0
        while self.steps < total_steps:
            if self.curriculum:
                states[:, desired] = goals
            actions = self._explore(states)
            step = env.step(actions)
            self.steps += env.num_envs
            if self.curriculum:
                step = self._for_goals(step, goals, self.steps / total_steps)
            self._store(states, actions, step)
            states, returns = step.states, returns + step.rewards
            if (done := step.done).any():
                for name, values in ({"return": returns} | step.info).items():
                    self._endings[name].extend(values[done].tolist())
                goals[done], returns[done] = self._goals(states[done]), 0
            if self.steps >= settings.random_steps and self.replay.count:
                owed += env.num_envs / settings.steps_per_update
            while owed >= _UPDATES_AT_ONCE:
                owed -= _UPDATES_AT_ONCE
                self.learner.update(_UPDATES_AT_ONCE, self._rate_share(total_steps))
            is_over = self.steps >= total_steps
            if is_over or time.monotonic() - saved_s > _CHECKPOINT_PERIOD_S:
                self._checkpoint(is_over or checkpoints % _CHECKPOINTS_PER_DRAWING == 0)
                saved_s, checkpoints = time.monotonic(), checkpoints + 1

    def _goals(self, states: Floats) -> Floats:
        desired = states[:, self.env.layout.desired]
        return self.curriculum.draw(desired) if self.curriculum else desired.copy()

    def _explore(self, states: Floats) -> Floats:
        self.features.observe(states)
        if self.steps < self._settings.random_steps:
            return self._rng.uniform(-1, 1, (len(states), self.env.layout.actions))
        return self.learner.actor.act(states, explore=True)

    def _for_goals(self, step: Step, goals: Floats, run_share: float) -> Step:
        """The step as it would have been had the environment asked for `goals`."""
        assert self.curriculum
        env, done = self.env, step.done
        achieved, asked = (step.reached[:, at] for at in (env.layout.achieved, env.layout.desired))
        rewards = step.rewards + env.reward(achieved, goals) - env.reward(achieved, asked)
        asked[:] = goals
        if done.any():
            mastered = self.curriculum.record(achieved[done], goals[done], run_share)
            self._endings["mastered"].extend(mastered.tolist())
        return step._replace(rewards=rewards)

    def _store(self, states: Floats, actions: Floats, step: Step) -> None:
        terminated, ones = step.terminated.astype(float), np.ones(len(states))
        if self._algorithm != Algorithm():  # Reaching one goal is no end for any other.
            terminated = terminated * np.logical_not(step.info.get("is_success", False))
        contact_m, weights = ones, ones
        if self.contacts:
            contact_m = self.contacts.distance_m(step)
            weights = self.contacts.weights(contact_m) if self._algorithm.weights_contacts else ones
        self.replay.add(
            Transitions(
                states, actions, step.reached, step.rewards, terminated, contact_m, weights
            ),
            step.done,
        )

    def _rate_share(self, total_steps: int) -> float:
        remaining, decay_share = 1 - self.steps / total_steps, self._settings.decay_share
        return max(min(remaining / decay_share, 1), _FINAL_RATE_SHARE) if decay_share else 1

    def _checkpoint(self, draws: bool) -> None:
        now_s = time.process_time()
        self.cpu_s, self._counted_s = self.cpu_s + now_s - self._counted_s, now_s
        content = {"identity": self._identity, "steps": self.steps, "cpu_s": self.cpu_s}
        content["settings"] = self._trained_with = self._learning_settings
        parts = {name: part.state_dict() for name, part in self._parts.items()}
        run_folder.save_checkpoint(self._folder, content | parts)
        figures = finite_means(self._endings)
        if self.curriculum:
            # The environment judged these against its own goals, which were not the ones pursued.
            figures = {name: figures[name] for name in ("return", "mastered") if name in figures}
            figures["curriculum"] = self.curriculum.progress
        if self.replay.count:
            figures |= self.learner.figures() | {"temperature": self.learner.actor.temperature}
        print(
            f"{self._folder.name}: {self.steps / 1e6:.2f} million steps,",
            f"{self.cpu_s / 60:.1f} core-minutes:",
            ", ".join(f"{name} {value:.3g}" for name, value in figures.items()),
            file=sys.stderr,
        )
        run_folder.extend_curve(self._folder, self.steps, figures)
        if draws:
            run_folder.draw_curve(self._folder)

    def _restore(self, saved: dict[str, Any]) -> None:
        for key, value in self._identity.items():
            if (found := saved.get("identity", {}).get(key)) != value:
                raise ConfigError(
                    f"{self._folder} holds a run with another {key} ({found!s:.60}). "
                    "Give another --out."
                )
        for name, part in self._parts.items():
            part.load_state_dict(saved[name])
        print(f"Resuming after {self.steps:,} steps.", file=sys.stderr)
