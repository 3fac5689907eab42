"""Publishes the cube's pose from the cameras, and the cameras' health."""

import time
from contextlib import ExitStack, closing

import cv2
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseWithCovarianceStamped

from armada.calibration.hints import with_hardware
from armada.calibration.store import Store
from armada.calibration.vision_results import load_placement
from armada.drivers.camera import Camera, typical_intrinsics
from armada.drivers.realsense import RealSenseCamera
from armada.drivers.shared_camera import SharedCamera
from armada.errors import DeviceError
from armada.paths import runtime_dir
from armada.perception.sighting import CubeSighting
from armada.perception.tracker import CameraHealth, CubeTracker
from armada_ros.camera_images import PublishedCamera
from armada_ros.executor import NodeExecutor
from armada_ros.messages import pose_message, stamp_of
from armada_ros.nodes.base import StackNode, run_node

_POLL_PERIOD_S = 0.002
_STEP_S = 0.1  # A turn of the executor costs far more than a poll.
_HEALTH_PERIOD_S = 0.5


class TrackerNode(StackNode):
    def __init__(self) -> None:
        super().__init__("tracker")
        self._opened = ExitStack()
        self._poses = self.create_publisher(PoseWithCovarianceStamped, "cube/pose", 10)
        self._predictions = self.create_publisher(
            PoseWithCovarianceStamped, "cube/predicted_pose", 10
        )
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.follow_robot_clock()

    def open(self) -> None:
        cv2.setNumThreads(1)
        placement = load_placement(Store.in_force(self.hardware), self.config)
        self._cameras = [
            self._opened.enter_context(closing(PublishedCamera(self, self._open_camera(name))))
            for name in self.config.cameras
        ]
        self._tracker = CubeTracker(self.config, self._cameras, placement)
        self.create_timer(_HEALTH_PERIOD_S, self._publish_health)

    def step(self, executor: NodeExecutor) -> None:
        until_s = time.monotonic() + _STEP_S
        while time.monotonic() < until_s:
            # One by one, so that on a busy computer no pose waits for the other camera's frame.
            found = [self._track(camera) for camera in self._cameras]
            for camera in self._cameras:
                camera.publish()
            if not any(found):
                time.sleep(_POLL_PERIOD_S)
        executor.spin_once(timeout_sec=0)

    def close(self) -> None:
        self._opened.close()

    def _track(self, camera: Camera) -> bool:
        if (sighting := self._tracker.poll(camera)) is not None and self.knows_robot_time:
            self._poses.publish(self._pose_message(sighting))
            self._publish_prediction()
        return sighting is not None

    def _open_camera(self, name: str) -> Camera:
        camera = self.config.cameras[name]
        if self.hardware == "real":
            try:
                return RealSenseCamera(name, camera)
            except DeviceError as error:
                without = "To run without cameras, give --no-cameras (cameras:=false)."
                raise DeviceError(f"{error}\n{without}") from None
        return SharedCamera(runtime_dir("sim"), name, typical_intrinsics(camera))

    def _publish_prediction(self) -> None:
        if not self._predictions.get_subscription_count():
            return
        if (predicted := self._tracker.predict(time.monotonic())) is not None:
            self._predictions.publish(self._pose_message(predicted))

    def _pose_message(self, sighting: CubeSighting) -> PoseWithCovarianceStamped:
        message = PoseWithCovarianceStamped()
        message.header.stamp = stamp_of(sighting.captured_at_s)
        message.header.frame_id = self.config.base_frame
        message.pose.pose = pose_message(sighting.base_from_cube)
        message.pose.covariance = sighting.covariance.ravel()
        return message

    def _publish_health(self) -> None:
        now_s = time.monotonic()
        message = DiagnosticArray(
            status=[self._status(name, one, now_s) for name, one in self._tracker.health.items()]
        )
        message.header.stamp = stamp_of(now_s)
        self._diagnostics.publish(message)

    def _status(self, name: str, health: CameraHealth, now_s: float) -> DiagnosticStatus:
        problem = with_hardware(health.problem(now_s) or "", self.hardware)
        values = {
            "frame_age_s": f"{now_s - health.captured_at_s:.3f}",
            "tags": str(health.tags),
            "table_tags": str(health.table_tags),
            "tag_scale": f"{health.tag_scale:.3f}",
        }
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if problem else DiagnosticStatus.OK,
            name=f"{self.get_fully_qualified_name()}: camera {name}",
            message=problem or ("Sees the cube." if health.tags else "Does not see the cube."),
            hardware_id=self.config.cameras[name].model,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )


def main() -> None:
    run_node(TrackerNode)


if __name__ == "__main__":
    main()
