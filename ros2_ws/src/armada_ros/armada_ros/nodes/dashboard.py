"""Serves the browser dashboard. It takes the robot's topics only while a page is looking."""

import time
from typing import TYPE_CHECKING

from geometry_msgs.msg import PoseStamped

from armada.control.state import State
from armada.errors import ArmadaError, RefusedError
from armada.ipc.requests import Message
from armada.ipc.roles import ask_servo
from armada_ros.dashboard.requests import GoalRequest, StateRequest, read_request
from armada_ros.dashboard.server import DashboardServer
from armada_ros.executor import NodeExecutor
from armada_ros.launcher import say
from armada_ros.nodes.base import StackNode, run_node
from armada_ros.stack import StackOptions

if TYPE_CHECKING:
    from armada_ros.dashboard.robot import Robot

_VIEW_PERIOD_S = 0.05
_IDLE_PERIOD_S = 0.25
_LINGER_S = 1.0


class DashboardNode(StackNode):
    def __init__(self) -> None:
        super().__init__("dashboard")
        self._robot: Robot | None = None
        self._goal: PoseStamped | None = None
        self._due_s = self._needed_until_s = 0.0
        # A goal is sent only once, perhaps before any page is open.
        self.create_subscription(PoseStamped, "goal", self._take_goal, 1)
        port: int = self.parameter("port", StackOptions.dashboard_port)
        self._server = DashboardServer(port, self._answer)
        note = "" if port in (0, self._server.port) else f" (port {port} is not available)"
        say(f"Dashboard: http://127.0.0.1:{self._server.port}{note}")

    def step(self, executor: NodeExecutor) -> None:
        if not self._server.is_watched():
            if self._robot:
                self._robot.stop_listening()
            executor.spin_once(timeout_sec=_IDLE_PERIOD_S)
            return
        if self._robot is None:
            # MuJoCo, OpenCV and SciPy are slow to load, and most runs never open the page.
            from armada_ros.dashboard import robot

            self._robot = robot.Robot(self)
        self._robot.listen()
        time.sleep(max(self._due_s - time.monotonic(), 0))
        self._due_s = time.monotonic() + _VIEW_PERIOD_S
        executor.deliver()
        view = self._robot.view(self._goal)
        self._server.show(view)
        if not self.signals or (view["servo"] and view["servo"]["state"] == State.PARKING):
            self._needed_until_s = time.monotonic() + _LINGER_S

    def is_finished(self) -> bool:
        """The signal that ends the stack also parks the arms, and Stop must work meanwhile."""
        return bool(self.signals) and time.monotonic() > self._needed_until_s

    def _take_goal(self, goal: PoseStamped) -> None:
        self._goal = goal

    def _answer(self, text: str | bytes) -> Message | None:
        """Runs on the page's own thread. Targets come in a stream, and go unanswered."""
        try:
            request = read_request(text)
            if isinstance(request, StateRequest):
                ask_servo(self.hardware, request.op)
            elif self._robot is None:
                raise RefusedError("The dashboard has shown nothing yet. Reload the page.")
            elif isinstance(request, GoalRequest):
                self._robot.send_goal(request)
            else:
                self._robot.send_target(request)
                return None
        except ArmadaError as refusal:
            return {"refused": str(refusal)}
        return {"done": request.op}


def main() -> None:
    run_node(DashboardNode)


if __name__ == "__main__":
    main()
