"""Whole episodes, end to end in one ring of rows."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from armada.arrays import Flags, Floats
from armada_learn.learners.environment import Layout

Indices = NDArray[np.int64]
_LONGEST_EPISODE = 1000  # A longer one is stored in pieces.


class Transitions(NamedTuple):
    """`weights` and `contact_m` are those of the state that was reached."""

    states: Floats
    actions: Floats
    reached: Floats
    rewards: Floats
    terminated: Floats
    contact_m: Floats
    weights: Floats


class Replay:
    """An index counts every transition ever stored, so an episode's indices are consecutive."""

    def __init__(
        self, layout: Layout, capacity: int, lanes: int, discount: float, rng: np.random.Generator
    ) -> None:
        self._capacity, self._discount, self._rng = capacity, discount, rng
        self._splits = np.cumsum([layout.size, layout.actions, layout.size]).tolist()
        width = self._splits[-1] + 4
        self._rows = np.zeros((capacity, width), np.float32)
        self._spans = np.zeros((capacity, 2), np.int64)  # Its episode's first and last index.
        self._tails = np.zeros(capacity)  # The discounted sum of the weights from here on.
        self._open = np.zeros((lanes, _LONGEST_EPISODE, width), np.float32)
        self._ages = np.zeros(lanes, int)
        self.count = self._oldest = 0

    def add(self, step: Transitions, done: Flags) -> None:
        """One transition for each lane. They can be drawn once their episode has ended."""
        self._open[np.arange(len(done)), self._ages] = np.column_stack(step)
        self._ages += 1
        for lane in np.flatnonzero(done | (self._ages == _LONGEST_EPISODE)):
            episode = self._open[lane, : self._ages[lane]]
            places = (self.count + np.arange(len(episode))) % self._capacity
            self._rows[places] = episode
            self._spans[places] = self.count, self.count + len(episode) - 1
            tail, tails = 0.0, []
            for weight in episode[::-1, -1].tolist():
                tails.append(tail := weight + self._discount * tail)
            self._tails[places] = tails[::-1]
            self.count += len(episode)
            self._ages[lane] = 0
        self._oldest = max(self._oldest, self.count - self._capacity)

    def __getitem__(self, indices: Indices) -> Transitions:
        """A copy, which the caller may change."""
        rows = self._rows.take(indices % self._capacity, axis=0)
        state, action, reached = self._splits
        scalars = (rows[..., column] for column in range(reached, reached + 4))
        return Transitions(
            rows[..., :state], rows[..., state:action], rows[..., action:reached], *scalars
        )

    def draw(self, count: int) -> Indices:
        return self._rng.integers(self._oldest, self.count, count)

    def latest(self, count: int) -> Indices:
        return np.arange(max(self._oldest, self.count - count), self.count)

    def span(self, indices: Indices) -> tuple[Indices, Indices]:
        """The first and last index that is still held of each one's episode."""
        first, last = self._spans.take(indices % self._capacity, axis=0).T
        return np.maximum(first, self._oldest), last

    def draw_within(self, indices: Indices) -> Indices:
        return self._rng.integers(*self.span(indices), endpoint=True)

    def draw_later(self, indices: Indices) -> Indices:
        """Uniformly, among the transitions that reach a state after each one's own."""
        return self._rng.integers(indices, self.span(indices)[1], endpoint=True)

    def draw_geometric(self, indices: Indices) -> Indices:
        """The same transitions, in proportion to discount ** (steps ahead)."""
        choices = self.span(indices)[1] - indices + 1
        return indices + (self._rng.geometric(1 - self._discount, len(indices)) - 1) % choices

    def draw_weighted(self, indices: Indices) -> Indices:
        """In proportion to discount ** (steps ahead) * weight, by bisection of the tails."""
        wanted = self._rng.random(len(indices)) * self._tails[indices % self._capacity]
        ahead, most = np.zeros_like(indices), self.span(indices)[1] - indices
        powers = self._discount ** np.arange(most.max() + 1)
        for bit in reversed(range(int(most.max()).bit_length())):
            trial = np.minimum(ahead + (1 << bit), most)
            tails = powers[trial] * self._tails[(indices + trial) % self._capacity]
            ahead = np.where(tails > wanted, trial, ahead)
        return indices + ahead

    def state_dict(self) -> dict[str, Any]:
        held = min(self.count, self._capacity)
        arrays = [torch.from_numpy(array[:held]) for array in self._arrays()]
        return {"count": self.count, "arrays": arrays}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.count, saved = state["count"], len(state["arrays"][0])
        self._oldest = max(0, self.count - self._capacity)
        for array, values in zip(self._arrays(), state["arrays"], strict=True):
            array[:saved] = values.numpy()

    def _arrays(self) -> list[NDArray[Any]]:
        return [self._rows, self._spans, self._tails]
