"""What each arm does in this tick: follow its command, or else hold."""

import numpy as np

from armada.arrays import Flags, Floats
from armada.control.commands import (
    COMMAND_TIMEOUT_S,
    DAMPING,
    POSITION,
    STIFFNESS,
    Mode,
    is_well_formed,
)
from armada.control.gate.gate import TORQUE_SHARE
from armada.control.impedance import Request
from armada.ipc.shared import Record
from armada.robot.config import ProfileConfig, RobotConfig

_POWER_RAMP_S = 0.5
# A floating joint gives way above this share of its torque limit, so gravity errors do not drift.
_FLOAT_FRICTION = 0.02
_FLOAT_DAMPING_SHARE = 0.4


class Motion:
    """The hold's anchor slips when its spring is overpowered, so letting go causes no lunge."""

    def __init__(self, config: RobotConfig, profile: ProfileConfig) -> None:
        arms = len(config.arms)
        self._arms = [config.arm_slice(side) for side in config.arms]
        self.hold = np.zeros((5, 6 * arms))
        self.hold[STIFFNESS] = np.tile(config.hold_gains.stiffness, arms)
        self.hold[DAMPING] = np.tile(config.hold_gains.damping, arms)
        strongest_nm = TORQUE_SHARE * np.tile(profile.torque_beyond_gravity_nm, arms)
        self._hold_slip_rad = strongest_nm / self.hold[STIFFNESS]
        friction_nm = _FLOAT_FRICTION * np.tile(config.limits.torque_nm, arms)
        self._float_slip_rad = friction_nm / self.hold[STIFFNESS]
        self._ramp_step = 1 / (_POWER_RAMP_S * config.servo_hz)
        self._modes = np.zeros(6 * arms, int)
        self.effort_share = np.zeros(6 * arms)
        self.wants_power = False

    def hold_at(self, position_rad: Floats) -> None:
        self.hold[:STIFFNESS] = 0
        self.hold[POSITION] = position_rad

    def restart(self, joints: Flags) -> None:
        """Leave these joints unpowered for one tick, and then ramp them up afresh."""
        self.effort_share[joints] = -self._ramp_step

    def request(
        self, now_s: float, position_rad: Floats, commands: Record | None, floating: bool
    ) -> Request:
        """`commands` is None in every state that ignores them."""
        step = self._ramp_step if self.wants_power else -self._ramp_step
        self.effort_share = np.minimum(np.maximum(self.effort_share + step, 0), 1)
        slip_rad = self._float_slip_rad if floating else self._hold_slip_rad
        anchor_rad = self.hold[POSITION]
        anchor_rad[:] = np.maximum(anchor_rad, position_rad - slip_rad)
        anchor_rad[:] = np.minimum(anchor_rad, position_rad + slip_rad)
        impedance = self.hold.copy()
        if floating:
            impedance[DAMPING] *= _FLOAT_DAMPING_SHARE
        modes = np.zeros(len(position_rad), int)
        if commands is not None:
            offers = zip(commands["mode"].tolist(), commands["expires_at_s"].tolist(), strict=True)
            for arm, (mode, expires_at_s) in zip(self._arms, offers, strict=True):
                offered = commands["impedance"][:, arm]
                is_live = 0 < expires_at_s - now_s < 2 * COMMAND_TIMEOUT_S
                if is_live and mode in (Mode.JOINT, Mode.POSE) and is_well_formed(offered):
                    impedance[:, arm], modes[arm] = offered, mode
                    anchor_rad[arm] = position_rad[arm]
        restarted, self._modes = modes != self._modes, modes
        slow = not (floating or modes.any())
        return Request(impedance, modes == Mode.POSE.value, restarted, self.effort_share, slow)
