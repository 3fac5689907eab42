"""Soft actor-critic, with n-step returns or with hindsight relabelling."""

from typing import Any, NamedTuple

import numpy as np
import torch

from armada.arrays import Floats
from armada_learn.learners.actor import Actor, network
from armada_learn.learners.environment import Environment
from armada_learn.learners.features import Features, tensor
from armada_learn.learners.replay import Replay
from armada_learn.learners.settings import Settings


class Batch(NamedTuple):
    """The target is `returns` + `carried` * the value of `reached`."""

    states: Floats
    actions: Floats
    reached: Floats
    returns: Floats
    carried: Floats


def n_step_batch(replay: Replay, count: int, settings: Settings) -> Batch:
    indices = replay.draw(count)
    last = np.minimum(indices + settings.n_step - 1, replay.span(indices)[1])
    first = replay[indices]
    end = first if settings.n_step == 1 else replay[last]
    returns = first.rewards.copy()
    for ahead in range(1, settings.n_step):
        rewards = replay[indices + ahead].rewards
        returns += settings.discount**ahead * rewards * (indices + ahead <= last)
    carried = settings.discount ** (last - indices + 1) * (1 - end.terminated)
    return Batch(first.states, first.actions, end.reached, returns, carried)


def hindsight_batch(
    replay: Replay, count: int, settings: Settings, env: Environment, rng: np.random.Generator
) -> Batch:
    """Whatever a reward holds beyond `compute_reward`, such as a cost of effort, is kept."""
    indices, layout = replay.draw(count), env.layout
    drawn, later = replay[indices], replay[replay.draw_later(indices)]
    achieved, desired = drawn.reached[:, layout.achieved], drawn.states[:, layout.desired]
    is_relabelled = rng.random((count, 1)) < settings.relabel_share
    goals = np.where(is_relabelled, later.reached[:, layout.achieved], desired)
    for_goals, rest = env.reward(achieved, goals), drawn.rewards - env.reward(achieved, desired)
    drawn.states[:, layout.desired] = drawn.reached[:, layout.desired] = goals
    # A failure lasts for ever. Otherwise ending the episode would be a way out of the penalties.
    returns = rest + for_goals / (1 - settings.discount * drawn.terminated)
    carried = settings.discount * (1 - drawn.terminated)
    return Batch(drawn.states, drawn.actions, drawn.reached, returns, carried)


class Sac:
    def __init__(
        self,
        env: Environment,
        features: Features,
        replay: Replay,
        settings: Settings,
        relabels: bool,
        rng: np.random.Generator,
    ) -> None:
        self._env, self._features, self._replay = env, features, replay
        self._settings, self._relabels, self._rng = settings, relabels, rng
        self.actor = Actor(features, env.layout.actions, settings)
        self.critics, self._targets = (
            network(settings, features.size + env.layout.actions, 1, 2, is_critic=True)
            for _ in range(2)
        )
        self._targets.follow(self.critics, 1)
        self.parts: dict[str, Any] = {"critics": self.critics, "targets": self._targets}
        self._updates, self._value = 0, torch.zeros(1)
        self._least_reward = self._most_reward = 0.0

    def update(self, times: int, rate_share: float) -> None:
        settings, actor, critics = self._settings, self.actor, self.critics
        batch = self._draw(times * settings.batch)
        bounds = [
            reward / (1 - settings.discount) for reward in (self._least_reward, self._most_reward)
        ]
        seen = self._features(batch.states)
        taken, reached = torch.cat([seen, tensor(batch.actions)], 1), self._features(batch.reached)
        columns = seen, taken, reached, tensor(batch.returns), tensor(batch.carried)
        for seen, taken, reached, returns, carried in zip(
            *(each.split(settings.batch) for each in columns), strict=True
        ):
            actions, log_density = actor.sample(reached)
            values = self._targets(torch.cat([reached, actions], 1)).amin(0)[:, 0]
            self._value = returns.addcmul(
                carried, values.sub_(log_density, alpha=actor.temperature)
            )
            if self._relabels and settings.clip_targets:
                self._value.clamp_(*bounds)
            errors = critics(taken).sub_(self._value[:, None]).div_(settings.batch)
            critics.descend(errors, settings.critic_rate * rate_share)
            self._targets.follow(critics, settings.target_rate)
            self._updates += 1
            if self._updates % settings.actor_every == 0:
                values = critics(torch.cat([seen, actor.sample(seen)[0]], 1))
                is_lower = (values[0] <= values[1]).float()
                slopes = critics.input_gradient(torch.stack([is_lower, 1 - is_lower]))
                actor.improve(slopes[:, self._features.size :], settings.actor_rate * rate_share)

    def figures(self) -> dict[str, float]:
        return {"value": self._value.mean().item()}

    def _draw(self, count: int) -> Batch:
        if not self._relabels:
            return n_step_batch(self._replay, count, self._settings)
        batch = hindsight_batch(self._replay, count, self._settings, self._env, self._rng)
        rewards = batch.returns * np.where(batch.carried, 1, 1 - self._settings.discount)
        self._least_reward = min(self._least_reward, float(rewards.min()))
        self._most_reward = max(self._most_reward, float(rewards.max()))
        return batch
