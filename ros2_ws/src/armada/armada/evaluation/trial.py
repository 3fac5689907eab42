"""A few seconds of any policy on the simulated stack, to see how it meets the gate."""

import time
from collections import Counter
from dataclasses import dataclass

import numpy as np

from armada.arrays import Floats
from armada.control.gate.rules import rule_names
from armada.evaluation.driver import Driver
from armada.evaluation.stack import DeskPort, LockstepStack
from armada.evaluation.station_episodes import StationEvaluator
from armada.geometry import pose_from
from armada.policy.actor import Actor, JointReading
from armada.policy.folder import Policy
from armada.policy.runner import Phase, PolicyRunner
from armada.robot.config import RobotConfig
from armada.sim.lockstep import SimulatedHardware
from armada.skills.actor import Reading, SkillActor, actor_of
from armada.tasks.cube import CUBE_TASKS, on_table
from armada.tasks.held import HELD_TASKS
from armada.tasks.task import CUBE

_TOOL_GOAL_M = (0.03, 0.0, 0.04)  # From the tool's start.
_TIMED_STEPS = 20


@dataclass
class Trial:
    """`rules` counts the ticks in which each of the gate's rules acted."""

    ticks: int
    gated_share: float
    rules: Counter[str]
    unusual_inputs: list[str]
    problem: str


def step_times_s(policy: Policy, config: RobotConfig) -> list[float]:
    """Of whole steps at the start pose, paced at the policy's rate."""
    actor, times_s = actor_of(policy, config), []
    joints, pose = _at_start(actor, policy, config), on_table(config.table, np.array([0.3, 0.1, 0]))
    for _ in range(_TIMED_STEPS):
        actor.reset()
        time.sleep(1 / policy.manifest.rate_hz)
        started_s = time.perf_counter()
        senses = actor.sense(joints, pose, pose)
        if isinstance(actor, SkillActor):
            actor.add_skill_terms(senses, Reading(np.zeros(1 + (CUBE in policy.senses)), 0), 0)
        actor.act(senses)
        times_s.append(time.perf_counter() - started_s)
    return times_s


def try_policy(policy: Policy, config: RobotConfig, seconds: float, seed: int) -> Trial:
    if policy.manifest.task in HELD_TASKS:
        evaluator = StationEvaluator(policy, config, policy.manifest.profile)
        evaluator.approach(seed)
        runner, driver = evaluator.runner, evaluator.begin(seed)
    else:
        runner, driver = _begin(policy, policy.task.staged(config), seed)
    # Stopping short of the time limit keeps a goal that is merely missed from counting as a fault.
    seconds = min(seconds, 0.9 * runner.time_limit_s)
    while runner.is_busy and len(driver.rules) < seconds * config.servo_hz:
        driver.tick()
    return Trial(
        len(driver.rules),
        driver.gated_share,
        Counter(name for rules in driver.rules for name in rule_names(rules)),
        sorted(runner.unusual_inputs),
        runner.reason.strip() if runner.phase == Phase.FAILED else "",
    )


def _begin(policy: Policy, config: RobotConfig, seed: int) -> tuple[PolicyRunner, Driver]:
    hardware = SimulatedHardware(config, seed)
    stack = LockstepStack(config, policy.manifest.profile, hardware)
    runner = PolicyRunner(policy, config, DeskPort(stack, policy.side_in(config)))
    if cube_task := CUBE_TASKS.get(policy.manifest.task):
        (start,), (goal,) = cube_task.draw_episodes(config.table, np.random.default_rng(seed), 1)
        hardware.world.place_cube(start)
    else:
        joints, pose = _at_start(runner.actor, policy, config), np.eye(4)
        goal = pose_from(_TOOL_GOAL_M) @ runner.actor.sense(joints, pose, pose).base_from_tool
    stack.enable()
    driver = Driver(stack, runner)
    if CUBE in policy.senses:
        driver.start_cameras(seed)
    runner.begin(goal, stack.clock.now_s(), stack.joints())
    return runner, driver


def _at_start(actor: Actor, policy: Policy, config: RobotConfig) -> JointReading:
    position_rad: Floats = np.array(config.rest_rad)
    position_rad[actor.columns] = policy.manifest.start_rad
    return JointReading(position_rad, np.zeros_like(position_rad), 0.0)
