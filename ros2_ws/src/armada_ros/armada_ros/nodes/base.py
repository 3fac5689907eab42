"""What every node shares: the stack's parameters, and an orderly end on any signal."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState

from armada.errors import ConfigError
from armada.ipc.children import exit_with_message
from armada.ipc.roles import announce
from armada.paths import Hardware, robot_config_path
from armada.robot.config import load_config
from armada_ros.executor import NodeExecutor
from armada_ros.messages import nanoseconds_of
from armada_ros.robot_clock import ROBOT_CLOCK
from armada_ros.signals import note_ending_signals
from armada_ros.stack import named_peers, stack_environment

LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class StackNode(Node):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.hardware: Hardware = self.parameter("hardware", "sim")
        if self.hardware not in get_args(Hardware):
            raise ConfigError(f"hardware is {self.hardware!r}. Use sim or real.")
        self.config_path = Path(self.parameter("config", str(robot_config_path(self.hardware))))
        self.arms: str = self.parameter("arms", "both")
        self.config = load_config(self.config_path, self.arms)
        self.signals: list[int] = []
        self.role = name

    def parameter(self, name: str, default: Any) -> Any:
        """Read once, so `ros2 param set` is refused rather than reported as a success."""
        return self.declare_parameter(name, default, ParameterDescriptor(read_only=True)).value

    def follow_robot_clock(self) -> None:
        """For a node that may run on another computer than the arms' node."""
        if named_peers():
            self.create_subscription(JointState, "joint_states", _hear_clock, LATEST)

    @property
    def knows_robot_time(self) -> bool:
        return ROBOT_CLOCK.has_heard or not named_peers()

    def open(self) -> None:
        """Acquire devices and start children. `close` runs even if this raises."""

    def step(self, executor: NodeExecutor) -> None:
        """One short turn of work."""
        executor.spin_once(timeout_sec=0.1)

    def is_finished(self) -> bool:
        return bool(self.signals)

    def close(self) -> None:
        """Release what `open` acquired."""


def _hear_clock(message: JointState) -> None:
    ROBOT_CLOCK.hear(nanoseconds_of(message.header.stamp))


def run_node(make_node: Callable[[], StackNode]) -> None:
    """A node's `main`. Signals only mark the node, so that it ends with ROS still working."""
    exit_with_message(lambda: _run(make_node))


def _run(make_node: Callable[[], StackNode]) -> None:
    signals = note_ending_signals()
    os.environ.update(stack_environment())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
        node.signals = signals
        executor = NodeExecutor(node)
        try:
            node.open()
            announce(node.hardware, node.role)
            while not node.is_finished():
                node.step(executor)
        finally:
            node.close()
    finally:
        rclpy.shutdown()
