"""What the networks see of a state: running normalisation, and the distance still to go."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from armada.arrays import Floats
from armada.policy.graph import Operation
from armada_learn.learners.environment import Layout
from armada_learn.learners.mlp import DEVICE

_LEAST_DEVIATION, _MOST_DEVIATIONS = 1e-3, 10


class Features:
    """The first `actor_size` features are made of the actor's columns alone.

    Every kind of goal shares one mean and deviation, so their differences need no others.
    """

    def __init__(self, layout: Layout, goal_gain: float) -> None:
        self._layout = layout
        unit, seen = np.eye(layout.size), layout.desired.stop
        self._goals = [layout.measured, layout.desired, layout.achieved]

        def to_go(columns: slice) -> list[tuple[Floats, float]]:
            error = unit[layout.desired] - unit[columns]
            return [(error, _MOST_DEVIATIONS), (goal_gain * error, 1)]

        blocks = [(unit[:seen], _MOST_DEVIATIONS), *to_go(layout.measured)]
        self.actor_size = sum(len(rows) for rows, _ in blocks)
        blocks.append((unit[seen:], _MOST_DEVIATIONS))
        if layout.achieved != layout.measured:
            blocks += to_go(layout.achieved)
        mixing = np.vstack([rows for rows, _ in blocks]).T
        self.size = mixing.shape[1]
        self.goal_free = torch.tensor(np.flatnonzero(~mixing[layout.desired].any(0)), device=DEVICE)
        self._mixing = tensor(mixing)
        self._bound = tensor(np.concatenate([[bound] * len(rows) for rows, bound in blocks]))
        self._sums = np.zeros((3, layout.size))  # Of ones, values and squares.
        self._mean, self._deviation = tensor(np.zeros(layout.size)), tensor(np.ones(layout.size))

    def __call__(self, states: Floats) -> Tensor:
        normalised = (tensor(states) - self._mean).div_(self._deviation)
        return (normalised @ self._mixing).clamp_(-self._bound, self._bound)

    def observe(self, states: Floats) -> None:
        values = states.astype(float)
        self._sums[0] += len(values)
        self._sums[1] += values.sum(0)
        self._sums[2] += np.square(values).sum(0)
        self._settle()

    def operations(self) -> list[Operation]:
        """The actor's features as steps of an ONNX graph."""
        seen, size = self._layout.desired.stop, self.actor_size
        mean, deviation, mixing, bound = (
            each.cpu().numpy() for each in (self._mean, self._deviation, self._mixing, self._bound)
        )
        return [
            ("Sub", [mean[:seen]]),
            ("Div", [deviation[:seen]]),
            ("MatMul", [mixing[:seen, :size]]),
            ("Max", [-bound[:size]]),
            ("Min", [bound[:size]]),
        ]

    def state_dict(self) -> dict[str, Any]:
        return {"sums": torch.from_numpy(self._sums)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._sums = state["sums"].numpy()
        self._settle()

    def _settle(self) -> None:
        sums = self._sums.copy()
        pooled = sums[:, self._layout.desired] + sums[:, self._layout.achieved]
        for columns in self._goals:
            sums[:, columns] = pooled
        mean, square = sums[1:] / sums[0]
        deviation = np.sqrt(np.maximum(square - mean**2, _LEAST_DEVIATION**2))
        self._mean, self._deviation = tensor(mean), tensor(deviation)


def tensor(values: Floats) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32, device=DEVICE)
