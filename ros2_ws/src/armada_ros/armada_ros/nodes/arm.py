"""The bridge between ROS and the servo process. On a signal it parks the arms before it ends."""

import signal
import time
from functools import partial

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from armada.calibration.apply import calibrated_copy
from armada.calibration.store import Store
from armada.control.desk import CommandDesk
from armada.control.process.handle import Loops
from armada.control.state import State
from armada.control.status import text_of
from armada.errors import ArmadaError
from armada.ipc.roles import ask_servo
from armada_ros.arm_inputs import ArmInputs
from armada_ros.arm_outputs import ArmOutputs
from armada_ros.executor import NodeExecutor
from armada_ros.nodes.base import StackNode, run_node
from armada_ros.stack import SERVICES

_RETRY_S = 0.001
_REVIEW_PERIOD_S = 0.1
# `ros2 launch` without a terminal passes on a Ctrl-C that its nodes have already had.
_ECHO_S = 0.25
_NOT_PARKED = {
    "real": "The arms are not parked, and go on holding. When it is safe, run `armada recover` and "
    "`armada park` with --hardware real, or start the robot again.",
    "sim": "The arms are not parked. Real ones would go on holding.",
}


class ArmNode(StackNode):
    def __init__(self) -> None:
        super().__init__("arm")
        self._profile: str = self.parameter("profile", "cautious")
        self.config.profile(self._profile)
        # The loops must have the calibration, and the simulator must not.
        calibrated_path = calibrated_copy(self.config, Store.in_force(self.hardware))
        self._loops = Loops(self.hardware, self.config, calibrated_path, self.arms, self._profile)
        self._settling: list[tuple[float, Future]] = []
        self._parking_since_s: float | None = None
        self._reviewed_at_s, self._running = 0.0, False

    def open(self) -> None:
        self._loops.start(is_cancelled=lambda: bool(self.signals))
        status = self._loops.channels.status.read()
        if self.signals or status is None:
            return
        self._status, self._desk = status, CommandDesk(self.config, status)
        self._loops.channels.commands.write(self._desk.commands)
        self._inputs = ArmInputs(self, self._desk, self._loops)
        self._outputs = ArmOutputs(self, self._desk, self._loops, self._profile)
        waiting_allowed = ReentrantCallbackGroup()
        for name in SERVICES:
            self.create_service(
                Trigger, name, partial(self._serve, name), callback_group=waiting_allowed
            )
        self._running = True

    def step(self, executor: NodeExecutor) -> None:
        due_s = float(self._status["measured_at_s"]) + 1 / self.config.servo_hz + _RETRY_S
        executor.deliver(max(due_s - time.monotonic(), _RETRY_S))
        channels, now_s = self._loops.channels, time.monotonic()
        status = channels.status.read()
        if status is not None and status["tick"] != self._status["tick"]:
            for tick in channels.history(int(self._status["tick"]), int(status["tick"])):
                self._outputs.publish_tick(tick)
            if status["recover_count"] > self._status["recover_count"]:
                self._loops.grippers.recover()
            self._status = status
            self._inputs.cancel_orphans(now_s)
            self._desk.update(status, now_s)
            channels.commands.write(self._desk.commands)
            self._answer_settled(executor)
        self._outputs.report(self._status, self._inputs.last_refusal)
        if now_s > self._reviewed_at_s + _REVIEW_PERIOD_S:
            self._reviewed_at_s, self._running = now_s, self._loops.keep_running()
        if self.signals:
            self._wind_down(now_s)

    def is_finished(self) -> bool:
        return not self._running

    def close(self) -> None:
        self._loops.close()
        status = self._loops.channels.status.read()
        if status is not None and status["powered"].any():
            self.get_logger().warning(_NOT_PARKED[self.hardware])

    def _wind_down(self, now_s: float) -> None:
        """Park on the first signal. Another Ctrl-C stops that, and a latched arm stays put."""
        try:
            if self._parking_since_s is None:
                ask_servo(self.hardware, "park")
                self._parking_since_s = time.monotonic()
            elif self.signals[0] == signal.SIGINT and now_s < self._parking_since_s + _ECHO_S:
                del self.signals[1:]
            elif signal.SIGINT in self.signals[1:]:
                self._running = False
                ask_servo(self.hardware, "stop")
            elif self._status["measured_at_s"] > self._parking_since_s:
                self._running &= self._desk.state == State.PARKING
        except ArmadaError:
            self._running = False

    async def _serve(
        self, name: str, _: Trigger.Request, response: Trigger.Response
    ) -> Trigger.Response:
        """Answers once the arms carry their weight, so that a command may follow at once."""
        try:
            ask_servo(self.hardware, name)
        except ArmadaError as refusal:
            response.message = str(refusal)
            return response
        settled = Future(executor=self.executor)
        self._settling.append(call := (time.monotonic(), settled))
        await settled
        self._settling.remove(call)
        is_overtaken = name == "enable" and self._desk.state != State.ENABLED
        response.success = name == "stop" or not (self._status["fault"].item() or is_overtaken)
        detail = text_of(self._status["detail"])
        response.message = f"The robot's state is {self._desk.state}. {detail}".strip()
        return response

    def _answer_settled(self, executor: NodeExecutor) -> None:
        if self._settling and self._desk.state != State.ENABLING:
            asked_at_s, settled = self._settling[0]
            if self._status["measured_at_s"] > asked_at_s:
                settled.set_result(None)
                executor.spin_once(timeout_sec=0)  # Only a spin lets `_serve` go on.


def main() -> None:
    run_node(ArmNode)


if __name__ == "__main__":
    main()
