"""Runs a list of nodes without `ros2 launch`, and ends them in the right order."""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from types import FrameType
from typing import Self

from armada.errors import ArmadaError
from armada.ipc.roles import running_roles
from armada.paths import Hardware
from armada_ros.signals import ENDING_SIGNALS
from armada_ros.stack import NodeSpec, stack_environment

_PR_SET_PDEATHSIG = 1
_RESTARTED = ("arm", "tracker")
_OPTIONAL = ("dashboard",)  # The robot neither waits for these nor ends with them.
_MAX_RESTARTS = 3
_EXIT_WAIT_S = 5.0


def say(text: str) -> None:
    """Progress goes to standard error, which may be a terminal that has closed."""
    with contextlib.suppress(OSError):
        print(text, file=sys.stderr, flush=True)


class Launcher:
    """Inside `with`, signals only set `interrupted`. Leaving parks the arms and ends every node."""

    def __init__(self, hardware: Hardware, nodes: list[NodeSpec], log_level: str = "info") -> None:
        self._hardware, self._log_level = hardware, log_level
        self._specs = {node.name: node for node in nodes}
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._restarts: Counter[str] = Counter()
        self._has_been_ready = self._ending = False
        self.interrupted = False

    def __enter__(self) -> Self:
        for number in ENDING_SIGNALS:
            signal.signal(number, self._on_signal)
        for name in self._specs:
            self._start(name)
        return self

    def is_ready(self) -> bool:
        pids = set(running_roles(self._hardware).values())
        self._has_been_ready |= all(
            child.pid in pids for name, child in self._children.items() if name not in _OPTIONAL
        )
        return self._has_been_ready

    def wait(self, until: Callable[[], bool] = lambda: False) -> bool:
        """Look after the nodes. False if a signal came first."""
        while not self.interrupted:
            self.check()
            if until():
                return True
            time.sleep(0.05)
        return False

    def check(self) -> None:
        """Raises if a node has ended for good. One that crashes while running is started again."""
        for name, child in list(self._children.items()):
            if (code := child.poll()) is None or self.interrupted:
                continue
            is_restarted = name in _OPTIONAL or (self._has_been_ready and name in _RESTARTED)
            if code != 0 and is_restarted and self._restarts[name] < _MAX_RESTARTS:
                say(f"The {name} node ended with code {code}. Starting it again.")
                self._restarts[name] += 1
                self._start(name)
            elif name in _OPTIONAL:
                say(f"The {name} node ended with code {code}. The robot runs on without it.")
                del self._children[name]
            elif code == 0:
                self.interrupted = True
            else:
                raise ArmadaError(f"The {name} node ended with code {code}. See the errors above.")

    def __exit__(self, *_: object) -> None:
        self._ending = True
        # The arms park before the simulator that carries them goes.
        for names in (["policy", "tracker", "arm"], ["sim", "dashboard"]):
            children = {name: self._children[name] for name in names if name in self._children}
            for child in children.values():
                child.send_signal(signal.SIGTERM)
                child.send_signal(signal.SIGCONT)
            for name, child in children.items():
                try:
                    child.wait(None if name == "arm" else _EXIT_WAIT_S)
                except subprocess.TimeoutExpired:  # A camera can hang as it closes.
                    child.kill()
                    child.wait()
        deadline_s = time.monotonic() + _EXIT_WAIT_S * (
            self._has_been_ready and "sim" in self._specs
        )
        while time.monotonic() < deadline_s and running_roles(self._hardware):
            time.sleep(0.02)

    def _on_signal(self, number: int, _: FrameType | None) -> None:
        if (
            self._ending
            and self.interrupted
            and number == signal.SIGINT
            and "arm" in self._children
        ):
            self._children["arm"].send_signal(signal.SIGINT)
        self.interrupted = True

    def _start(self, name: str) -> None:
        spec = self._specs[name]
        command = [sys.executable, "-m", f"armada_ros.nodes.{name}", "--ros-args"]
        command += ["-r", f"__ns:={spec.namespace}", "--log-level", self._log_level]
        for key, value in spec.parameters.items():
            command += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
        self._children[name] = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            env={"RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{name}] {message}"}
            | os.environ
            | stack_environment(),
            start_new_session=True,
            preexec_fn=_end_with_parent,
        )


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
