"""From an image's capture to the CAN frames that it led to, less the wait for the policy's tick."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped

from armada.control.commands import POSITION
from armada.control.process.channels import Channels
from armada.geometry import pose_from
from armada.policy.folder import Policy, find_policy
from armada_ros.client import connect
from armada_ros.client.link import Inbox
from armada_ros.executor import wait_for_input
from armada_ros.messages import monotonic_of, pose_message
from benchmarks.table.row import lower_by
from live_stack import LiveStack

HERE = Path(__file__).parent
GOAL_PERIOD_S = 4


def start_nodes(is_ours, log, seconds):
    if is_ours:
        options = ["--ros-args", "-r", "__ns:=/armada_sim", "-p", f"policy:={find_policy('push')}"]
        return subprocess.Popen([sys.executable, HERE / "timed_policy.py", log, *options])
    plain = [sys.executable, HERE / "plain_nodes.py"]
    subprocess.Popen([*plain, "tracker", log.with_name("unused"), str(2 * seconds)])
    # A default session starts a thread for each core.
    return subprocess.Popen(["env", "-u", "OMP_NUM_THREADS", *plain, "policy", log, str(seconds)])


def watch(robot, seconds):
    """Sends goals. Returns when each pose arrived, by its stamp, and when each target was sent."""
    node, channels = robot.link.node, Channels("sim", robot.config)
    goals = node.create_publisher(PoseStamped, "goal", 1)
    poses = Inbox(node, PoseWithCovarianceStamped, "cube/pose", 10)
    arrivals_s, sent_s, tick = [], {}, int(channels.status.read()["tick"])
    for turn in range(round(seconds / GOAL_PERIOD_S)):
        goal = pose_from([0.3, (0.2, 0.08)[turn % 2], 0.5515])
        goals.publish(PoseStamped(pose=pose_message(goal)))
        end_s = time.monotonic() + GOAL_PERIOD_S
        while time.monotonic() < end_s:
            wait_for_input(node, [poses.subscription], [], 0.1)
            arrivals_s += [(monotonic_of(m.header.stamp), time.monotonic()) for m in poses.take()]
        before, tick = tick, int(channels.status.read()["tick"])
        for status in channels.history(before, tick):
            sent_s.setdefault(status["request"][POSITION, 0], float(status["measured_at_s"]))
    return np.array(arrivals_s), sent_s


def delays_ms(is_ours, seconds):
    with LiveStack() as stack:
        stack.up("--profile", "contact", *["--no-cameras"] * (not is_ours))
        with connect() as robot:
            robot.enable()
            robot.arm("left").move_joints(Policy(find_policy("push")).manifest.start_rad)
            policy = start_nodes(is_ours, log := stack.folder / "steps.npy", seconds)
            arrivals_s, sent_s = watch(robot, seconds)
        if is_ours:
            policy.send_signal(signal.SIGINT)
        policy.wait()
        steps = np.load(log)
    delays = []
    for began_s, captured_s, target_rad in steps:
        stamp_s, arrived_s = arrivals_s[np.abs(arrivals_s[:, 0] - captured_s).argmin()]
        if abs(stamp_s - captured_s) < 1e-3 and sent_s.get(target_rad, 0) > began_s:
            delays.append(1e3 * (arrived_s - captured_s + sent_s[target_rad] - began_s))
    return delays


def latency_rows(share):
    """Both include the simulated cameras' own 15 to 50 ms."""
    ours, plain = [], []
    for _ in range(max(round(3 * share), 1)):
        ours += delays_ms(True, 24)
        plain += delays_ms(False, 24)
    figures_ms = (float(np.percentile(each, 95)) for each in (ours, plain))
    yield lower_by(3, "Image captured to CAN frame, p95", *figures_ms, "ms")
