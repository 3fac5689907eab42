"""What a person does to the simulated robot when a guided procedure asks, a little imprecisely."""

import math
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from armada.arrays import Floats
from armada.robot.config import JOINTS_PER_ARM, RobotConfig, Side
from armada.robot.scene import joint_addresses
from armada.sim.lockstep import SimulatedHardware

# Standard deviations, all estimates: with a level and a square, on a marked support, and by eye.
_SQUARING_RAD, _RESTING_RAD, _WEIGHT_PLACING_M = math.radians(0.2), math.radians(0.5), 0.003
_PAYLOAD_KG, _PAYLOAD_OFFSET_M = (0.05, 0.15), 0.01
_TURN_RAD, _TURN_S = 0.45, 1.6


class SimulatedUser:
    def __init__(self, hardware: SimulatedHardware, config: RobotConfig, seed: int) -> None:
        self._world, self._config = hardware.world, config
        self._rng = np.random.default_rng([seed, *b"user"])
        self._bare: dict[Side, tuple[float, Floats]] = {}
        self.deeds: dict[str, Callable[..., Any]] = {
            "": lambda: "",
            "square": self._square,
            "lay_down": self._lay_down,
            "turn": self._turn,
            "load": self._load,
        }

    def _square(self, side: Side) -> None:
        pose_rad = self._world.position_rad
        pose_rad[self._config.arm_slice(side)] = self._rng.normal(0, _SQUARING_RAD, JOINTS_PER_ARM)
        self._world.on_step = lambda: self._world.place_arms(pose_rad)

    def _lay_down(self, side: Side) -> None:
        pose_rad, rest_rad = self._world.position_rad, self._config.arms[side].rest_rad
        pose_rad[self._config.arm_slice(side)] = self._rng.normal(rest_rad, _RESTING_RAD)
        self._world.on_step = None
        self._world.place_arms(pose_rad)

    def _turn(self, joint: int, direction: float) -> None:
        """There and back. The arm's other joints give a little, as they do in a hand."""
        world, start_s, start_rad = self._world, self._world.time_s, self._world.position_rad
        qpos, dofs = joint_addresses(world.model, self._config)
        own_arm = np.arange(len(qpos)) // JOINTS_PER_ARM == joint // JOINTS_PER_ARM
        reach_rad = _TURN_RAD * own_arm * self._rng.uniform(-0.15, 0.15, len(qpos))
        reach_rad[joint] = _TURN_RAD * direction

        def guide() -> None:
            phase = math.tau * min((world.time_s - start_s) / _TURN_S, 1)
            world.data.qpos[qpos] = start_rad + reach_rad * (1 - math.cos(phase)) / 2
            world.data.qvel[dofs] = reach_rad * math.sin(phase) * math.pi / _TURN_S
            if phase == math.tau:
                world.on_step = None

        world.on_step = guide

    def _load(self, side: Side, mass_kg: float | None) -> None:
        """Without a mass, the load is a payload that the seed decides."""
        model, scatter_m = self._world.model, _WEIGHT_PLACING_M
        if mass_kg is None:
            mass_kg, scatter_m = self._rng.uniform(*_PAYLOAD_KG), _PAYLOAD_OFFSET_M
        tool = model.body(self._config.arms[side].tool_frame)
        hand = model.body(tool.parentid[0])
        bare_kg, bare_m = self._bare.setdefault(side, (float(hand.mass[0]), hand.ipos.copy()))
        at_m = self._rng.normal(tool.pos, scatter_m)
        hand.mass = bare_kg + mass_kg
        hand.ipos = (bare_kg * bare_m + mass_kg * at_m) / (bare_kg + mass_kg)
        mujoco.mj_setConst(model, mujoco.MjData(model))
