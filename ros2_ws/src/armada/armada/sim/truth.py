"""What really happens in the simulator: for cameras, displays and scoring, never for control."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from armada.arrays import Floats
from armada.ipc.shared import SharedRecord
from armada.paths import runtime_dir
from armada.robot.config import JOINTS_PER_ARM, RobotConfig

# The record has one size for every robot, so that a reader need not compile the model.
_MAX_QPOS = 128
_JOINT_FIELDS = ("position_rad", "velocity_rad_s", "torque_nm")
_RECORD = np.dtype(
    [
        ("time_s", float),
        ("qpos_size", int),
        ("qpos", float, _MAX_QPOS),
        ("joints", float, (len(_JOINT_FIELDS), 2 * JOINTS_PER_ARM)),
        ("base_from_cube", float, (4, 4)),
        ("camera_frozen", bool),
        ("camera_delay_s", float),
        ("base_from_block", float, (4, 4)),  # All zero without a block.
        ("scale_kg", float),  # NaN without a scale.
    ]
)


@dataclass(frozen=True, slots=True)
class Truth:
    """`qpos` is the whole scene's, with moving jaws and the cube. Others follow `config.joints`."""

    time_s: float
    qpos: Floats
    position_rad: Floats
    velocity_rad_s: Floats
    torque_nm: Floats
    base_from_cube: Floats
    camera_frozen: bool
    camera_delay_s: float
    base_from_block: Floats | None  # None until a block is placed. It is not in `qpos`.
    scale_kg: float | None = None


def truth_path() -> Path:
    return runtime_dir("sim") / "truth"


class TruthWriter:
    def __init__(self) -> None:
        self._shared = SharedRecord(truth_path(), _RECORD)
        self._record = np.zeros((), _RECORD)

    def write(self, truth: Truth) -> None:
        record = self._record
        record["time_s"] = truth.time_s
        record["qpos_size"] = len(truth.qpos)
        record["qpos"][: len(truth.qpos)] = truth.qpos
        record["joints"][:, : len(truth.torque_nm)] = [getattr(truth, f) for f in _JOINT_FIELDS]
        record["base_from_cube"] = truth.base_from_cube
        record["camera_frozen"] = truth.camera_frozen
        record["camera_delay_s"] = truth.camera_delay_s
        record["base_from_block"] = 0 if truth.base_from_block is None else truth.base_from_block
        record["scale_kg"] = truth.scale_kg
        self._shared.write(record)


class TruthReader:
    def __init__(self, config: RobotConfig) -> None:
        self._joint_count = len(config.joints)
        self._shared: SharedRecord | None = None

    def read(self) -> Truth | None:
        """The running simulator's latest state, or None until it has written one."""
        if self._shared is None:
            if not truth_path().exists():
                return None
            self._shared = SharedRecord(truth_path(), _RECORD)
        if (record := self._shared.read()) is None:
            return None
        return Truth(
            time_s=float(record["time_s"]),
            qpos=record["qpos"][: int(record["qpos_size"])],
            **dict(zip(_JOINT_FIELDS, record["joints"][:, : self._joint_count], strict=True)),
            base_from_cube=record["base_from_cube"],
            camera_frozen=bool(record["camera_frozen"]),
            camera_delay_s=float(record["camera_delay_s"]),
            base_from_block=record["base_from_block"] if record["base_from_block"].any() else None,
            scale_kg=None if np.isnan(record["scale_kg"]) else float(record["scale_kg"]),
        )
