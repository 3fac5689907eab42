"""Episodes of the cup, the scoop and the puck through the whole stack."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from armada.control.state import State
from armada.evaluation.driver import Driver
from armada.evaluation.stack import DeskPort, LockstepStack
from armada.geometry import pose_from
from armada.policy.folder import Policy
from armada.policy.runner import PolicyRunner
from armada.robot.config import RobotConfig
from armada.sim.lockstep import SimulatedHardware
from armada.sim.props.station import RESTOCK_WAIT_S
from armada.tasks.held import HELD_TASKS, PuckTask
from armada.tasks.task import CUBE

_AFTERMATH_S = 0.5


class StationEvaluator:
    """The seed draws an episode, and all errors and noise."""

    def __init__(self, policy: Policy, config: RobotConfig, profile: str) -> None:
        self._task = HELD_TASKS[policy.manifest.task]
        config = self._task.staged(config)
        self.stack = LockstepStack(config, profile, SimulatedHardware(config))
        station = self.stack.hardware.world.station
        assert station
        self.station, self.runner = station, self.runner_of(policy)

    def runner_of(self, policy: Policy) -> PolicyRunner:
        config = self.stack.config
        return PolicyRunner(policy, config, DeskPort(self.stack, policy.side_in(config)))

    def run(self, seed: int) -> dict[str, Any]:
        self.approach(seed)
        return self.play(seed)

    def approach(self, seed: int) -> None:
        """From rest to the start pose."""
        stack = self.stack
        stack.hardware.reset(seed)
        stack.start()
        stack.enable()
        driver = Driver(stack, self.runner)
        self.runner.reset(stack.clock.now_s(), stack.joints())
        while self.runner.is_busy:
            driver.tick()

    def begin(self, seed: int) -> Driver:
        stack, runner, rng = self.stack, self.runner, np.random.default_rng([seed, *b"station"])
        driver = Driver(stack, runner)
        self.station.restock(rng, RESTOCK_WAIT_S)
        self.station.prop.goal[:] = (goal,) = self._task.draw_goals(rng, 1)
        if CUBE in runner.policy.senses:
            driver.start_cameras(seed)
        driver.run_for(RESTOCK_WAIT_S)
        runner.begin(pose_from(goal[:3]), stack.clock.now_s(), stack.joints(), goal[3])
        return driver

    def play(self, seed: int) -> dict[str, Any]:
        """Water is scored once the arm has held for a while. The puck gets no extra time."""
        driver, prop = self.begin(seed), self.station.prop
        is_puck = isinstance(self._task, PuckTask)
        while self.runner.is_busy and not (is_puck and prop.age_s[0] >= self._task.episode_s):
            driver.tick()
        if not is_puck:
            driver.run_for(_AFTERMATH_S)
        outcome = self.station.outcome()
        outcome["success"] &= self.stack.state == State.ENABLED
        outcome["gated_share"] = driver.gated_share
        return {"seed": seed} | outcome | {"reason": self.runner.reason}


def summarise(episodes: Sequence[dict[str, Any]]) -> dict[str, float]:
    """The mean of each figure. Those that are yes or no become rates."""
    columns = {name: np.array([each[name] for each in episodes]) for name in episodes[0]}
    summary = {
        name + "_rate" * (values.dtype == bool): float(values.mean())
        for name, values in columns.items()
        if name not in ("seed", "reason", "amount", "goal_amount")
    }
    if "overflowed" in columns:
        summary["spill_rate"] = float(np.mean(~columns["success"]))
    if "amount" in columns and len(episodes) > 1:
        summary["amount_slope"] = float(np.polyfit(columns["goal_amount"], columns["amount"], 1)[0])
    return summary
