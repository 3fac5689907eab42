"""The arm node's command topics, translated for the command desk."""

import re
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory

from armada.control.commands import COMMAND_TIMEOUT_S
from armada.control.desk import (
    CARTESIAN_DAMPING,
    CARTESIAN_STIFFNESS,
    MAX_TRAJECTORY_POINTS,
    CommandDesk,
)
from armada.control.process.handle import Loops
from armada.control.state import State
from armada.errors import RefusedError
from armada.robot.config import Side
from armada_ros.messages import monotonic_of, pose_in_base
from armada_ros.nodes.base import StackNode
from armada_ros.raw_trajectory import read_trajectory

_HEARTBEAT_TIMEOUT_S = 0.5


class ArmInputs:
    """A topic cannot answer, so a refusal goes to the log and to `last_refusal`."""

    def __init__(self, node: StackNode, desk: CommandDesk, loops: Loops) -> None:
        self._node, self._desk, self._loops = node, desk, loops
        self.last_refusal, self._logged_since_s = "", 0.0
        self._logged: set[str] = set()
        node.declare_parameter("cartesian_stiffness", list(CARTESIAN_STIFFNESS))
        node.declare_parameter("cartesian_damping", list(CARTESIAN_DAMPING))
        # Best effort hears every kind of publisher. A single message needs to be reliable.
        topics = (
            (JointState, "joint_command", self._joints, qos_profile_sensor_data),
            (PoseStamped, "pose_command", self._pose, qos_profile_sensor_data),
            (JointTrajectory, "joint_trajectory", self._trajectory, 10),
            (JointState, "gripper_command", self._gripper, 10),
        )
        for side in node.config.arms:
            for kind, name, handle, qos in topics:
                topic = f"{side}/{name}"
                take = partial(self._take, topic, handle, side)
                node.create_subscription(kind, topic, take, qos, raw=kind is JointTrajectory)
        self._heartbeats_s: dict[str, float] = {}
        node.create_subscription(Header, "heartbeat", self._take_heartbeat, qos_profile_sensor_data)

    def cancel_orphans(self, now_s: float) -> None:
        """A trajectory runs on by itself, unless its sender's heartbeat has stopped."""
        for sender, heard_at_s in list(self._heartbeats_s.items()):
            if now_s > heard_at_s + _HEARTBEAT_TIMEOUT_S:
                del self._heartbeats_s[sender]
                for side in self._node.config.arms:
                    self._desk.cancel_trajectory(side, sender)

    def _take_heartbeat(self, heartbeat: Header) -> None:
        self._heartbeats_s[heartbeat.frame_id] = time.monotonic()

    def _take(
        self, topic: str, handle: Callable[[Side, Any], None], side: Side, message: Any
    ) -> None:
        try:
            handle(side, message)
        except RefusedError as refusal:
            self.last_refusal = f"{topic}: {refusal}"
            self._log(self.last_refusal)
        else:
            self._loops.channels.commands.write(self._desk.commands)

    def _log(self, refusal: str) -> None:
        """Each kind at most once a second, since a refused stream repeats itself."""
        if time.monotonic() > self._logged_since_s + 1:
            self._logged_since_s = time.monotonic()
            self._logged.clear()
        if (kind := re.sub(r"[-\d.]", "", refusal)) not in self._logged:
            self._logged.add(kind)
            self._node.get_logger().warning(refusal)

    def _joints(self, side: Side, command: JointState) -> None:
        self._desk.joints(
            side,
            command.header.frame_id,
            monotonic_of(command.header.stamp),
            time.monotonic(),
            command.name,
            command.position,
            command.velocity,
            command.effort,
        )

    def _pose(self, side: Side, command: PoseStamped) -> None:
        self._desk.pose(
            side,
            "pose_command",
            monotonic_of(command.header.stamp),
            time.monotonic(),
            pose_in_base(command, self._node.config.base_frame),
            self._node.get_parameter("cartesian_stiffness").value,
            self._node.get_parameter("cartesian_damping").value,
        )

    def _trajectory(self, side: Side, data: bytes) -> None:
        command = read_trajectory(data, MAX_TRAJECTORY_POINTS + 1)  # Enough to be refused.
        if monotonic_of(command.header.stamp) > time.monotonic() + COMMAND_TIMEOUT_S:
            raise RefusedError("A trajectory starts on arrival. Leave its stamp at zero.")
        if command.header.frame_id in self._heartbeats_s:
            self._take_heartbeat(command.header)
        self._desk.trajectory(
            side,
            command.header.frame_id,
            time.monotonic(),
            command.joint_names,
            command.times_s,
            command.positions,
            command.velocities,
        )

    def _gripper(self, side: Side, command: JointState) -> None:
        joint = self._node.config.arms[side].gripper.joint
        if command.name not in ([], [joint]) or len(command.position) != 1 or command.effort[1:]:
            raise RefusedError(f"Give {joint} one position [m] and, if you like, one effort [N].")
        if self._desk.state not in (State.ENABLED, State.FLOATING):
            raise RefusedError(f"The robot's state is {self._desk.state}, so the grasp is kept.")
        self._loops.grippers.command(side, command.position[0], next(iter(command.effort), None))
