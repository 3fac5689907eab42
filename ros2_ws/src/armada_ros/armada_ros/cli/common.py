"""What the commands share. Imports stay light here, so that `armada stop` starts quickly."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from armada.errors import ConfigError
from armada.paths import Hardware, robot_config_path
from armada_ros.stack import MAX_SEED

if TYPE_CHECKING:
    from armada.robot.config import RobotConfig


class Report(NamedTuple):
    """A command's result: `data` is printed under --json, and `text` otherwise."""

    data: Any
    text: str
    ok: bool = True


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def add_hardware(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--hardware", choices=get_args(Hardware), default="sim", help="default: sim"
    )


def add_robot(parser: argparse.ArgumentParser) -> None:
    add_hardware(parser)
    parser.add_argument("--config", type=Path, metavar="FILE", help="a robot.yaml")
    parser.add_argument("--arms", choices=("left", "right", "both"), default="both")


def save_new_config(path: Path, config: "RobotConfig") -> None:
    """Never over another, which may be the only description of a robot."""
    from armada.documents import save_document

    if path.exists():
        raise ConfigError(f"{path} exists. Delete it, or name another file.")
    try:
        save_document(path, config)
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}. Name another file.") from None


def config_of(args: argparse.Namespace) -> "RobotConfig":
    from armada.robot.config import load_config

    return load_config(args.config or robot_config_path(args.hardware), args.arms)


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def seed(text: str) -> int:
    if not text.isdecimal() or int(text) > MAX_SEED:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {MAX_SEED}")
    return int(text)
