"""One gripper: an XM430-W350 in current-limited position mode, in metres and newtons."""

import math
import struct

from armada.drivers.dynamixel import DynamixelBus, Item
from armada.errors import DeviceError
from armada.robot.config import GripperConfig

MODEL_NUMBER = Item(0, 2)
_OPERATING_MODE = Item(11, 1)
_CURRENT_LIMIT = Item(38, 2)
_TORQUE_ENABLE = Item(64, 1)
HARDWARE_ERROR = Item(70, 1)
_BUS_WATCHDOG = Item(98, 1)
_GOAL_CURRENT = Item(102, 2)
_PROFILE_VELOCITY = Item(112, 4)
_GOAL_POSITION = Item(116, 4)
_CURRENT_VELOCITY_POSITION = Item(126, 10)
_TEMPERATURE = Item(146, 1)

_XM430_W350 = 1020
_CURRENT_BASED_POSITION = 5
_TICKS_PER_TURN = 4096
_RAD_PER_TICK = 2 * math.pi / _TICKS_PER_TURN
_RAD_S_PER_COUNT = 0.229 * 2 * math.pi / 60
_NM_PER_COUNT = 0.00269 * 4.1 / 2.3  # 2.69 mA, and the stall figures at 12 V.
_JAW_SPEED_M_S = 0.15
_ERRORS = {
    0x01: "supply voltage out of range",
    0x04: "overheating",
    0x08: "encoder fault",
    0x10: "electrical shock",
    0x20: "overload",
}

REBOOT_S = 0.5


class Gripper:
    """Force is each jaw's squeeze, from current through an ideal linkage. Closing is positive.

    Methods raise `DeviceError` when the servo cannot be reached.
    """

    def __init__(self, config: GripperConfig, bus: DynamixelBus) -> None:
        """Connects. Nothing moves, and a grasp that an earlier run left is kept."""
        self._config = config
        self._bus = bus
        self._closed_ticks = math.radians(config.closed_deg) / _RAD_PER_TICK
        self._travel_ticks = math.radians(config.open_deg - config.closed_deg) / _RAD_PER_TICK
        self._m_per_rad = config.opening_m / (self._travel_ticks * _RAD_PER_TICK)
        model = self._read(MODEL_NUMBER)
        if model != _XM430_W350:
            raise DeviceError(
                f"it is Dynamixel model {model}, and the force limit is right only for an "
                f"XM430-W350 ({_XM430_W350}). Check its id in robot.yaml"
            )
        self._max_current = min(self._current(config.max_force_n), self._read(_CURRENT_LIMIT))
        if self._read(_OPERATING_MODE) != _CURRENT_BASED_POSITION:
            self._write(_TORQUE_ENABLE, 0)
            self._write(_OPERATING_MODE, _CURRENT_BASED_POSITION)
        # The grasp must outlive this program, and a tripped watchdog refuses every goal.
        self._write(_BUS_WATCHDOG, 0)
        if abs(self._read(_GOAL_CURRENT)) > self._max_current:
            self._write(_GOAL_CURRENT, self._max_current)
        self._goal_current: int | None = None
        self._torque_on = False
        self._hardware_error = 0
        self.check()
        self.measure()

    @property
    def holding(self) -> bool:
        return self._torque_on

    @property
    def error(self) -> str:
        """The servo's latched hardware error, or "" for none."""
        return ", ".join(name for bit, name in _ERRORS.items() if self._hardware_error & bit)

    def measure(self) -> None:
        """Update opening, velocity and force."""
        data, alert = self._bus.read(self._config.id, _CURRENT_VELOCITY_POSITION)
        current, velocity, self._position_ticks = struct.unpack("<hii", data)
        # A restart folds the position into one turn.
        from_middle = self._position_ticks - self._closed_ticks - self._travel_ticks / 2
        self._closed_ticks += round(from_middle / _TICKS_PER_TURN) * _TICKS_PER_TURN
        from_closed_rad = (self._position_ticks - self._closed_ticks) * _RAD_PER_TICK
        self.opening_m: float = from_closed_rad * self._m_per_rad
        self.velocity_m_s: float = velocity * _RAD_S_PER_COUNT * self._m_per_rad
        self.force_n: float = -current * _NM_PER_COUNT / self._m_per_rad
        if alert != bool(self._hardware_error):
            self.check()

    def check(self) -> None:
        """Update the slow readings: temperature, `error` and `holding`."""
        self._hardware_error = self._read(HARDWARE_ERROR)
        self._torque_on = bool(self._read(_TORQUE_ENABLE))
        self.temperature_c = float(self._read(_TEMPERATURE))

    def command(self, opening_m: float, force_n: float) -> None:
        """The servo ignores its position limits in this mode, so the travel is enforced here."""
        # A restart since the last check has put the goal current back to full stall.
        self._torque_on = bool(self._read(_TORQUE_ENABLE))
        current = min(self._current(force_n), self._max_current)
        first = self._goal_current is None or not self._torque_on
        if first:
            speed = _JAW_SPEED_M_S / abs(self._m_per_rad) / _RAD_S_PER_COUNT
            self._write(_PROFILE_VELOCITY, max(1, round(speed)))  # Zero would mean no limit.
        if first or current != self._goal_current:
            self._goal_current = None  # The write may land although its reply is lost.
            self._write(_GOAL_CURRENT, current)
            self._goal_current = current
        if not self._torque_on:
            self._write(_GOAL_POSITION, self._position_ticks)
            self._write(_TORQUE_ENABLE, 1)
            self._torque_on = True
        fraction = min(max(opening_m / self._config.opening_m, 0.0), 1.0)
        self._write(_GOAL_POSITION, round(self._closed_ticks + fraction * self._travel_ticks))

    def reboot(self) -> None:
        """The only way to clear `error`. The servo is then limp, and deaf for `REBOOT_S`."""
        self._bus.reboot(self._config.id)

    def _current(self, force_n: float) -> int:
        return int(force_n * abs(self._m_per_rad) / _NM_PER_COUNT)

    def _read(self, item: Item) -> int:
        return self._bus.read_number(self._config.id, item)

    def _write(self, item: Item, value: int) -> None:
        self._bus.write(self._config.id, item, value)
