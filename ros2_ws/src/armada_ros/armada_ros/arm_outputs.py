"""The arm node's state topics and diagnostics."""

import time

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Vector3, Wrench, WrenchStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from armada.control.desk import CommandDesk
from armada.control.gate.rules import rule_names
from armada.control.process.handle import Loops
from armada.control.state import State
from armada.control.status import text_of
from armada.ipc.shared import Record
from armada_ros.messages import diagnostics_message, joint_state_names, pose_message, stamp_of
from armada_ros.nodes.base import StackNode

_DIAGNOSTICS_PERIOD_S = 0.2


class ArmOutputs:
    def __init__(self, node: StackNode, desk: CommandDesk, loops: Loops, profile: str) -> None:
        self._node, self._desk, self._loops, self._profile = node, desk, loops, profile
        config = node.config
        header = Header(frame_id=config.base_frame)
        self._joints = JointState(header=header, name=joint_state_names(config))
        self._joint_states = node.create_publisher(JointState, "joint_states", 200)
        self._poses = [
            node.create_publisher(PoseStamped, f"{s}/tool_pose", 10) for s in config.arms
        ]
        self._wrenches = [
            node.create_publisher(WrenchStamped, f"{side}/wrench", 10) for side in config.arms
        ]
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._rules, self._reported_at_s, self._reported_state = 0, 0.0, ""

    def publish_tick(self, status: Record) -> None:
        joints, header = self._joints, self._joints.header
        grippers = (self._loops.grippers.read() or {}).values()
        header.stamp = stamp_of(float(status["measured_at_s"]))
        joints.position = status["position_rad"].tolist() + [g.opening_m for g in grippers]
        joints.velocity = status["velocity_rad_s"].tolist() + [g.velocity_m_s for g in grippers]
        joints.effort = status["torque_nm"].tolist() + [g.force_n for g in grippers]
        self._joint_states.publish(joints)
        self._rules |= int(status["rules"])
        for arm, (poses, wrenches) in enumerate(zip(self._poses, self._wrenches, strict=True)):
            if poses.get_subscription_count():
                pose = pose_message(status["base_from_tool"][arm])
                poses.publish(PoseStamped(header=header, pose=pose))
            if wrenches.get_subscription_count():
                halves = status["wrench"][arm].reshape(2, 3).tolist()
                force, torque = (Vector3(x=x, y=y, z=z) for x, y, z in halves)
                wrenches.publish(
                    WrenchStamped(header=header, wrench=Wrench(force=force, torque=torque))
                )

    def report(self, status: Record, last_refusal: str) -> None:
        """Five times a second, and at once when the state changes."""
        now_s, state, config = time.monotonic(), text_of(status["state"]), self._node.config
        if state == self._reported_state and now_s < self._reported_at_s + _DIAGNOSTICS_PERIOD_S:
            return
        fault, detail = text_of(status["fault"]), text_of(status["detail"])
        message = f"{fault}: {detail}" if fault else state
        if state != self._reported_state:
            self._node.get_logger().info(f"The robot's state is {message}")
        values: dict[str, object] = {
            "state": state,
            "fault": fault,
            "profile": self._profile,
            "fixtures": config.layout,
            "gate_rules": ",".join(rule_names(self._rules)),
            "last_refusal": last_refusal,
            "status_age_s": now_s - float(status["measured_at_s"]),
            "feedback_age_s": now_s - float(status["replied_at_s"].min()),
        }
        for side in config.arms:
            owner = self._desk.owner(side, now_s)
            values[f"{side}/owner"] = "" if owner is None else owner or "unnamed"
        for joint, temperature_c in zip(config.joints, status["temperature_c"], strict=True):
            if np.isfinite(temperature_c):
                values[f"{joint.name}/temperature_c"] = float(temperature_c)
        level = DiagnosticStatus.WARN if fault else DiagnosticStatus.OK
        for side, gripper in (self._loops.grippers.read() or {}).items():
            name = config.grippers[side].joint
            values[f"{name}/fault"], values[f"{name}/rate_hz"] = gripper.fault, gripper.rate_hz
            values[f"{name}/temperature_c"] = gripper.temperature_c
            if gripper.fault and not fault:
                level, message = DiagnosticStatus.WARN, f"{state}; {name}: {gripper.fault}"
        if (loop := self._loops.channels.loop.read()) is not None:
            values |= zip(loop.dtype.names or (), loop.item(), strict=True)
        level = DiagnosticStatus.ERROR if state == State.FAULT else level
        self._diagnostics.publish(diagnostics_message(self._node, level, message, values))
        self._rules, self._reported_at_s, self._reported_state = 0, now_s, state
