"""Contrastive RL, with CRTR's repeated episodes and interaction-weighted resampling."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from armada.arrays import Flags, Floats
from armada.errors import ConfigError
from armada_learn.learners.actor import Actor, network
from armada_learn.learners.environment import Environment, Step
from armada_learn.learners.features import Features, tensor
from armada_learn.learners.replay import Indices, Replay
from armada_learn.learners.settings import Settings

_LEAST_SQUARE = 1e-6
_SURVEYED_ANCHORS = 4096


class Contacts:
    """How near the effector is to the object, and how much a future state counts for it."""

    def __init__(self, env: Environment, settings: Settings) -> None:
        self._achieved, self._floor = env.layout.achieved, settings.weight_floor
        self._column = settings.effector_column
        touching_m = settings.touching_m or env.offered("touching_m")
        self.are_known = bool(touching_m) and (env.reports_contacts or self._column is not None)
        self.threshold_m = settings.threshold * (touching_m or 0)
        self._sigma_m = settings.sigma * self.threshold_m
        goal_size = self._achieved.stop - self._achieved.start
        if (self._column or 0) + goal_size > env.layout.measured.stop:
            raise ConfigError(f"The observation of {env.name} ends before effector_column.")

    def distance_m(self, step: Step) -> Floats:
        if self._column is None:
            return step.info["contact_distance_m"]
        object_m = step.reached[:, self._achieved]
        effector_m = step.reached[:, self._column : self._column + object_m.shape[1]]
        return np.linalg.norm(effector_m - object_m, axis=1)

    def weights(self, distance_m: Floats) -> Floats:
        return self._floor + np.exp(-0.5 * ((distance_m - self.threshold_m) / self._sigma_m) ** 2)

    def is_near(self, distance_m: Floats) -> Flags:
        return np.abs(distance_m - self.threshold_m) < self._sigma_m


def energies(anchors: Tensor, goals: Tensor, energy: str) -> Tensor:
    """Of every anchor (row) with every goal (column)."""
    if energy == "dot":
        return anchors @ goals.T
    squares = anchors.square().sum(1, keepdim=True) + goals.square().sum(1)
    return squares.addmm_(anchors, goals.T, alpha=-2).clamp_(min=_LEAST_SQUARE).sqrt_().neg_()


def info_nce_gradients(
    anchors: Tensor, goals: Tensor, logits: Tensor, settings: Settings
) -> tuple[Tensor, Tensor]:
    """By each embedding, of mean(-logits[i, i] + LSE[i] + penalty * LSE[i] ** 2)."""
    shares = logits.softmax(1)
    log_sums = logits.amax(1, keepdim=True) - shares.amax(1, keepdim=True).log_()
    by_logits = shares.mul_(log_sums.mul_(2 * settings.logsumexp_penalty).add_(1))
    by_logits.diagonal().sub_(1)
    by_logits.div_(len(logits))
    if settings.energy == "dot":
        return by_logits @ goals, by_logits.T @ anchors
    pulls = by_logits.div_(logits)
    return (
        (anchors * pulls.sum(1, keepdim=True)).addmm_(pulls, goals, alpha=-1),
        (goals * pulls.sum(0)[:, None]).addmm_(pulls.T, anchors, alpha=-1),
    )


def info_nce(logits: Tensor) -> float:
    return (logits.logsumexp(1) - logits.diagonal()).mean().item()


class Contrastive:
    """No reward is used. The replay's weights decide whether positives favour contacts."""

    def __init__(
        self,
        env: Environment,
        features: Features,
        replay: Replay,
        settings: Settings,
        repeats: int,
        rng: np.random.Generator,
    ) -> None:
        self._layout, self._features, self._replay = env.layout, features, replay
        self._settings, self._repeats, self._rng = settings, repeats, rng
        self.contacts = Contacts(env, settings)
        self.actor = Actor(features, env.layout.actions, settings)
        desired = env.layout.desired
        self._of_anchors, self._of_goals = (
            network(settings, inputs, settings.embedding, 1, is_critic=True)
            for inputs in (
                len(features.goal_free) + env.layout.actions,
                desired.stop - desired.start,
            )
        )
        self.parts: dict[str, Any] = {"anchors": self._of_anchors, "goals": self._of_goals}
        self._updates, self._logits = 0, torch.zeros(settings.batch, settings.batch)

    def draw_anchors(self, batches: int) -> Indices:
        """Each batch has `repeats` neighbouring rows from each of its episodes."""
        size, replay = self._settings.batch, self._replay
        episodes = replay.draw(batches * math.ceil(size / self._repeats)).reshape(batches, -1)
        return replay.draw_within(episodes.repeat(self._repeats, 1)[:, :size].ravel())

    def update(self, times: int, rate_share: float) -> None:
        settings, layout, size = self._settings, self._layout, self._settings.batch
        indices = self.draw_anchors(times)
        drawn, positives = self._replay[indices], self._replay.draw_weighted(indices)
        futures = self._replay[positives].reached[:, layout.achieved]
        drawn.states[:, layout.desired] = futures
        seen = self._features(drawn.states)
        taken = self._anchor_inputs(seen, tensor(drawn.actions))
        # The actor also practises other rows' goals, as it will meet goals that it has not reached.
        is_shuffled = self._rng.random((times, size)) < settings.shuffled_goal_share
        rows = np.where(is_shuffled, self._rng.integers(size, size=(times, size)), np.arange(size))
        for number, part in enumerate(slice(at, at + size) for at in range(0, len(indices), size)):
            anchors = self._of_anchors(taken[part])[0].contiguous()
            goals = self._of_goals(seen[part, layout.desired])[0].contiguous()
            self._logits = energies(anchors, goals, settings.energy)
            by_anchors, by_goals = info_nce_gradients(anchors, goals, self._logits, settings)
            self._of_anchors.descend(by_anchors[None], settings.critic_rate * rate_share)
            self._of_goals.descend(by_goals[None], settings.critic_rate * rate_share)
            self._updates += 1
            if self._updates % settings.actor_every == 0:
                drawn.states[part, layout.desired] = futures[part][rows[number]]
                self._improve_actor(drawn.states[part], goals[rows[number]], rate_share)

    def embed(self, states: Floats, actions: Floats) -> tuple[Tensor, Tensor]:
        """Of each state with its action, and of its desired goal."""
        seen = self._features(states)
        anchors = self._of_anchors(self._anchor_inputs(seen, tensor(actions)))
        return anchors[0], self._of_goals(seen[:, self._layout.desired])[0]

    def figures(self) -> dict[str, float]:
        is_right = self._logits.argmax(1).cpu().numpy() == np.arange(len(self._logits))
        figures = {"info_nce": info_nce(self._logits), "accuracy": float(is_right.mean())}
        if self.contacts.are_known:
            replay = self._replay
            anchors = replay.draw(_SURVEYED_ANCHORS)
            for name, positives in (
                ("positives_near_contact", replay.draw_weighted(anchors)),
                ("unweighted_near_contact", replay.draw_geometric(anchors)),
            ):
                figures[name] = float(self.contacts.is_near(replay[positives].contact_m).mean())
        return figures

    def _anchor_inputs(self, seen: Tensor, actions: Tensor) -> Tensor:
        return torch.cat([seen.index_select(1, self._features.goal_free), actions], 1)

    def _improve_actor(self, states: Floats, goals: Tensor, rate_share: float) -> None:
        seen, by_anchors = self._features(states), goals
        anchors = self._of_anchors(self._anchor_inputs(seen, self.actor.sample(seen)[0]))[0]
        if self._settings.energy == "distance":
            by_anchors = torch.nn.functional.normalize(goals - anchors, dim=1)
        slopes = self._of_anchors.input_gradient(by_anchors[None])[:, -self._layout.actions :]
        self.actor.improve(slopes, self._settings.actor_rate * rate_share)
