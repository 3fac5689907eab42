"""`armada policy run`, and the commands that steer it: `start`, `stop` and `switch`."""

import argparse
import math
from contextlib import closing
from pathlib import Path

from armada.arrays import Floats
from armada.errors import ConfigError
from armada.extras import require_extra
from armada.geometry import pose_from
from armada.ipc.requests import Message
from armada.paths import state_dir
from armada.policy.folder import Policy, find_policy
from armada.robot.config import load_config
from armada.tasks.task import AMOUNT
from armada_ros.cli.common import (
    Report,
    add_hardware,
    add_json,
    positive_int,
    seed,
)
from armada_ros.launcher import Launcher
from armada_ros.policy_series import Series, ask_policy
from armada_ros.stack import StackOptions, policy_node

_POLICY_HELP = "a policy folder, or a shipped policy's name"
_GOAL_HELP = "x,y,z in metres, then optionally a quaternion x,y,z,w"
_AMOUNT_HELP = "with --goal, for a scoop: how full, such as 0.7"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", help=_POLICY_HELP)
    parser.add_argument("--shadow", action="store_true", help="use the sensors; command nothing")
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="on a second computer: the robot's robot.yaml"
    )
    _add_request(parser)
    series = parser.add_argument_group("episodes", "Without these, it serves goals until Ctrl-C.")
    series.add_argument(
        "--episodes", type=positive_int, metavar="N", help="with a reset for each (with --goal: 1)"
    )
    goals = series.add_mutually_exclusive_group()
    goals.add_argument("--goal", type=_pose, help=f"{_GOAL_HELP} (default: wait for one)")
    goals.add_argument("--seed", type=seed, help="draw the goals")
    series.add_argument("--amount", type=float, metavar="SHARE", help=_AMOUNT_HELP)
    series.add_argument("--log", type=Path, metavar="FILE", help="where each outcome is appended")
    parser.set_defaults(run=_run)


def configure_start(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--goal", type=_pose, help=_GOAL_HELP)
    parser.add_argument("--amount", type=float, metavar="SHARE", help=_AMOUNT_HELP)
    _add_request(parser)
    parser.set_defaults(
        run=lambda args: _request(args, {"op": "start", "goal": args.goal, "amount": args.amount})
    )


def configure_stop(parser: argparse.ArgumentParser) -> None:
    _add_request(parser)
    parser.set_defaults(run=lambda args: _request(args, {"op": "stop"}))


def configure_switch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", help=_POLICY_HELP)
    _add_request(parser)
    parser.set_defaults(run=_switch)


def _add_request(parser: argparse.ArgumentParser) -> None:
    add_hardware(parser)
    add_json(parser)


def _switch(args: argparse.Namespace) -> Report:
    Policy(folder := find_policy(args.policy))  # A bad folder should not cost the running episode.
    return _request(args, {"op": "switch", "folder": str(folder.absolute())})


def _request(args: argparse.Namespace, request: Message) -> Report:
    status = ask_policy(args.hardware, request)
    return Report(status, f"The state of {status['policy']} is {status['phase']}.")


def _run(args: argparse.Namespace) -> Report:
    require_extra("ros")
    from armada_ros.client.link import Link  # The other actions of `armada policy` need no ROS.

    policy = Policy(folder := find_policy(args.policy))
    with closing(Link(args.hardware, "policy_run")) as link:
        config_path, arms = link.running_robot()
    config = load_config(config_path := args.config or config_path, arms)
    policy.side_in(config)
    policy.task.check_scene(config)
    options = StackOptions(args.hardware, arms, config=config_path)
    launcher = Launcher(args.hardware, [policy_node(options, folder, args.shadow)])
    if args.amount is not None and not (args.goal and AMOUNT in policy.senses):
        raise ConfigError("--amount goes with --goal and a scooping policy. Add one, or omit it.")
    if count := args.episodes or int(bool(args.goal)):
        log = args.log or state_dir(args.hardware) / "policy_episodes.jsonl"
        series = Series(launcher, args.hardware, config, args.goal, args.amount, args.seed, log)
        series.check(policy, args.shadow)
        with launcher:
            episodes = series.run(count)
        successes = sum(episode["success"] is True for episode in episodes)
        labelled = sum(episode["success"] is not None for episode in episodes)
        return Report(
            {"episodes": episodes, "successes": successes, "labelled": labelled, "log": str(log)},
            f"{len(episodes)} of {count} episodes ran. {successes} of the {labelled} with "
            f"a label succeeded. The log is {log}.",
            len(episodes) == count,
        )
    if args.log or args.seed is not None:
        raise ConfigError("--seed and --log go with --episodes. Add that.")
    with launcher:
        launcher.wait()
    return Report({}, "")


def _pose(text: str) -> list[list[float]]:
    try:
        x, y, z, *quat_xyzw = numbers = [float(part) for part in text.split(",")]
        if not all(map(math.isfinite, numbers)) or abs(math.hypot(*quat_xyzw or [1]) - 1) > 0.01:
            raise ValueError(text)
        pose: Floats = pose_from([x, y, z], quat_xyzw or (0, 0, 0, 1))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not {_GOAL_HELP} of length 1") from None
    return pose.tolist()
