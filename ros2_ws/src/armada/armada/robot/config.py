"""robot.yaml: how one robot is wired, what it may do and what stands round it."""

import math
import operator
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from armada.documents import Section, load_document
from armada.errors import ConfigError
from armada.paths import DATA_DIR

SHIPPED_CONFIG = DATA_DIR / "hardware" / "robot.yaml"
JOINTS_PER_ARM = 6
_URDF = DATA_DIR / "hardware" / "armada.urdf"
_CUBE_LAYOUT = DATA_DIR / "calibration" / "cube.yaml"

Side = Literal["left", "right"]
Tool = Literal["paddle", "gripper"]
StationName = Literal["cup", "bowl", "bucket", "rink"]
Point = tuple[float, float, float]
PerJoint = Annotated[
    tuple[PositiveFloat, ...], Field(min_length=JOINTS_PER_ARM, max_length=JOINTS_PER_ARM)
]


class BusConfig(Section):
    interface: Literal["socketcan", "slcan"]
    channel: str


class PackingRanges(Section):
    """Full scale of each field of a MIT-style frame. Firmware constants that CAN cannot read."""

    position_rad: PositiveFloat
    velocity_rad_s: PositiveFloat
    stiffness: PositiveFloat
    damping: PositiveFloat
    torque_nm: PositiveFloat


class MotorConfig(Section):
    """A kind of motor. `torque_table` maps the wire's value to real N m, mirrored through 0.

    The wire's value is amperes for `rmd-current`, and the vendor's N m otherwise.
    """

    protocol: Literal["ak-mit", "rmd-motion", "rmd-current"]
    ranges: PackingRanges
    torque_table: Annotated[tuple[tuple[PositiveFloat, NonNegativeFloat], ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _check_table_rises(self) -> Self:
        rows = self.torque_table
        if rows[-1][1] == 0 or any(a[0] >= b[0] or a[1] >= b[1] for a, b in pairwise(rows)):
            raise ValueError("both columns of torque_table must rise. Sort or correct the rows.")
        return self


class Mass(Section):
    mass_kg: PositiveFloat
    centre_m: Point


class MeasuredJoint(Mass):
    """Replaces the URDF's figures for a joint and the link that it turns, in that link's frame."""

    friction_nm: NonNegativeFloat
    damping_nm_s_rad: NonNegativeFloat
    torque_scale: Annotated[float, Field(ge=0.4, le=2.5)]  # Already in its motor's torque_table.


class JointConfig(Section):
    name: str
    bus: str
    id: Annotated[int, Field(ge=1, le=32)]
    sign: Literal[-1, 1]
    motor: str
    rest_rad: float
    measured: MeasuredJoint | None = None


class GripperAngles(Section):
    open_deg: float
    closed_deg: float

    @model_validator(mode="after")
    def _check_travel(self) -> Self:
        if abs(self.open_deg - self.closed_deg) < 1:
            raise ValueError("open_deg and closed_deg are the same. Measure both angles.")
        return self


class GripperConfig(GripperAngles):
    joint: str
    id: Annotated[int, Field(ge=0, le=252)]
    opening_m: PositiveFloat
    max_force_n: PositiveFloat


class GripperPortConfig(Section):
    device: str
    baud: Literal[9600, 57600, 115200, 1_000_000, 2_000_000, 3_000_000, 4_000_000]


class Box(Section):
    """A fixed obstacle in `base_link`."""

    centre_m: Point
    size_m: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    yaw_rad: float = 0.0
    roll_rad: float = Field(0.0, exclude_if=operator.not_)  # About its own x axis.

    @property
    def top_m(self) -> float:
        return self.centre_m[2] + self.size_m[2] / 2

    def raised(self, rise_m: float) -> Self:
        x_m, y_m, z_m = self.centre_m
        return self.model_copy(update={"centre_m": (x_m, y_m, z_m + rise_m)})


class ArmConfig(Section):
    tool: Tool
    tool_frame: str
    joints: Annotated[
        tuple[JointConfig, ...], Field(min_length=JOINTS_PER_ARM, max_length=JOINTS_PER_ARM)
    ]
    support: Box
    gripper: GripperConfig
    payload: Mass | None = None  # In the tool frame.
    delay_s: NonNegativeFloat | None = None  # From a command to the feedback that shows it.

    @property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.joints)

    @property
    def rest_rad(self) -> tuple[float, ...]:
        return tuple(joint.rest_rad for joint in self.joints)


class GainsConfig(Section):
    stiffness: PerJoint
    damping: PerJoint


class LimitsConfig(Section):
    torque_nm: PerJoint
    torque_scale_margin: Annotated[float, Field(ge=1)]
    torque_rate_nm_s: PerJoint
    max_gains: GainsConfig
    joint_margin_rad: PositiveFloat
    clearance_m: PositiveFloat
    workspace_min_m: Point
    workspace_max_m: Point
    derate_from_c: float
    max_temperature_c: float
    supply_v: tuple[PositiveFloat, PositiveFloat]

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if any(a >= b for a, b in zip(self.workspace_min_m, self.workspace_max_m, strict=True)):
            raise ValueError("workspace_min_m must be below workspace_max_m on every axis.")
        if self.derate_from_c >= self.max_temperature_c:
            raise ValueError("derate_from_c must be below max_temperature_c.")
        if self.supply_v[0] >= self.supply_v[1]:
            raise ValueError("supply_v must be [lowest, highest].")
        return self


class ProfileConfig(Section):
    tool_speed_m_s: PositiveFloat
    joint_speed_rad_s: PerJoint
    torque_beyond_gravity_nm: PerJoint
    reflex_force_n: PositiveFloat
    tool_may_touch_table: bool
    wrist_knock_rad: NonNegativeFloat = 0.0  # Added to the wrists' margins.


class CameraConfig(Section):
    """The pose is the optical frame's (x right, y down, z ahead) in `base_link`."""

    model: Literal["D435", "D455"]
    serial: str | None = None
    width: PositiveInt
    height: PositiveInt
    fps: PositiveInt
    exposure_s: PositiveFloat
    position_m: Point
    quat_xyzw: tuple[float, float, float, float]

    @model_validator(mode="after")
    def _check_quaternion(self) -> Self:
        if abs(math.hypot(*self.quat_xyzw) - 1) > 0.01:
            raise ValueError("quat_xyzw must have length 1. Give all four components, w last.")
        return self


class RobotConfig(Section):
    format_version: Literal[1]
    # A saved file must not name the place where armada happens to be installed.
    urdf: Path = Field(_URDF, exclude_if=_URDF.__eq__)
    cube_layout: Path = Field(_CUBE_LAYOUT, exclude_if=_CUBE_LAYOUT.__eq__)
    base_frame: str
    servo_hz: Annotated[int, Field(ge=200, le=400)]
    buses: dict[str, BusConfig]
    motors: dict[str, MotorConfig]
    gripper_port: GripperPortConfig
    stop_button: str | None = None
    arms: Annotated[dict[Side, ArmConfig], Field(min_length=1)]
    hold_gains: GainsConfig
    limits: LimitsConfig
    profiles: dict[str, ProfileConfig]
    table: Box
    fixtures: dict[str, Box] = Field({}, exclude_if=operator.not_)  # Fixed on the table.
    station: StationName | None = None
    cameras: dict[str, CameraConfig]

    @property
    def joints(self) -> tuple[JointConfig, ...]:
        """Every arm joint, arm after arm. All joint arrays follow this order."""
        return tuple(joint for arm in self.arms.values() for joint in arm.joints)

    @property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.joints)

    @property
    def rest_rad(self) -> tuple[float, ...]:
        return tuple(joint.rest_rad for joint in self.joints)

    @property
    def grippers(self) -> dict[Side, GripperConfig]:
        return {side: arm.gripper for side, arm in self.arms.items() if arm.tool == "gripper"}

    @property
    def layout(self) -> str:
        """The names of what is on the table, by which two nodes can tell that they agree."""
        return ",".join(filter(None, [*self.fixtures, self.station]))

    def arm_index(self, side: Side) -> int:
        """Its place in arrays that have an entry for each arm."""
        return list(self.arms).index(side)

    def arm_slice(self, side: Side) -> slice:
        start = self.arm_index(side) * JOINTS_PER_ARM
        return slice(start, start + JOINTS_PER_ARM)

    def profile(self, name: str) -> ProfileConfig:
        if name not in self.profiles:
            raise ConfigError(f"There is no profile {name!r}. Use {', '.join(self.profiles)}.")
        return self.profiles[name]

    @model_validator(mode="after")
    def _check_wiring(self) -> Self:
        for joint in self.joints:
            for kind, name, known in (
                ("bus", joint.bus, self.buses),
                ("motor", joint.motor, self.motors),
            ):
                if name not in known:
                    raise ValueError(
                        f"{joint.name} has the unknown {kind} {name!r}. Use {', '.join(known)}."
                    )
        labels = Counter(
            [f"The joint name {joint.name}" for joint in self.joints]
            + [f"ID {joint.id} on {joint.bus}" for joint in self.joints]
            + [f"The channel {bus.channel}" for bus in self.buses.values()]
            + [f"Gripper ID {gripper.id}" for gripper in self.grippers.values()]
        )
        if self.station and "right" not in self.grippers:
            raise ValueError("a station needs a right arm with `tool: gripper`. Fit one.")
        label, uses = labels.most_common(1)[0]
        if uses > 1:
            raise ValueError(f"{label} is used {uses} times. Give each its own.")
        return self


def load_config(path: Path = SHIPPED_CONFIG, arms: str = "both") -> RobotConfig:
    """Read robot.yaml, keeping `arms` (left, right, or both: all that the file has)."""
    config = load_document(path, RobotConfig)
    kept = {side: arm for side, arm in config.arms.items() if arms in (side, "both")}
    if not kept:
        raise ConfigError(f"{path} has no {arms} arm. Use {' or '.join(config.arms)}.")
    if config.station and "right" not in kept:
        raise ConfigError(f"{path} has a station, which needs the right arm. Use right or both.")
    return config.model_copy(
        update={
            "arms": kept,
            "urdf": path.absolute().parent / config.urdf,
            "cube_layout": path.absolute().parent / config.cube_layout,
        }
    )
