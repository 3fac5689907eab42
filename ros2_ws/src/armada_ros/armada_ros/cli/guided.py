"""What the guided commands share: their options, and the robot that they work on."""

import argparse
from collections.abc import Mapping

from armada.calibration.live import LiveRobot
from armada.calibration.robot import Robot
from armada.errors import ConfigError
from armada.robot.config import Side, Tool
from armada_ros.cli.common import add_json, add_robot, config_of, seed


def add_guided(parser: argparse.ArgumentParser) -> None:
    add_robot(parser)
    add_json(parser)
    parser.add_argument("--seed", type=seed, default=0, help="which simulated robot (default: 0)")


def add_fault(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fault", metavar="NAME[:JOINT]", help="give the simulated robot one of `armada sim fault`"
    )


def open_robot(
    args: argparse.Namespace, facing: str = "", tools: Mapping[Side, Tool] | None = None
) -> Robot:
    config = config_of(args)
    arms = {
        side: arm.model_copy(update={"tool": (tools or {}).get(side, arm.tool)})
        for side, arm in config.arms.items()
    }
    config = config.model_copy(update={"arms": arms})
    fault = getattr(args, "fault", None)
    if args.hardware == "real":
        if fault:
            raise ConfigError("--fault is for the simulation. Leave it out.")
        return LiveRobot("real", config)
    from armada.evaluation.robot import SimulatedRobot

    robot = SimulatedRobot(config, args.seed, facing)
    if fault:
        name, _, joint = fault.partition(":")
        robot.hardware.inject(name, joint or None, float("inf"))
    return robot
