"""The doctor's checks of this computer, of what is plugged into it, and of saved calibrations."""

import os
import time
from collections.abc import Collection, Iterator
from os.path import realpath

import numpy as np

from armada.calibration.apply import DynamicsCalibration, GripperCalibration, dynamics_in_force
from armada.calibration.store import Store
from armada.calibration.vision_results import CubeCalibration, load_cameras
from armada.errors import ArmadaError
from armada.ipc.children import STANDBY_PRIORITY
from armada.ipc.requests import Message
from armada.perception.placement import nominal_placement
from armada.robot.config import RobotConfig
from armada.setup.check import Check, judge
from armada.setup.inventory import Inventory

_TIMING_S = 1.0
_MAX_PERIOD_ERROR_MS = 2.0


def check_usb(config: RobotConfig, inventory: Inventory) -> Iterator[Check]:
    for adapter in inventory.rs485:
        if config.grippers and realpath(adapter.channel) == realpath(config.gripper_port.device):
            yield judge(
                "serial latency",
                (adapter.latency_ms or 1) <= 1,
                f"{adapter.latency_ms or 1} ms on {adapter.channel}.",
                "Install the udev rules that `armada setup` writes, and plug the adapter in again.",
                required=False,
            )
    for name, camera in config.cameras.items():
        found = [
            c
            for c in inventory.cameras
            if camera.model in c.name and camera.serial in (None, c.serial)
        ]
        version = found[0].usb_version if found else ""
        yield judge(
            f"USB speed of {name}",
            version.startswith("3"),
            f"The {camera.model} is " + (f"on USB {version}." if found else "not found."),
            "Use a USB 3 port and cable, and install libusb-1.0-0 and librealsense's udev rules. "
            "The arms run without it under `armada up --no-cameras`.",
            required=False,
        )


def check_timing(config: RobotConfig, servo: Message | None, required: bool) -> Iterator[Check]:
    """A running servo's own figures, or else those of an empty loop at its rate."""
    real_time, error_ms = (
        (servo["real_time"], servo["period_error_p99_ms"])
        if servo
        else _time_a_loop(config.servo_hz)
    )
    yield judge(
        "real-time permission",
        real_time,
        "Granted." if real_time else "Refused, so other programs can delay the servo.",
        'Run `echo "$USER - rtprio 90" | sudo tee /etc/security/limits.d/armada.conf`, '
        "and log in again.",
        required=False,
    )
    yield judge(
        "loop timing",
        error_ms <= _MAX_PERIOD_ERROR_MS,
        f"The period's error is {error_ms:.2f} ms at the 99th percentile; "
        f"{_MAX_PERIOD_ERROR_MS:g} ms is allowed.",
        "Grant real-time permission, close other programs, and use the performance CPU governor.",
        required,
    )


def check_calibrations(config: RobotConfig, store: Store) -> Iterator[Check]:
    seed = f" --seed {store.sim_robot}" if store.sim_robot else ""
    for name, is_needed, gap_in in (
        ("dynamics", True, _dynamics_gap),
        ("gripper", config.grippers, _gripper_gap),
        ("cameras", config.cameras, _cameras_gap),
        ("cube", config.cameras, _cube_gap),
    ):
        label, fix = f"{name} calibration", f"Run `armada calibrate {name}{seed}`."
        try:
            gap = gap_in(config, store)
        except ArmadaError as error:
            yield Check(label, "failed", str(error), f"Correct the file, or delete it. {fix}")
            continue
        if store.hardware == "sim" and store.sim_robot is None:
            yield Check(label, "ok", "Not needed: the default simulated robot matches robot.yaml.")
        elif not is_needed:
            yield Check(label, "ok", "Not needed: this robot has none.")
        else:
            detail = f"{gap}, so robot.yaml's figures are used." if gap else "In force."
            yield judge(label, not gap, detail, fix, required=False)


def _dynamics_gap(config: RobotConfig, store: Store) -> str:
    saved, in_force = store.load("dynamics", DynamicsCalibration), dynamics_in_force(config, store)
    for side in config.arms:
        if saved and side in saved.arms and side not in in_force:
            return f"The {side} arm was measured with another tool or other motors"
    return _missing_for(config.arms.keys() - in_force.keys())


def _gripper_gap(config: RobotConfig, store: Store) -> str:
    saved = store.load("gripper", GripperCalibration)
    return _missing_for(config.grippers.keys() - (saved.arms if saved else {}).keys())


def _cameras_gap(config: RobotConfig, store: Store) -> str:
    return "" if config.cameras and load_cameras(store, config) else "Missing"


def _cube_gap(config: RobotConfig, store: Store) -> str:
    if not (config.cameras and (saved := store.load("cube", CubeCalibration))):
        return "Missing"
    is_current = saved.layout == nominal_placement(config).cube_tags
    return "" if is_current else "Measured for another layout"


def _missing_for(sides: Collection[str]) -> str:
    if len(sides) > 1:
        return "Missing for both arms"
    return "".join(f"Missing for the {side} arm" for side in sides)


def _time_a_loop(rate_hz: int) -> tuple[bool, float]:
    usual = os.sched_getscheduler(0), os.sched_getparam(0)
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(STANDBY_PRIORITY))
        real_time = True
    except PermissionError:
        real_time = False
    woke_s = []
    for due_s in time.monotonic() + np.arange(0, _TIMING_S, 1 / rate_hz):
        time.sleep(max(0, due_s - time.monotonic()))
        woke_s.append(time.monotonic())
    if real_time:
        os.sched_setscheduler(0, *usual)
    return real_time, 1e3 * float(np.percentile(np.abs(np.diff(woke_s) - 1 / rate_hz), 99))
