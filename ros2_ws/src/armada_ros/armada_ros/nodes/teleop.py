"""Teleoperation for `ros2 launch`, which passes no standard input on to its nodes."""

import os
from contextlib import ExitStack, closing

from armada.errors import DeviceError
from armada_ros.client import connect
from armada_ros.executor import NodeExecutor
from armada_ros.nodes.base import StackNode, run_node
from armada_ros.stack import TeleopOptions
from armada_ros.teleop import Session


class TeleopNode(StackNode):
    def __init__(self) -> None:
        super().__init__("teleop")
        self._options = TeleopOptions(
            self.parameter("input", TeleopOptions.input),
            self.parameter("dead_man", TeleopOptions.dead_man),
        )
        self._opened = ExitStack()

    def open(self) -> None:
        robot = connect(self.hardware, config=self.config_path, name="teleop")
        self._opened.enter_context(robot)
        session = Session(robot, self.arms, self._options, _open_terminal, self.get_logger().info)
        self._session = self._opened.enter_context(closing(session))

    def step(self, executor: NodeExecutor) -> None:
        self._session.step()
        executor.deliver()

    def is_finished(self) -> bool:
        return bool(self.signals) or self._session.has_quit

    def close(self) -> None:
        self._opened.close()


def _open_terminal() -> int:
    try:
        return os.open("/dev/tty", os.O_RDWR)
    except OSError:
        raise DeviceError(
            "The keyboard needs a terminal. Launch from one, or choose another input."
        ) from None


def main() -> None:
    run_node(TeleopNode)


if __name__ == "__main__":
    main()
