"""Wall times of each feature on simulated hardware, at a usual size and at ten times that.

It takes about two minutes on an otherwise idle machine. A command's time includes its start-up.
"""

import argparse
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from builtin_interfaces.msg import Duration
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from armada.control.desk import MAX_TRAJECTORY_POINTS
from armada.control.process.channels import Channels
from armada.documents import save_document
from armada.geometry import pose_from
from armada.ipc.roles import ask_servo
from armada.perception.layout import Tag, TagLayout
from armada.planning.trajectory import Trajectory
from armada.recording.bag import TYPES
from armada.recording.episode import Episode, EpisodeWriter
from armada.recording.ticks import Ticks
from armada_ros.client import connect

sys.path.insert(0, str(Path(__file__).parents[1]))
from live_stack import ARMADA, LiveStack

WINDOW_S = 5.2  # The servo process reports on its last five seconds.


def row(name, figure, unit="ms"):
    print(f"| {name} | {float(f'{figure:.3g}'):g} {unit} |", flush=True)


def timed(name, action, repeats=1, less_s=0):
    times_s = []
    for _ in range(repeats):
        began_s, result = time.monotonic(), action()
        times_s.append(time.monotonic() - began_s - less_s)
    row(name, 1e3 * np.median(times_s))
    return result


def command(name, *words, says="", **timing):
    """With `says`, until the command has written that on its standard error."""

    def run():
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*ARMADA, *map(str, words)], **pipes) as process:
            has_said = any(says and says in line for line in process.stderr)
            assert has_said if says else process.wait() == 0, f"{words} failed."
            process.kill()

    timed(name, run, **timing)


def files(folder):
    command("`--help`", "--help", repeats=9)
    for count, says in ((10, ""), (100, ""), (101, "plan in parts"), (10_000, "plan in parts")):
        turns = np.linspace(0, 2 * np.pi, count)[:, None] + [0, 0, np.pi / 2, 0, 0, 0]
        path_rad = [-0.3, -0.6, -0.6, -0.1, 0.9, -0.4] + 0.2 * np.sin(turns)
        np.savetxt(csv := folder / "waypoints.csv", path_rad, "%.4f", ",")
        name = f"`plan`, {count:,} waypoints" + ", refused" * bool(says)
        command(name, "plan", "--waypoints", csv, says=says)
    sheets = ("tags", "print", "--output", folder, "--layout", layout := folder / "layout.yaml")
    for count in (24, 240):
        tags = [Tag.at(n, 0.03, pose_from([n % 4 * 0.04, 0, n // 4 * 0.01])) for n in range(count)]
        save_document(layout, TagLayout(format_version=1, family="tag36h11", tags=tags))
        command(f"`tags print`, {count} tags", *sheets)
    layout.write_text("#" * 1_000_001)
    command("`tags print`, over 1 MB, refused", *sheets, says="is over")
    for count in (24_000, 240_000):
        (log := folder / "can.log").write_text("(1.000000) can0 001#7FFF7FF0000007FF T\n" * count)
        command(f"`can decode`, {count:,} frames", "can", "decode", log, "--protocol", "ak-mit-std")
    command("`policy stop`, with none running", "policy", "stop", says="No policy", repeats=5)
    command("`policy check push`", "policy", "check", "push")
    command("`log export --fps 401`, refused", "log", "export", folder, "--fps", 401, says="400")


def requests(_, robot):
    for word in ("status", "enable", "stop"):
        command(f"`{word}`", word, repeats=9)
    timed("Client, `recover()`", robot.recover)
    timed("Client, `stop()`", robot.stop)
    robot.recover()
    timed("Client, `state()`", robot.arm("left").state, repeats=999)


def trajectories(_, robot):
    """Each until the servo loop has its first target."""
    arm, commands = robot.arm("left"), Channels("sim", robot.config).commands
    here_rad = arm.state().position_rad

    def start(name, send):
        robot.link.expect(lambda: commands.read()["expires_at_s"][0] < time.monotonic() - 0.3)
        before_s, sender = commands.read()["expires_at_s"][0], threading.Thread(target=send)
        timed(name, lambda: sender.start() or robot.link.expect(lambda: has_new_target(before_s)))
        sender.join()

    def has_new_target(before_s):
        return (latest := commands.read()) is not None and latest["expires_at_s"][0] > before_s

    topic = robot.link.node.create_publisher(JointTrajectory, "left/joint_trajectory", 1)
    robot.link.expect(topic.get_subscription_count)
    for count in (1000, 10_000, MAX_TRAJECTORY_POINTS, 2 * MAX_TRAJECTORY_POINTS):
        times_ns, at = np.linspace(1e6, 9e8, count), here_rad.tolist()
        spans = (Duration(nanosec=int(time_ns)) for time_ns in times_ns)
        points = [JointTrajectoryPoint(positions=at, time_from_start=span) for span in spans]
        data = serialize_message(JointTrajectory(joint_names=arm.joint_names, points=points))
        if count <= MAX_TRAJECTORY_POINTS:
            start(f"Topic, {count:,} points", lambda data=data: topic.publish(data))
            still = times_ns / 1e9, np.tile(here_rad, (count, 1))
            start(f"Client, {count:,} points", lambda still=still: arm.follow(Trajectory(*still)))
    topic.publish(data)
    timed(
        f"Topic, {count:,} points, refused",
        lambda: robot.link.expect(lambda: "in parts" in robot.status().values["last_refusal"], 30),
    )
    start("Client, `move_tool`, to its start", lambda: arm.move_tool([0.3, 0.25, 0.75]))


def flood(_, robot):
    topic = robot.link.node.create_publisher(JointState, "left/joint_command", 1)
    arm = robot.arm("left")
    here = {"name": arm.joint_names, "position": arm.state().position_rad.tolist()}
    floods = {"No": None, "Valid": here, "Invalid": {"name": ["knee"], "position": [0.0]}}
    for kind, fields in floods.items():
        missed, began_s = ask_servo("sim", "status")["late_ticks"], time.monotonic()
        data, sent, ages_s = serialize_message(JointState(**fields or {})), 0, []
        while (elapsed_s := time.monotonic() - began_s) < WINDOW_S:
            while fields and sent < 5000 * elapsed_s:
                topic.publish(data)
                sent += 1
            ages_s.append(-arm.state().measured_at_s + time.monotonic())
            time.sleep(0.002)
        status, name = ask_servo("sim", "status"), f"{kind} commands" + ", 5,000/s" * bool(fields)
        assert status["state"] == "enabled", status["detail"]
        row(f"{name}: period error, p99", status["period_error_p99_ms"])
        row(f"{name}: missed", status["late_ticks"] - missed, "ticks")
        row(f"{name}: age of the joint state, p99", 1e3 * np.percentile(ages_s, 99))


def recordings(folder, robot):
    for seconds in (1, 10):
        short = folder / f"{seconds}s"
        command(
            f"`record`, beyond {seconds} s", "record", short, "--seconds", seconds, less_s=seconds
        )
    for seconds in (30, 300):
        lengthen(Episode(short), long := folder / f"{seconds}s", seconds, robot.config)
        command(f"`log report`, {seconds} s", "log", "report", long)
        command(f"`log export`, {seconds} s", "log", "export", long)
        command(f"`replay`, {seconds} s, to its start", "replay", long, says="Moving")


def lengthen(episode, folder, seconds, config):
    """Its ticks over and over, each with a joint state."""
    numbers, (_, state) = (
        np.arange(seconds * config.servo_hz),
        next(episode.messages("joint_states")),
    )
    columns = {key: rows[numbers % len(rows)] for key, rows in vars(episode.ticks).items()}
    ticks = Ticks(**columns | {"tick": numbers, "measured_at_s": numbers / config.servo_hz})
    writer = EpisodeWriter(folder, episode.info, config, {"joint_states": state.__msgtype__})
    data = bytes(TYPES.serialize_cdr(state, state.__msgtype__))
    with closing(writer.bag) as bag:
        for topic, time_ns, tick in writer.tick_messages(ticks):
            bag.write(topic, time_ns, tick)
            bag.write(episode.info.full_name("joint_states"), time_ns, data)
        bag.finish()


def main():
    live = {group.__name__: group for group in (requests, trajectories, flood, recordings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=["files", *live], default=["files", *live])
    chosen = parser.parse_args().only
    print("| Simulated | |\n|---|---|")
    with LiveStack() as stack:
        if "files" in chosen:
            files(stack.folder)
        if groups := [group for name, group in live.items() if name in chosen]:
            timed("`up`, until ready", lambda: stack.up(dashboard=True))
            command("`enable`, from rest", "enable")
            with timed("Client, `connect()`", connect) as robot:
                for group in groups:
                    group(stack.folder, robot)


if __name__ == "__main__":
    main()
