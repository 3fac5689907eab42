"""Joint angles from encoders that repeat every 36 degrees, and whether each can be believed."""

import numpy as np

from armada.arrays import Flags, Floats
from armada.drivers.motors import Motors
from armada.robot.config import RobotConfig

# The encoder sits ahead of a 10:1 gearbox, and forgets whole turns of the rotor without power.
WINDOW_RAD = 2 * np.pi / 10
REST_TOLERANCE_RAD = (0.1, 0.1, 0.1, 0.1, 0.15, 0.15)
FEEDBACK_TIMEOUT_S = 0.045
_JUMP_TICKS = 3
# A reading may differ from the last by this much, plus what its speed explains.
_STEP_RAD = 0.03
_TIMING_DOUBT_S = 0.04
# After a gap, a joint this near to where it was is taken to have stayed there.
_CONTINUITY_RAD = 0.3
# A wrist that is laid on its support by hand can be this far off by chance.
_LAYING_RAD = 0.03


class Encoders:
    """A joint's zero is in one of three conditions.

    Trusted: springs may act. Tracked but not trusted: feedback broke off or jumped, and came back
    where the joint was; `recover` restores it. Not tracked: only the rest pose can settle it.
    """

    def __init__(self, config: RobotConfig, motors: Motors, zero_rad: Floats) -> None:
        self._config, self._motors = config, motors
        self._period_s = 1 / config.servo_hz
        self._timeout_ticks = round(FEEDBACK_TIMEOUT_S * config.servo_hz)
        self._rest_rad = np.array(config.rest_rad)
        self._tolerance_rad = np.tile(REST_TOLERANCE_RAD, len(config.arms))
        self.offset_rad = zero_rad.copy()  # The motor's reading when the joint is at 0.
        self.position_rad = self._rest_rad.copy()
        self.velocity_rad_s = np.zeros_like(zero_rad)
        self.tracked = np.zeros(len(zero_rad), bool)
        self.trusted = self.tracked.copy()
        self.fresh = self.tracked.copy()  # A good reading came in this tick.
        self.steady = self.tracked.copy()  # Good readings came in this tick and the last.
        self.suspect = self.tracked.copy()  # The latest reading was not believed.
        self.jumped = self.tracked.copy()
        self._stale_ticks = np.zeros(len(zero_rad), int)

    @property
    def silent(self) -> Flags:
        return self._motors.missed >= self._timeout_ticks

    def update(self) -> None:
        motors = self._motors
        replied = motors.missed == 0
        reading_rad = motors.position_rad - self.offset_rad
        speed = np.maximum(np.abs(motors.velocity_rad_s), np.abs(self.velocity_rad_s))
        elapsed_s = np.minimum(self._stale_ticks, self._timeout_ticks) * self._period_s
        reach_rad = _STEP_RAD + speed * (elapsed_s + _TIMING_DOUBT_S)
        good = replied & self.tracked & (np.abs(reading_rad - self.position_rad) <= reach_rad)
        self.fresh = good
        self.steady = good & (self._stale_ticks == 0)
        if self.steady.all():
            self.position_rad, self.velocity_rad_s = reading_rad, motors.velocity_rad_s.copy()
            return
        self.suspect = np.where(replied, ~good, self.suspect) & self.tracked
        self.position_rad = np.where(good, reading_rad, self.position_rad)
        self._stale_ticks = np.where(good, 0, self._stale_ticks + 1)
        broken = replied & self.suspect & (self._stale_ticks >= _JUMP_TICKS)
        self.jumped |= broken & self.trusted
        self.trusted &= ~(broken | self.silent)
        self._rejoin(broken, reading_rad)
        known = self.tracked & ~self.silent
        self.velocity_rad_s = np.where(good, motors.velocity_rad_s, self.velocity_rad_s * known)

    def _rejoin(self, broken: Flags, reading_rad: Floats) -> None:
        """Only after a short gap can a whole window's difference not have been real motion."""
        jump_rad = reading_rad - self.position_rad
        shift_rad = _whole_windows(jump_rad) * (self._stale_ticks <= self._timeout_ticks)
        rejoined = broken & (np.abs(jump_rad - shift_rad) < _CONTINUITY_RAD)
        self.offset_rad = self.offset_rad + shift_rad * rejoined
        self.position_rad = np.where(rejoined, reading_rad - shift_rad, self.position_rad)
        self._stale_ticks[rejoined] = 0
        self.lose(broken & ~rejoined)
        self.suspect &= ~broken

    def resume(self) -> None:
        """Take the first readings after another process's last, an unknown time ago.

        Each motor has since come to rest at the end of its spring, unless it has restarted.
        """
        replied = self._motors.missed == 0
        reading_rad = self._motors.position_rad - self.offset_rad
        self.lose(replied & (np.abs(reading_rad - self.position_rad) > _CONTINUITY_RAD))
        self.position_rad = np.where(replied & self.tracked, reading_rad, self.position_rad)
        self.fresh = replied & self.tracked
        self.velocity_rad_s = self._motors.velocity_rad_s * self.fresh

    def lose(self, joints: Flags) -> None:
        self.tracked &= ~joints
        self.trusted &= ~joints

    def error_from_rest_rad(self) -> Floats:
        """For a joint that is not tracked, in the window nearest to its rest angle."""
        error_rad = self._motors.position_rad - self.offset_rad - self._rest_rad
        return error_rad - _whole_windows(error_rad) * ~self.tracked

    def away_from_rest(self) -> Flags:
        swapped = swapped_wrists(self._config, self._motors.position_rad, self.offset_rad)
        is_far = np.abs(self.error_from_rest_rad()) > self._tolerance_rad
        return is_far | (swapped & ~self.tracked)

    def trust(self) -> None:
        """Trust every joint. Those that are not tracked must be lying at rest."""
        at_rest_rad = self._rest_rad + self.error_from_rest_rad()
        self.position_rad = np.where(self.tracked, self.position_rad, at_rest_rad)
        at_rest_offset_rad = self._motors.position_rad - at_rest_rad
        self.offset_rad = np.where(self.tracked, self.offset_rad, at_rest_offset_rad)
        self.tracked[:] = self.trusted[:] = True
        self.fresh = self._motors.missed == 0
        self.jumped[:] = self.suspect[:] = False
        self._stale_ticks[:] = 0


def swapped_wrists(config: RobotConfig, reading_rad: Floats, zero_rad: Floats) -> Flags:
    """The wrist joints of each resting arm whose readings would fit far better exchanged."""
    signs = np.array([joint.sign for joint in config.joints])
    own_rad, resting_rad = (
        (signs * angle_rad).reshape(-1, 6)[:, -2:]
        for angle_rad in (reading_rad, zero_rad + config.rest_rad)
    )
    least_rad = np.abs(within_window(own_rad - resting_rad)).min(axis=1)
    exchanged_rad = np.abs(within_window(own_rad[:, ::-1] - resting_rad)).max(axis=1)
    is_swapped = (least_rad > _LAYING_RAD) & (exchanged_rad < least_rad / 2)
    return np.outer(is_swapped, np.arange(6) >= 4).ravel()


def within_window(angle_rad: Floats) -> Floats:
    """Less the whole turns of the rotor, which a motor forgets without power."""
    return angle_rad - _whole_windows(angle_rad)


def _whole_windows(angle_rad: Floats) -> Floats:
    return np.round(angle_rad / WINDOW_RAD) * WINDOW_RAD
