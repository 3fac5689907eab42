"""`armada policy eval`: score a policy through the whole simulated stack."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from armada.drivers.camera import Image
from armada.errors import ConfigError
from armada.paths import robot_config_path
from armada.policy.folder import Policy, find_policy
from armada.robot.config import load_config
from armada.tasks.cube import CUBE_TASKS
from armada.tasks.held import HELD_TASKS
from armada_ros.cli.common import Report, add_json, add_policy, positive_int, seed
from armada_ros.launcher import say

_FILMED_EPISODES = 4
_AUTHORS_LIMIT_S = 4.5
_NOT_LISTED = ("success", "gated_share", "arrived_s")
Figures = dict[str, Any]


def configure(parser: argparse.ArgumentParser) -> None:
    add_policy(parser)
    parser.add_argument("--episodes", type=positive_int, default=100, metavar="N")
    parser.add_argument(
        "--seed", type=seed, default=0, help="the first episode's; the rest count on"
    )
    parser.add_argument("--profile", metavar="NAME", help="default: the one the policy asks for")
    parser.add_argument("--config", type=Path, metavar="FILE", help="a robot.yaml")
    parser.add_argument(
        "--video", type=Path, metavar="FILE", help="a .gif or .mp4 of the first four episodes"
    )
    parser.add_argument("--ray", metavar="ADDRESS", help="run the episodes on a Ray cluster")
    add_json(parser)
    parser.set_defaults(run=_evaluate)


def _evaluate(args: argparse.Namespace) -> Report:
    from armada.evaluation.episodes import Evaluator, evaluate, wilson_interval
    from armada.evaluation.film import check_film_path, save_film

    folder = find_policy(args.policy)
    config = load_config(args.config or robot_config_path("sim"))
    policy = Policy(folder)
    is_cube = policy.manifest.task in CUBE_TASKS
    if not (is_cube or policy.manifest.task in HELD_TASKS):
        raise ConfigError(
            "The policy's task has no simulated episodes to score; "
            f"{', '.join([*CUBE_TASKS, *HELD_TASKS])} have. Try it with `armada policy check`."
        )
    if args.video:
        check_film_path(args.video)
        if not is_cube:
            raise ConfigError("Only the cube tasks can be filmed. Leave out --video.")
    profile = args.profile or policy.manifest.profile
    policy.side_in(config)
    config.profile(profile)
    episodes: list[Figures] = []
    seeds = range(args.seed, args.seed + args.episodes)
    for result in evaluate(folder, config, profile, seeds, args.ray):
        episodes.append(episode := asdict(result) if is_cube else result)
        say(f"{len(episodes):4}/{args.episodes}  {_line(episode)}")
    successes = sum(episode["success"] for episode in episodes)
    low, high = wilson_interval(successes, len(episodes))
    summary, details = (_cube_summary if is_cube else _station_summary)(episodes)
    summary |= {"success_rate": successes / len(episodes), "interval_95": [low, high]}
    summary |= {"simulated": True, "profile": profile, "episodes": len(episodes), "seed": args.seed}
    text = (
        f"{successes} of {len(episodes)} simulated episodes succeeded under {profile} (95 % "
        f"interval {low:.1%} to {high:.1%}){details}"
    )
    if args.video:
        evaluator, frames = Evaluator(policy, config, profile), list[Image]()
        for filmed in seeds[:_FILMED_EPISODES]:
            evaluator.run(filmed, frames)
        if frames:
            save_film(frames, args.video)
        text += f" Wrote {args.video}." if frames else " The policy never acted: there is no video."
    return Report(summary | {"results": episodes}, text)


def _line(episode: Figures) -> str:
    figures = {key: value for key, value in episode.items() if key not in _NOT_LISTED}
    flags = [key for key, value in figures.items() if value is True]
    numbers = [f"{key} {value:.3g}" for key, value in figures.items() if type(value) is float]
    verdict = "success" if episode["success"] else "FAILURE"
    return f"seed {episode['seed']}: {', '.join([verdict, *flags, *numbers])}  {episode['reason']}"


def _station_summary(episodes: list[Figures]) -> tuple[Figures, str]:
    from armada.evaluation.station_episodes import summarise

    summary = summarise(episodes)
    return summary, f". Means: {', '.join(f'{k} {value:.3g}' for k, value in summary.items())}."


def _cube_summary(episodes: list[Figures]) -> tuple[Figures, str]:
    quick = [e["success"] and e["arrived_s"] <= _AUTHORS_LIMIT_S for e in episodes]
    summary: Figures = {"success_rate_within_4_5_s": float(np.mean(quick))}
    for key in ("error_m", "error_rad", "duration_s", "gated_share"):
        summary[f"median_{key}"] = float(np.median([episode[key] for episode in episodes]))
    text = (
        f", {sum(quick)} of them within {_AUTHORS_LIMIT_S} s. "
        f"Median error {summary['median_error_m'] * 1e3:.1f} mm and "
        f"{summary['median_error_rad']:.3f} rad, after {summary['median_duration_s']:.1f} s."
    )
    if crossing := [episode["success"] for episode in episodes if episode["crosses_bump"]]:
        summary |= {"crossing_episodes": len(crossing), "crossing_success_rate": np.mean(crossing)}
        text += f" Of {len(crossing)} that had to cross the bump, {sum(crossing)} succeeded."
    return summary, text
