"""An episode's folder: episode.yaml, the bag, and the configuration that was in force."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from armada.calibration.store import Store
from armada.control.gate.rules import Rule
from armada.control.state import State
from armada.documents import Section, load_document, save_document
from armada.errors import ConfigError
from armada.paths import Hardware
from armada.recording.bag import MCAP_FILE, TYPES, BagWriter, Stored, read_bag
from armada.recording.ticks import Layout, Ticks
from armada.robot.config import RobotConfig, Side, Tool
from armada.robot.description import GRIPPER_FILE

INFO_FILE = "episode.yaml"
TICKS_TOPIC = "servo/ticks"
LABELS = {"success": True, "failure": False, "none": None}
_ARRAY, _JOINT_STATE = "std_msgs/msg/Float64MultiArray", "sensor_msgs/msg/JointState"
_STATES = tuple(state.value for state in State)

# The arguments of `BagWriter.write`.
Entry = tuple[str, int, bytes]


def grip_topic(side: Side) -> str:
    """Unlike `gripper_command`, it has only the grips that were accepted, and has them clamped."""
    return f"{side}/gripper_target"


class ArmInfo(Section):
    tool: Tool
    joints: tuple[str, ...]
    gripper: str | None = None


def arms_of(config: RobotConfig) -> dict[Side, ArmInfo]:
    grippers = {side: gripper.joint for side, gripper in config.grippers.items()}
    return {
        side: ArmInfo(tool=arm.tool, joints=arm.joint_names, gripper=grippers.get(side))
        for side, arm in config.arms.items()
    }


class EpisodeInfo(Section):
    """All that reading needs, so that an episode outlives changes to robot.yaml and the gate."""

    format_version: Literal[1]
    task: str
    success: bool | None = None
    start_ns: int
    software: str
    hardware: Hardware
    namespace: str
    profile: str
    arms: dict[Side, ArmInfo]
    image_topics: tuple[str, ...]
    states: tuple[str, ...]
    rules: tuple[str, ...]
    tick_layout: Layout

    @property
    def joint_names(self) -> list[str]:
        return [name for arm in self.arms.values() for name in arm.joints]

    @property
    def grippers(self) -> dict[Side, str]:
        return {side: arm.gripper for side, arm in self.arms.items() if arm.gripper}

    @property
    def started(self) -> str:
        return f"{datetime.fromtimestamp(self.start_ns / 1e9, UTC):%Y-%m-%d %H:%M:%S} UTC"

    def full_name(self, topic: str) -> str:
        return topic if topic.startswith("/") else f"{self.namespace}/{topic}"

    @classmethod
    def describe(cls, config: RobotConfig, sample: Ticks, **facts: Any) -> Self:
        """`facts` are the fields that neither the configuration nor a tick can give."""
        return cls(
            format_version=1,
            software=f"armada-control {version('armada-control')}",
            arms=arms_of(config),
            states=_STATES,
            rules=tuple(str(rule.name).lower() for rule in Rule),
            tick_layout=sample.layout,
            **facts,
        )


def refuse_if_used(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConfigError(f"{folder} already exists, and is never overwritten. Name a new folder.")


class EpisodeWriter:
    """Write to `bag` by a topic's full name. Disk trouble raises `OSError`."""

    def __init__(
        self, folder: Path, info: EpisodeInfo, config: RobotConfig, topics: Mapping[str, str]
    ) -> None:
        refuse_if_used(folder)
        (folder / "config").mkdir(parents=True)  # Of two recorders, only one gets past this.
        save_document(folder / INFO_FILE, info)
        _save_config(folder / "config", config, info.hardware)
        self._info = info
        own = {TICKS_TOPIC: _ARRAY} | {grip_topic(side): _JOINT_STATE for side in info.grippers}
        kinds = {info.full_name(name): kind for name, kind in {**topics, **own}.items()}
        self.bag = BagWriter(folder, kinds, info.start_ns)

    def tick_messages(self, ticks: Ticks) -> list[Entry]:
        layout = TYPES.types["std_msgs/msg/MultiArrayLayout"](dim=[], data_offset=0)
        return [
            self._entry(TICKS_TOPIC, time_s, _ARRAY, layout=layout, data=row)
            for time_s, row in zip(ticks.measured_at_s, ticks.rows(_STATES), strict=True)
        ]

    def grip_message(self, side: Side, time_s: float, opening_m: float, force_n: float) -> Entry:
        sec, nanosec = divmod(self._info.start_ns + round(time_s * 1e9), 10**9)
        stamp = TYPES.types["builtin_interfaces/msg/Time"](sec=sec, nanosec=nanosec)
        return self._entry(
            grip_topic(side),
            time_s,
            _JOINT_STATE,
            header=TYPES.types["std_msgs/msg/Header"](stamp=stamp, frame_id=""),
            name=[self._info.grippers[side]],
            position=np.array([opening_m]),
            velocity=np.zeros(0),
            effort=np.array([force_n]),
        )

    def _entry(self, topic: str, time_s: float, kind: str, **fields: Any) -> Entry:
        """rclpy's serialiser may leave spare bytes at the end, which strict readers refuse."""
        data = bytes(TYPES.serialize_cdr(TYPES.types[kind](**fields), kind))
        return self._info.full_name(topic), self._info.start_ns + round(time_s * 1e9), data


def _save_config(folder: Path, config: RobotConfig, hardware: Hardware) -> None:
    """In a form that `armada up --config` takes, with the robot's own calibration beside it."""
    files = {"urdf": config.urdf, "cube_layout": config.cube_layout}
    for path in [*files.values(), *([config.urdf.with_name(GRIPPER_FILE)] * bool(config.grippers))]:
        shutil.copyfile(path, folder / path.name)
    beside = {key: Path(path.name) for key, path in files.items()}
    save_document(folder / "robot.yaml", config.model_copy(update=beside))
    store = Store.in_force(hardware)
    (folder / "calibration").mkdir()
    for path in map(store.path, store.names()):
        shutil.copyfile(path, folder / "calibration" / path.name)


class Episode:
    def __init__(self, folder: Path) -> None:
        for name in (INFO_FILE, MCAP_FILE):
            if not (folder / name).is_file():
                inside = sorted(folder.glob(f"*/{INFO_FILE}"))
                hint = f", such as {inside[0].parent}" if inside else ""
                raise ConfigError(
                    f"There is no {folder / name}. Give a folder that `armada record` made{hint}."
                )
        self.folder = folder
        self.info = load_document(folder / INFO_FILE, EpisodeInfo)
        self._kept: dict[str, list[Stored]] | None = None

    def messages(self, topic: str) -> Iterator[tuple[float, Any]]:
        """Each with the seconds from the episode's start to its arrival."""
        name = self.info.full_name(topic)
        if self._kept is None or topic in (TICKS_TOPIC, *self.info.image_topics):
            found: Iterable[Stored] = (one for one in read_bag(self.folder) if one.topic == name)
        else:
            found = self._kept.get(name, ())
        for stored in found:
            yield (stored.time_ns - self.info.start_ns) * 1e-9, stored.decoded()

    @cached_property
    def ticks(self) -> Ticks:
        """Unpacking the bag is most of the work, so this pass keeps the small topics too."""
        images, kept = set(map(self.info.full_name, self.info.image_topics)), defaultdict(list)
        for stored in read_bag(self.folder):
            if stored.topic not in images:
                kept[stored.topic].append(stored)
        rows = [stored.decoded().data for stored in kept.pop(self.info.full_name(TICKS_TOPIC), ())]
        self._kept = kept
        if len(rows) < 2:
            raise ConfigError(f"{self.folder / MCAP_FILE} is empty or damaged. Record it again.")
        return Ticks.from_rows(np.array(rows), self.info.tick_layout, self.info.states)

    def label(self, success: bool | None, task: str) -> None:
        self.info = self.info.model_copy(update={"success": success, "task": task})
        try:
            save_document(self.folder / INFO_FILE, self.info)
        except OSError as error:
            raise ConfigError(f"Cannot label {self.folder}: {error.strerror}.") from None
