"""`armada up`: run the robot's nodes until Ctrl-C."""

import argparse

from armada.errors import RefusedError
from armada.extras import require_extra
from armada.ipc.roles import running_roles
from armada.paths import Hardware
from armada_ros.cli.common import Report, add_robot, config_of, number, seed
from armada_ros.launcher import Launcher, say
from armada_ros.stack import MAX_PORT, StackOptions, namespace_of, robot_nodes, tracker_node


def configure(parser: argparse.ArgumentParser) -> None:
    add_robot(parser)
    parser.add_argument(
        "--profile", default="cautious", metavar="NAME", help="limit profile (default: cautious)"
    )
    cameras = parser.add_mutually_exclusive_group()
    cameras.add_argument("--no-cameras", action="store_true", help="run without the cube tracker")
    cameras.add_argument(
        "--only-cameras", action="store_true", help="run the tracker alone, on a second computer"
    )
    parser.add_argument("--no-dashboard", action="store_true", help="serve no browser dashboard")
    parser.add_argument(
        "--dashboard-port",
        type=number(int, f"a whole number from 0 to {MAX_PORT}", 0, MAX_PORT),
        default=StackOptions.dashboard_port,
        metavar="N",
        help="0 takes any free port (default: %(default)s)",
    )
    parser.add_argument("--seed", type=seed, default=0, help="draws the simulated robot's errors")
    parser.set_defaults(run=_up)


def _up(args: argparse.Namespace) -> Report:
    require_extra("ros")
    config_of(args).profile(args.profile)
    _refuse_if_running(args.hardware, "tracker" if args.only_cameras else "arm")
    options = StackOptions(
        args.hardware,
        args.arms,
        args.profile,
        args.config,
        args.seed,
        cameras=not args.no_cameras,
        dashboard=not args.no_dashboard,
        dashboard_port=args.dashboard_port,
    )
    nodes = [tracker_node(options)] if args.only_cameras else robot_nodes(options)
    with Launcher(args.hardware, nodes) as launcher:
        if launcher.wait(until=launcher.is_ready):
            ending = "ends it" if args.only_cameras else "parks the arms and ends"
            say(f"Ready in {namespace_of(args.hardware)}. Ctrl-C {ending}.")
        launcher.wait()
    return Report({}, "")


def _refuse_if_running(hardware: Hardware, role: str) -> None:
    if pid := running_roles(hardware).get(role):
        raise RefusedError(
            f"This robot is already running ({role} node {pid}). Use that one, or end it first."
        )
