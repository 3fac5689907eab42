"""A connection to the running robot."""

import contextlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Self, get_args

from geometry_msgs.msg import PoseWithCovarianceStamped

from armada.control.state import State
from armada.errors import ConfigError, RefusedError
from armada.paths import Hardware, robot_config_path
from armada.perception.sighting import CubeSighting
from armada.robot.config import RobotConfig, Side, load_config
from armada_ros.client.arm import Arm
from armada_ros.client.link import DISCOVERY_TIMEOUT_S, Inbox, Link, Status, wait_for
from armada_ros.messages import joint_state_names, sighting_of

_PARK_TIMEOUT_S = 120.0


def connect(
    hardware: Hardware = "sim",
    *,
    config: Path | str | None = None,
    name: str = "client",
    timeout_s: float = DISCOVERY_TIMEOUT_S,
) -> "Robot":
    """Join the robot that `armada up` runs. Nothing moves, and nothing is enabled.

    Give `config` if the robot was started with `--config`. `name` shows as the arm's owner.
    """
    if hardware not in get_args(Hardware):
        raise ConfigError(f"hardware is {hardware!r}. Use sim or real.")
    if not re.fullmatch(r"[A-Za-z]\w{0,39}", name, re.ASCII):
        raise ConfigError(f"name is {name!r}. Use a letter, then up to 39 letters, digits or _.")
    path = Path(config).expanduser() if config else robot_config_path(hardware)
    return _join(Link(hardware, name), lambda _: path, timeout_s)


def connect_locally(hardware: Hardware, name: str) -> "Robot":
    """On the robot's own computer, where the robot.yaml that it runs with can be read."""
    return _join(Link(hardware, name), lambda link: link.running_robot()[0], DISCOVERY_TIMEOUT_S)


def _join(link: Link, path_of: Callable[[Link], Path], timeout_s: float) -> "Robot":
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(link.close)
        values = link.status(timeout_s).values
        sides = [side for side in get_args(Side) if f"{side}/owner" in values]
        loaded = load_config(path := path_of(link), sides[0] if len(sides) == 1 else "both")
        wanted = joint_state_names(loaded)
        if wanted != (running := list(link.joints().name)):
            raise ConfigError(
                f"The robot has the joints {', '.join(running)}, and {path} has "
                f"{', '.join(wanted)}. Give the robot.yaml that the robot was started with."
            )
        robot = Robot(link, loaded)
        on_failure.pop_all()
    return robot


class Robot:
    """Made by `connect`. Leaving its `with` block leaves the arms holding where they are."""

    def __init__(self, link: Link, config: RobotConfig) -> None:
        self.link, self.config = link, config
        self._cube = Inbox(link.node, PoseWithCovarianceStamped, "cube/pose")
        self.arms = {side: Arm(link, config, side) for side in config.arms}
        self._made_to_float = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def arm(self, side: Side) -> Arm:
        if side not in self.arms:
            raise ConfigError(f"The robot runs no {side!r} arm. Use {' or '.join(self.arms)}.")
        return self.arms[side]

    def status(self) -> Status:
        return self.link.status()

    def cube(self, max_age_s: float = 0.25) -> CubeSighting | None:
        """None if the cube has not been seen within `max_age_s`."""
        self.link.status()
        message = self._cube.latest(max_age_s)
        return None if message is None else sighting_of(message)

    def enable(self) -> None:
        """Power the motors and hold. Returns once the arms carry their weight."""
        self.link.call("enable")
        self._made_to_float = False

    def stop(self) -> None:
        """Hold, and refuse every command until `recover`. Any thread may call this."""
        self.link.call("stop")

    def recover(self) -> None:
        """Clear a stop or a fault. The arms hold wherever they now are."""
        self.link.call("recover")

    def float_arms(self) -> None:
        """Let the arms be guided by hand, until `enable` or the end of the connection."""
        self._made_to_float = True
        self.link.call("float")

    def park(self) -> None:
        """Move slowly to the rest pose and switch off. Ctrl-C meanwhile stops the robot."""
        try:
            self.link.call("park")
            wait_for(lambda: self.status().state != State.PARKING, _PARK_TIMEOUT_S)
        except KeyboardInterrupt:
            self.stop()
            raise
        if (status := self.status()).state != State.DISABLED:
            raise RefusedError(f"The arms did not park. The robot's state is {status.message}")

    def close(self) -> None:
        if not self.link.is_open:
            return
        with contextlib.closing(self.link):
            for arm in self.arms.values():
                arm.hold()
            if self._made_to_float and self.status().state == State.FLOATING:
                self.enable()
