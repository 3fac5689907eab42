"""Processes that a node starts, out of reach of the terminal's signals."""

import contextlib
import ctypes
import gc
import os
import subprocess
import sys
from collections.abc import Callable

from armada.errors import ArmadaError

# Threaded BLAS and OpenMP pools would spin beside the loops, and the matrices are tiny.
SINGLE_THREADED = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
SERVO_PRIORITY, STANDBY_PRIORITY = 50, 51
_MCL_CURRENT, _MCL_ONFAULT = 1, 4


def start_child(module: str, *arguments: str) -> subprocess.Popen[bytes]:
    """Run `python -m module` in its own session. Its standard input closes when we die."""
    return subprocess.Popen(
        [sys.executable, "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=sys.stderr,
        start_new_session=True,
        env=os.environ | SINGLE_THREADED,
    )


def parent_is_gone() -> bool:
    """For a process begun by `start_child`. Never blocks."""
    os.set_blocking(0, False)
    try:
        return os.read(0, 1) == b""
    except BlockingIOError:
        return False


def become_real_time(priority: int) -> bool:
    """Freeze the collector, pin memory and ask for SCHED_FIFO. False if that is not permitted."""
    gc.collect()
    gc.freeze()
    gc.disable()
    ctypes.CDLL(None).mlockall(_MCL_CURRENT | _MCL_ONFAULT)  # Does nothing where not permitted.
    with contextlib.suppress(PermissionError):
        policy = os.SCHED_FIFO | os.SCHED_RESET_ON_FORK
        os.sched_setscheduler(0, policy, os.sched_param(priority))
        return True
    return False


def exit_with_message(main: Callable[[], object]) -> None:
    """Run a process's `main`, so that an `ArmadaError` ends it without a traceback."""
    try:
        main()
    except ArmadaError as error:
        sys.exit(f"error: {error}")
