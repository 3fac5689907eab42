"""Evidence, from the first motion after start-up, that robot.yaml describes the motors."""

import numpy as np

from armada.arrays import Flags, Floats
from armada.control.encoders import Encoders
from armada.drivers.motors import Motors
from armada.robot.clearance import RESTING_GAP_M
from armada.robot.config import RobotConfig
from armada.robot.model import ArmModel

_MEMORY_S, _LONGEST_STEP_S = 0.2, 0.02
_SLACK_RAD, _SLACK_SHARE = 0.007, 0.25
_PROVED_TRAVEL_RAD = 0.05
_CLEAR_LOAD_NM = 0.4
# A joint carries all of its load, give or take the torque scale. A mirrored one carries minus that.
_RIGHT_SHARE, _MIRRORED_SHARE = 0.3, -0.4
# Lowering a light load against this much friction looks mirrored too.
_FRICTION_NM = 0.6
_PROVED_S, _MIRRORED_S = 0.3, 0.08


class Wiring:
    """A joint that gravity does not load, such as the shoulder's yaw, cannot show its sign."""

    def __init__(
        self, config: RobotConfig, motors: Motors, encoders: Encoders, model: ArmModel
    ) -> None:
        self._motors, self._encoders, self._model = motors, encoders, model
        self._period_s = 1 / config.servo_hz
        joints = len(config.joints)
        self._last = np.full((3, joints), -_LONGEST_STEP_S)
        self._reported_rad, self._travelled_rad, self._agreed_s = np.zeros((3, joints))
        self._range_proved, self._differed = np.zeros((2, joints), bool)
        self.wrong_range, self.wrong_sign = np.zeros((2, joints), bool)

    def update(self, external_nm: Floats) -> None:
        """Call in each tick in which the motors carry the arms."""
        if not self._range_proved.all():
            self._compare_speeds()
        self._compare_loads(external_nm)

    def speed_ratio(self, joints: Flags) -> float:
        joint = joints.argmax()
        return abs(self._reported_rad[joint]) / max(abs(self._travelled_rad[joint]), 1e-3)

    def _compare_speeds(self) -> None:
        """Net motion is compared, so that noise and backlash cancel and do not add up."""
        motors, last = self._motors, self._last
        self._last = now = np.array(
            [motors.position_rad, motors.velocity_rad_s, motors.replied_at_s]
        )
        now[2] = np.maximum(now[2], -_LONGEST_STEP_S)  # It is -inf until a motor first replies.
        step = (now - last) * (self._encoders.steady & (now[2] - last[2] < _LONGEST_STEP_S))
        kept = 1 - self._period_s / _MEMORY_S
        self._reported_rad = kept * self._reported_rad + (now[1] + last[1]) / 2 * step[2]
        self._travelled_rad = kept * self._travelled_rad + step[0]
        more_rad = np.maximum(np.abs(self._reported_rad), np.abs(self._travelled_rad))
        differs = (
            np.abs(self._reported_rad - self._travelled_rad) > _SLACK_RAD + _SLACK_SHARE * more_rad
        )
        # Delay on this computer makes one reading look late, and the next makes up for it.
        self.wrong_range |= differs & self._differed & ~self._range_proved
        self._differed = differs
        self._range_proved |= ~differs & (more_rad > _PROVED_TRAVEL_RAD)

    def _compare_loads(self, external_nm: Floats) -> None:
        """A hand that lifts the arm looks the same, so each verdict starts the count afresh."""
        gravity_nm = self._model.gravity_nm
        self.wrong_sign[:] = False
        judged = (self._agreed_s < _PROVED_S) & (np.abs(gravity_nm) > _CLEAR_LOAD_NM)
        if not judged.any():
            return
        gaps = self._model.gaps()
        judged &= ~gaps.jacobian[gaps.distance_m < RESTING_GAP_M].any(axis=0)
        share = 1 - external_nm[judged] / gravity_nm[judged]
        mirrored_below = np.minimum(_MIRRORED_SHARE, -_FRICTION_NM / np.abs(gravity_nm[judged]))
        votes = 1.0 * (share > _RIGHT_SHARE) - (share < mirrored_below)
        self._agreed_s[judged] += self._period_s * votes
        self.wrong_sign = self._agreed_s < -_MIRRORED_S
        self._agreed_s[self.wrong_sign] = 0
