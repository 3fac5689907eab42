"""An executor for nodes that take turns many times a second."""

import time
from collections.abc import Sequence

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.service import Service
from rclpy.subscription import Subscription

from armada_ros.messages import take

_SPIN_PERIOD_S = 0.25


def wait_for_input(
    node: Node,
    subscriptions: Sequence[Subscription],
    services: Sequence[Service],
    timeout_s: float,
) -> tuple[list[Subscription], bool]:
    """Sleep until there is any: the subscriptions with a message, and whether a call waits."""
    wait_set = rclpy_implementation.WaitSet(
        len(subscriptions), 0, 0, 0, len(services), 0, node.context.handle
    )
    for subscription in subscriptions:
        wait_set.add_subscription(subscription.handle)
    for service in services:
        wait_set.add_service(service.handle)
    wait_set.wait(round(timeout_s * 1e9))
    ready = wait_set.get_ready_entities("subscription")
    return (
        [one for one in subscriptions if one.handle.pointer in ready],
        bool(wait_set.get_ready_entities("service")),
    )


class NodeExecutor(SingleThreadedExecutor):
    """`spin_once` surveys every entity in Python to run one callback, so `deliver` spares it."""

    def __init__(self, node: Node) -> None:
        super().__init__(context=node.context)
        self.add_node(node)
        self._node, self._spin_due_s = node, 0.0

    def deliver(self, timeout_s: float = 0.0) -> None:
        """Give waiting messages to their callbacks: at most a queue's worth, should they flood."""
        node = self._node
        ready, is_called = wait_for_input(
            node, list(node.subscriptions), list(node.services), timeout_s
        )
        for subscription in ready:
            for _ in range(subscription.qos_profile.depth):
                if not (taken := take(subscription)):
                    break
                subscription.callback(taken[0])
        # The occasional spin logs events, such as a publisher whose QoS does not fit.
        if is_called or time.monotonic() > self._spin_due_s:
            self._spin_due_s = time.monotonic() + _SPIN_PERIOD_S
            self.spin_once(timeout_sec=0)
