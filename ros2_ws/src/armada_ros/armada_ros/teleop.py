"""A teleoperation session: one input, a pilot for each arm that it drives, and the client."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial

from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Empty

from armada.control.state import LATCHED, State
from armada.errors import ConfigError, DeviceError, RefusedError
from armada.robot.config import Side
from armada.teleop import keyboard
from armada.teleop.handle import Handle
from armada.teleop.intent import Button, Intent
from armada.teleop.pilot import PERIOD_S, Pilot, Target
from armada_ros.client import Arm, Robot
from armada_ros.client.link import Inbox
from armada_ros.executor import wait_for_input
from armada_ros.messages import monotonic_of, pose_in_base
from armada_ros.stack import TeleopOptions

_GRIP_SHARE_OF_MAX = 0.5
_REPEAT_AFTER_S = 3.0


class Session:
    """It never enables or recovers the robot. `open_terminal` gives the keyboard's descriptor."""

    def __init__(
        self,
        robot: Robot,
        arms: str,
        options: TeleopOptions,
        open_terminal: Callable[[], int],
        say: Callable[[str], None],
    ) -> None:
        self._robot, self._say, self._opened = robot, say, ExitStack()
        sides = [arm.side for arm in robot.arms.values() if arms in (arm.side, "both")]
        if not sides:
            raise ConfigError(f"The robot runs no {arms} arm. Use {' or '.join(robot.arms)}.")
        main = next((side for side in sides if side in robot.config.grippers), sides[0])
        sides = sides if options.input == "dashboard" else [main]
        is_led = options.input == "leader"
        self._pilots = {s: Pilot(robot.config, robot.arm(s).profile, s, is_led) for s in sides}
        self._readers: dict[Side, Callable[[float], Intent]]
        self._wait: Callable[[float], None]
        if options.input == "dashboard":
            handles = _HandleTopics(robot, sides, self._complain)
            self._wait, self._readers = handles.wait, handles.readers
            guide = "Drag a tool's handle in the dashboard. Ctrl-C ends."
            with suppress(DeviceError):  # Without a terminal, the handles work alone.
                keys = self._opened.enter_context(closing(keyboard.Keyboard(open_terminal())))
                self._readers[main] = partial(_with_buttons, self._readers[main], keys)
                guide += f"\n{keyboard.BUTTONS_HELP}"
        elif (options.dead_man if is_led else options.input) == "keyboard":
            keys = self._opened.enter_context(closing(keyboard.Keyboard(open_terminal())))
            self._wait, self._readers = keys.wait, {main: keys.read}
            guide = keyboard.LEADER_HELP if is_led else keyboard.HELP
        else:
            from armada.teleop import gamepad  # SDL is slow to load.

            pad = self._opened.enter_context(closing(gamepad.Gamepad()))
            self._wait, self._readers = pad.wait, {main: pad.read}
            guide = gamepad.LEADER_HELP if is_led else gamepad.HELP
        self._takeover = robot.link.node.create_publisher(Empty, "policy/takeover", 1)
        self._due_s, self._state, self._complained_at_s = 0.0, "", -math.inf
        self._was_refused = self.has_quit = False
        say(f"Driving the {' and the '.join(sides)} arm.\n{guide}")

    def step(self) -> None:
        """Wait for input, though for no more than a period, and act on it."""
        self._wait(max(self._due_s - time.monotonic(), 0))
        robot = self._robot
        status, position_rad = robot.status(), robot.link.position_rad(robot.config)
        now_s = time.monotonic()
        self._due_s = now_s + PERIOD_S
        may_move, self._was_refused = status.state == State.ENABLED and not self._was_refused, False
        targets: dict[Side, Target] = {}
        try:
            for side, pilot in self._pilots.items():
                intent = self._readers[side](now_s)
                self._press(robot.arm(side), intent.button)
                may_move &= intent.button not in ("stop", "quit")
                targets |= pilot.step(now_s, position_rad, may_move, intent)
            if any(status.values[f"{side}/owner"] == "policy" for side in targets):
                self._takeover.publish(Empty())  # It lets go at its next step.
                targets = {}
            for side, target in targets.items():
                robot.arm(side).stream_joints(
                    target.position_rad,
                    velocity_rad_s=target.velocity_rad_s,
                    stiffness=target.stiffness,
                    damping=target.damping,
                )
        except (RefusedError, DeviceError) as refusal:
            self._complain(str(refusal))
            self._was_refused, targets = True, {}
        for side in robot.arms.keys() - targets.keys():
            robot.arm(side).hold()
        if status.state != self._state:
            self._state = status.state
            self._say(f"The robot's state is {status.message.rstrip('.')}. {_advice(status.state)}")

    def close(self) -> None:
        self._opened.close()

    def _press(self, arm: Arm, button: Button | None) -> None:
        if button == "stop":
            self._robot.stop()
        elif button == "quit":
            self.has_quit = True
        elif button == "open":
            arm.release(wait=False)
        elif button == "close":
            most_n = self._robot.config.arms[arm.side].gripper.max_force_n
            arm.grip(0.0, _GRIP_SHARE_OF_MAX * most_n, wait=False)

    def _complain(self, text: str) -> None:
        if time.monotonic() > self._complained_at_s + _REPEAT_AFTER_S:
            self._complained_at_s = time.monotonic()
            self._say(text)


def _with_buttons(read: Callable[[float], Intent], keys: keyboard.Keyboard, now_s: float) -> Intent:
    return replace(read(now_s), button=keys.read(now_s).button)


def _advice(state: State) -> str:
    if state in LATCHED:
        return "When it is safe, run `armada recover`."
    if state in (State.DISABLED, State.FLOATING):
        return "To drive it, run `armada enable`."
    return "Ready." if state == State.ENABLED else ""


class _HandleTopics:
    """Each arm's `teleop_target`. A pose that cannot be used counts as silence."""

    def __init__(self, robot: Robot, sides: list[Side], complain: Callable[[str], None]) -> None:
        self._node = robot.link.node
        self._base_frame, self._complain = robot.config.base_frame, complain
        handles = {side: Handle() for side in sides}
        self.readers: dict[Side, Callable[[float], Intent]] = {
            side: handle.read for side, handle in handles.items()
        }
        self._streams = [
            (Inbox(robot.link.node, PoseStamped, f"{side}/teleop_target"), handle)
            for side, handle in handles.items()
        ]

    def wait(self, timeout_s: float) -> None:
        # Polling would add its period to the delay.
        wait_for_input(self._node, [one.subscription for one, _ in self._streams], [], timeout_s)
        arrived = [(pose, handle) for inbox, handle in self._streams for pose in inbox.take()]
        for pose, handle in arrived:
            try:
                sent_at_s = min(monotonic_of(pose.header.stamp), time.monotonic())
                handle.move(pose_in_base(pose, self._base_frame), sent_at_s)
            except RefusedError as refusal:
                self._complain(f"teleop_target: {refusal}")
