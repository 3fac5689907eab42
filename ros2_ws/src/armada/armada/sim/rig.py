"""One episode's devices on the physical scene, the same in lockstep and in real time."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from armada.errors import ConfigError
from armada.robot.config import GripperConfig, JointConfig, RobotConfig
from armada.sim import rmd
from armada.sim.ak import AkExtended, AkMit
from armada.sim.firmware import Firmware
from armada.sim.serial_line import SerialLine
from armada.sim.shaft import LooseShaft, Shaft
from armada.sim.wire import Sighting, Wire
from armada.sim.world import STEP_S, Axis, World
from armada.sim.xm430 import Xm430

# The length of the reply, and whether it comes on the motor's own id or on 0.
_AK_REPLIES = {
    "ak-long-own-id": (8, True),
    "ak-long-id-0": (8, False),
    "ak-short-own-id": (6, True),
    "ak-short-id-0": (6, False),
}
_RMD_RELEASES = {"rmd-v3.6": rmd.V3_6, "rmd-v4.2": rmd.V4_2, "rmd-v4.4": rmd.V4_4}
FIRMWARES = (*_AK_REPLIES, "ak-mit-ext", *_RMD_RELEASES, "rmd-v1")
_TORQUE_ERROR = 0.02
_POLL_S = 0.01


@dataclass(frozen=True, kw_only=True)
class RigOptions:
    """How the simulated robot differs from its robot.yaml. docs/simulation.md explains each."""

    torque_scale: float = 1.0
    model_error: float = 1.0
    zero_offset_rad: Sequence[float] | None = None
    motor_scale: Sequence[float] | None = None
    mass_scale: Sequence[float] | None = None
    friction_nm: Sequence[float] | None = None
    backlash_rad: float = 0.0
    gripper_error_deg: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    firmware: Mapping[str, str] = field(default_factory=dict)
    rmd_timeout_s: float = 0.0
    record_frames: bool = False
    delays_replies: bool = True


class Rig:
    def __init__(self, config: RobotConfig, world: World, seed: int, options: RigOptions) -> None:
        self.config = config
        self.world = world
        self.rng = np.random.default_rng(seed)
        self.now_s = 0.0
        self.frames: list[Sighting] = []
        self._options = options
        self._poll_s = 0.0
        self._faults: dict[str, tuple[float, ExitStack]] = {}
        self._fault_end_s = math.inf
        _check_firmware(config, options.firmware)
        world.reset(self.rng, options.model_error, options.mass_scale, options.friction_nm)
        given_rad = options.zero_offset_rad
        offsets_rad = [0.0] * len(config.joints) if given_rad is None else given_rad
        scales = options.motor_scale or [1.0] * len(config.joints)
        self.motors = {
            joint.name: self._build_motor(joint, float(offset_rad), scale)
            for joint, offset_rad, scale in zip(config.joints, offsets_rad, scales, strict=True)
        }
        for motor in self.motors.values():
            motor.boot()
        self._shafts = [motor.shaft for motor in self.motors.values()]
        self.wires = {
            bus: Wire(
                bus,
                [self.motors[joint.name] for joint in config.joints if joint.bus == bus],
                self.rng,
                options.delays_replies,
                self.frames if options.record_frames else None,
            )
            for bus in dict.fromkeys(joint.bus for joint in config.joints)
        }
        self.line = SerialLine(
            {
                gripper.joint: Xm430(
                    Axis(world, gripper.joint),
                    _as_built(gripper, options),
                    config.gripper_port.baud,
                )
                for gripper in config.grippers.values()
            }
        )

    def advance_to(self, time_s: float) -> None:
        """The physics stops at the step nearest to `time_s`."""
        while self._fault_end_s <= time_s:
            self._step_to(self._fault_end_s)
            self.end_fault(min(self._faults, key=lambda name: self._faults[name][0]))
        self._step_to(time_s)

    def keep_fault(self, name: str, duration_s: float, undo: ExitStack) -> None:
        self._faults[name] = self.now_s + duration_s, undo
        self._fault_end_s = min(self._fault_end_s, self.now_s + duration_s)

    def end_fault(self, name: str) -> None:
        if name in self._faults:
            self._faults.pop(name)[1].close()
            self._fault_end_s = min((end_s for end_s, _ in self._faults.values()), default=math.inf)
            for wire in self.wires.values():
                wire.send_backlog(self.now_s)

    def _step_to(self, time_s: float) -> None:
        world = self.world
        while time_s - world.time_s > STEP_S / 2 + 1e-9:
            self.now_s = max(self.now_s, min(world.time_s + STEP_S, time_s))
            if self.now_s >= self._poll_s:
                self._poll()
            for shaft in self._shafts:
                if shaft.energised:
                    shaft.drive()
            for servo in self.line.servos.values():
                if servo.energised:
                    servo.drive(self.now_s)
            world.step()
        if time_s > self.now_s:
            self.now_s = time_s

    def _poll(self) -> None:
        self._poll_s += _POLL_S
        for shaft in self._shafts:
            shaft.heat(_POLL_S)
        for wire in self.wires.values():
            wire.poll(self.now_s)

    def _build_motor(self, joint: JointConfig, zero_offset_rad: float, scale: float) -> Firmware:
        options, rng, config = self._options, self.rng, self.config.motors[joint.motor]
        usual_ak = ("ak-long-own-id", "ak-long-id-0")[rng.integers(2)]
        name = options.firmware.get(
            joint.name, usual_ak if config.protocol == "ak-mit" else "rmd-v4.2"
        )
        error = options.model_error * rng.uniform(-_TORQUE_ERROR, _TORQUE_ERROR)
        kind = partial(LooseShaft, options.backlash_rad) if options.backlash_rad else Shaft
        shaft = kind(
            Axis(self.world, joint.name),
            config,
            (AkMit if name.startswith("ak") else rmd.RmdV3).RATING,
            joint.sign,
            zero_offset_rad,
            options.torque_scale * scale * (1 + error),
        )
        if name in _AK_REPLIES:
            return AkMit(joint.id, shaft, config.ranges, rng, *_AK_REPLIES[name])
        if name in _RMD_RELEASES:
            release = _RMD_RELEASES[name]
            return rmd.RmdV3(joint.id, shaft, config, rng, release, options.rmd_timeout_s)
        if name == "rmd-v1":
            return rmd.RmdV1(joint.id, shaft, config, rng)
        return AkExtended(joint.id, shaft, config.ranges, rng)


def _as_built(gripper: GripperConfig, options: RigOptions) -> GripperConfig:
    open_deg, closed_deg = options.gripper_error_deg.get(gripper.joint, (0.0, 0.0))
    angles = {
        "open_deg": gripper.open_deg + open_deg,
        "closed_deg": gripper.closed_deg + closed_deg,
    }
    return gripper.model_copy(update=angles)


def _check_firmware(config: RobotConfig, firmware: Mapping[str, str]) -> None:
    joints = config.joint_names
    for joint, name in firmware.items():
        if joint not in joints:
            raise ConfigError(f"There is no joint {joint!r}. Use {', '.join(joints)}.")
        if name not in FIRMWARES:
            raise ConfigError(f"There is no firmware {name!r}. Use {', '.join(FIRMWARES)}.")
