"""The tanh-squashed Gaussian policy and its temperature, which every learner shares."""

import math
from typing import Any

import torch
from torch import Tensor

from armada.arrays import Floats
from armada.policy.graph import Operation
from armada_learn.learners.features import Features
from armada_learn.learners.mlp import DEVICE, HAS_BFLOAT16, Mlp
from armada_learn.learners.settings import Settings

_LOG_SPREAD_MIDDLE, _LOG_SPREAD_REACH = -2.0, 3.0
_LOG_SPREAD_SHIFT = 0.55  # So that an untrained actor's spread is about 0.6.
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
_LEAST_TEMPERATURE = 1e-6


def network(settings: Settings, inputs: int, outputs: int, members: int, is_critic: bool) -> Mlp:
    is_rough = settings.bfloat16 and HAS_BFLOAT16 and DEVICE.type == "cpu"
    sizes = [inputs, *[settings.width] * settings.depth, outputs]
    dtype = torch.bfloat16 if is_rough else torch.float32
    return Mlp(sizes, members, is_critic and settings.layer_norm, dtype)


class Actor:
    def __init__(self, features: Features, actions: int, settings: Settings) -> None:
        self._features, self._size = features, actions
        self._target_entropy = settings.target_entropy * actions
        self.network = network(settings, features.actor_size, 2 * actions, 1, is_critic=False)
        self.temperature = settings.initial_temperature

    def act(self, states: Floats, explore: bool) -> Floats:
        """Without exploration this is the exported policy, in float32 throughout."""
        value = self._features(states)
        if explore:
            return self.sample(value)[0].cpu().numpy()
        value = value[:, : self._features.actor_size]
        for weight, bias in self.network.layers:
            summed = torch.addmm(bias[0], value, weight[0].T)
            value = summed.relu()
        return summed[:, : self._size].tanh().cpu().numpy()

    def sample(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Actions, and the logarithm of their density."""
        outputs = self.network(features[:, : self._features.actor_size])[0].contiguous()
        squashed = (outputs[:, self._size :] + _LOG_SPREAD_SHIFT).tanh_()
        log_spread = (squashed * _LOG_SPREAD_REACH).add_(_LOG_SPREAD_MIDDLE)
        noise = torch.randn_like(log_spread)
        offset = log_spread.exp().mul_(noise)
        actions = (outputs[:, : self._size] + offset).tanh_()
        slope = (1 + 1e-6) - actions.square()
        terms = slope.log().add_(log_spread).addcmul_(noise, noise, value=0.5)
        log_density = terms.sum(1).neg_().sub_(self._size * _LOG_ROOT_TWO_PI)
        self._drawn = actions, slope, offset, squashed, log_density
        return actions, log_density

    def improve(self, value_by_action: Tensor, rate: float) -> None:
        """Descends mean(temperature * log density - value) for the last sample."""
        actions, slope, offset, squashed, log_density = self._drawn
        by_mean = (actions * (2 * self.temperature)).addcmul_(value_by_action, slope, value=-1)
        by_log_spread = (by_mean * offset).sub_(self.temperature)
        by_spread_output = by_log_spread.mul_((1 - squashed.square()).mul_(_LOG_SPREAD_REACH))
        gradient = torch.cat([by_mean, by_spread_output], 1).div_(len(actions))
        self.network.descend(gradient[None], rate)
        lacking = max(-1, min(1, self._target_entropy + log_density.mean().item()))
        self.temperature = max(self.temperature * math.exp(rate * lacking), _LEAST_TEMPERATURE)

    def operations(self) -> list[Operation]:
        """The deterministic policy as steps of an ONNX graph."""
        operations = self._features.operations()
        *hidden, (weight, bias) = [
            (weight[0].T.cpu().numpy(), bias[0, 0].cpu().numpy())
            for weight, bias in self.network.layers
        ]
        for layer in hidden:
            operations += [("Gemm", layer), ("Relu", [])]
        return [*operations, ("Gemm", [weight[:, : self._size], bias[: self._size]]), ("Tanh", [])]

    def state_dict(self) -> dict[str, Any]:
        return self.network.state_dict() | {"temperature": self.temperature}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state)
        self.temperature = state["temperature"]
