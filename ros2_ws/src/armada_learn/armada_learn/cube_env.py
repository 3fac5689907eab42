"""The cube tasks as one batched Gymnasium environment."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from armada.arrays import Flags, Floats
from armada.geometry import pose_from
from armada.policy.action import ActionMap
from armada.policy.actor import JointReading
from armada.policy.manifest import Contract
from armada.policy.observation import TERMS, Senses
from armada.robot.config import RobotConfig
from armada.tasks import cube
from armada_learn import cube_reward
from armada_learn.curriculum import Ladder
from armada_learn.physics import FEEDBACK_DELAY_S, STEP_S, BatchedArm, training_model
from armada_learn.seeded_env import SeededEnv, unbounded

_VARIANTS = 32
_TIPPED_RAD = 1.0
# Training ends an episode as the runner does, a little further inside the tolerance.
_TRAINING_HOLD_S, _TRAINING_LIMIT_S = 0.3, 7.0
_TOLERANCE_SHARES = [4, 3, 2.3, 1.8, 1.4, 1.1, 0.9, 0.75]
_BUMP_SHARES = [0.1, 0.15, 0.2, 0.27, 0.35, 0.43, 0.51, 0.6, 0.7, 0.8, 0.9, 1.0]
_CARRY_ON_SHARE = 0.5
_START_SCATTER_RAD = 0.04
# The sensors' standard deviations. The tracker's bias lasts for an episode.
_TRACKER_BIAS_M, _TRACKER_NOISE_M, _TRACKER_NOISE_RAD = 0.0007, 0.0005, 0.006
_POSITION_NOISE_RAD, _VELOCITY_NOISE_RAD_S = 0.001, 0.05
_CAMERA_AGE_STEPS = (2, 9)


class CubeEnv(SeededEnv):
    """The task as published, or with `training` its curriculum. `config` has one arm.

    `info["truth"]` is for a critic.
    `observation_noise` is added, beyond the sensors' own, to the scaled values of some terms.
    """

    def __init__(
        self,
        config: RobotConfig,
        contract: Contract,
        num_envs: int,
        seed: int = 0,
        training: bool = False,
        observation_noise: Mapping[str, float] | None = None,
    ) -> None:
        self.contract, self._config, self._training = contract, config, training
        self._task = cube.CUBE_TASKS[contract.task]
        self._observe, self._targets = contract.observer(), ActionMap(contract.action)
        deviations = [(observation_noise or {}).get(t.name, 0) for t in contract.observation.terms]
        self._noise = np.repeat(deviations, [len(columns) for columns in self._observe.columns])
        super().__init__(num_envs, unbounded(self._observe.size), self._targets.size, seed)
        self.ladders = {"tolerance_share": Ladder(_TOLERANCE_SHARES if training else [1], 0.6)}
        if self._task.has_bump:
            self.ladders["bump_share"] = Ladder(_BUMP_SHARES if training else [1], 0.6)
        hold_s, limit_s = (
            (_TRAINING_HOLD_S, _TRAINING_LIMIT_S) if training else (cube.HOLD_S, cube.TIME_LIMIT_S)
        )
        self._hold, self._limit = (round(span_s * contract.rate_hz) for span_s in (hold_s, limit_s))
        self._steps = round(1 / contract.rate_hz / STEP_S)
        self._delay_s = next(iter(config.arms.values())).delay_s or FEEDBACK_DELAY_S
        self._base_from_goal = np.zeros((num_envs, 4, 4))
        self._action = np.zeros((num_envs, self._targets.size))
        self._tracker_bias_m = np.zeros((num_envs, 3))
        self._age, self._held = np.zeros((2, num_envs), int)
        self._must_cross = np.zeros(num_envs, bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        if seed is not None:
            self._seed(seed)
        spread_m = self._task.variation.table_m
        self._rises_m = self._rng.uniform(-spread_m, spread_m, min(_VARIANTS, self.num_envs))
        self._arm = BatchedArm(self._models(), self._steps)
        self._restart(np.ones(self.num_envs, bool))
        if self._training:  # Staggered episodes keep every batch a mix of beginnings and ends.
            self._age = self._rng.integers(self._limit, size=self.num_envs)
        return self._look()

    def step(self, actions: Floats) -> tuple[Floats, Floats, Flags, Flags, dict[str, Any]]:
        before, potential_before, rng = self.truth, self._potential, self._rng
        self._action = np.asarray(actions, float).clip(-1, 1)
        delay_steps = (self._delay_s / STEP_S + rng.uniform(-0.4, 1, self.num_envs)).astype(int)
        noise_nm = self._task.variation.torque_nm * np.sqrt(cube.NOISE_PERIOD_S / STEP_S)
        self._arm.step(
            self._targets(self._action, self._arm.position_rad),
            delay_steps,
            noise_nm * rng.standard_normal((self.num_envs, self._steps, 6), np.float32),
        )
        self._age += 1
        base_from_cube, base_from_goal = self._arm.base_from_cube(), self._base_from_goal
        share = self.ladders["tolerance_share"].value
        self._held = (self._held + 1) * cube.is_at_goal(base_from_cube, base_from_goal, share)
        observations, info = self._look()
        succeeded = self._held > self._hold
        failed = base_from_cube[:, 2, 3] < self._config.table.top_m - 0.02
        if self._training:  # A cube that has rolled over is hardly ever brought back.
            failed |= base_from_cube[:, 2, 2] < np.cos(_TIPPED_RAD)
        rewards = self._potential - potential_before
        rewards += cube_reward.SUCCESS * succeeded + cube_reward.FAILURE * failed
        rewards -= cube_reward.roughness(before, self.truth, self.contract.rate_hz)
        terminated = succeeded | failed
        truncated = ~terminated & (self._age >= self._limit)
        if (done := terminated | truncated).any():
            ending = info | {"is_success": succeeded, "must_cross": self._must_cross.copy()}
            final = {"final_obs": observations, "final_info": ending}
            self._climb_ladders(done, succeeded)
            self._restart(done, succeeded & (rng.random(self.num_envs) < _CARRY_ON_SHARE))
            observations, info = self._look()
            info |= final | {"_final_obs": done, "_final_info": done}
        return observations, rewards, terminated, truncated, info

    def place(self, joints: JointReading, base_from_cube: Floats, base_from_goal: Floats) -> Floats:
        """Put every row in one state, such as one met on the robot. Returns the observations."""
        every, count = np.ones(self.num_envs, bool), (self.num_envs, 1)
        position_rad = np.tile(joints.position_rad, count)
        cubes = np.tile(base_from_cube, (*count, 1))
        self._arm.place(every, position_rad, cubes, joints.velocity_rad_s)
        self._base_from_goal[:], self._action[:] = base_from_goal, 0
        return self._look()[0]

    @property
    def _bump_height_m(self) -> float:
        ladder = self.ladders.get("bump_share")
        return cube.BUMP_HEIGHT_M * ladder.value if ladder else 0.0

    def _models(self) -> list[mujoco.MjModel]:
        variants = []
        for rise_m in self._rises_m:
            config = self._task.staged(self._config, rise_m)
            sunk_m = self._bump_height_m - cube.BUMP_HEIGHT_M
            fixtures = {name: box.raised(sunk_m) for name, box in config.fixtures.items()}
            config = config.model_copy(update={"fixtures": fixtures})
            share = self._task.variation.cube_share
            variants.append(training_model(config, self.contract.profile, share, self._rng))
        return [variants[row % len(variants)] for row in range(self.num_envs)]

    def _climb_ladders(self, done: Flags, succeeded: Flags) -> None:
        self.ladders["tolerance_share"].record(succeeded[done & ~self._must_cross])
        if self._task.has_bump:
            base_from_cube = self.truth.base_from_cube
            goal_side = np.sign(self._base_from_goal[:, 1, 3] - cube.BUMP_Y_M)
            crossed = (base_from_cube[:, 1, 3] - cube.BUMP_Y_M) * goal_side > 0
            crossed &= base_from_cube[:, 2, 2] > np.cos(_TIPPED_RAD)
            if self.ladders["bump_share"].record(crossed[done & self._must_cross]):
                self._arm.models = self._models()

    def _restart(self, chosen: Flags, may_carry_on: Flags | bool = False) -> None:
        """Those that carry on in training only get a new goal, which often means crossing."""
        count, rng = int(chosen.sum()), self._rng
        starts, goals = self._task.draw_episodes(self._config.table, rng, count)
        on_bump = starts[:, 2, 3] > goals[:, 2, 3]
        starts[on_bump, 2, 3] += self._bump_height_m - cube.BUMP_HEIGHT_M
        rise_m = np.resize(self._rises_m, self.num_envs)[chosen]
        starts[:, 2, 3] += rise_m
        goals[:, 2, 3] += rise_m
        placed = chosen & ~(may_carry_on & np.bool_(self._training))
        scatter_rad = rng.uniform(-_START_SCATTER_RAD, _START_SCATTER_RAD, (placed.sum(), 6))
        if placed.any():
            self._arm.place(placed, self.contract.start_rad + scatter_rad, starts[placed[chosen]])
        self._base_from_goal[chosen] = goals
        if self._task.has_bump:
            self._must_cross[chosen] = cube.crosses_bump(self._arm.base_from_cube()[chosen], goals)
        self._tracker_bias_m[chosen] = rng.normal(0, _TRACKER_BIAS_M, (count, 3))
        self._action[chosen] = self._age[chosen] = self._held[chosen] = 0

    def _look(self) -> tuple[Floats, dict[str, Any]]:
        arm, count, rng = self._arm, self.num_envs, self._rng
        self.truth = truth = Senses(
            arm.position_rad,
            arm.velocity_rad_s,
            arm.base_from_tool(),
            arm.base_from_cube(),
            self._base_from_goal,
            self._action,
        )
        self._potential = cube_reward.potential(truth, self._bump_height_m)
        noise = rng.standard_normal((count, 18), np.float32)
        cube_from_seen = pose_from(
            self._tracker_bias_m + _TRACKER_NOISE_M * noise[:, :3],
            np.hstack([_TRACKER_NOISE_RAD / 2 * noise[:, 3:6], np.ones((count, 1))]),
        )
        age_steps = rng.integers(*_CAMERA_AGE_STEPS, count)
        sensed = replace(
            truth,
            position_rad=truth.position_rad + _POSITION_NOISE_RAD * noise[:, 6:12],
            velocity_rad_s=truth.velocity_rad_s + _VELOCITY_NOISE_RAD_S * noise[:, 12:],
            base_from_cube=arm.base_from_cube(age_steps) @ cube_from_seen,
        )
        known = [TERMS["goal_offset"](truth), TERMS["goal_turn"](truth), arm.cube_twist]
        known += [self._potential, self._held / self._hold, cube_reward.corner_distance_m(truth)]
        observations = self._observe(sensed)
        if self._noise.any():
            observations += rng.normal(0, self._noise, observations.shape)
        return observations, {"truth": np.column_stack(known)}
