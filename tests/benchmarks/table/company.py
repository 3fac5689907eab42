"""What runs beside a loop while it is measured."""

import contextlib
import math
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from sensor_msgs.msg import JointState

from armada_ros.client.link import Link

FIFO = ["chrt", "--fifo", "50"]


@contextlib.contextmanager
def busy_cores():
    spin = [sys.executable, "-c", "while True: pass"]
    spinners = [subprocess.Popen(spin) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


@contextlib.contextmanager
def swaying_wrist():
    """A sender at 50 Hz."""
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


def start_c_loop(folder, rate_hz, seconds):
    """A bare loop under SCHED_FIFO. At its end, it prints when each wake-up came."""
    program, source = folder / "nanosleep", Path(__file__).with_name("nanosleep.c")
    subprocess.run(["cc", "-O2", "-o", program, source], check=True)
    command = [*FIFO, program, str(rate_hz), str(round(rate_hz * seconds))]
    return subprocess.Popen(command, stdout=subprocess.PIPE)
