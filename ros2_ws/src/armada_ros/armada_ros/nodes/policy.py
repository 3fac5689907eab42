"""Runs a policy: one episode for each message on `goal`. It never enables the robot itself."""

import time
from pathlib import Path

import numpy as np
from builtin_interfaces.msg import Duration
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from rclpy.publisher import Publisher
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Float64, Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from armada.arrays import Floats
from armada.clock import SystemClock
from armada.control.state import State
from armada.errors import ConfigError, RefusedError
from armada.geometry import quat_xyzw_of
from armada.ipc.requests import Message, RequestServer
from armada.ipc.roles import running_roles
from armada.perception.sighting import CubeSighting
from armada.planning.trajectory import Trajectory
from armada.policy.folder import Policy
from armada.policy.runner import JointReading, Phase, PolicyRunner, split_command
from armada_ros.executor import NodeExecutor
from armada_ros.messages import (
    diagnostic_values,
    diagnostics_message,
    monotonic_of,
    pose_in_base,
    sighting_of,
    stamp_of,
    take,
)
from armada_ros.nodes.base import LATEST, StackNode, run_node
from armada_ros.sockets import policy_socket

_REPORT_PERIOD_S = 0.2
_SPIN_PERIOD_S, _SPIN_LEAD_S = 0.035, 0.005


class TopicPort:
    """A policy runner's way to one arm."""

    def __init__(self, node: StackNode, prefix: str) -> None:
        self._sender = node.get_name()
        self._commands = node.create_publisher(JointState, f"{prefix}/joint_command", 1)
        self._routes = node.create_publisher(JointTrajectory, f"{prefix}/joint_trajectory", 10)
        self._grips = node.create_publisher(JointState, f"{prefix}/gripper_command", 1)

    def is_heard(self) -> bool:
        return self._routes.get_subscription_count() > 0

    def follow(self, names: tuple[str, ...], route: Trajectory) -> None:
        points = [
            JointTrajectoryPoint(
                positions=positions,
                time_from_start=Duration(sec=int(time_s), nanosec=int(time_s % 1 * 1e9)),
            )
            for time_s, positions in zip(route.times_s, route.positions_rad.tolist(), strict=True)
        ]
        self._routes.publish(
            JointTrajectory(header=self._header(), joint_names=names, points=points)
        )

    def command(self, names: list[str], values: Floats) -> None:
        command = JointState(header=self._header(), name=names)
        command.position, command.velocity, command.effort = split_command(values, len(names))
        self._commands.publish(command)

    def grip(self, force_n: float) -> None:
        self._grips.publish(JointState(header=self._header(), position=[0.0], effort=[force_n]))

    def hold(self) -> None:
        self._routes.publish(JointTrajectory(header=self._header()))

    def _header(self) -> Header:
        return Header(stamp=stamp_of(time.monotonic()), frame_id=self._sender)


class PolicyNode(StackNode):
    def __init__(self) -> None:
        super().__init__("policy")
        self._shadow: bool = self.parameter("shadow", False)
        # A shadow has no publisher that the arm node listens to.
        prefix = "policy/shadow/" if self._shadow else ""
        self._ports = {side: TopicPort(self, prefix + side) for side in self.config.arms}
        self._clock_of_host = SystemClock()
        self._folder = Path(self.parameter("policy", ""))
        self._runner = self._runner_of(self._folder)
        self._robot: dict[str, str] = {}
        self._joints: JointReading | None = None
        self._cube: CubeSighting | None = None
        self._goal: PoseStamped | None = None
        self._amount: float | None = None
        self._requests: RequestServer | None = None
        self._due_s, self._reported_at_s, self._reported = time.monotonic(), 0.0, ""
        self._episodes, self._spun_at_s = 0, 0.0
        self._acted_at_s: list[float] = []
        self.follow_robot_clock()
        # Read again when a step is due, so that it has the newest.
        self._sensors = [
            self.create_subscription(kind, topic, callback, LATEST)
            for kind, topic, callback in (
                (JointState, "joint_states", self._take_joints),
                (PoseWithCovarianceStamped, "cube/pose", self._take_cube),
                (Float64, "scale", self._take_scale),
            )
        ]
        # Likewise, or a goal could be taken without the amount that was sent just before it.
        self._sensors.append(self.create_subscription(Float64, "goal_amount", self._take_amount, 1))
        self.create_subscription(PoseStamped, "goal", self._take_goal, 1)
        self.create_subscription(Empty, "policy/takeover", lambda _: self._give_way(), 1)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._take_diagnostics, 50)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._heartbeat = self.create_publisher(Header, prefix + "heartbeat", LATEST)
        self._observations = self.create_publisher(Float64MultiArray, "policy/observation", 20)
        self._actions = self.create_publisher(Float64MultiArray, "policy/action", 20)

    def open(self) -> None:
        if self.role in running_roles(self.hardware):
            raise ConfigError("A policy is running already. End it, or use `armada policy switch`.")
        self._requests = RequestServer(policy_socket(self.hardware))

    def step(self, executor: NodeExecutor) -> None:
        runner = self._runner
        # A skill makes up for missed ticks, since a pause in its path would be a jolt.
        backlog_s = 1 / runner.policy.manifest.rate_hz
        self._due_s = max(self._due_s + 1 / runner.actor.rate_hz, time.monotonic() - backlog_s)
        if self._due_s > self._spun_at_s + _SPIN_PERIOD_S:
            self._spin_ahead_of_step(executor)
        self._clock_of_host.sleep_until(self._due_s)
        self._read_sensors()
        if self._joints and self._is_ready():
            if goal := self._goal:
                self._goal, self._episodes = None, self._episodes + 1
                try:
                    self._begin(pose_in_base(goal, self.config.base_frame), self._amount)
                except RefusedError as refusal:
                    runner.abandon(str(refusal))
            steps = runner.steps
            runner.step(time.monotonic(), self._joints, self._cube)
            if runner.steps > steps:
                self._acted_at_s.append(time.monotonic())
                _offer(self._observations, runner.actor.observation)
                _offer(self._actions, runner.actor.output)
        if runner.phase in (Phase.RESETTING, Phase.APPROACHING):
            self._heartbeat.publish(Header(frame_id=self.get_name()))
        if self._requests:
            self._requests.answer_one(self._answer)
        self._report()

    def close(self) -> None:
        self._runner.abandon("The policy node ended.")
        if self._requests:
            self._requests.close()

    def _spin_ahead_of_step(self, executor: NodeExecutor) -> None:
        """So that reading other nodes' reports does not delay the step."""
        self._clock_of_host.sleep_until(self._due_s - _SPIN_LEAD_S)
        self._spun_at_s = self._due_s
        executor.deliver()

    def _read_sensors(self) -> None:
        for sensor in self._sensors:
            if taken := take(sensor):
                sensor.callback(taken[0])

    def _runner_of(self, folder: Path) -> PolicyRunner:
        policy = Policy(folder)
        port = self._ports[policy.side_in(self.config)]
        return PolicyRunner(policy, self.config, port, self._clock_of_host, self._shadow)

    def _is_ready(self) -> bool:
        is_heard = self._shadow or self._ports[self._runner.side].is_heard()
        return bool(self._joints and self._robot and is_heard and self.knows_robot_time)

    def _answer(self, request: Message) -> Message:
        match request["op"]:
            case "reset":
                self._runner.reset(time.monotonic(), self._free_arm())
            case "start":
                if self._runner.has_goal and request["goal"] is None:
                    raise RefusedError("This policy needs a goal. Give --goal.")
                self._begin(np.array(request["goal"] or np.eye(4)), request.get("amount"))
                self._episodes += 1
            case "stop":
                self._give_way()
            case "switch":
                self._runner.end(Phase.IDLE)  # Loading takes longer than a command lasts.
                runner = self._runner_of(folder := Path(request["folder"]))
                self._check_profile(runner.policy)
                self._folder, self._runner, self._acted_at_s = folder, runner, []
        return self._status()

    def _begin(self, base_from_goal: Floats, amount: float | None) -> None:
        self._runner.begin(base_from_goal, time.monotonic(), self._free_arm(), amount)
        self._acted_at_s = []

    def _free_arm(self) -> JointReading:
        """Refuses unless the policy may move its arm now."""
        if not (self._joints and self._is_ready()):
            raise RefusedError("The policy has not found the robot. Start it with `armada up`.")
        if not self._shadow:
            if self._robot["state"] != State.ENABLED:
                raise RefusedError("The robot is not enabled. Enable it, and send the goal again.")
            if (owner := self._robot[f"{self._runner.side}/owner"]) not in ("", self.get_name()):
                raise RefusedError(f"The arm is held by {owner}. Stop that first.")
        return self._joints

    def _give_way(self) -> None:
        self._goal = None
        if self._runner.is_busy:
            self._runner.end(Phase.TAKEN_OVER, "The operator took over.")

    def _check_profile(self, policy: Policy) -> None:
        wanted = policy.manifest.profile
        if not self._shadow and (granted := self._robot.get("profile", wanted)) != wanted:
            raise ConfigError(
                f"The policy asks for the profile {wanted}, and the robot runs with {granted}. "
                f"To grant it, start the robot with --profile {wanted} (profile:={wanted})."
            )

    def _take_goal(self, goal: PoseStamped) -> None:
        self._goal = goal

    def _take_amount(self, amount: Float64) -> None:
        self._amount = amount.data

    def _take_scale(self, reading: Float64) -> None:
        self._runner.weigh(reading.data, time.monotonic())

    def _take_joints(self, message: JointState) -> None:
        names = self.config.joint_names
        if not set(names) <= set(message.name):
            raise ConfigError("The robot runs with other arms than this node. Give both the same.")
        columns = [message.name.index(name) for name in names]
        position_rad, velocity_rad_s = np.array([message.position, message.velocity])[:, columns]
        self._joints = JointReading(
            position_rad, velocity_rad_s, monotonic_of(message.header.stamp)
        )

    def _take_cube(self, message: PoseWithCovarianceStamped) -> None:
        self._cube = sighting_of(message)

    def _take_diagnostics(self, message: DiagnosticArray) -> None:
        if not (robot := diagnostic_values(message, f"{self.get_namespace()}/arm")):
            return
        if robot["fixtures"] != self.config.layout:
            raise ConfigError(
                "The robot runs with other fixtures than this node. Give both the same robot.yaml."
            )
        self._robot = robot
        self._check_profile(self._runner.policy)
        if robot["state"] != State.ENABLED and self._runner.is_busy and not self._shadow:
            self._runner.abandon(f"The robot's state became {robot['state']}.")

    def _status(self) -> Message:
        runner, acted_s = self._runner, self._acted_at_s
        goal = runner.base_from_goal
        return {
            "ready": self._is_ready(),
            "policy": str(self._folder),
            "model_sha256": runner.policy.manifest.model_sha256,
            "task": runner.policy.manifest.task,
            "goal": None if goal is None else np.r_[goal[:3, 3], quat_xyzw_of(goal)].tolist(),
            "goal_amount": runner.goal_amount,
            "shadow": self._shadow,
            "episode": self._episodes,
            "phase": runner.phase,
            "reason": runner.reason,
            "steps": runner.steps,
            "policy_hz": (len(acted_s) - 1) / (acted_s[-1] - acted_s[0]) if acted_s[1:] else 0.0,
            "unusual_inputs": ",".join(sorted(runner.unusual_inputs)),
        }

    def _report(self) -> None:
        runner, now_s = self._runner, time.monotonic()
        text = f"{runner.phase}. {runner.reason}".strip()
        if runner.unusual_inputs:
            terms = sorted({label.partition("[")[0] for label in runner.unusual_inputs})
            text += f" Far outside the training range: {', '.join(terms)}."
        text = text if self._is_ready() else "waiting for the robot."
        if text != self._reported:
            self.get_logger().info(f"The policy's state is {text}")
        elif now_s < self._reported_at_s + _REPORT_PERIOD_S:
            return
        self._reported, self._reported_at_s = text, now_s
        troubled = runner.phase == Phase.FAILED or runner.reason or runner.unusual_inputs
        level = DiagnosticStatus.WARN if troubled else DiagnosticStatus.OK
        self._diagnostics.publish(diagnostics_message(self, level, text, self._status()))


def _offer(publisher: Publisher, values: Floats) -> None:
    if publisher.get_subscription_count():
        publisher.publish(Float64MultiArray(data=values.tolist()))


def main() -> None:
    run_node(PolicyNode)


if __name__ == "__main__":
    main()
