"""The URDF of one configured robot: the arms that it has, each with its tool."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from armada.errors import ConfigError
from armada.robot.config import RobotConfig

GRIPPER_FILE = "gripper.urdf"


def robot_urdf(config: RobotConfig) -> Element:
    robot = _read(config.urdf)
    for gripper in config.grippers.values():
        if gripper.joint not in _named(robot, "joint"):
            _fit_gripper(robot, _read(config.urdf.with_name(GRIPPER_FILE)), gripper.joint)
    _check_names(robot, config)
    _remove_absent_arms(robot, config)
    return robot


def urdf_text(config: RobotConfig) -> str:
    return ElementTree.tostring(robot_urdf(config), encoding="unicode")


def _read(path: Path) -> Element:
    try:
        return ElementTree.parse(path).getroot()
    except OSError as error:
        raise ConfigError(
            f"Cannot read the robot model {path}: {error.strerror}. Correct `urdf` in robot.yaml."
        ) from None
    except ElementTree.ParseError as error:
        raise ConfigError(f"{path} is not XML: {error}. Correct the file there.") from None


def _named(robot: Element, tag: str) -> dict[str, Element]:
    return {element.attrib["name"]: element for element in robot.findall(tag)}


def _end(joint: Element, end: str) -> str:
    return next(joint.iter(end)).attrib["link"]


def _branch(robot: Element, link: str) -> list[Element]:
    """A link, and every joint and link beyond it."""
    parts = [_named(robot, "link")[link]] if link in _named(robot, "link") else []
    for joint in robot.findall("joint"):
        if _end(joint, "parent") == link:
            parts += [joint, *_branch(robot, _end(joint, "child"))]
    return parts


def _fit_gripper(robot: Element, grippers: Element, joint_name: str) -> None:
    for hand in _named(grippers, "link").keys() & _named(robot, "link").keys():
        parts = _branch(grippers, hand)
        if any(part.attrib["name"] == joint_name for part in parts):
            for part in parts:
                if (replaced := _named(robot, part.tag).get(part.attrib["name"])) is not None:
                    robot.remove(replaced)
                robot.append(part)


def _check_names(robot: Element, config: RobotConfig) -> None:
    wanted = {
        "joint": [*config.joint_names, *(gripper.joint for gripper in config.grippers.values())],
        "link": [config.base_frame] + [arm.tool_frame for arm in config.arms.values()],
    }
    for tag, names in wanted.items():
        known = _named(robot, tag)
        if missing := [name for name in names if name not in known]:
            raise ConfigError(
                f"robot.yaml names the {tag} {missing[0]}, which {config.urdf} lacks. "
                f"Use one of {', '.join(known)}."
            )


def _remove_absent_arms(robot: Element, config: RobotConfig) -> None:
    driven = set(config.joint_names)
    for joint in robot.findall("joint"):
        if _end(joint, "parent") == config.base_frame and joint.get("type") != "fixed":
            parts = [joint, *_branch(robot, _end(joint, "child"))]
            if driven.isdisjoint(part.attrib["name"] for part in parts):
                for part in parts:
                    robot.remove(part)
