"""The doctor's checks of the arms and grippers. None moves an arm, or releases one."""

import contextlib
import time
from collections.abc import Iterator

import numpy as np

from armada.arrays import Floats
from armada.calibration.robot import Robot
from armada.calibration.zero import load_zero_rad
from armada.control.encoders import (
    FEEDBACK_TIMEOUT_S,
    REST_TOLERANCE_RAD,
    swapped_wrists,
    within_window,
)
from armada.drivers.dynamixel import DynamixelBus
from armada.drivers.gripper import HARDWARE_ERROR
from armada.drivers.gripper_link import GripperLink
from armada.drivers.motors import Motors
from armada.errors import ArmadaError
from armada.ipc.requests import Message
from armada.ipc.shared import Record
from armada.paths import Hardware
from armada.robot.config import RobotConfig
from armada.setup.check import Check, judge
from armada.setup.probe import Found, describe, place_of, scan

_ZERO_FIX = "Run `armada calibrate zero`."
_REST_FIX = (
    "Lay the arm on its support in the rest pose. If it is there already, run "
    "`armada first-motion` and then `armada calibrate zero`."
)
_WIRE_FIX = (
    "Check its power, CAN cable and termination, and which adapter is plugged into which cable. "
    "If its id has changed, run `armada setup`."
)


def check_idle(robot: Robot) -> list[Check]:
    """With no stack running. `robot.buses` refuses if the motors may be holding."""
    return [*_check_motors(robot), *_check_grippers(robot)]


def check_running(
    hardware: Hardware, config: RobotConfig, servo: Message, status: Record
) -> list[Check]:
    """From what a running stack publishes. Nothing is sent to any device."""
    ages_s = status["measured_at_s"] - status["replied_at_s"]
    silent = [
        j for j, age_s in zip(config.joints, ages_s, strict=True) if age_s > FEEDBACK_TIMEOUT_S
    ]
    labels = ", ".join(f"{joint.name} (ID {joint.id} on {joint.bus})" for joint in silent)
    checks = [
        judge(
            "state",
            not servo["fault"],
            f"{servo['fault'] or servo['state']}.",
            f"{servo['detail']} Then run `armada recover`.",
        ),
        Check("buses", "ok", "Open in the servo process."),
        judge(
            "ids",
            not silent,
            f"No answer from {labels}." if silent else "Every motor answers.",
            _WIRE_FIX,
        ),
        Check("firmware", "ok", "Accepted when the servo started."),
        _check_voltage(config, status["supply_v"]),
        _check_temperature(config, status["temperature_c"]),
    ]
    lost = [j for j, tracked in zip(config.joints, status["tracked"], strict=True) if not tracked]
    if not servo["zeroed"]:
        checks.append(Check("zero", "failed", "The joints have no zero.", _ZERO_FIX))
    elif lost:
        detail = f"The angle of {', '.join(joint.name for joint in lost)} is not known."
        if any(tuple(lost) == arm.joints[-2:] for arm in config.arms.values()):
            detail += " The wrist adapters may be swapped."
        checks.append(Check("zero", "failed", detail, _REST_FIX))
    else:
        checks.append(Check("zero", "ok", "Every angle is known."))
    if config.grippers:
        link = GripperLink(hardware, config)
        time.sleep(0.2)  # It ignores what was written before it opened.
        states = link.read()
        faults = (
            " ".join(s.fault for s in states.values()).strip()
            if states
            else "Start the robot again."
        )
        checks.append(
            judge("gripper", not faults, "Not working." if faults else "Answers.", faults)
        )
    return checks


def _check_motors(robot: Robot) -> Iterator[Check]:
    config = robot.config
    with contextlib.ExitStack() as opened:
        try:
            buses = opened.enter_context(robot.buses())
        except ArmadaError as error:
            yield Check("buses", "failed", "Not opened, so no motor was checked.", str(error))
            return
        yield Check("buses", "ok", f"{len(buses)} open.")
        motors = Motors(config, buses, robot.clock)
        try:
            if unanswered := list(_missing_ids(config, scan(buses, robot.clock))):
                yield from unanswered
                return
            yield Check("ids", "ok", f"All {len(config.joints)} motors answer.")
            motors.identify()
        except ArmadaError as error:
            yield Check("firmware", "failed", "A motor cannot be driven as configured.", str(error))
            return
    yield Check("firmware", "ok", "Each motor speaks its configured protocol.")
    errors = [
        f"{j.name}: {e}" for i, j in enumerate(config.joints) if (e := motors.describe_error(i))
    ]
    yield judge(
        "motor errors",
        not errors,
        f"{'; '.join(errors) or 'None'}.",
        "Remove the cause, and cycle the motor power.",
    )
    yield _check_voltage(config, motors.supply_v)
    yield _check_temperature(config, motors.temperature_c)
    yield _check_zero(robot, motors.position_rad)


def _missing_ids(config: RobotConfig, found: list[Found]) -> Iterator[Check]:
    missing = [joint for joint in config.joints if place_of(config, joint) not in found]
    for bus in dict.fromkeys(joint.bus for joint in missing):
        labels = ", ".join(f"{j.name} (ID {j.id})" for j in missing if j.bus == bus)
        there = describe([motor for motor in found if motor.bus == bus])
        yield Check(
            "ids", "failed", f"No answer on {bus} from {labels}. Found: {there}.", _WIRE_FIX
        )


def _check_voltage(config: RobotConfig, supply_v: Floats) -> Check:
    low_v, high_v = config.limits.supply_v
    least_v, most_v = float(np.fmin.reduce(supply_v)), float(np.fmax.reduce(supply_v))
    return judge(
        "voltage",
        low_v <= least_v and most_v <= high_v,
        f"{least_v:.1f} to {most_v:.1f} V at the wrists; an AK70-10 reports none.",
        f"Adjust the supply to between {low_v:g} and {high_v:g} V, and check its cables.",
    )


def _check_temperature(config: RobotConfig, temperature_c: Floats) -> Check:
    known_c = np.nan_to_num(temperature_c)
    detail = f"The warmest is {config.joints[known_c.argmax()].name}, at {known_c.max():.0f} C."
    warm_c = config.limits.derate_from_c
    is_cool = bool(known_c.max() < warm_c)
    return judge("temperature", is_cool, detail, f"Let it cool below {warm_c:g} C.")


def _check_zero(robot: Robot, reading_rad: Floats) -> Check:
    config = robot.config
    try:
        zero_rad = load_zero_rad(robot.store, config)
    except ArmadaError as error:
        return Check("zero", "failed", str(error), _ZERO_FIX)
    if zero_rad is None:
        return Check("zero", "failed", "The joints have no zero.", _ZERO_FIX)
    error_rad = within_window(reading_rad - zero_rad - config.rest_rad)
    away = np.abs(error_rad) > np.tile(REST_TOLERANCE_RAD, len(config.arms))
    worst = np.abs(error_rad * away if away.any() else error_rad).argmax()
    detail = (
        f"{config.joints[worst].name} reads {np.degrees(error_rad[worst]):+.1f} degrees from rest."
    )
    for side in config.arms:
        if swapped_wrists(config, reading_rad, zero_rad)[config.arm_slice(side)].any():
            return Check(
                "zero",
                "failed",
                f"The {side} wrist adapters seem swapped: each reads the other's rest angle.",
                "Exchange their cables, and confirm with `armada first-motion`.",
            )
    return judge(
        "zero", not away.any(), detail if away.any() else f"At rest; at worst {detail}", _REST_FIX
    )


def _check_grippers(robot: Robot) -> Iterator[Check]:
    """Only reads, so a grasp is kept."""
    for gripper in robot.config.grippers.values():
        label = f"{gripper.joint} (ID {gripper.id})"
        try:
            with robot.gripper_port() as port:
                bus = DynamixelBus(port, robot.config.gripper_port.baud, robot.clock)
                error = bus.read_number(gripper.id, HARDWARE_ERROR)
        except ArmadaError as problem:
            yield Check("gripper", "failed", f"{label} cannot be reached.", f"{label}: {problem}")
        else:
            detail = f"{label} " + (
                f"reports hardware error {error:#04x}." if error else "answers."
            )
            yield judge(
                "gripper", not error, detail, "Remove any overload, and cycle its 12 V supply."
            )
