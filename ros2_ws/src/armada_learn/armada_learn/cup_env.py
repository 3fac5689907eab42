"""Carrying the cup, as a batched Gymnasium environment."""

from pathlib import Path
from typing import Any

import numpy as np

from armada.arrays import Flags, Floats
from armada.errors import ConfigError
from armada.policy.action import CarrySpec, Range
from armada.policy.manifest import Contract
from armada.robot.config import SHIPPED_CONFIG
from armada.sim.props.cup import PUSH_S, Cup
from armada.skills.skill import TICK_S
from armada_learn.cup_reward import PRESETS, Stride
from armada_learn.held_contracts import cup_contract
from armada_learn.held_env import HeldEnv

_CARRIES = {
    "steering": CarrySpec(
        duration_s=1.07,
        stiffness_n_m=(100, 100, 100),
        damping_ratio=(1, 1, 1),
        lean=0.8,
        offset_m=0.01,
        tilt_rad=0.07,
    ),
    "variable": CarrySpec(
        duration_s=1.07,
        stiffness_n_m=Range(low=(10,) * 3, high=(400,) * 3),
        damping_ratio=Range(low=(0.7,) * 3, high=(1.5,) * 3),
        offset_m=0.02,
    ),
}


class CupEnv(HeldEnv):
    """`controller` is "steering", "variable", or a contract. `info["truth"]` is for a critic."""

    prop: Cup
    training_defaults = {  # noqa: RUF012
        "algo": "sac",
        "steps": 400_000,
        "num_envs": 256,
        "steps_per_update": 8,
        "batch": 256,
        "discount": 0.95,
        "n_step": 3,
    }

    def __init__(
        self,
        controller: str | Contract,
        num_envs: int,
        config: Path | str = SHIPPED_CONFIG,
        training: bool = False,
        seed: int = 0,
        preset: str = "corrected",
    ) -> None:
        if preset not in PRESETS:
            raise ConfigError(f"There is no preset {preset!r}. Use {' or '.join(PRESETS)}.")
        contract = cup_contract(_CARRIES[controller]) if isinstance(controller, str) else controller
        super().__init__(contract, num_envs, config, training, seed)
        self._reward = PRESETS[preset]

    def step(self, actions: Floats) -> tuple[Any, Floats, Flags, Flags, dict[str, Any]]:
        self._previous_action, self._previous_up = self.skill.action, self.prop.up.copy()
        self._rise_share, self._haste = np.zeros((2, self.num_envs))
        self._speed_rad_s = self.arm.velocity_rad_s.copy()
        return super().step(actions)

    def _after_tick(self) -> None:
        self._rise_share = np.maximum(self._rise_share, self.prop.rise_share)
        before_rad_s, self._speed_rad_s = self._speed_rad_s, self.arm.velocity_rad_s
        change = (self._speed_rad_s - before_rad_s)[:, :4] / (10 * TICK_S)
        self._haste += np.mean(change * change, axis=1) / self._ticks

    def _judge(self, observations: Any) -> tuple[Floats, Flags]:
        cup = self.prop
        turn_rad_s = np.linalg.norm(cup.up - self._previous_up, axis=1) * self.contract.rate_hz
        is_last = cup.age_s > self.task.episode_s - 1e-6
        actions = self.skill.action, self._previous_action
        return self._reward(
            cup, Stride(*actions, self._rise_share, turn_rad_s, self._haste, is_last)
        )

    def _truth(self) -> tuple[Floats, dict[str, Any]]:
        cup, slosh = self.prop, self.prop.slosh
        since_s = cup.age_s[:, None] - cup.push_at_s
        water = [slosh.slope, slosh.slope_rate, cup.rise_share, slosh.frequency_rad_s]
        rest = [cup.radius_m / cup.freeboard_m, cup.mass_kg, np.isfinite(cup.arrived_s)]
        is_fresh = ((since_s > 0) & (since_s < PUSH_S / 2)).any(axis=1)
        pushes = [cup.push_n[:, :2], (since_s < 0).sum(axis=1), is_fresh]
        return np.zeros(0), {"truth": np.column_stack(water + rest + pushes)}
