"""Conversions between ROS messages and the library's poses and monotonic times."""

import math
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Pose, PoseStamped, PoseWithCovarianceStamped, Quaternion
from rclpy.node import Node
from rclpy.subscription import Subscription

from armada.arrays import Floats
from armada.errors import RefusedError
from armada.geometry import pose_from, quat_xyzw_of
from armada.perception.sighting import CubeSighting
from armada.robot.config import RobotConfig
from armada_ros.robot_clock import ROBOT_CLOCK


def stamp_of(monotonic_s: float) -> Time:
    nanoseconds = ROBOT_CLOCK.now_ns() + round((monotonic_s - time.monotonic()) * 1e9)
    return Time(sec=nanoseconds // 10**9, nanosec=nanoseconds % 10**9)


def nanoseconds_of(stamp: Time) -> int:
    return stamp.sec * 10**9 + stamp.nanosec


def monotonic_of(stamp: Time) -> float:
    """An unstamped message counts from now."""
    if stamp.sec == stamp.nanosec == 0:
        return time.monotonic()
    return time.monotonic() + (nanoseconds_of(stamp) - ROBOT_CLOCK.now_ns()) * 1e-9


def pose_message(parent_from_child: Floats) -> Pose:
    x, y, z = parent_from_child[:3, 3].tolist()
    qx, qy, qz, qw = quat_xyzw_of(parent_from_child).tolist()
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw))


def pose_matrix(pose: Pose) -> Floats:
    position_m = [pose.position.x, pose.position.y, pose.position.z]
    quat_xyzw = [pose.orientation.x, pose.orientation.y, pose.orientation.z, pose.orientation.w]
    if not (np.isfinite(position_m).all() and abs(math.hypot(*quat_xyzw) - 1) < 0.01):
        raise RefusedError(
            f"The pose {position_m}, {quat_xyzw} needs a finite position and a unit quaternion."
        )
    return pose_from(position_m, quat_xyzw)


def pose_in_base(message: PoseStamped, base_frame: str) -> Floats:
    if message.header.frame_id not in ("", base_frame):
        raise RefusedError(f"The pose is in {message.header.frame_id!r:.60}. Use {base_frame}.")
    return pose_matrix(message.pose)


def sighting_of(message: PoseWithCovarianceStamped) -> CubeSighting:
    return CubeSighting(
        pose_matrix(message.pose.pose),
        message.pose.covariance.reshape(6, 6),
        monotonic_of(message.header.stamp),
    )


def joint_state_names(config: RobotConfig) -> list[str]:
    return [*config.joint_names, *(gripper.joint for gripper in config.grippers.values())]


def take(subscription: Subscription) -> tuple[Any, dict[str, Any]] | None:
    """A waiting message and the middleware's facts on it, for a tenth of an executor's turn."""
    with subscription.handle:
        return subscription.handle.take_message(subscription.msg_type, subscription.raw)


def diagnostics_message(
    node: Node, level: bytes, text: str, values: Mapping[str, object]
) -> DiagnosticArray:
    pairs = [
        KeyValue(key=key, value=f"{value:.5g}" if isinstance(value, float) else str(value))
        for key, value in values.items()
    ]
    name = node.get_fully_qualified_name()
    message = DiagnosticArray(
        status=[DiagnosticStatus(level=level, name=name, message=text, values=pairs)]
    )
    message.header.stamp = stamp_of(time.monotonic())
    return message


def diagnostic_values(message: DiagnosticArray, node_name: str) -> dict[str, str]:
    """Empty if the message is another node's."""
    own = (status for status in message.status if status.name == node_name)
    return {pair.key: pair.value for status in own for pair in status.values}
