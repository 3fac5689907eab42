"""Which nodes run, with which parameters. `armada up` and the launch files both start this list."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self, cast

from armada.errors import ConfigError
from armada.ipc.children import SINGLE_THREADED
from armada.paths import Hardware, robot_config_path

Parameters = dict[str, str | int]

# How long a node may take to end after SIGINT. The arm parks slowly in that time.
EXIT_GRACE_S = 30
SERVICES = ("enable", "stop", "recover", "float", "park")
MAX_SEED = 2**31 - 1
MAX_PORT = 2**16 - 1
DISCOVERY_RANGE, DDS_PROFILES = "ROS_AUTOMATIC_DISCOVERY_RANGE", "FASTRTPS_DEFAULT_PROFILES_FILE"
LOOPBACK_PROFILES = str(Path(__file__).with_name("loopback.xml"))


@dataclass(frozen=True)
class StackOptions:
    hardware: Hardware = "sim"
    arms: str = "both"
    profile: str = "cautious"
    config: Path | None = None
    seed: int = 0
    cameras: bool = True
    dashboard: bool = True
    dashboard_port: int = 8420

    @classmethod
    def from_launch_arguments(cls, text: Mapping[str, str]) -> Self:
        """`hardware` and `arms` are required, and already checked against their choices."""

        def whole_number(name: str, most: int) -> int:
            value = text.get(name, str(getattr(cls, name)))
            if not value.isdecimal() or int(value) > most:
                raise ConfigError(f"{name} is {value!r}. Use a whole number from 0 to {most}.")
            return int(value)

        return cls(
            hardware=cast(Hardware, text["hardware"]),
            arms=text["arms"],
            profile=text.get("profile", cls.profile),
            # The shell leaves the ~ of `config:=~/robot.yaml` alone.
            config=Path(text["config"]).expanduser() if text.get("config") else None,
            seed=whole_number("seed", MAX_SEED),
            cameras=text.get("cameras", "true").lower() == "true",
            dashboard=text.get("dashboard", "true").lower() == "true",
            dashboard_port=whole_number("dashboard_port", MAX_PORT),
        )

    @property
    def config_path(self) -> Path:
        return (self.config or robot_config_path(self.hardware)).absolute()


@dataclass(frozen=True)
class TeleopOptions:
    INPUTS: ClassVar = ("keyboard", "gamepad", "dashboard", "leader")
    DEAD_MEN: ClassVar = ("keyboard", "gamepad")

    input: str = "keyboard"
    dead_man: str = "keyboard"  # The leading arm has no button of its own.

    def __post_init__(self) -> None:
        for name, choices in (("input", self.INPUTS), ("dead_man", self.DEAD_MEN)):
            if (value := getattr(self, name)) not in choices:
                raise ConfigError(f"{name} is {value!r}. Use one of {', '.join(choices)}.")


@dataclass(frozen=True)
class NodeSpec:
    """The executable `name` of the package armada_ros, which is `armada_ros.nodes.<name>`."""

    name: str
    namespace: str
    parameters: Parameters

    def launch_keywords(self) -> dict[str, Any]:
        """The arguments of a launch_ros `Node` action."""
        return {
            "package": "armada_ros",
            "executable": self.name,
            "namespace": self.namespace,
            "parameters": [self.parameters],
            "additional_env": stack_environment(),
            "sigterm_timeout": str(EXIT_GRACE_S),
            "output": "screen",
        }


def namespace_of(hardware: Hardware) -> str:
    return "/armada" if hardware == "real" else "/armada_sim"


def robot_nodes(options: StackOptions) -> list[NodeSpec]:
    nodes = [_node("arm", options, profile=options.profile)]
    if options.hardware == "sim":
        nodes.insert(0, _node("sim", options, seed=options.seed))
    if options.cameras:
        nodes.append(tracker_node(options))
    if options.dashboard:
        nodes.append(_node("dashboard", options, port=options.dashboard_port))
    return nodes


def tracker_node(options: StackOptions) -> NodeSpec:
    return _node("tracker", options)


def policy_node(options: StackOptions, policy: Path, shadow: bool = False) -> NodeSpec:
    return _node("policy", options, policy=str(policy.absolute()), shadow=shadow)


def teleop_node(options: StackOptions, teleop: TeleopOptions) -> NodeSpec:
    return _node("teleop", options, input=teleop.input, dead_man=teleop.dead_man)


def stack_environment() -> dict[str, str]:
    """Variables for every node. Other hosts reach the robot only if the user names a peer.

    Sourcing ROS sets the range to SUBNET, so that value does not show that the user chose it.
    """
    if named_peers() or "fastrtps" not in (os.environ.get("RMW_IMPLEMENTATION") or "fastrtps"):
        return SINGLE_THREADED | {DISCOVERY_RANGE: "LOCALHOST", "ROS_STATIC_PEERS": named_peers()}
    return SINGLE_THREADED | {DISCOVERY_RANGE: "SYSTEM_DEFAULT", DDS_PROFILES: LOOPBACK_PROFILES}


def named_peers() -> str:
    return os.environ.get("ROS_STATIC_PEERS", "")


def _node(name: str, options: StackOptions, **own: str | int) -> NodeSpec:
    shared = {
        "hardware": options.hardware,
        "config": str(options.config_path),
        "arms": options.arms,
    }
    return NodeSpec(name, namespace_of(options.hardware), {**shared, **own})
