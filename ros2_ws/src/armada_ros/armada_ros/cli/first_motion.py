"""`armada first-motion`: check each joint's wiring, sign and range before the arms are used."""

import argparse

from armada.setup.check import summary
from armada.setup.first_motion import check_first_motion
from armada_ros.cli.common import Report
from armada_ros.cli.guided import add_fault, add_guided, open_robot


def configure(parser: argparse.ArgumentParser) -> None:
    add_guided(parser)
    add_fault(parser)
    parser.set_defaults(run=_check)


def _check(args: argparse.Namespace) -> Report:
    return Report(*summary(check_first_motion(open_robot(args)), args.hardware))
