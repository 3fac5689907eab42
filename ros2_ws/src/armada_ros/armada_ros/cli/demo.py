"""`armada demo`: every process of the stack, on simulated hardware, pushes the cube to a goal."""

import argparse
import os
import random
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped

from armada.arrays import Floats
from armada.control.state import State
from armada.documents import save_document
from armada.errors import ArmadaError, ConfigError
from armada.evaluation.stack import LockstepStack
from armada.geometry import pose_error
from armada.ipc.requests import Message
from armada.ipc.roles import ask_servo, running_roles
from armada.policy.folder import Policy, find_policy
from armada.policy.runner import Phase
from armada.robot.config import RobotConfig, load_config
from armada.sim.lockstep import SimulatedHardware
from armada.sim.truth import TruthReader
from armada.tasks.cube import CUBE_TASKS, is_at_goal
from armada_ros.cli.common import Report, add_json, seed
from armada_ros.client.link import Link
from armada_ros.launcher import Launcher, say
from armada_ros.messages import pose_message
from armada_ros.policy_series import place_simulated_cube
from armada_ros.sockets import ask_policy
from armada_ros.stack import StackOptions, policy_node, robot_nodes

_POLL_S = 0.05
_STEP_TIMEOUT_S = 60.0
_STACK_PER_LOOP = 4.5  # All processes' CPU time over the lockstep loop's, with some to spare.


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=seed, default=0, help="draws the start and the goal")
    parser.add_argument("--policy", default="push", help="a policy folder (default: push)")
    parser.add_argument("--no-dashboard", action="store_true", help="serve no browser dashboard")
    parser.add_argument("--both-arms", action="store_true", help="even on a slow computer")
    add_json(parser)
    parser.set_defaults(run=_demo)


def _demo(args: argparse.Namespace) -> Report:
    folder, config = find_policy(args.policy), load_config()
    policy = Policy(folder)
    manifest = policy.manifest
    if (task := CUBE_TASKS.get(manifest.task)) is None:
        raise ConfigError(f"The demo shows a policy for {' or '.join(CUBE_TASKS)}. Name one.")
    config = task.staged(config)
    arms = "both"
    if not (args.both_arms or _has_time_for(config, manifest.profile)):
        arms = policy.side_in(config)
        say(f"This computer is too slow to simulate two arms, so only the {arms} one runs.")
    (start,), (goal,) = task.draw_episodes(config.table, np.random.default_rng(args.seed), 1)
    with tempfile.TemporaryDirectory(prefix="armada-", dir="/dev/shm") as private:
        save_document(staged := Path(private, "robot.yaml"), config)
        options = StackOptions(
            arms=arms,
            profile=manifest.profile,
            config=staged,
            seed=args.seed,
            dashboard=not args.no_dashboard,
        )
        # The demo must not meet a simulation that is already running, nor its calibration.
        if running_roles("sim"):
            domain = (int(os.environ.get("ROS_DOMAIN_ID") or 0) + random.randrange(1, 100)) % 100
            os.environ.update(ARMADA_RUNTIME_DIR=private, ROS_DOMAIN_ID=str(domain))
        os.environ.update(XDG_CONFIG_HOME=private)
        say("Starting the simulator, the servo loop, and the arm, tracker and policy nodes...")
        nodes = [*robot_nodes(options), policy_node(options, folder)]
        with Launcher("sim", nodes, "warn") as launcher, closing(Link("sim", "demo")) as link:
            return _Operator(launcher, link, config).run(start, goal)


def _has_time_for(config: RobotConfig, profile: str) -> bool:
    """Whether the whole stack fits on the cores, going by the cost of a tick and its physics."""
    stack = LockstepStack(config, profile, SimulatedHardware(config, seed=0))
    started_s, cpu_s = stack.clock.now_s(), time.thread_time()
    stack.enable()
    share_of_core = (time.thread_time() - cpu_s) / (stack.clock.now_s() - started_s)
    return _STACK_PER_LOOP * share_of_core < len(os.sched_getaffinity(0))


def _policy() -> Message:
    return ask_policy("sim", "status")


class _Operator:
    """Does what a user would. It reads the simulator's truth only to report."""

    def __init__(self, launcher: Launcher, link: Link, config: RobotConfig) -> None:
        self._launcher, self._link, self._truth = launcher, link, TruthReader(config)
        self._goals = link.node.create_publisher(PoseStamped, "goal", 1)

    def run(self, start: Floats, goal: Floats) -> Report:
        self._wait(lambda: self._launcher.is_ready() and _policy()["ready"])
        self._wait(self._policy_hears_goals)
        place_simulated_cube(start)
        say("Enabling the motors, and moving to the start pose...")
        self._link.call("enable")
        self._goals.publish(PoseStamped(pose=pose_message(goal)))
        self._wait(lambda: _policy()["phase"] not in (Phase.IDLE, Phase.APPROACHING))
        say("The policy is pushing the cube:")
        while _policy()["phase"] == Phase.ACTING:
            distance_m, angle_rad = pose_error(self._base_from_cube(), goal)
            say(f"  {distance_m * 1e3:5.1f} mm and {angle_rad:.2f} rad from the goal")
            self._wait(lambda: _policy()["phase"] != Phase.ACTING, pause_s=0.3)
        servo_hz = ask_servo("sim", "status")["servo_hz"]
        ended = _policy()
        say(f"{ended['reason'] or 'The tracker sees it at the goal.'} Parking...")
        self._link.call("park")
        self._wait(lambda: ask_servo("sim", "status")["state"] != State.PARKING)
        return self._report(goal, servo_hz, ended["policy_hz"])

    def _policy_hears_goals(self) -> bool:
        """The dashboard listens too, so one match need not be the policy."""
        listeners = self._link.node.get_subscriptions_info_by_topic(self._goals.topic_name)
        is_found = any(listener.node_name == "policy" for listener in listeners)
        return is_found and self._goals.get_subscription_count() >= len(listeners)

    def _report(self, goal: Floats, servo_hz: float, policy_hz: float) -> Report:
        cube, end = self._base_from_cube(), ask_servo("sim", "status")
        error_m, error_rad = map(float, pose_error(cube, goal))
        success = bool(is_at_goal(cube, goal)) and end["state"] == State.DISABLED
        data = {"success": success, "servo_hz": servo_hz, "policy_hz": policy_hz}
        data["arms"] = end["arms"]
        return Report(
            data | {"cube_error_m": error_m, "cube_error_rad": error_rad, "simulated": True},
            f"{'Success' if success else 'Failure'}: the simulated cube ended "
            f"{error_m * 1e3:.1f} mm and {error_rad:.3f} rad from its goal. "
            f"{end['detail'] or 'The arms are parked.'}\n"
            f"The servo loop ran at {servo_hz:.1f} Hz and the policy at {policy_hz:.1f} Hz.",
            success,
        )

    def _base_from_cube(self) -> Floats:
        if (truth := self._truth.read()) is None:
            raise ArmadaError("The simulator has stopped. See the error above.")
        return truth.base_from_cube

    def _wait(self, is_done: Callable[[], bool], pause_s: float = np.inf) -> None:
        """Until `is_done`, or for `pause_s`."""
        started_s = time.monotonic()
        while not is_done() and time.monotonic() < started_s + pause_s:
            time.sleep(_POLL_S)
            self._launcher.check()
            if self._launcher.interrupted:
                raise KeyboardInterrupt
            if time.monotonic() > started_s + _STEP_TIMEOUT_S:
                raise ArmadaError(
                    f"The demo made no progress for {_STEP_TIMEOUT_S:.0f} s. Close programs that "
                    "load this machine, and check that the loopback interface is up."
                )
