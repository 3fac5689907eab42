"""`armada setup`: learn how a robot is wired, and write its robot.yaml and device names."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from armada.calibration.robot import Robot
from armada.documents import save_keeping_previous
from armada.drivers.dynamixel import DynamixelBus, NoReplyError
from armada.drivers.gripper import MODEL_NUMBER
from armada.drivers.motors import Motors
from armada.errors import ConfigError, DeviceError
from armada.paths import DATA_DIR
from armada.robot.config import BusConfig, JointConfig, RobotConfig
from armada.setup.by_hand import gestures, watch_turn
from armada.setup.inventory import Adapter, Inventory
from armada.setup.probe import Found, describe, place_of, scan

RULES_FILE, NETWORK_FILE = "70-armada.rules", "60-armada-can.network"
_GRIPPER_DEVICE = "ttyGripper"
_GRIPPER_IDS = range(1, 11)
_TTY_SETTINGS = 'GROUP="dialout", MODE="0660", ENV{ID_MM_DEVICE_IGNORE}="1"'


class Discovery(NamedTuple):
    config: RobotConfig
    adapters: dict[str, Adapter]  # By the name that each is to have.
    ambiguous_serials: set[str]
    notes: list[str]


def discover(robot: Robot) -> Discovery:
    """All but the wiring is kept from `robot.config`. No motor is powered."""
    robot.ask("Lay the arms on their supports: looking for motors switches them off. Power them.")
    inventory = robot.inventory()
    config, adapters = _find_joints(robot, inventory.can)
    notes = [f"{j.name}: ID {j.id} on {j.bus}, sign {j.sign:+}" for j in config.joints]
    if config.grippers:
        config, adapters[_GRIPPER_DEVICE] = _find_grippers(robot, config, inventory.rs485)
        notes += [f"{gripper.joint}: ID {gripper.id}" for gripper in config.grippers.values()]
    config = _find_cameras(config, inventory)
    notes += [
        f"camera {name}: {camera.model}, "
        + (f"serial {camera.serial}" if camera.serial else "not found")
        for name, camera in config.cameras.items()
    ]
    serials = Counter(adapter.serial for adapter in inventory.can + inventory.rs485)
    ambiguous = {
        serial
        for serial, uses in serials.items()
        if uses > 1 or not re.fullmatch(r"[\w.-]+", serial)
    }
    notes += [
        f"Keep {name} in USB port {adapter.usb_port}: it has no serial number of its own."
        for name, adapter in adapters.items()
        if adapter.serial in ambiguous
    ]
    return Discovery(RobotConfig(**dict(config)), adapters, ambiguous, notes)


def write_files(found: Discovery, folder: Path) -> list[Path]:
    config_path, rules, network = folder / "robot.yaml", folder / RULES_FILE, folder / NETWORK_FILE
    names = " ".join(
        name for name, adapter in found.adapters.items() if adapter.kind == "socketcan"
    )
    shipped = (DATA_DIR / "hardware" / "systemd" / NETWORK_FILE).read_text()
    try:
        save_keeping_previous(config_path, found.config)
        rules.write_text("".join(_rule(found, name) for name in found.adapters))
        network.write_text(re.sub(r"(?m)^Name=.*", f"Name={names or 'none'}", shipped))
    except OSError as error:
        raise ConfigError(f"Cannot write to {folder}: {error.strerror}.") from None
    return [config_path, rules, network]


def _rule(found: Discovery, name: str) -> str:
    adapter = found.adapters[name]
    match = f'ATTRS{{serial}}=="{adapter.serial}"'
    if adapter.serial in found.ambiguous_serials:
        match = f'KERNELS=="{adapter.usb_port}"'
    if adapter.kind == "socketcan":
        return f'ACTION=="add", SUBSYSTEM=="net", {match}, NAME="{name}"\n'
    rule = f'SUBSYSTEM=="tty", {match}, SYMLINK+="{name}", {_TTY_SETTINGS}\n'
    if adapter.kind == "rs485":
        rule += f'ACTION=="add", SUBSYSTEM=="usb-serial", {match}, ATTR{{latency_timer}}="1"\n'
    return rule


def _find_joints(robot: Robot, adapters: list[Adapter]) -> tuple[RobotConfig, dict[str, Adapter]]:
    config, by_channel = robot.config, {adapter.channel: adapter for adapter in adapters}
    if not adapters:
        raise DeviceError(
            "No CAN adapter is plugged in. `ip link show type can` should list each one; a CANable "
            "needs candleLight or slcan firmware."
        )
    with robot.buses(_wired(config, by_channel, [Found(c, "AK", 1) for c in by_channel])) as buses:
        found = scan(buses, robot.clock)
        wanted = Counter(place_of(config, joint).family for joint in config.joints)
        if lacking := wanted - Counter(motor.family for motor in found):
            family, count = lacking.popitem()
            raise DeviceError(
                f"{count} of the {wanted[family]} {family} motors did not answer. Found: "
                f"{describe(found)}. Check power, cables and termination, and that motors on one "
                "bus have different ids. For a robot with one arm, give --arms."
            )
        robot.say(f"Found {describe(found)}.")
        wired = _wired(config, by_channel, found)
        motors = Motors(wired, buses, robot.clock)
        motors.identify()
        joints: dict[Found, JointConfig] = {}
        names: dict[str, str] = {}
        for joint, gesture in zip(config.joints, gestures(config), strict=True):
            turn = watch_turn(robot, motors, wired, gesture)
            motor = found[turn.motor]
            if motor in joints or motor.family != place_of(config, joint).family:
                raise DeviceError(
                    f"The motor that turned ({describe([motor])}) cannot be {joint.name}. Start "
                    "again, and turn the joint that is named."
                )
            bus = names.setdefault(
                motor.bus,
                joint.bus if joint.bus not in names.values() else f"can_joint{len(joints) + 1}",
            )
            sign = round(turn.direction * gesture.direction)
            joints[motor] = joint.model_copy(update={"bus": bus, "id": motor.id, "sign": sign})
    named = {name: by_channel[channel] for channel, name in names.items()}
    arms = {
        side: arm.model_copy(update={"joints": tuple(joints.values())[config.arm_slice(side)]})
        for side, arm in config.arms.items()
    }
    stable = {n: _bus(a, n if a.kind == "socketcan" else f"/dev/{n}") for n, a in named.items()}
    return config.model_copy(update={"arms": arms, "buses": stable}), named


def _wired(config: RobotConfig, adapters: dict[str, Adapter], found: list[Found]) -> RobotConfig:
    """Lists the motors as they were found, on buses named after their adapters, for reading."""
    kinds = {place_of(config, joint).family: joint.motor for joint in config.joints}
    joints = tuple(
        JointConfig(
            name=f"An {m.family} motor",
            bus=m.bus,
            id=m.id,
            sign=1,
            motor=kinds[m.family],
            rest_rad=0,
        )
        for m in found
    )
    side, arm = next(iter(config.arms.items()))
    buses = {channel: _bus(adapter, channel) for channel, adapter in adapters.items()}
    return config.model_copy(
        update={"arms": {side: arm.model_copy(update={"joints": joints})}, "buses": buses}
    )


def _bus(adapter: Adapter, channel: str) -> BusConfig:
    return BusConfig.model_validate({"interface": adapter.kind, "channel": channel})


def _find_grippers(
    robot: Robot, config: RobotConfig, adapters: list[Adapter]
) -> tuple[RobotConfig, Adapter]:
    """Two grippers must have the ids in robot.yaml. A single one may have any."""
    port = config.gripper_port.model_copy(update={"device": f"/dev/{_GRIPPER_DEVICE}"})
    wanted = {gripper.id for gripper in config.grippers.values()}
    seen: list[int] = []
    for adapter in adapters:
        with robot.gripper_port(adapter.channel) as opened:
            bus = DynamixelBus(opened, port.baud, robot.clock)
            ids = [
                servo_id for servo_id in sorted({*_GRIPPER_IDS, *wanted}) if _answers(bus, servo_id)
            ]
        arms, seen = dict(config.arms), seen + ids
        if len(ids) == len(wanted) == 1:
            ((side, gripper),) = config.grippers.items()
            arms[side] = arms[side].model_copy(
                update={"gripper": gripper.model_copy(update={"id": ids[0]})}
            )
        elif not wanted <= set(ids):
            continue
        return config.model_copy(update={"arms": arms, "gripper_port": port}), adapter
    raise DeviceError(
        f"The grippers need ids {sorted(wanted)} at {port.baud} baud, but {len(adapters)} FTDI "
        f"adapters gave ids {seen}. Check the adapter and the 12 V supply. A new XM430 has ID 1 "
        "and 57600 baud; Dynamixel Wizard changes both. For an arm with a paddle, give --tools."
    )


def _answers(bus: DynamixelBus, servo_id: int) -> bool:
    try:
        bus.read(servo_id, MODEL_NUMBER)
    except NoReplyError:
        return False
    return True


def _find_cameras(config: RobotConfig, inventory: Inventory) -> RobotConfig:
    """A camera keeps its serial if that one is still plugged in."""
    plugged_in = {camera.serial for camera in inventory.cameras}
    kept = {camera.serial for camera in config.cameras.values()} & plugged_in
    spare, cameras = [c for c in inventory.cameras if c.serial not in kept], dict(config.cameras)
    for name, camera in cameras.items():
        if camera.serial not in kept:
            match = next((c for c in spare if camera.model in c.name), None)
            spare = [c for c in spare if c is not match]
            cameras[name] = camera.model_copy(update={"serial": match.serial if match else None})
    return config.model_copy(update={"cameras": cameras})
