"""`armada doctor`: check the robot and this computer, without moving or releasing an arm."""

import argparse

from armada.calibration.store import Store
from armada.errors import ArmadaError, ConfigError
from armada.ipc.requests import NotRunningError
from armada.paths import robot_config_path
from armada.setup.check import Check, summary
from armada.setup.doctor import check_idle, check_running
from armada.setup.host import check_calibrations, check_timing, check_usb
from armada.setup.running import RunningStack
from armada_ros.cli.common import Report
from armada_ros.cli.guided import add_fault, add_guided, open_robot


def configure(parser: argparse.ArgumentParser) -> None:
    add_guided(parser)
    add_fault(parser)
    parser.set_defaults(run=_doctor, seed=None)


def _doctor(args: argparse.Namespace) -> Report:
    path = args.config or robot_config_path(args.hardware)
    named = args.seed is not None
    store = Store(args.hardware, args.seed) if named else Store.in_force(args.hardware)
    args.seed = store.sim_robot or 0
    checks, servo = [Check("robot.yaml", "ok", str(path))], None
    try:
        robot = open_robot(args)
    except ArmadaError as error:
        if args.fault:
            raise
        unusable = Check("robot.yaml", "failed", "It cannot be used.", str(error))
        return Report(*summary([unusable], args.hardware))
    try:
        stack = RunningStack(args.hardware, path)
    except NotRunningError:
        config = robot.config
        checks += check_idle(robot)
    else:
        if args.fault:
            raise ConfigError("A simulation is running. Use `armada sim fault` on that one.")
        if not args.config:
            checks = [Check("robot.yaml", "ok", f"{path}. If another is running, give --config.")]
        config, (servo, status) = stack.config, stack.look()
        checks += check_running(args.hardware, config, servo, status)
    checks += check_usb(config, robot.inventory())
    checks += check_timing(config, servo, required=args.hardware == "real")
    checks += check_calibrations(config, store)
    return Report(*summary(checks, args.hardware))
