"""Real processes for tests: `armada up` on a ROS domain and in folders of its own."""

import contextlib
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ARMADA = [sys.executable, "-c", "from armada_ros.cli.main import main; main()"]
TIMEOUT_S = 90


def wait_until(condition, timeout_s=TIMEOUT_S):
    """Returns the first true value. The limit only ends a test that would hang."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "The condition never came true."
        time.sleep(0.02)
    return value


class LiveStack:
    """Inside `with`, this process has the stack's environment too. Leaving kills what is left."""

    def __enter__(self):
        self._exits = contextlib.ExitStack()
        temporary = tempfile.TemporaryDirectory(prefix="armada-test-", dir="/dev/shm")
        self.folder = Path(self._exits.enter_context(temporary))
        self.log = self.folder / "up.log"
        before = dict(os.environ)
        self._exits.callback(lambda: (os.environ.clear(), os.environ.update(before)))
        os.environ.update(
            ARMADA_RUNTIME_DIR=str(self.folder / "run"),
            XDG_CONFIG_HOME=str(self.folder / "config"),
            XDG_STATE_HOME=str(self.folder / "state"),
            ROS_DOMAIN_ID=str(random.SystemRandom().randrange(41, 100)),
            ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
            ROS_STATIC_PEERS="",
        )
        self.process = None
        return self

    def __exit__(self, *_):
        while pids := self.processes():
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.05)
        if self.process:
            self.process.wait()
        self._exits.close()

    def up(self, *arguments, dashboard=False, prefix=()):
        """Start `armada up`, as a terminal's foreground job would be, and wait until ready."""
        arguments = ("--dashboard-port=0" if dashboard else "--no-dashboard", *arguments)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*prefix, *ARMADA, "up", *arguments], stdout=log, stderr=log, start_new_session=True
            )
        wait_until(lambda: "Ready" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def dashboard_address(self):
        """HOST:PORT, as last printed."""
        return wait_until(lambda: re.findall(r"Dashboard: http://(\S+)", self.log.read_text()))[-1]

    def run(self, *arguments):
        return subprocess.run(
            [*ARMADA, *map(str, arguments)], capture_output=True, text=True, timeout=TIMEOUT_S
        )

    def json(self, *arguments):
        result = self.run(*arguments, "--json")
        assert result.returncode == 0, result.stdout + result.stderr
        return json.loads(result.stdout)

    def processes(self):
        """Every other process that was started with this stack's environment."""
        mark, pids = f"ARMADA_RUNTIME_DIR={self.folder}/run".encode(), []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if mark in path.read_bytes().split(b"\0"):
                    pids.append(int(path.parent.name))
        return pids
