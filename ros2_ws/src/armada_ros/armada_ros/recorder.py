"""Records the running robot. It only listens, so neither it nor its disk can delay the servo."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from operator import itemgetter
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from armada.control.process.channels import Channels
from armada.drivers.gripper_link import open_requests
from armada.errors import ConfigError, DeviceError
from armada.ipc.roles import ask_servo
from armada.paths import Hardware
from armada.recording.episode import Entry, EpisodeInfo, EpisodeWriter
from armada.recording.ticks import Ticks
from armada.robot.config import RobotConfig, load_config
from armada_ros.camera_images import RATE_HZ, image_topic
from armada_ros.client.link import Link, wait_for
from armada_ros.messages import take
from armada_ros.stack import namespace_of

_POLL_PERIOD_S = 0.05
_FLUSH_PERIOD_S = 0.5
_SILENCE_LIMIT_S = 3.0
# The middleware's own threads queue this much while the recorder waits for the disk.
_QUEUE_S = 10
_CAMERA_TIMEOUT_S = 3.0
# For other publishers to find the recorder, once the arm node has.
_MATCHING_S = 0.5


class _Tap:
    """One topic's messages, still serialised."""

    def __init__(self, link: Link, topic: str, kind: type, qos: QoSProfile) -> None:
        self.kind = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
        self.subscription = link.node.create_subscription(
            kind, topic, lambda _: None, qos, raw=True
        )
        self._next_number: int | None = None
        self.dropped = 0  # Meaningful where the topic has one publisher.

    def take(self) -> Iterator[tuple[int, bytes]]:
        """Each with the wall-clock time [ns] at which it arrived."""
        while taken := take(self.subscription):
            data, facts = taken
            number = facts["publication_sequence_number"]
            self.dropped += max(number - (self._next_number or number), 0)
            self._next_number = number + 1
            yield facts["received_timestamp"], data


def _taps(link: Link, config: RobotConfig, image_topics: list[str]) -> dict[str, _Tap]:
    """Commands are heard as the arm node hears them. Best effort suits every publisher."""
    depth = _QUEUE_S * config.servo_hz
    reliable = QoSProfile(depth=depth)
    best_effort = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
    topics = [
        ("joint_states", JointState, reliable),
        ("/diagnostics", DiagnosticArray, reliable),
        ("cube/pose", PoseWithCovarianceStamped, reliable),
        ("goal", PoseStamped, reliable),
        ("policy/observation", Float64MultiArray, reliable),
        ("policy/action", Float64MultiArray, reliable),
    ]
    for side in config.arms:
        topics += [
            (f"{side}/joint_command", JointState, best_effort),
            (f"{side}/pose_command", PoseStamped, best_effort),
            (f"{side}/joint_trajectory", JointTrajectory, reliable),
            (f"{side}/gripper_command", JointState, reliable),
        ]
    topics += [
        (topic, CompressedImage, QoSProfile(depth=_QUEUE_S * RATE_HZ)) for topic in image_topics
    ]
    return {topic: _Tap(link, topic, kind, qos) for topic, kind, qos in topics}


class Recorder:
    """Waits until the robot is heard, and then starts the episode in `folder`."""

    def __init__(
        self, link: Link, hardware: Hardware, folder: Path, task: str, images: bool
    ) -> None:
        profile = ask_servo(hardware, "status")["profile"]
        config = load_config(*link.running_robot())
        image_topics = [image_topic(name) for name in config.cameras if images]
        self._folder, self._taps = folder, _taps(link, config, image_topics)
        self._channels = Channels(hardware, config)
        link.expect(lambda: list(self._taps["joint_states"].take()))
        for topic in image_topics:
            if not wait_for(self._taps[topic].subscription.get_publisher_count, _CAMERA_TIMEOUT_S):
                raise DeviceError(
                    f"Nothing publishes {topic}. Start the robot with its cameras, or leave out "
                    "--images."
                )
        time.sleep(_MATCHING_S)
        for tap in self._taps.values():
            list(tap.take())
        self._grips, self._gripped_ns = open_requests(hardware), time.monotonic_ns()
        self._start_s, start_ns = time.monotonic(), time.time_ns()
        if (status := self._channels.status.read()) is None:
            raise DeviceError("The servo loop reports nothing. Start the robot again.")
        self._last_tick, self._lost_ticks = int(status["tick"]), 0
        self._info = EpisodeInfo.describe(
            config,
            Ticks.from_statuses(status[None], self._start_s),
            task=task,
            start_ns=start_ns,
            hardware=hardware,
            namespace=namespace_of(hardware),
            profile=profile,
            image_topics=image_topics,
        )
        kinds = {topic: tap.kind for topic, tap in self._taps.items()}
        try:
            self._writer = EpisodeWriter(folder, self._info, config, kinds)
        except OSError as error:
            raise ConfigError(f"Cannot write {folder}: {error.strerror}.") from None

    def run(self, seconds: float, is_interrupted: Callable[[], bool]) -> dict[str, Any]:
        """Returns a summary, whose `problem` says why it ended early, if it did."""
        problem, now_s, flushed_s, heard_s = "", 0.0, -math.inf, 0.0
        with closing(self._writer.bag) as bag:
            try:
                while now_s < seconds and not is_interrupted() and not problem:
                    time.sleep(max(min(_POLL_PERIOD_S, seconds - self._elapsed_s()), 0))
                    now_s, last_tick = self._elapsed_s(), self._last_tick
                    for message in sorted(self._arrivals(), key=itemgetter(1)):
                        bag.write(*message)
                    if now_s > flushed_s + _FLUSH_PERIOD_S:
                        bag.flush()
                        flushed_s = now_s
                    heard_s = now_s if self._last_tick != last_tick else heard_s
                    if now_s > heard_s + _SILENCE_LIMIT_S:
                        problem = "The robot has ended."
                bag.finish()
            except OSError as error:
                problem = f"Cannot write more to {self._folder}: {error.strerror}."
                now_s = max(flushed_s, 0)
        return {
            "folder": str(self._folder),
            "duration_s": now_s,
            "messages": dict(bag.counts),
            "dropped_joint_states": self._taps["joint_states"].dropped,
            "lost_ticks": self._lost_ticks,
            "problem": problem,
        }

    def _elapsed_s(self) -> float:
        return time.monotonic() - self._start_s

    def _newest_tick(self) -> int:
        status = self._channels.status.read()
        return self._last_tick if status is None else int(status["tick"])

    def _arrivals(self) -> Iterator[Entry]:
        """Times run on from the start by the monotonic clock, even if the wall clock is set."""
        newest = self._newest_tick()
        statuses = self._channels.history(self._last_tick, newest)
        self._lost_ticks += max(newest - self._last_tick - len(statuses), 0)
        self._last_tick = newest
        if len(statuses):
            yield from self._writer.tick_messages(Ticks.from_statuses(statuses, self._start_s))
        yield from self._new_grips()
        step_ns = time.time_ns() - self._info.start_ns - round(self._elapsed_s() * 1e9)
        for topic, tap in self._taps.items():
            name = self._info.full_name(topic)
            yield from ((name, time_ns - step_ns, data) for time_ns, data in tap.take())

    def _new_grips(self) -> Iterator[Entry]:
        """Those that the arm node passed on. A grip's serial number is its monotonic time."""
        if (requests := self._grips.read()) is None:
            return
        known_ns = self._gripped_ns
        for side in self._info.grippers:
            asked_ns, opening_m, force_n = requests[side].item()
            if known_ns < asked_ns:
                self._gripped_ns = max(self._gripped_ns, asked_ns)
                time_s = asked_ns * 1e-9 - self._start_s
                yield self._writer.grip_message(side, time_s, opening_m, force_n)
