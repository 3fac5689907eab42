"""Requests to the policy node, which need no ROS."""

from pathlib import Path

from armada.ipc.requests import Message, NotRunningError, ask
from armada.paths import Hardware, runtime_dir

_POLICY_TIMEOUT_S = 30.0  # Long enough to load a policy, or to plan a route.


def policy_socket(hardware: Hardware) -> Path:
    return runtime_dir(hardware) / "policy.sock"


def ask_policy(hardware: Hardware, op: str, **details: object) -> Message:
    """Every answer is the node's status."""
    try:
        return ask(policy_socket(hardware), {"op": op, **details}, _POLICY_TIMEOUT_S)
    except NotRunningError:
        raise NotRunningError(
            "No policy answers. Start one with `armada policy run`, and give this command the "
            "same --hardware and ROS_DOMAIN_ID."
        ) from None
