"""`armada demo`: every process of the stack, on simulated hardware, pushes the cube to a goal."""

import argparse
import contextlib
import os
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from armada.arrays import Floats
from armada.control.state import State
from armada.documents import save_document
from armada.errors import ArmadaError, ConfigError
from armada.geometry import pose_error, quat_xyzw_of
from armada.ipc.requests import ask
from armada.ipc.roles import ask_servo, running_roles
from armada.paths import runtime_dir
from armada.policy.folder import Policy, find_policy
from armada.policy.runner import Phase
from armada.robot.config import RobotConfig, load_config
from armada.sim.truth import TruthReader
from armada.tasks.cube import CUBE_TASKS, is_at_goal
from armada_ros.cli.common import Report, add_json, seed
from armada_ros.launcher import Launcher, say
from armada_ros.messages import diagnostic_values, pose_message
from armada_ros.stack import StackOptions, namespace_of, policy_node, robot_nodes

_STEP_TIMEOUT_S = 60.0


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=seed, default=0, help="draws the start and the goal")
    parser.add_argument("--policy", default="push", help="a policy folder (default: push)")
    parser.add_argument("--no-dashboard", action="store_true", help="serve no browser dashboard")
    add_json(parser)
    parser.set_defaults(run=_demo)


def _demo(args: argparse.Namespace) -> Report:
    folder, config = find_policy(args.policy), load_config()
    manifest = Policy(folder).manifest
    if (task := CUBE_TASKS.get(manifest.task)) is None:
        raise ConfigError(f"The demo shows a policy for {' or '.join(CUBE_TASKS)}. Name one.")
    config = task.staged(config)
    (start,), (goal,) = task.draw_episodes(config.table, np.random.default_rng(args.seed), 1)
    with tempfile.TemporaryDirectory(prefix="armada-", dir="/dev/shm") as private:
        save_document(staged := Path(private, "robot.yaml"), config)
        options = StackOptions(
            profile=manifest.profile, config=staged, seed=args.seed, dashboard=not args.no_dashboard
        )
        # The demo must not meet a simulation that is already running, nor its calibration.
        if running_roles("sim"):
            domain = (int(os.environ.get("ROS_DOMAIN_ID") or 0) + random.randrange(1, 100)) % 100
            os.environ.update(ARMADA_RUNTIME_DIR=private, ROS_DOMAIN_ID=str(domain))
        os.environ.update(XDG_CONFIG_HOME=private)
        say("Starting the simulator, the servo loop, and the arm, tracker and policy nodes...")
        nodes = [*robot_nodes(options), policy_node(options, folder)]
        with (
            Launcher("sim", nodes, "warn") as launcher,
            contextlib.closing(_Operator(launcher, config)) as operator,
        ):
            return operator.run(start, goal)


class _Operator:
    """Does over ROS what a user would. It reads the simulator's truth only to report."""

    def __init__(self, launcher: Launcher, config: RobotConfig) -> None:
        self._launcher, self._truth = launcher, TruthReader(config)
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        self._node = node = rclpy.create_node("demo", namespace=namespace_of("sim"))
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._goals = node.create_publisher(PoseStamped, "goal", 1)
        self._services = {name: node.create_client(Trigger, name) for name in ("enable", "park")}
        self._policy: dict[str, str] = {}
        node.create_subscription(DiagnosticArray, "/diagnostics", self._take_diagnostics, 50)

    def run(self, start: Floats, goal: Floats) -> Report:
        self._wait(lambda: self._launcher.is_ready() and self._policy.get("ready") == "True")
        # The dashboard listens too, so one match need not be the policy.
        listeners = self._node.count_subscribers
        self._wait(lambda: self._goals.get_subscription_count() >= max(listeners("goal"), 1))
        placing = {"position_m": start[:3, 3].tolist(), "quat_xyzw": quat_xyzw_of(start).tolist()}
        ask(runtime_dir("sim") / "sim.sock", {"op": "place_cube", **placing})
        say("Enabling the motors, and moving to the start pose...")
        self._call("enable")
        self._goals.publish(PoseStamped(pose=pose_message(goal)))
        self._wait(lambda: self._policy["phase"] not in (Phase.IDLE, Phase.APPROACHING))
        say("The policy is pushing the cube:")
        while self._policy["phase"] == Phase.ACTING:
            distance_m, angle_rad = pose_error(self._base_from_cube(), goal)
            say(f"  {distance_m * 1e3:5.1f} mm and {angle_rad:.2f} rad from the goal")
            self._wait(lambda: self._policy["phase"] != Phase.ACTING, pause_s=0.3)
        servo_hz = ask_servo("sim", "status")["servo_hz"]
        say(f"{self._policy['reason'] or 'The tracker sees it at the goal.'} Parking...")
        self._call("park")
        self._wait(lambda: ask_servo("sim", "status")["state"] != State.PARKING)
        return self._report(goal, servo_hz, float(self._policy["policy_hz"]))

    def close(self) -> None:
        rclpy.shutdown()

    def _report(self, goal: Floats, servo_hz: float, policy_hz: float) -> Report:
        cube, end = self._base_from_cube(), ask_servo("sim", "status")
        error_m, error_rad = map(float, pose_error(cube, goal))
        success = bool(is_at_goal(cube, goal)) and end["state"] == State.DISABLED
        data = {"success": success, "servo_hz": servo_hz, "policy_hz": policy_hz}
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

    def _take_diagnostics(self, message: DiagnosticArray) -> None:
        self._policy |= diagnostic_values(message, f"{self._node.get_namespace()}/policy")

    def _call(self, name: str) -> None:
        self._wait(self._services[name].service_is_ready)
        call = self._services[name].call_async(Trigger.Request())
        self._wait(call.done)
        if not call.result().success:
            raise ArmadaError(f"{name} was refused: {call.result().message}")

    def _wait(self, is_done: Callable[[], bool], pause_s: float = np.inf) -> None:
        """Until `is_done`, or for `pause_s`."""
        started_s = time.monotonic()
        while not is_done() and time.monotonic() < started_s + pause_s:
            self._executor.spin_once(timeout_sec=0.05)
            self._launcher.check()
            if self._launcher.interrupted:
                raise KeyboardInterrupt
            if time.monotonic() > started_s + _STEP_TIMEOUT_S:
                raise ArmadaError(
                    f"The demo made no progress for {_STEP_TIMEOUT_S:.0f} s. Close programs that "
                    "load this machine, and check that the loopback interface is up."
                )
