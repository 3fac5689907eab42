"""zero.yaml: what each motor reads when its joint is at 0, modulo the encoder's 36 degrees."""

import numpy as np

from armada.arrays import Floats
from armada.calibration.store import Result, Store
from armada.robot.config import RobotConfig


class ZeroCalibration(Result):
    offsets_rad: dict[str, float]


def load_zero_rad(store: Store, config: RobotConfig) -> Floats | None:
    """None if a joint has not been zeroed. A simulated robot with no result starts zeroed."""
    if (zero := store.load("zero", ZeroCalibration)) is None:
        return np.zeros(len(config.joints)) if store.hardware == "sim" else None
    if any(name not in zero.offsets_rad for name in config.joint_names):
        return None
    return np.array([zero.offsets_rad[name] for name in config.joint_names])
