"""A policy's episodes through cameras, tracker, gate and CAN frames."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binomtest

from armada.arrays import Floats
from armada.control.state import State
from armada.drivers.camera import Image
from armada.evaluation import film
from armada.evaluation.driver import Driver
from armada.evaluation.stack import DeskPort, LockstepStack
from armada.evaluation.station_episodes import StationEvaluator
from armada.geometry import pose_error
from armada.parallel import map_jobs
from armada.policy.folder import MANIFEST_FILE, MODEL_FILE, Policy
from armada.policy.runner import PolicyRunner
from armada.robot.config import RobotConfig
from armada.robot.scene import vary_cube
from armada.sim.lockstep import SimulatedHardware
from armada.tasks.cube import CUBE_TASKS, HOLD_S, TIME_LIMIT_S, crosses_bump, is_at_goal

Files = tuple[tuple[str, bytes], ...]
_FILES = MANIFEST_FILE, MODEL_FILE


@dataclass(frozen=True, slots=True)
class Episode:
    """Errors are the true ones, half a second after the policy has stopped."""

    seed: int
    success: bool
    arrived_s: float | None  # From the first action until the cube came to the goal for good.
    crosses_bump: bool
    error_m: float
    error_rad: float
    duration_s: float
    gated_share: float  # Of the policy's ticks, those in which the gate changed something.
    reason: str


class Evaluator:
    def __init__(self, policy: Policy, config: RobotConfig, profile: str) -> None:
        self._policy, self._config, self._profile = policy, config, profile
        self._task = CUBE_TASKS[self._policy.manifest.task]
        self._build(0.0)

    def run(self, seed: int, frames: list[Image] | None = None) -> Episode:
        """The seed draws the start, the goal, the variation and all errors and noise."""
        rng = np.random.default_rng(seed)
        start, goal = self._stage(seed, rng)
        stack, runner, world = self.stack, self.runner, self.stack.hardware.world
        config, clock, driver = stack.config, stack.clock, Driver(stack, runner)
        driver.start_cameras(seed)
        runner.begin(goal, clock.now_s(), stack.joints())
        busy_at_s = clock.now_s()
        at_goal: list[bool] = []  # For each tick from the first action on.
        while clock.now_s() < busy_at_s + HOLD_S:
            world.disturb(rng.normal(0, self._task.variation.torque_nm, len(config.joints)))
            driver.tick()
            if runner.steps:
                at_goal.append(bool(is_at_goal(world.base_from_cube, goal)))
                if frames is not None and len(at_goal) % (config.servo_hz // film.RATE_HZ) == 0:
                    caption = f"Simulated, seed {seed}, {len(at_goal) / config.servo_hz:.1f} s"
                    frames.append(film.draw(world.model, world.data, goal, caption))
            if runner.is_busy:
                busy_at_s = clock.now_s()
            else:
                driver.stop_cameras()
        held = [*at_goal[::-1], False].index(False)
        arrived_s = (len(at_goal) - held) / config.servo_hz
        success = held >= HOLD_S * config.servo_hz and arrived_s <= TIME_LIMIT_S
        success &= stack.state == State.ENABLED
        error_m, error_rad = pose_error(world.base_from_cube, goal)
        return Episode(
            seed,
            success,
            arrived_s if success else None,
            self._task.has_bump and bool(crosses_bump(start, goal)),
            float(error_m),
            float(error_rad),
            len(driver.rules) / config.servo_hz,
            driver.gated_share,
            runner.reason,
        )

    def _build(self, rise_m: float) -> None:
        """The table's height is in robot.yaml, so the gate knows it. The policy is not told."""
        config = self._task.staged(self._config, rise_m)
        self.stack = LockstepStack(config, self._profile, SimulatedHardware(config))
        port = DeskPort(self.stack, self._policy.side_in(config))
        self.runner = PolicyRunner(self._policy, config, port)

    def _stage(self, seed: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Enables the robot, and returns `base_from_cube` and `base_from_goal`."""
        cube_share, table_m, _ = self._task.variation
        if table_m:
            self._build(rng.uniform(-table_m, table_m))
        stack = self.stack
        (start,), (goal,) = self._task.draw_episodes(stack.config.table, rng, 1)
        stack.hardware.reset(seed)
        world = stack.hardware.world
        vary_cube(world.model, stack.config, *rng.uniform(1 - cube_share, 1 + cube_share, 2))
        world.place_cube(start)
        stack.start()
        stack.enable()
        return start, goal


def evaluate(
    folder: Path, config: RobotConfig, profile: str, seeds: range, ray_address: str | None = None
) -> Iterator[Any]:
    """In the order of `seeds`, on every core. An episode depends on its seed alone.

    The policy travels with each job, so a cluster needs no shared disk.
    """
    files = tuple((p.name, p.read_bytes()) for p in map(folder.joinpath, _FILES) if p.exists())
    yield from map_jobs(partial(_run, files, config.model_dump_json(), profile), seeds, ray_address)


def wilson_interval(successes: int, episodes: int) -> tuple[float, float]:
    low, high = binomtest(successes, episodes).proportion_ci(0.95, "wilson")
    return float(low), float(high)


@lru_cache(maxsize=1)
def _evaluator(files: Files, config_json: str, profile: str) -> Evaluator | StationEvaluator:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files:
            Path(folder, name).write_bytes(content)
        policy = Policy(Path(folder))
    kind = Evaluator if policy.manifest.task in CUBE_TASKS else StationEvaluator
    return kind(policy, RobotConfig.model_validate_json(config_json), profile)


def _run(files: Files, config_json: str, profile: str, seed: int) -> Any:
    return _evaluator(files, config_json, profile).run(seed)
