"""`armada plan`: a motion that chooses its own timing, to look at or to carry out."""

import argparse
import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import numpy as np

from armada.arrays import Floats
from armada.control.desk import check_radians
from armada.errors import ConfigError
from armada.extras import require_extra
from armada.planning.findings import draw, findings
from armada.planning.planner import Plan, Planner
from armada.planning.waypoint_file import read_waypoints
from armada.planning.waypoints import ToolPose, Waypoint
from armada.plots import Plot, plot_html, write_page
from armada.robot.config import JOINTS_PER_ARM, ProfileConfig, RobotConfig, Side
from armada.teleop.ik import SPEED_SHARE
from armada_ros.cli.common import Report, add_json, add_robot, config_of, writing


def configure(parser: argparse.ArgumentParser) -> None:
    # Before Python 3.14, argparse would take a list such as -0.5,1 for an option.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    parser.epilog = "Q is six comma-separated joint angles in radians. P is x,y,z[,qx,qy,qz,qw]."
    add = parser.add_argument
    add("--start", type=_angles, metavar="Q", help="default: the rest pose, or where the arm is")
    add("--via", type=_angles, metavar="Q", action="append", default=[], help="may be repeated")
    add("--via-tool", type=_tool, metavar="P", action="append", dest="via")
    goals = parser.add_mutually_exclusive_group(required=True).add_argument
    goals("--goal", type=_angles, metavar="Q")
    goals("--goal-tool", type=_tool, metavar="P", dest="goal")
    goals("--waypoints", type=Path, metavar="FILE", help="CSV; the last row is the goal")
    goals("--findings", type=Path, metavar="PNG", help="draw the method's published findings")
    add(
        "--time-cost",
        type=float,
        metavar="A",
        help="higher is quicker; the default suits the speed",
    )
    add("--speed", type=float, default=np.inf, metavar="M_S", help="the tool's top speed")
    add("--max-tilt", type=float, metavar="RAD", help="keep the tool upright, as it starts")
    add("--over-objects", action="store_true", help="rise clear of a cube between waypoints")
    add("--side", choices=get_args(Side), help="default: the robot's first arm")
    add("--profile", metavar="NAME", help="default: cautious, or the running robot's")
    add("--plot", type=Path, metavar="HTML", help="write a page of plots")
    add("--execute", action="store_true", help="move the running robot")
    add_robot(parser)
    add_json(parser)
    parser.set_defaults(run=_run)


def _numbers(text: str, counts: tuple[int, ...], wanted: str) -> Floats:
    with contextlib.suppress(ValueError):
        values = np.array(text.strip("[]() ").split(","), float)
        if len(values) in counts and np.isfinite(values).all():
            return values
    raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")


def _angles(text: str) -> Floats:
    return _numbers(text, (JOINTS_PER_ARM,), "six comma-separated angles in radians")


def _tool(text: str) -> ToolPose:
    values = _numbers(text, (3, 7), "x,y,z in metres, with or without qx,qy,qz,qw")
    return ToolPose(values[:3], values[3:] if len(values) > 3 else None)


def _run(args: argparse.Namespace) -> Report:
    if args.findings:
        found = findings()
        with _writing(args.findings, ".png"):
            draw(found, args.findings)
        return Report(found, f"Drew {args.findings}.")
    if args.execute:
        return _execute(args)
    config = config_of(args)
    side = args.side or next(iter(config.arms))
    if side not in config.arms:
        raise ConfigError(f"The robot has no {side} arm. Use --side {next(iter(config.arms))}.")
    profile = config.profile(args.profile or "cautious")
    plan = _plan(args, Planner(config, profile, side), config, side, np.array(config.rest_rad))
    return _report(plan, args.speed, profile)


def _execute(args: argparse.Namespace) -> Report:
    """Nothing moves until the whole plan is known to be good."""
    require_extra("ros")
    from armada_ros.client.robot import connect_locally  # Planning alone needs no ROS.

    with connect_locally(args.hardware, "plan") as robot:
        if args.profile not in (None, running := robot.status().profile):
            raise ConfigError(f"The robot runs with the profile {running}. Leave out --profile.")
        config, arm = robot.config, robot.arm(args.side or next(iter(robot.arms)))
        plan = _plan(args, arm.planner, config, arm.side, robot.link.position_rad(config))
        if args.start is not None:
            arm.move_joints(args.start, speed_m_s=min(args.speed, 0.15))
        arm.follow(plan.trajectory)
        planned_rad = robot.link.position_rad(config)
        planned_rad[config.arm_slice(arm.side)] = plan.trajectory.positions_rad[-1]
        miss_m = arm.ik.base_from_tool(planned_rad)[:3, 3] - arm.state().tool_position_m
    data, text, _ = _report(plan, args.speed, arm.profile)
    error_m = float(np.linalg.norm(miss_m))
    text += f"\nBy its encoders, the tool ended {1000 * error_m:.1f} mm from the goal."
    return Report(data | {"end_error_m": error_m}, text)


def _plan(
    args: argparse.Namespace, planner: Planner, config: RobotConfig, side: Side, start_rad: Floats
) -> Plan:
    names = config.arms[side].joint_names
    if args.start is not None:
        check_radians(args.start)
        start_rad[config.arm_slice(side)] = args.start
    last: list[Waypoint] = read_waypoints(args.waypoints, names) if args.waypoints else [args.goal]
    plan = planner.plan(
        start_rad,
        args.via + last,
        time_cost=args.time_cost,
        speed_m_s=args.speed,
        max_tilt_rad=args.max_tilt,
        over_objects=args.over_objects,
    )
    if args.plot:
        with _writing(args.plot, ".html"):
            write_page(args.plot, f"Plan for the {side} arm", map(plot_html, _plots(plan, names)))
    return plan


def _plots(plan: Plan, names: tuple[str, ...]) -> Iterator[Plot]:
    trajectory = plan.trajectory
    times_s = np.linspace(0, trajectory.duration_s, 400)
    curves, marks = (
        np.array([*map(trajectory.sample, at_s)]) for at_s in (times_s, plan.arrivals_s)
    )
    for row, (title, unit) in enumerate((("Position", "rad"), ("Velocity", "rad/s"))):
        lines = {name: (times_s, curves[:, row, joint]) for joint, name in enumerate(names)}
        points = {"waypoints": (plan.arrivals_s.repeat(len(names)), marks[:, row].ravel())}
        yield Plot(title, "time [s]", unit, lines, points)


def _report(plan: Plan, asked_m_s: float, profile: ProfileConfig) -> Report:
    speed_m_s = min(asked_m_s, SPEED_SHARE * profile.tool_speed_m_s)
    trajectory, segments_s = plan.trajectory, np.diff(plan.arrivals_s, prepend=0)
    data = {
        "duration_s": trajectory.duration_s,
        "segment_durations_s": segments_s.tolist(),
        "time_cost": plan.time_cost,
        "speed_m_s": speed_m_s,
        "stretch": plan.stretch,
        "passes": plan.passes,
        "times_s": trajectory.times_s.tolist(),
        "positions_rad": trajectory.positions_rad.tolist(),
    }
    parts = f" ({' + '.join(f'{each_s:.2f}' for each_s in segments_s)})" * (len(segments_s) > 1)
    text = f"The motion takes {trajectory.duration_s:.2f} s{parts}, at a time cost of "
    text += f"{plan.time_cost:.4g}."
    if speed_m_s < asked_m_s < np.inf:
        text += f" The profile lowers --speed to {speed_m_s:.3g} m/s."
    return Report(data, text)


def _writing(path: Path, suffix: str) -> contextlib.AbstractContextManager[None]:
    if path.suffix.lower() != suffix:
        raise ConfigError(f"Cannot write {path}. Give a name that ends in {suffix}.")
    return writing(path, "Check the path.")
