"""A counted series of episodes on the running policy node: reset, run, label and log each."""

import json
import select
import sys
import termios
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from armada.arrays import Floats
from armada.errors import ConfigError, DeviceError, RefusedError
from armada.geometry import pose_from, quat_xyzw_of
from armada.ipc.requests import Message, NotRunningError
from armada.ipc.roles import ask_sim
from armada.paths import Hardware
from armada.policy.folder import Policy
from armada.policy.runner import BUSY, Phase
from armada.robot.config import RobotConfig
from armada.tasks.catalogue import TASKS
from armada.tasks.cube import CUBE_TASKS
from armada.tasks.held import HELD_TASKS
from armada.tasks.task import GOAL
from armada_ros.launcher import Launcher, say
from armada_ros.sockets import ask_policy

_POLL_S = 0.05
_SLOW_SHARE = 0.9
_TRACKER_SETTLE_S = 0.5
_VERDICTS = {Phase.REACHED: True, Phase.FAILED: False, Phase.TAKEN_OVER: False, Phase.ENDED: None}


def place_simulated_cube(base_from_cube: Floats) -> None:
    quat_xyzw = quat_xyzw_of(base_from_cube).tolist()
    ask_sim("place_cube", position_m=base_from_cube[:3, 3].tolist(), quat_xyzw=quat_xyzw)


class _Interrupted(Exception):
    """The series ends here, and keeps the episodes that it has."""


class Series:
    """In a terminal, the arm sets off only on Enter, and the operator has the last word."""

    def __init__(
        self,
        launcher: Launcher,
        hardware: Hardware,
        config: RobotConfig,
        policy: Policy,
        base_from_goal: list[list[float]] | None,
        amount: float | None,
        seed: int | None,
        log: Path,
    ) -> None:
        self._launcher, self._hardware, self._config = launcher, hardware, config
        self._policy, self._goal, self._amount, self._log = policy, base_from_goal, amount, log
        self._rng = None if seed is None else np.random.default_rng(seed)
        self._is_attended = sys.stdin.isatty()

    def check(self, shadow: bool) -> None:
        """Refuse now what would otherwise fail once the arm has moved."""
        if self._hardware == "real" and not (self._is_attended or shadow):
            raise ConfigError("Episodes on the real robot need an operator. Run it in a terminal.")
        if self._rng and self._policy.manifest.task not in CUBE_TASKS | HELD_TASKS:
            raise ConfigError("This task's goals cannot be drawn. Leave out --seed.")
        if self._goal:
            self._policy.task.check_goal(self._config, np.array(self._goal))
            self._policy.task.check_amount(self._amount)

    def run(self, count: int) -> list[Message]:
        episodes: list[Message] = []
        try:
            while not self._launcher.is_ready():
                self._turn()
            self._wait(lambda status: status["ready"])
            while len(episodes) < count:
                try:
                    episodes.append(self._episode(f"Episode {len(episodes) + 1} of {count}"))
                except RefusedError as refusal:
                    say(str(refusal))
                    if not self._is_attended:
                        break
                    continue
                with self._log.open("a") as log:
                    print(json.dumps(episodes[-1]), file=log)
                # Nobody is there to say that the arm may move again.
                if episodes[-1]["phase"] == Phase.TAKEN_OVER and not self._is_attended:
                    break
        except _Interrupted:
            pass
        return episodes

    def _episode(self, title: str) -> Message:
        self._prompt(f"{title}. Press Enter to move the arm to its start pose.")
        before = self._ask("reset")
        status = self._wait(lambda status: status["phase"] != Phase.RESETTING, may_take_over=True)
        if status["phase"] != Phase.IDLE:
            raise RefusedError(f"The reset did not finish. {status['reason']}")
        task, goal, amount = status["task"], self._goal, self._amount
        if self._rng and task in CUBE_TASKS:
            (start,), (drawn,) = CUBE_TASKS[task].draw_episodes(self._config.table, self._rng, 1)
            goal = drawn.tolist()
            if self._hardware == "sim":
                place_simulated_cube(start)
                time.sleep(_TRACKER_SETTLE_S)
            say(f"The cube starts at {_place(start.tolist())}, and goes to {_place(goal)}.")
        if self._rng and task in HELD_TASKS:
            *goal_m, amount = HELD_TASKS[task].draw_goals(self._rng, 1)[0].round(3).tolist()
            goal = pose_from(goal_m).tolist()
            say(f"The goal is {goal_m} m" + f", {amount:.0%} full" * bool(amount) + ".")
        truth: Message = {}
        is_stocked = self._hardware == "sim" and task in HELD_TASKS and goal is not None
        if goal is None and GOAL in TASKS[task].senses:
            say("Set the scene, stand clear, and send a goal from the dashboard or on `goal`.")
            self._wait(lambda status: status["episode"] > before["episode"])
        else:
            self._prompt("Set the scene, stand clear, and press Enter. Enter again takes over.")
            if goal and is_stocked:
                ask_sim("restock", goal=[*np.array(goal)[:3, 3], amount or 0])
                time.sleep(_TRACKER_SETTLE_S)
            self._ask("start", goal=goal, amount=amount)
        status = self._wait(lambda status: status["phase"] not in BUSY, may_take_over=True)
        if status["phase"] == Phase.FAILED and not status["steps"]:
            raise RefusedError(
                f"The policy never got to act, so this does not count. {status['reason']}"
            )
        say(f"{title}: {status['phase']}. {status['reason']}")
        if is_stocked:
            truth = {"simulator": ask_sim("outcome")}
            figures = (f"{name} {value:.3g}" for name, value in truth["simulator"].items())
            say(f"The simulator's truth: {', '.join(figures)}.")
        if 0 < status["policy_hz"] < _SLOW_SHARE * self._policy.manifest.rate_hz:
            say(
                f"The policy got only {status['policy_hz']:.0f} steps a second. Free the processor."
            )
        del status["ready"], status["episode"]
        when = {"format_version": 1, "ended_at": datetime.now(UTC).isoformat(timespec="seconds")}
        return when | {"hardware": self._hardware} | status | truth | self._label(status | truth)

    def _label(self, status: Message) -> Message:
        verdict = None if status["shadow"] else _VERDICTS.get(status["phase"])
        judge = "task"
        if verdict and not TASKS[status["task"]].done_is_success:
            verdict = None
        if "simulator" in status and status["phase"] != Phase.TAKEN_OVER and not status["shadow"]:
            verdict, judge = status["simulator"]["success"], "simulator"
        default = {True: "yes", False: "no", None: "no label"}[verdict]
        while answer := self._prompt(f"Was it a success? y or n; Enter means {default}.").lower():
            if answer in ("y", "yes", "n", "no"):
                return {"success": answer[0] == "y", "labelled_by": "operator"}
        return {"success": verdict, "labelled_by": None if verdict is None else judge}

    def _ask(self, op: str, **details: object) -> Message:
        try:
            return ask_policy(self._hardware, op, **details)
        except NotRunningError:
            raise DeviceError("The policy node has ended. See its error above.") from None

    def _wait(self, is_done: Callable[[Message], bool], may_take_over: bool = False) -> Message:
        while not is_done(status := self._ask("status")):
            if self._turn() is not None and may_take_over:
                self._ask("stop")
        return status

    def _prompt(self, text: str) -> str:
        if not self._is_attended:
            return ""
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # An earlier Enter must not move the arm.
        say(text)
        while (line := self._turn()) is None:
            pass
        return line.strip()

    def _turn(self) -> str | None:
        """A short pause, and the line that was typed in it, if any."""
        typed = select.select([sys.stdin] * self._is_attended, [], [], _POLL_S)[0]
        self._launcher.check()
        line = sys.stdin.readline() if typed else None
        if self._launcher.interrupted or line == "":
            raise _Interrupted
        return line


def _place(pose: list[list[float]]) -> str:
    yaw_rad = np.arctan2(pose[1][0], pose[0][0])
    return f"x {pose[0][3]:.2f} m, y {pose[1][3]:.2f} m, yaw {yaw_rad:.2f} rad"
