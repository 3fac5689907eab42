"""`python -m armada.control.process HARDWARE CONFIG ARMS PROFILE`, started by the arm node."""

import contextlib
import signal
import sys
import time
from pathlib import Path
from typing import cast

import can
import numpy as np

from armada.calibration.store import Store
from armada.calibration.zero import load_zero_rad
from armada.clock import SystemClock
from armada.control.health import Fault
from armada.control.process.channels import Channels
from armada.control.process.loop import ARM_NODE_LOST, Loop
from armada.control.process.power_record import last_live_status
from armada.control.process.standby import Standby
from armada.control.servo import Servo
from armada.drivers.buses import close_buses, open_buses
from armada.drivers.motors import Motors
from armada.errors import DeviceError
from armada.ipc.children import (
    SERVO_PRIORITY,
    STANDBY_PRIORITY,
    become_real_time,
    exit_with_message,
)
from armada.ipc.requests import NotRunningError
from armada.ipc.roles import announce, ask_servo
from armada.paths import Hardware
from armada.robot.config import RobotConfig, load_config

_SERVO_LOST = Fault("servo-lost", "The servo process died or froze, and its standby took over.")
_LOCK_WAIT_S = 3.0


def main() -> None:
    hardware, (config_path, arms, profile) = cast(Hardware, sys.argv[1]), sys.argv[2:]
    signals: list[int] = []
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: signals.append(number))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    config, clock = load_config(Path(config_path), arms), SystemClock()
    zero_rad = load_zero_rad(Store.in_force(hardware), config)
    facts = {"profile": profile, "arms": list(config.arms), "zeroed": zero_rad is not None}
    motors = Motors(config, {}, clock)
    servo = Servo(
        config,
        profile,
        motors,
        clock,
        np.zeros(len(config.joints)) if zero_rad is None else zero_rad,
    )
    channels = Channels(hardware, config)
    # The twin is forked with everything built, and before any bus is open.
    standby = Standby()
    become_real_time(STANDBY_PRIORITY if standby.is_twin else SERVO_PRIORITY)
    if standby.is_twin:
        if not standby.watch():
            return
        signals.clear()
        buses = _open_when_free(config, hardware)
    else:
        buses = _open_after_any_keeper(config, hardware)
        announce(hardware, "standby", standby.pid)
    try:
        motors.connect(buses)
        last = channels.status.read() if standby.is_twin else last_live_status(hardware, channels)
        if last is None:
            servo.start()
        else:
            servo.take_over(last, _SERVO_LOST if standby.is_twin else ARM_NODE_LOST)
        announce(hardware, "servo")
        watcher = None if standby.is_twin else standby
        Loop(hardware, config, servo, motors, channels, watcher, facts, signals).run()
    finally:
        close_buses(buses)


def _open_after_any_keeper(config: RobotConfig, hardware: Hardware) -> dict[str, can.BusABC]:
    """An earlier servo process may still be holding the arms."""
    try:
        ask_servo(hardware, "hand_over")
    except NotRunningError:
        return open_buses(config, hardware)
    return _open_when_free(config, hardware)


def _open_when_free(config: RobotConfig, hardware: Hardware) -> dict[str, can.BusABC]:
    """The kernel frees a bus's lock only when its holder is dead, so two never write at once."""
    deadline_s = time.monotonic() + _LOCK_WAIT_S
    while time.monotonic() < deadline_s:
        with contextlib.suppress(DeviceError):
            return open_buses(config, hardware)
        time.sleep(0.001)
    return open_buses(config, hardware)


exit_with_message(main)
