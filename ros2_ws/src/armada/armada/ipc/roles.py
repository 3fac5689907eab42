"""Which process has which role in a running stack, and how to reach the servo and simulator."""

import contextlib
import os
from pathlib import Path

from armada.ipc.requests import Message, ask
from armada.paths import Hardware, runtime_dir


def servo_socket(hardware: Hardware) -> Path:
    return runtime_dir(hardware) / "servo.sock"


def ask_servo(hardware: Hardware, op: str) -> Message:
    return ask(servo_socket(hardware), {"op": op})


def sim_socket() -> Path:
    return runtime_dir("sim") / "sim.sock"


def ask_sim(op: str, **details: object) -> Message:
    return ask(sim_socket(), {"op": op, **details})


def announce(hardware: Hardware, role: str, pid: int | None = None) -> None:
    pid = pid or os.getpid()
    runtime_dir(hardware).mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.suppress(OSError):  # It may have ended already.
        (runtime_dir(hardware) / f"{role}.pid").write_text(f"{pid} {_birth(pid)}")


def running_roles(hardware: Hardware) -> dict[str, int]:
    roles = {}
    for path in sorted(runtime_dir(hardware).glob("*.pid")):
        with contextlib.suppress(OSError, ValueError):
            pid, birth = map(int, path.read_text().split())
            if _birth(pid) == birth:
                roles[path.stem] = pid
    return roles


def core_of(pid: int) -> int:
    """Where the process last ran. Raises OSError once it has ended."""
    return _statistic(pid, 39)


def _birth(pid: int) -> int:
    """Tells a process from a later one with the same pid."""
    return _statistic(pid, 22)


def _statistic(pid: int, field: int) -> int:
    """Fields are numbered as in proc(5)."""
    state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    if state == "Z":
        raise ProcessLookupError(pid)
    return int(fields[field - 4])
