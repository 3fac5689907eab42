"""`armada policy run`: serve goals until Ctrl-C, or run a counted series of episodes."""

import argparse
from contextlib import closing
from pathlib import Path

from armada.errors import ConfigError
from armada.paths import state_dir
from armada.policy.folder import Policy, find_policy
from armada.robot.config import load_config
from armada.tasks.task import AMOUNT
from armada_ros.cli.common import (
    Report,
    add_hardware,
    add_json,
    add_policy,
    positive_int,
    seed,
    writing,
)
from armada_ros.cli.policy_request import AMOUNT_HELP, GOAL_HELP, goal_pose
from armada_ros.client.link import Link
from armada_ros.launcher import Launcher
from armada_ros.policy_series import Series
from armada_ros.stack import StackOptions, policy_node


def configure(parser: argparse.ArgumentParser) -> None:
    add_policy(parser)
    parser.add_argument("--shadow", action="store_true", help="use the sensors; command nothing")
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="on a second computer: the robot's robot.yaml"
    )
    add_hardware(parser)
    add_json(parser)
    series = parser.add_argument_group("episodes", "Without these, it serves goals until Ctrl-C.")
    series.add_argument(
        "--episodes", type=positive_int, metavar="N", help="with a reset for each (with --goal: 1)"
    )
    goals = series.add_mutually_exclusive_group()
    goals.add_argument("--goal", type=goal_pose, help=f"{GOAL_HELP} (default: wait for one)")
    goals.add_argument("--seed", type=seed, help="draw the goals")
    series.add_argument("--amount", type=float, metavar="SHARE", help=AMOUNT_HELP)
    series.add_argument("--log", type=Path, metavar="FILE", help="where each outcome is appended")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> Report:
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
        series = Series(
            launcher, args.hardware, config, policy, args.goal, args.amount, args.seed, log
        )
        series.check(args.shadow)
        with writing(log, "Give another --log."):
            log.parent.mkdir(parents=True, exist_ok=True)
            log.open("a").close()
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
