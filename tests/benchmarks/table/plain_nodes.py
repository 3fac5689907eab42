"""The baselines: nodes as a competent user would write them with rclpy's defaults.

Run as `plain_nodes.py NODE LOG_FILE SECONDS`. They reuse the library's drivers, gate and policy
terms, so that only the arrangement differs.
"""

import os
import sys
import time

import cv2
import numpy as np
import onnxruntime
import pyapriltags
import rclpy
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from armada.clock import SystemClock
from armada.control.desk import CommandDesk
from armada.control.servo import Servo
from armada.drivers.buses import open_buses
from armada.drivers.camera import typical_intrinsics
from armada.drivers.motors import Motors
from armada.drivers.shared_camera import SharedCamera
from armada.errors import RefusedError
from armada.geometry import pose_from
from armada.paths import runtime_dir
from armada.perception.placement import nominal_placement
from armada.policy.actor import Actor, JointReading
from armada.policy.folder import MODEL_FILE, Policy, find_policy
from armada.robot.config import load_config
from armada_ros.messages import monotonic_of, pose_matrix, pose_message, stamp_of

CONFIG, NAMESPACE = load_config(), "/armada_sim"


class PlainServo(Node):
    """Logs when each tick began."""

    def __init__(self):
        super().__init__("plain_servo", namespace=NAMESPACE)
        clock, self.log = SystemClock(), []
        motors = Motors(CONFIG, open_buses(CONFIG, "sim"), clock)
        self.servo = Servo(CONFIG, "contact", motors, clock, np.zeros(len(CONFIG.joints)))
        self.servo.start()
        self.desk = CommandDesk(CONFIG, self.servo.tick(None))
        self.servo.supervisor.enable()
        self.states = self.create_publisher(JointState, "joint_states", 10)
        self.create_subscription(
            JointState, "left/joint_command", self.take_command, qos_profile_sensor_data
        )
        self.create_timer(1 / CONFIG.servo_hz, self.tick)

    def take_command(self, command):
        now_s = time.monotonic()
        try:
            self.desk.joints("left", "", now_s, now_s, command.name, command.position)
        except RefusedError as refusal:
            self.get_logger().debug(str(refusal))

    def tick(self):
        self.log.append(time.monotonic())
        status = self.servo.tick(self.desk.commands)
        self.desk.update(status, time.monotonic())
        state = JointState(
            header=Header(stamp=stamp_of(float(status["measured_at_s"]))),
            name=[joint.name for joint in CONFIG.joints],
            position=status["position_rad"].tolist(),
            velocity=status["velocity_rad_s"].tolist(),
            effort=status["torque_nm"].tolist(),
        )
        self.states.publish(state)


class PlainTracker(Node):
    """Detects in each whole frame, and solves for the pose from all of its corners."""

    def __init__(self):
        super().__init__("plain_tracker", namespace=NAMESPACE)
        self.placement, self.detector, self.log = (
            nominal_placement(CONFIG),
            pyapriltags.Detector(),
            [],
        )
        self.corners_m = {tag.id: tag.corners_m for tag in self.placement.cube_tags}
        self.poses = self.create_publisher(PoseWithCovarianceStamped, "cube/pose", 10)
        for name, camera in CONFIG.cameras.items():
            shared = SharedCamera(runtime_dir("sim"), name, typical_intrinsics(camera))
            self.create_timer(0.004, lambda camera=shared: self.look(camera))

    def look(self, camera):
        if (frame := camera.read()) is None:
            return
        tags = [tag for tag in self.detector.detect(frame.image) if tag.tag_id in self.corners_m]
        if len(tags) < 2:
            return
        corners_m = np.vstack([self.corners_m[tag.tag_id] for tag in tags])
        rays = camera.intrinsics.rays(np.vstack([tag.corners for tag in tags]) - 0.5)
        _, turn, shift_m = cv2.solvePnP(corners_m, rays, np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)
        camera_from_cube = pose_from(shift_m.ravel())
        camera_from_cube[:3, :3] = cv2.Rodrigues(turn)[0]
        message = PoseWithCovarianceStamped(header=Header(stamp=stamp_of(frame.captured_at_s)))
        base_from_camera = self.placement.base_from_camera[camera.name]
        message.pose.pose = pose_message(base_from_camera @ camera_from_cube)
        self.poses.publish(message)


class PlainPolicy(Node):
    """Runs the push policy in a default onnxruntime session."""

    def __init__(self):
        super().__init__("plain_policy", namespace=NAMESPACE)
        policy, self.log, self.latest = Policy(find_policy("push")), [], {}
        session = onnxruntime.InferenceSession(find_policy("push") / MODEL_FILE)
        self.actor, port = Actor(policy, CONFIG), session.get_inputs()[0].name
        policy.infer = lambda row: session.run(None, {port: row[None].astype("f")})[0][0]
        joints = policy.manifest.joints
        self.names = [name + gain for gain in ("", "/stiffness", "/damping") for name in joints]
        self.commands = self.create_publisher(JointState, "left/joint_command", 10)
        topics = {"joint_states": JointState, "cube/pose": PoseWithCovarianceStamped}
        for topic, kind in (topics | {"goal": PoseStamped}).items():
            self.create_subscription(kind, topic, lambda m, t=topic: self.latest.update({t: m}), 10)
        self.create_timer(1 / policy.manifest.rate_hz, self.step)

    def step(self):
        began_s = time.monotonic()
        if len(self.latest) < 3:
            return
        state, cube, goal = (self.latest[topic] for topic in ("joint_states", "cube/pose", "goal"))
        joints = JointReading(np.array(state.position[:12]), np.array(state.velocity[:12]), 0)
        senses = self.actor.sense(joints, pose_matrix(cube.pose.pose), pose_matrix(goal.pose))
        row = self.actor.act(senses)
        self.commands.publish(JointState(name=self.names, position=row.tolist()))
        self.log.append((began_s, monotonic_of(cube.header.stamp), row[0]))


def main():
    name, log_file, seconds = sys.argv[1:]
    rclpy.init()
    node = {"servo": PlainServo, "tracker": PlainTracker, "policy": PlainPolicy}[name]()
    end_s = time.monotonic() + float(seconds)
    while time.monotonic() < end_s:
        rclpy.spin_once(node, timeout_sec=0.1)
    np.save(log_file, node.log)
    os._exit(0)  # The detector's destructor crashes.


if __name__ == "__main__":
    main()
