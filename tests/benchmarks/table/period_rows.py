"""The servo loop's period under load, beside rclpy timers and a bare C loop."""

import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from armada.ipc.roles import ask_servo, running_roles
from benchmarks.table.company import FIFO, busy_cores, start_c_loop, swaying_wrist
from benchmarks.table.row import Row, lower_by
from live_stack import LiveStack, wait_until

HERE = Path(__file__).parent
WINDOW_S = 5  # The servo process reports on its last five seconds, so all are judged by windows.
# In a user namespace of its own, even root may not ask for a real-time policy.
NO_PERMISSION = ["unshare", "--map-root-user", "prlimit", "--rtprio=0"]


def window_errors_us(starts_s):
    """The 99th percentile of each whole window but the first, which has the start-up."""
    errors_us = 1e6 * np.abs(np.diff(starts_s) - 0.005)
    windows = (starts_s[1:] - starts_s[0]) // WINDOW_S
    return [np.percentile(errors_us[windows == n], 99) for n in range(1, int(windows[-1]))]


def our_errors_us(windows, prefix):
    """Also the C loop's, which runs at the same time and so meets the same stalls."""
    with LiveStack() as stack:
        stack.up("--profile", "contact", prefix=prefix).json("enable")
        with swaying_wrist(), busy_cores():
            bare = None if prefix else start_c_loop(stack.folder, 200, WINDOW_S * (windows + 1) + 1)
            time.sleep(WINDOW_S)
            errors_us = []
            for _ in range(windows):
                time.sleep(WINDOW_S)
                status = ask_servo("sim", "status")
                assert status["state"] == "enabled", status["detail"]
                assert status["real_time"] == (not prefix), "This needs SCHED_FIFO permission."
                errors_us.append(1e3 * status["period_error_p99_ms"])
            return errors_us, bare and window_errors_us(np.loadtxt(bare.stdout))


def plain_errors_us(windows, prefix, own_prefix=()):
    with LiveStack() as stack:
        for node in ("sim", "tracker"):
            module = [sys.executable, "-m", f"armada_ros.nodes.{node}"]
            subprocess.Popen([*prefix, *module, "--ros-args", "-r", "__ns:=/armada_sim"])
        wait_until(lambda: {"sim", "tracker"} <= running_roles("sim").keys())
        log, seconds = stack.folder / "starts.npy", str(WINDOW_S * (windows + 1) + 1)
        with swaying_wrist(), busy_cores():
            node = [sys.executable, HERE / "plain_nodes.py", "servo", log, seconds]
            subprocess.run([*prefix, *own_prefix, *node], check=True)
        return window_errors_us(np.load(log))


def period_rows(share):
    """Each figure is the median window's."""
    errors_us, windows = defaultdict(list), max(round(4 * share), 1)
    for _ in range(max(round(3 * share), 1)):
        ours, bare = our_errors_us(windows, ())
        errors_us["ours"] += ours
        errors_us["c"] += bare
        errors_us["plain"] += plain_errors_us(windows, ())
        errors_us["plain fifo"] += plain_errors_us(windows, (), FIFO)
        errors_us["ours, normal"] += our_errors_us(windows, NO_PERMISSION)[0]
        errors_us["plain, normal"] += plain_errors_us(windows, NO_PERMISSION)
    us = {name: float(np.median(values)) for name, values in errors_us.items()}
    name, is_near_c = "Period error, p99, ", us["ours"] <= max(2 * us["c"], us["c"] + 50)
    yield lower_by(20, name + "against a default rclpy node", us["ours"], us["plain"], "us")
    yield lower_by(2, name + "against it under SCHED_FIFO", us["ours"], us["plain fifo"], "us")
    yield Row(name + "against C", us["ours"], us["c"], "us", "within 2x, or 50 us", is_near_c)
    normal = us["ours, normal"], us["plain, normal"]
    yield lower_by(2, name + "without real-time permission", *normal, "us")
