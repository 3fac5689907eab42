"""How each fault of `faults.FAULTS` acts on the devices, and how it ends."""

import math
from contextlib import ExitStack

import numpy as np

from armada.errors import RefusedError
from armada.robot.config import ArmConfig, JointConfig
from armada.sim.faults import FAULTS
from armada.sim.firmware import Firmware
from armada.sim.rig import Rig
from armada.sim.wire import BUS_OFF, RESTARTED, Wire

_LARGEST_AMOUNT = 200
# Faults that set one attribute of a bus, to their amount or else to True.
_WIRE_SETTINGS = {
    "lost-frames": "loss_share",
    "late-frames": "lateness_s",
    "duplicate-frames": "duplicates",
    "foreign-frames": "has_strangers",
    "corrupt-frames": "corrupt_share",
    "full-queue": "stalled",
    "severed-bus": "severed",
}


def inject(
    rig: Rig,
    name: str,
    joint: str | None = None,
    duration_s: float | None = None,
    amount: float | None = None,
) -> float:
    """Start a fault, in place of any earlier one of that name. Returns how long it will last."""
    if name not in FAULTS:
        raise RefusedError(f"There is no fault {name!r}. Use {', '.join(FAULTS)}.")
    fault = FAULTS[name]
    duration_s = fault.duration_s if duration_s is None else duration_s
    if not duration_s > 0:
        raise RefusedError(f"A fault cannot last {duration_s} s. Give a duration above 0.")
    if amount is not None and fault.amount is None:
        raise RefusedError(f"The fault {name} has no amount. Leave it out.")
    most = 1 if _WIRE_SETTINGS.get(name, "").endswith("_share") else _LARGEST_AMOUNT
    if amount is not None and not 0 < amount <= most:
        raise RefusedError(
            f"The amount of {name} cannot be {amount}. Give one above 0, up to {most}."
        )
    arms, target = _target(rig, joint, fault.joint_index)
    if name.startswith("gripper") and all(arm.tool != "gripper" for arm in arms):
        raise RefusedError(f"{name} needs an arm with a gripper. Set `tool` in robot.yaml.")
    rig.end_fault(name)
    undo = ExitStack()
    _start(rig, name, arms, target, amount or fault.amount or True, undo)
    rig.keep_fault(name, duration_s, undo)
    return duration_s


def _target(rig: Rig, name: str | None, index: int | None) -> tuple[list[ArmConfig], JointConfig]:
    """The arms that a fault concerns, and the joint."""
    arms = list(rig.config.arms.values())
    if name is None:
        return arms if index is None else arms[:1], arms[0].joints[index or 0]
    known = {joint.name: ([arm], joint) for arm in arms for joint in arm.joints}
    known |= {arm.gripper.joint: ([arm], arm.joints[-1]) for arm in arms if arm.tool == "gripper"}
    if name not in known:
        raise RefusedError(f"There is no joint {name!r}. Use {', '.join(known)}.")
    return known[name]


def _start(
    rig: Rig, name: str, arms: list[ArmConfig], joint: JointConfig, amount: float, undo: ExitStack
) -> None:
    def change(owner: object, attribute: str, value: object) -> None:
        undo.callback(setattr, owner, attribute, getattr(owner, attribute))
        setattr(owner, attribute, value)

    wire, motor, world = rig.wires[joint.bus], rig.motors[joint.name], rig.world
    supplied = [rig.motors[joint_name] for arm in arms for joint_name in arm.joint_names]
    match name:
        case "bus-off":
            change(wire, "bus_off", True)
            wire.deliver(BUS_OFF, rig.now_s)
            undo.callback(lambda: wire.deliver(RESTARTED, rig.now_s))
        case "brown-out" | "power-loss":
            for motor in supplied:
                motor.power_cuts += 1
                motor.shaft.release()
                undo.callback(_restore_power, motor)
        case "low-voltage":
            for motor in supplied:
                change(motor.shaft, "supply_v", amount)
        case "overheat":
            change(motor.shaft, "temperature_c", amount)
        case "motor-error":
            change(motor, "encoder_error", True)
        case "position-jump":
            _shift(motor, amount)
            undo.callback(_shift, motor, -amount)
        case "wrong-sign":
            motor.shaft.reverse()
            undo.callback(motor.shaft.reverse)
        case "wrong-range":
            speed_range_rad_s = motor.ranges.velocity_rad_s * amount
            change(motor, "ranges", motor.ranges._replace(velocity_rad_s=speed_range_rad_s))
        case "swapped-wrists":
            yaw, pitch = (rig.wires[wrist.bus] for wrist in arms[0].joints[-2:])
            _swap(yaw, pitch)
            undo.callback(_swap, yaw, pitch)
        case "gripper-overload":
            for arm in arms:
                if arm.tool == "gripper":
                    rig.line.servos[arm.gripper.joint].overload()
        case "gripper-unplug":
            change(rig.line, "unplugged", True)
        case "frozen-camera":
            change(world, "camera_frozen", True)
        case "late-camera":
            change(world, "camera_delay_s", amount)
        case "shove":
            force_n = world.data.xfrc_applied[world.model.joint(joint.name).bodyid[0], :2]
            heading_rad = rig.rng.uniform(0, math.tau)
            force_n[:] = amount * np.cos(heading_rad), amount * np.sin(heading_rad)
            undo.callback(force_n.fill, 0)
        case _:
            change(wire, _WIRE_SETTINGS[name], amount)


def _restore_power(motor: Firmware) -> None:
    motor.power_cuts -= 1
    motor.boot()


def _shift(motor: Firmware, angle_rad: float) -> None:
    motor.shaft.offset_rad += angle_rad


def _swap(first: Wire, second: Wire) -> None:
    first_motors = first.motors
    first.connect(second.motors)
    second.connect(first_motors)
