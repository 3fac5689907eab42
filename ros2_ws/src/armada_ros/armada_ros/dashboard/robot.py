"""The dashboard's topics: what a page is shown, and where its goals and tool targets go."""

import contextlib
import math
import time
from functools import partial
from typing import Any

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import Header

from armada.arrays import Floats
from armada.errors import ArmadaError, RefusedError
from armada.geometry import pose_from
from armada.ipc.requests import Message, ask
from armada.ipc.roles import servo_socket
from armada.tasks.cube import on_table
from armada_ros.camera_images import image_topic
from armada_ros.dashboard.pictures import picture_of
from armada_ros.dashboard.requests import GoalRequest, TargetRequest
from armada_ros.dashboard.scene import Scene, flat_pose
from armada_ros.messages import monotonic_of, pose_in_base, pose_matrix, pose_message, stamp_of
from armada_ros.nodes.base import LATEST, StackNode

_SERVO_PERIOD_S = 0.1
_SERVO_TIMEOUT_S = 0.4
_PICTURE_PERIOD_S = 0.3
_REPORTS_LAST_S = 2.0


class Robot:
    """Takes messages only between `listen` and `stop_listening`."""

    def __init__(self, node: StackNode) -> None:
        cv2.setNumThreads(1)
        self._node, self._config = node, node.config
        self._scene = Scene(node.config)
        self._description = self._describe()
        self._goals = node.create_publisher(PoseStamped, "goal", 1)
        self._targets = {
            side: node.create_publisher(PoseStamped, f"{side}/teleop_target", 1)
            for side in node.config.arms
        }
        self._subscriptions: list[Any] = []
        self._joints: Message | None = None
        self._cube: Message | None = None
        self._servo: Message | None = None
        self._reports: dict[str, tuple[float, DiagnosticStatus]] = {}
        self._pictures: dict[str, Message] = {}
        self._servo_due_s = 0.0

    def listen(self) -> None:
        if self._subscriptions:
            return
        subscribe = self._node.create_subscription
        self._subscriptions = [
            subscribe(JointState, "joint_states", self._take_joints, LATEST),
            subscribe(PoseWithCovarianceStamped, "cube/pose", self._take_cube, LATEST),
            subscribe(DiagnosticArray, "/diagnostics", self._take_diagnostics, 10),
        ] + [
            subscribe(CompressedImage, image_topic(name), partial(self._take_image, name), LATEST)
            for name in self._config.cameras
        ]

    def stop_listening(self) -> None:
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())

    def view(self, goal: PoseStamped | None) -> Message:
        """Times are on the monotonic clock. `servo` is None if a stop would go unanswered."""
        if time.monotonic() > self._servo_due_s:
            self._servo_due_s, self._servo = time.monotonic() + _SERVO_PERIOD_S, None
            with contextlib.suppress(ArmadaError):
                path = servo_socket(self._node.hardware)
                self._servo = ask(path, {"op": "status"}, _SERVO_TIMEOUT_S)
        now_s = time.monotonic()
        return {
            "at_s": now_s,
            "description": self._description,
            "servo": self._servo,
            "joints": self._joints,
            "cube": self._cube,
            "goal": self._goal_pose(goal),
            "goal_is_heard": self._goal_is_heard(),
            "handles": [
                side for side, one in self._targets.items() if one.get_subscription_count()
            ],
            "reports": {
                name: {
                    "ok": status.level == DiagnosticStatus.OK,
                    "message": status.message,
                    "values": {pair.key: pair.value for pair in status.values},
                }
                for name, (at_s, status) in self._reports.items()
                if now_s < at_s + _REPORTS_LAST_S
            },
        } | {f"picture/{name}": picture for name, picture in self._pictures.items()}

    def send_goal(self, request: GoalRequest) -> None:
        if not self._goal_is_heard():
            raise RefusedError("Nothing takes goals. Start a policy with `armada policy run`.")
        self._goals.publish(self._stamped(on_table(self._config.table, np.array(request.x_y_yaw))))

    def send_target(self, request: TargetRequest) -> None:
        """One message for each request, so the stream ends whenever the page's does."""
        if request.side not in self._targets:
            raise RefusedError(f"This robot has no {request.side} arm. Reload the page.")
        base_from_target = pose_from(request.position_m, request.quat_xyzw)
        self._targets[request.side].publish(self._stamped(base_from_target))

    def _describe(self) -> Message:
        config = self._config
        return self._scene.description | {
            "hardware": self._node.hardware,
            "arms": {side: arm.joint_names for side, arm in config.arms.items()},
            "grippers": {side: gripper.model_dump() for side, gripper in config.grippers.items()},
            "limits": config.limits.model_dump(),
        }

    def _stamped(self, base_from_pose: Floats) -> PoseStamped:
        header = Header(stamp=stamp_of(time.monotonic()), frame_id=self._config.base_frame)
        return PoseStamped(header=header, pose=pose_message(base_from_pose))

    def _goal_is_heard(self) -> bool:
        return self._goals.get_subscription_count() > 1  # The dashboard listens too.

    def _goal_pose(self, goal: PoseStamped | None) -> list[float] | None:
        with contextlib.suppress(RefusedError):
            return None if goal is None else flat_pose(pose_in_base(goal, self._config.base_frame))
        return None

    def _take_joints(self, message: JointState) -> None:
        if all(map(math.isfinite, [*message.position, *message.effort])):
            positions = dict(zip(message.name, message.position, strict=False))
            self._joints = self._scene.place(positions) | {
                "at_s": monotonic_of(message.header.stamp),
                "position": positions,
                "effort": dict(zip(message.name, message.effort, strict=False)),
            }

    def _take_cube(self, message: PoseWithCovarianceStamped) -> None:
        with contextlib.suppress(RefusedError):
            pose = flat_pose(pose_matrix(message.pose.pose))
            self._cube = {"at_s": monotonic_of(message.header.stamp), "pose": pose}

    def _take_diagnostics(self, message: DiagnosticArray) -> None:
        prefix = f"{self._node.get_namespace()}/"
        for status in message.status:
            if status.name.startswith(prefix):
                self._reports[status.name.removeprefix(prefix)] = time.monotonic(), status

    def _take_image(self, name: str, message: CompressedImage) -> None:
        at_s, shown = monotonic_of(message.header.stamp), self._pictures.get(name)
        is_due = shown is None or abs(at_s - shown["at_s"]) > _PICTURE_PERIOD_S
        if is_due and (picture := picture_of(message.data.tobytes())):
            self._pictures[name] = picture | {"at_s": at_s}
