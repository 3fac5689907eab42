"""The servo loop under load: its period, its missed ticks, its CPU time and the stack's memory."""

import contextlib
import math
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from sensor_msgs.msg import JointState

from armada.documents import save_document
from armada.ipc.roles import ask_servo, running_roles
from armada.robot.config import load_config
from armada_ros.client.link import Link
from benchmarks.table.row import Row, lower_by, under
from live_stack import LiveStack, wait_until

HERE = Path(__file__).parent
WINDOW_S = 5  # The servo process reports on its last five seconds, so all are judged by windows.
FIFO = ["chrt", "--fifo", "50"]
# In a user namespace of its own, even root may not ask for a real-time policy.
NO_PERMISSION = ["unshare", "--map-root-user", "prlimit", "--rtprio=0"]


@contextlib.contextmanager
def loaded():
    """A busy process for each core, and a sender that sways the left wrist at 50 Hz."""
    spin = [sys.executable, "-c", "while True: pass"]
    spinners = [subprocess.Popen(spin) for _ in os.sched_getaffinity(0)]
    link, done = Link("sim", "load"), threading.Event()
    commands = link.node.create_publisher(JointState, "left/joint_command", 1)

    def sway():
        while not done.wait(0.02):
            angle_rad = 0.92 + 0.2 * math.sin(time.monotonic())
            commands.publish(JointState(name=["left_wrist_yaw"], position=[angle_rad]))

    sender = threading.Thread(target=sway)
    sender.start()
    try:
        yield
    finally:
        done.set()
        sender.join()
        link.close()
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def window_errors_us(starts_s):
    """The 99th percentile of each whole window but the first, which has the start-up."""
    errors_us = 1e6 * np.abs(np.diff(starts_s) - 0.005)
    windows = (starts_s[1:] - starts_s[0]) // WINDOW_S
    return [np.percentile(errors_us[windows == n], 99) for n in range(1, int(windows[-1]))]


def our_errors_us(windows, prefix, c_loop=None):
    """Also the C loop's, which runs at the same time and so meets the same stalls."""
    with LiveStack() as stack:
        stack.up("--profile", "contact", prefix=prefix).json("enable")
        with loaded():
            ticks = str(200 * (WINDOW_S * (windows + 1) + 1))
            bare = c_loop and subprocess.Popen([*FIFO, c_loop, ticks], stdout=subprocess.PIPE)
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
        with loaded():
            node = [sys.executable, HERE / "plain_nodes.py", "servo", log, seconds]
            subprocess.run([*prefix, *own_prefix, *node], check=True)
        return window_errors_us(np.load(log))


def period_rows(share):
    """Each figure is the median window's."""
    errors_us, windows = defaultdict(list), max(round(4 * share), 1)
    with tempfile.TemporaryDirectory() as folder:
        c_loop = Path(folder, "nanosleep")
        subprocess.run(["cc", "-O2", "-o", c_loop, HERE / "nanosleep.c"], check=True)
        for _ in range(max(round(3 * share), 1)):
            ours, bare = our_errors_us(windows, (), c_loop)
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


def cpu_s(pid):
    stats = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) / 1e9 for path in stats)


def memory_mb(pids):
    """Proportional set size, which counts a shared library once."""
    lines = (Path(f"/proc/{pid}/smaps_rollup").read_text().partition("Pss:")[2] for pid in pids)
    return sum(int(line.split()[0]) for line in lines) * 1024 / 1e6


def endurance_rows(share):
    for servo_hz, minutes in ((200, 30 * share), (400, 10 * share)):
        with LiveStack() as stack:
            config = stack.folder / "robot.yaml"
            save_document(config, load_config().model_copy(update={"servo_hz": servo_hz}))
            stack.up("--profile", "contact", "--config", str(config), dashboard=True).json("enable")
            pids, servo = stack.processes(), running_roles("sim")["servo"]
            with loaded():
                time.sleep(60 * share)
                first, first_mb, used_s = ask_servo("sim", "status"), memory_mb(pids), cpu_s(servo)
                time.sleep(60 * minutes)
                last, last_mb = ask_servo("sim", "status"), memory_mb(pids)
                used_s = cpu_s(servo) - used_s
        assert last["state"] == "enabled", last["detail"]
        ticks, missed = 60 * minutes * servo_hz, last["late_ticks"] - first["late_ticks"]
        span = f"in {minutes:g} minutes"
        yield under(0.1, f"Missed ticks {span} at {servo_hz} Hz", 100 * missed / ticks, "%")
        if servo_hz == 200:
            yield under(500, "CPU time of a tick", 1e6 * used_s / (ticks - missed), "us", 5000)
            yield under(2, f"Memory's growth {span}", 100 * (last_mb / first_mb - 1), "%")
            yield under(1500, "Memory of the whole stack", last_mb, "MB")
