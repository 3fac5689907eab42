"""`armada calibrate`: guided measurements of one robot."""

import argparse
from pathlib import Path

from armada.calibration.apply import calibrated
from armada.calibration.dynamics import MAX_WEIGHT_KG, calibrate_dynamics, calibrate_payload
from armada.calibration.gripper import calibrate_gripper
from armada.calibration.report import conclude
from armada.calibration.store import Store
from armada.calibration.zeroing import calibrate_zero
from armada.errors import ConfigError
from armada_ros.cli import calibrate_vision
from armada_ros.cli.common import Report, config_of, number, save_new_config
from armada_ros.cli.guided import add_guided, open_robot


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="WHAT")
    parsers = {}
    for name, run, summary in (
        ("zero", _zero, "find each joint's zero from the reference pose, with torque off"),
        ("dynamics", _dynamics, "measure masses, friction, torque scale, payload and delay"),
        ("gripper", _gripper, "find the grippers' open and closed angles"),
        ("export", _export, "write a robot.yaml with the dynamics and gripper results folded in"),
    ):
        parsers[name] = actions.add_parser(name, help=summary, description=summary)
        add_guided(parsers[name])
        parsers[name].set_defaults(run=run)
    parsers["export"].add_argument("file", type=Path, metavar="FILE")
    load = parsers["dynamics"].add_mutually_exclusive_group()
    load.add_argument(
        "--weight",
        type=number(float, f"a mass from 0 to {MAX_WEIGHT_KG} kg", 0, MAX_WEIGHT_KG),
        default=MAX_WEIGHT_KG,
        metavar="KG",
        help="the mass of your known weight, or 0 for none (default: %(default)s)",
    )
    load.add_argument("--payload", action="store_true", help="measure only what the tools carry")
    calibrate_vision.configure(actions)


def _zero(args: argparse.Namespace) -> Report:
    robot = open_robot(args, "zero")
    return Report(*conclude(robot.store, calibrate_zero(robot)))


def _dynamics(args: argparse.Namespace) -> Report:
    robot = open_robot(args, "dynamics")
    fit = calibrate_payload(robot) if args.payload else calibrate_dynamics(robot, args.weight)
    return Report(*conclude(robot.store, fit))


def _gripper(args: argparse.Namespace) -> Report:
    robot = open_robot(args, "gripper")
    return Report(*conclude(robot.store, calibrate_gripper(robot)))


def _export(args: argparse.Namespace) -> Report:
    config, store = config_of(args), Store(args.hardware, args.seed)
    if (result := calibrated(config, store)) == config:
        raise ConfigError(f"{store.folder} has no result to add. Run `armada calibrate dynamics`.")
    save_new_config(args.file, result)
    text = f"Wrote {args.file}. Give it to `armada train` or `armada up` as --config."
    return Report({"config": str(args.file)}, text)
