"""The robot on one host and other things on a second, joined by a link of the test's own."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped

from armada.geometry import pose_from
from armada.policy.folder import Policy, find_policy
from armada.robot.config import SHIPPED_CONFIG
from armada_ros.client.link import Inbox, Link
from armada_ros.messages import diagnostic_values, pose_message
from live_stack import ARMADA, LiveStack, wait_until

ROBOT, SECOND = "192.0.2.1", "192.0.2.2"
VISIT = """
import rclpy, time
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
rclpy.init()
node, heard = rclpy.create_node("visitor", namespace="/armada_sim"), []
node.create_subscription(JointState, "joint_states", heard.append, 1)
enable, end_s, answers = node.create_client(Trigger, "enable"), time.monotonic() + {seconds}, []
while time.monotonic() < end_s and not (heard and any(each.done() for each in answers)):
    answers.append(enable.call_async(Trigger.Request()))
    for _ in range(10):
        rclpy.spin_once(node, timeout_sec=0.05)
print(bool(heard))
"""


def ip(words, host=()):
    return subprocess.check_output([*host, "ip", *words.split()], text=True)


def second_host():
    """Returns the prefix of a command that runs there."""
    keeper = subprocess.Popen(["unshare", "--net", "sleep", "infinity"])
    own = Path("/proc/self/ns/net").readlink()
    wait_until(lambda: Path(f"/proc/{keeper.pid}/ns/net").readlink() != own)
    there = ["nsenter", f"--net=/proc/{keeper.pid}/ns/net"]
    ip(f"link add robot0 type veth peer name second0 netns {keeper.pid}")
    for host, device, address in (((), "robot0", ROBOT), (there, "second0", SECOND)):
        for words in ("link set lo up", f"address add {address}/24 dev {device}"):
            ip(words, host)
        ip(f"link set {device} up", host)
    # Fast DDS passes over an interface that has no carrier yet.
    wait_until(lambda: "state UP" in ip("link show robot0") and "state UP" in ip("link", there))
    return [*there, "env", f"ROS_STATIC_PEERS={ROBOT}"]


def visit(there, seconds):
    script = VISIT.format(seconds=seconds)
    return subprocess.check_output([*there, sys.executable, "-c", script], text=True).strip()


def closed(stack, there):
    stack.up("--arms", "left", "--no-cameras")
    assert visit(there, 4) == "False"
    assert stack.json("status")["state"] == "disabled"


def opened(stack, there):
    os.environ["ROS_STATIC_PEERS"] = SECOND
    stack.up("--arms", "left", "--no-cameras", "--profile", "contact")
    assert visit(there, 60) == "True"
    assert stack.json("status")["state"] == "enabled"

    wrong_clock = "import time; true = time.time_ns; time.time_ns = lambda: true() + 30 * 10**9"
    (stack.folder / "sitecustomize.py").write_text(wrong_clock)
    armada = [*there, f"PYTHONPATH={stack.folder}:{os.environ['PYTHONPATH']}", *ARMADA]
    config = ["--config", SHIPPED_CONFIG]
    subprocess.Popen([*armada, "up", "--only-cameras", "--arms", "left", *config])
    subprocess.Popen([*armada, "policy", "run", "push", *config])

    with contextlib.closing(Link("sim", "watcher")) as link:
        goals = link.node.create_publisher(PoseStamped, "goal", 1)
        reports, policy = Inbox(link.node, DiagnosticArray, "/diagnostics", 50), {}

        def reported(key, *values):
            for report in reports.take():
                policy.update(diagnostic_values(report, "/armada_sim/policy"))
            return policy.get(key) in values

        wait_until(lambda: reported("ready", "True") and goals.get_subscription_count())
        goals.publish(PoseStamped(pose=pose_message(pose_from([0.3, 0.2, 0.5515]))))
        wait_until(lambda: reported("phase", "reached", "failed"))
        assert int(policy["steps"]) > 5, policy

        # The way back to the start pose is a trajectory, which would run on by itself.
        goals.publish(PoseStamped(pose=pose_message(pose_from([0.3, 0.1, 0.5515]))))
        wait_until(lambda: link.status().values["left/owner"] and reported("episode", "2"))
        ip("link set robot0 down")
        wait_until(lambda: not link.status().values["left/owner"])
        time.sleep(0.5)
        held_rad = np.array(link.joints().position)
        time.sleep(0.5)
        assert np.abs(link.joints().position - held_rad).max() < 0.01
        assert np.abs(held_rad - Policy(find_policy("push")).manifest.start_rad).max() > 0.05
        assert link.status().state == "enabled"


if __name__ == "__main__":
    with LiveStack() as live:
        {"closed": closed, "opened": opened}[sys.argv[1]](live, second_host())
