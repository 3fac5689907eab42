"""`armada policy start`, `stop` and `switch`. Imports stay light, so that `stop` is quick."""

import argparse
import math

from armada.ipc.requests import Message
from armada_ros.cli.common import Report, add_hardware, add_json, add_policy
from armada_ros.sockets import ask_policy

GOAL_HELP = "x,y,z in metres, then optionally a quaternion x,y,z,w"
AMOUNT_HELP = "with --goal, for a scoop: how full, such as 0.7"


def configure(parser: argparse.ArgumentParser) -> None:
    if parser.prog.endswith(" start"):
        parser.add_argument("--goal", type=goal_pose, help=GOAL_HELP)
        parser.add_argument("--amount", type=float, metavar="SHARE", help=AMOUNT_HELP)
        parser.set_defaults(run=_start)
    elif parser.prog.endswith(" switch"):
        add_policy(parser)
        parser.set_defaults(run=_switch)
    else:
        parser.set_defaults(run=_stop)
    add_hardware(parser)
    add_json(parser)


def goal_pose(text: str) -> list[list[float]]:
    from armada.geometry import pose_from

    try:
        x, y, z, *quat_xyzw = numbers = [float(part) for part in text.split(",")]
        if not all(map(math.isfinite, numbers)) or abs(math.hypot(*quat_xyzw or [1]) - 1) > 0.01:
            raise ValueError(text)
        return pose_from([x, y, z], quat_xyzw or (0, 0, 0, 1)).tolist()
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not {GOAL_HELP} of length 1") from None


def _start(args: argparse.Namespace) -> Report:
    return _report(ask_policy(args.hardware, "start", goal=args.goal, amount=args.amount))


def _stop(args: argparse.Namespace) -> Report:
    return _report(ask_policy(args.hardware, "stop"))


def _switch(args: argparse.Namespace) -> Report:
    from armada.policy.folder import Policy, find_policy

    Policy(folder := find_policy(args.policy))  # A bad folder should not cost the running episode.
    return _report(ask_policy(args.hardware, "switch", folder=str(folder.absolute())))


def _report(status: Message) -> Report:
    return Report(status, f"The state of {status['policy']} is {status['phase']}.")
