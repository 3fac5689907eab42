"""Perceptrons with their own backward pass. At these sizes autograd costs as much as the sums."""

import itertools
import math
from typing import Any

import torch
from torch import Tensor

HAS_BFLOAT16 = any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)
# Counting, unlike `is_available`, leaves CUDA usable in forked workers.
DEVICE = torch.device("cuda" if torch.cuda.device_count() else "cpu")
_HEAD_SCALE = 0.1
_norm_backward = torch.ops.aten.native_layer_norm_backward.default
_relu_backward = torch.ops.aten.threshold_backward.default


class Mlp:
    """`members` ReLU networks side by side. Values are (members, batch, columns).

    Hidden layers compute in `dtype`. The output layer and the weights that learn are float32.
    """

    def __init__(
        self, sizes: list[int], members: int, layer_norm: bool, dtype: torch.dtype
    ) -> None:
        self._members, self._layer_norm, self._dtype = members, layer_norm, dtype
        self._shapes = [
            shape
            for inputs, outputs in itertools.pairwise(sizes)
            for shape in ((members, outputs, inputs), (members, 1, outputs))
        ]
        self.weights = torch.empty(sum(map(math.prod, self._shapes)), device=DEVICE)
        self.layers = self._views(self.weights)
        for weight, bias in self.layers:
            bound = weight.shape[2] ** -0.5 * (_HEAD_SCALE if bias is self.layers[-1][1] else 1)
            weight.uniform_(-bound, bound)
            bias.uniform_(-bound, bound)
        self._gradient, mean, square = (torch.zeros_like(self.weights) for _ in range(3))
        self._gradients = self._views(self._gradient)
        self._adam = [mean, square, torch.zeros((), device=DEVICE)]
        self._rough_weights = self.weights.to(dtype)
        self._hidden = [(w, w.mT, b) for w, b in self._views(self._rough_weights)[:-1]]
        self._kept: list[tuple[Tensor, ...]] = []

    def __call__(self, inputs: Tensor) -> Tensor:
        """`inputs` is (batch, columns), the same for every member."""
        value, self._kept = inputs.to(self._dtype).expand(self._members, -1, -1), []
        for _, transposed, bias in self._hidden:
            taken, summed = value, torch.baddbmm(bias, value, transposed)
            value, *moments = (
                torch.native_layer_norm(summed, summed.shape[2:], None, None, 1e-5)
                if self._layer_norm
                else (summed,)
            )
            self._kept.append((taken, summed, value.relu_(), *moments))
        self._last = value.float()
        weight, bias = self.layers[-1]
        return torch.baddbmm(bias.mT, weight, self._last.mT).mT

    def input_gradient(self, gradient: Tensor) -> Tensor:
        """Given a loss's gradient by the last call's outputs, that by its inputs."""
        return torch.bmm(self._backward(gradient, False), self._hidden[0][0]).float().sum(0)

    def descend(self, gradient: Tensor, rate: float) -> None:
        """One step of Adam, given a loss's gradient by the last call's outputs."""
        self._store(-1, gradient, self._last)
        self._backward(gradient, True)
        mean, square, steps = self._adam
        # The kernel of torch.optim.Adam, whose Python costs several times as much as this does.
        torch._fused_adam_(
            [self.weights],
            [self._gradient],
            [mean],
            [square],
            [],
            [steps.add_(1)],
            lr=rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
        self._rough_weights.copy_(self.weights)

    def follow(self, leader: "Mlp", share: float) -> None:
        self._rough_weights.copy_(self.weights.lerp_(leader.weights, share))

    def state_dict(self) -> dict[str, Any]:
        return {"weights": self.weights, "adam": self._adam}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rough_weights.copy_(self.weights.copy_(state["weights"]))
        self._adam = [each.to(DEVICE) for each in state["adam"]]

    def _backward(self, gradient: Tensor, for_weights: bool) -> Tensor:
        """Returns the gradient by the first layer's sums."""
        gradient = torch.bmm(gradient, self.layers[-1][0]).to(self._dtype)
        for index in reversed(range(len(self._kept))):
            taken, summed, given, *moments = self._kept[index]
            gradient = _relu_backward(gradient, given, 0)
            if moments:
                gradient = _norm_backward(
                    gradient, summed, summed.shape[2:], *moments, None, None, (True, False, False)
                )[0]
            if for_weights:
                self._store(index, gradient, taken)
            if index:
                gradient = torch.bmm(gradient, self._hidden[index][0])
        return gradient

    def _store(self, index: int, gradient: Tensor, taken: Tensor) -> None:
        weight, bias = self._gradients[index]
        weight.copy_(torch.bmm(gradient.mT, taken))
        bias.copy_(gradient.sum(1, keepdim=True))

    def _views(self, flat: Tensor) -> list[tuple[Tensor, Tensor]]:
        parts = flat.split([math.prod(shape) for shape in self._shapes])
        views = [part.view(shape) for part, shape in zip(parts, self._shapes, strict=True)]
        return list(zip(views[::2], views[1::2], strict=True))
