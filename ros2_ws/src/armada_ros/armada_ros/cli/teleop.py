"""`armada teleop`: drive a running robot by hand."""

import argparse
from contextlib import closing

from armada.extras import require_extra
from armada_ros.cli.common import Report, add_robot
from armada_ros.launcher import say
from armada_ros.signals import note_ending_signals
from armada_ros.stack import TeleopOptions

_STANDARD_INPUT = 0


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "--arms names the arm to drive. With both, that is the one with the gripper, or either "
        "from the dashboard."
    )
    add_robot(parser)
    parser.add_argument(
        "--input",
        choices=TeleopOptions.INPUTS,
        default=TeleopOptions.input,
        help="leader is the other arm, guided by hand (default: %(default)s)",
    )
    parser.add_argument(
        "--dead-man",
        choices=TeleopOptions.DEAD_MEN,
        default=TeleopOptions.dead_man,
        help="what is held while one arm leads the other (default: %(default)s)",
    )
    parser.set_defaults(run=_teleop)


def _teleop(args: argparse.Namespace) -> Report:
    require_extra("ros")
    from armada_ros.client import connect
    from armada_ros.teleop import Session

    options = TeleopOptions(args.input, args.dead_man)
    with connect(args.hardware, config=args.config, name="teleop") as robot:
        signals = note_ending_signals()
        with closing(Session(robot, args.arms, options, lambda: _STANDARD_INPUT, say)) as session:
            while not (signals or session.has_quit):
                session.step()
    return Report({}, "")
