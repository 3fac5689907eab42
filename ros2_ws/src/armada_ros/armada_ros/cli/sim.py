"""`armada sim`: inject a fault into the running simulation, or place things in it."""

import argparse
import math

from armada.ipc.roles import ask_sim
from armada.sim.faults import FAULTS, Fault
from armada_ros.cli.common import Report, add_json, number

_finite = number(float, "a finite number")


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    listing = "\n".join(f"  {name:18}{_describe(fault)}" for name, fault in FAULTS.items())
    fault = actions.add_parser(
        "fault",
        help="inject a fault",
        epilog=f"faults:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    fault.add_argument("name", choices=FAULTS, metavar="NAME", help="one of the faults below")
    fault.add_argument("--joint", metavar="J", help="the joint whose motor, bus or arm it strikes")
    fault.add_argument("--seconds", type=_finite, metavar="S", help="how long it lasts")
    fault.add_argument("--amount", type=_finite, metavar="N", help="how severe it is")
    add_json(fault)
    fault.set_defaults(run=_inject)

    rest = actions.add_parser("rest", help="lay arms that have lost power on their supports")
    add_json(rest)
    rest.set_defaults(run=_rest)

    restock = actions.add_parser("restock", help="refill a station's water, or let go its puck")
    add_json(restock)
    restock.set_defaults(run=_restock)

    for thing, what in (("cube", "the cube"), ("block", "a 40 mm block, for the gripper,")):
        place = actions.add_parser(thing, help=f"stand {what} on the table")
        place.add_argument("x_m", type=_finite, metavar="X", help="metres ahead of the post")
        place.add_argument("y_m", type=_finite, metavar="Y", help="metres to the robot's left")
        place.add_argument(
            "yaw_rad",
            type=_finite,
            nargs="?",
            default=0.0,
            metavar="YAW",
            help="radians (default: 0)",
        )
        add_json(place)
        place.set_defaults(run=_place, thing=thing)


def _inject(args: argparse.Namespace) -> Report:
    reply = ask_sim(
        "fault", name=args.name, joint=args.joint, duration_s=args.seconds, amount=args.amount
    )
    lasting = "" if reply["duration_s"] is None else f" for {reply['duration_s']:g} s"
    return Report(reply, f"Injected {args.name}{lasting}.")


def _rest(_: argparse.Namespace) -> Report:
    reply = ask_sim("rest")
    return Report(reply, f"Laid at rest: {', '.join(reply['arms'])}.")


def _restock(_: argparse.Namespace) -> Report:
    ask_sim("restock")
    return Report({}, "The station is restocked. Its episode begins in half a second.")


def _place(args: argparse.Namespace) -> Report:
    quat_xyzw = [0, 0, math.sin(args.yaw_rad / 2), math.cos(args.yaw_rad / 2)]
    reply = ask_sim(f"place_{args.thing}", position_m=[args.x_m, args.y_m], quat_xyzw=quat_xyzw)
    return Report(reply, f"The {args.thing} stands at ({args.x_m:g}, {args.y_m:g}).")


def _describe(fault: Fault) -> str:
    defaults = [] if fault.amount is None else [f"N = {fault.amount:.3g}"]
    defaults += [f"{fault.duration_s:g} s"] if math.isfinite(fault.duration_s) else []
    return fault.description + (f" ({', '.join(defaults)})" if defaults else "")
