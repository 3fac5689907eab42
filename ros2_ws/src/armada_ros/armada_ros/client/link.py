"""A client's ROS side. It has no thread: messages wait in the middleware until they are read."""

import os
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters
from rclpy.client import Client
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from armada.arrays import Floats
from armada.control.state import State
from armada.errors import RefusedError
from armada.ipc.requests import NotRunningError
from armada.paths import Hardware
from armada.robot.config import RobotConfig
from armada_ros.messages import diagnostic_values, monotonic_of, take
from armada_ros.stack import (
    DDS_PROFILES,
    DISCOVERY_RANGE,
    LOOPBACK_PROFILES,
    SERVICES,
    namespace_of,
)

_POLL_S = 0.001
_ANSWER_TIMEOUT_S, DISCOVERY_TIMEOUT_S, _REPEAT_S = 5.0, 15.0, 0.5
_MAX_JOINT_AGE_S, _MAX_STATUS_AGE_S = 0.1, 1.0


@dataclass(frozen=True, slots=True)
class Status:
    """`values` holds all of the arm node's diagnostics, such as temperatures and loop timing."""

    state: State
    fault: str  # Empty when there is none.
    message: str
    profile: str
    values: dict[str, str]
    reported_at_s: float  # On the monotonic clock.


def wait_for[T](find: Callable[[], T | None], timeout_s: float) -> T | None:
    """The first true value, or None once the time is up."""
    deadline_s = time.monotonic() + timeout_s
    while not (found := find()):
        if time.monotonic() >= deadline_s:
            return None
        time.sleep(_POLL_S)
    return found


class Inbox:
    """The newest `depth` messages of a topic."""

    def __init__(self, node: Node, kind: type, topic: str, depth: int = 1) -> None:
        qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.subscription = node.create_subscription(kind, topic, lambda _: None, qos)
        self._latest: Any = None

    def take(self) -> list[Any]:
        """Those that arrived since the last call."""
        messages = []
        while taken := take(self.subscription):
            self._latest = taken[0]
            messages.append(taken[0])
        return messages

    def latest(self, max_age_s: float) -> Any:
        """The newest message, or None if its stamp is too old."""
        self.take()
        if (message := self._latest) is None:
            return None
        return (
            message if time.monotonic() - monotonic_of(message.header.stamp) < max_age_s else None
        )


class Link:
    """Has a ROS context of its own, so it works beside other rclpy code and outlives Ctrl-C."""

    def __init__(self, hardware: Hardware, name: str) -> None:
        # Fast DDS reads its profiles once, so in a user's program it may be too late to set ours.
        if os.environ.get(DDS_PROFILES) != LOOPBACK_PROFILES:
            os.environ[DISCOVERY_RANGE] = "LOCALHOST"
        self._hardware, self.sender = hardware, f"{name}_{secrets.token_hex(2)}"
        self._context = Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        # Only the caller is ever spun, since spinning would empty the inboxes.
        self.node, self._caller = self._node(self.sender), self._node(f"_{self.sender}_calls")
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._caller)
        self._services = {name: self._caller.create_client(Trigger, name) for name in SERVICES}
        self._parameters = self._caller.create_client(GetParameters, "arm/get_parameters")
        self._joints = Inbox(self.node, JointState, "joint_states")
        self._diagnostics = Inbox(self.node, DiagnosticArray, "/diagnostics", depth=50)
        self._status: Status | None = None
        self._lock = threading.Lock()
        self.is_open = True

    def expect[T](self, find: Callable[[], T | None], timeout_s: float = _ANSWER_TIMEOUT_S) -> T:
        """Wait for something that a running robot provides at once."""
        if not self.is_open:
            raise RefusedError("This connection is closed. Use it inside its `with` block.")
        if (found := wait_for(find, timeout_s)) is None:
            raise NotRunningError(
                f"No robot answered in {namespace_of(self._hardware)} within {timeout_s:g} s. "
                f"Start it with `armada up --hardware {self._hardware}`, with the same "
                "ROS_DOMAIN_ID as here. Another computer's clock must agree with this one's."
            )
        return found

    def joints(self) -> JointState:
        return self.expect(lambda: self._joints.latest(_MAX_JOINT_AGE_S))

    def position_rad(self, config: RobotConfig) -> Floats:
        """Of every arm joint, following `config.joints`."""
        return np.array(self.joints().position[: len(config.joints)])

    def status(self, timeout_s: float = _ANSWER_TIMEOUT_S) -> Status:
        return self.expect(self._fresh_status, timeout_s)

    def call(self, name: str) -> None:
        """Returns once `status` shows the result."""
        if name != "stop":
            # These must not be sent twice. An answer to the newest client proves the older ones.
            self.running_robot(_ANSWER_TIMEOUT_S)
        answer = self._ask(self._services[name], Trigger.Request(), may_repeat=name == "stop")
        if not answer.success:
            raise RefusedError(answer.message)
        answered_at_s = time.monotonic()
        self.expect(lambda: self._shows(answer.message, answered_at_s))

    def running_robot(self, timeout_s: float = DISCOVERY_TIMEOUT_S) -> tuple[Path, str]:
        """The robot.yaml and the `arms` that the arm node was started with."""
        self.expect(self._parameters.service_is_ready, timeout_s)
        request = GetParameters.Request(names=["config", "arms"])
        path, arms = self._ask(self._parameters, request, may_repeat=True).values
        return Path(path.string_value), arms.string_value

    def close(self) -> None:
        self.is_open = False
        self._executor.shutdown()
        self.node.destroy_node()
        self._caller.destroy_node()
        rclpy.shutdown(context=self._context, uninstall_handlers=False)

    def _ask(self, service: Client, request: Any, may_repeat: bool) -> Any:
        """Fast DDS drops an answer if the server has not yet discovered the client that asked."""
        self.expect(service.service_is_ready)
        answers, asked_at_s = [service.call_async(request)], time.monotonic()

        def first_answer() -> Any:
            if may_repeat and time.monotonic() > asked_at_s + len(answers) * _REPEAT_S:
                answers.append(service.call_async(request))
            with self._lock:
                self._executor.spin_once(timeout_sec=0)
            return next((answer.result() for answer in answers if answer.done()), None)

        return self.expect(first_answer)

    def _shows(self, answer: str, answered_at_s: float) -> bool:
        status = self.status()
        return f"state is {status.state}." in answer or status.reported_at_s > answered_at_s

    def _node(self, name: str) -> Node:
        return rclpy.create_node(
            name,
            namespace=namespace_of(self._hardware),
            context=self._context,
            enable_rosout=False,
            start_parameter_services=False,
        )

    def _fresh_status(self) -> Status | None:
        arm_node = f"{namespace_of(self._hardware)}/arm"
        with self._lock:
            for message in self._diagnostics.take():
                if values := diagnostic_values(message, arm_node):
                    self._status = Status(
                        State(values["state"]),
                        values["fault"],
                        message.status[0].message,
                        values["profile"],
                        values,
                        monotonic_of(message.header.stamp),
                    )
        status = self._status
        if status and time.monotonic() - status.reported_at_s < _MAX_STATUS_AGE_S:
            return status
        return None
