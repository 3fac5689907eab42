"""Runs the simulated hardware: the physics server as a child, and the cameras here."""

import subprocess
import time
from contextlib import ExitStack, closing, suppress

import cv2
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from armada.calibration.store import Store
from armada.clock import SystemClock
from armada.drivers.shared_camera import SharedCameraWriter
from armada.errors import ConfigError, DeviceError
from armada.ipc.children import start_child
from armada.ipc.requests import NotRunningError
from armada.ipc.roles import announce, ask_sim
from armada.paths import runtime_dir
from armada.sim.cameras import CameraRig
from armada.sim.feed import CameraFeed
from armada.sim.hidden_vision import true_placement
from armada.sim.truth import TruthReader
from armada_ros.executor import NodeExecutor
from armada_ros.messages import pose_message, stamp_of
from armada_ros.nodes.base import StackNode, run_node

_START_TIMEOUT_S = 60.0
_PING_PERIOD_S = 0.05
_TRUTH_PERIOD_S = 0.05


class SimNode(StackNode):
    def __init__(self) -> None:
        super().__init__("sim")
        if self.hardware != "sim":
            raise ConfigError("The sim node cannot run with hardware:=real. Leave it out.")
        self._seed: int = self.parameter("seed", 0)
        self.role = "sim_cameras"
        self._clock_of_host = SystemClock()
        self._opened = ExitStack()
        self._joints = self.create_publisher(JointState, "truth/joint_states", 10)
        self._cube = self.create_publisher(PoseStamped, "truth/cube_pose", 10)
        self._scale = self.create_publisher(Float64, "scale", 10)

    def open(self) -> None:
        cv2.setNumThreads(1)
        self._server = start_child(
            "armada.sim.server", str(self.config_path), self.arms, str(self._seed)
        )
        # Not waited for: the server lives on until the arms have parked.
        self._opened.callback(_close_input, self._server)
        self._truth = TruthReader(self.config)
        placement = true_placement(self.config, Store.in_force("sim"))
        self._rig = CameraRig(
            self.config, self._clock_of_host, self._truth.read, self._seed, placement
        )
        writers = [
            self._opened.enter_context(
                closing(SharedCameraWriter(runtime_dir("sim"), camera.name, camera.intrinsics))
            )
            for camera in self._rig.cameras
        ]
        self._feed = CameraFeed(self._rig.cameras, writers, self._clock_of_host)
        self._wait_for_server()
        announce("sim", "sim", self._server.pid)

    def step(self, executor: NodeExecutor) -> None:
        self._check_server()
        self._publish_truth()
        executor.deliver()
        until_s = time.monotonic() + _TRUTH_PERIOD_S
        while time.monotonic() < until_s:
            self._rig.advance()
            retry_s = self._feed.draw_next()
            events_s = [camera.next_event_s for camera in self._rig.cameras]
            self._clock_of_host.sleep_until(min([until_s, retry_s, *events_s]))

    def close(self) -> None:
        self._opened.close()

    def _wait_for_server(self) -> None:
        deadline_s = time.monotonic() + _START_TIMEOUT_S
        while not self.is_finished():
            self._check_server()
            with suppress(NotRunningError):
                if ask_sim("ping")["pid"] == self._server.pid:
                    return
            if time.monotonic() > deadline_s:
                raise DeviceError(
                    f"The simulator did not answer within {_START_TIMEOUT_S:.0f} s. "
                    "Close programs that load this machine, and start again."
                )
            time.sleep(_PING_PERIOD_S)

    def _check_server(self) -> None:
        if (code := self._server.poll()) is not None:
            raise DeviceError(
                f"The simulator ended with code {code}. Fix any error above, and start again."
            )

    def _publish_truth(self) -> None:
        if (truth := self._truth.read()) is None:
            return
        joints = JointState(
            name=self.config.joint_names,
            position=truth.position_rad.tolist(),
            velocity=truth.velocity_rad_s.tolist(),
            effort=truth.torque_nm.tolist(),
        )
        cube = PoseStamped(pose=pose_message(truth.base_from_cube))
        joints.header.stamp = cube.header.stamp = stamp_of(truth.time_s)
        cube.header.frame_id = self.config.base_frame
        self._joints.publish(joints)
        self._cube.publish(cube)
        if truth.scale_kg is not None:
            self._scale.publish(Float64(data=truth.scale_kg))


def _close_input(child: subprocess.Popen[bytes]) -> None:
    if child.stdin is not None:
        child.stdin.close()


def main() -> None:
    run_node(SimNode)


if __name__ == "__main__":
    main()
