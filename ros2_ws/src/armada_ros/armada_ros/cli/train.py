"""`armada train`: learn a task in a batched simulation, and export a policy folder."""

import argparse
import re
from pathlib import Path
from typing import Any

from armada.errors import ConfigError
from armada.extras import require_extra
from armada.paths import robot_config_path
from armada.policy.folder import MANIFEST_FILE, MODEL_FILE
from armada_learn.learners.settings import ALGORITHMS
from armada_ros.cli.common import Report, add_json, positive_int, seed

_PPO_ENVIRONMENTS = 512
_PPO_STEPS = {"push": 7_000_000, "bump": 14_000_000}
_TASKS = ("push", "bump", "cup", "cup-variable", "scoop", "scoop-bucket", "puck")


def configure(parser: argparse.ArgumentParser) -> None:
    add_training(parser)
    parser.add_argument(
        "--algo", choices=["ppo", *ALGORITHMS], help="default: as for the shipped policy"
    )
    parser.add_argument(
        "--preset",
        choices=["paper", "tutorial"],
        help="for ppo, the ARMADA paper's inputs and gains; for the cup, the tutorial's reward",
    )
    parser.add_argument("--seed", type=seed, default=0)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="for the policy and its checkpoint; run again to resume "
        "(default: runs/TASK-SEED, with any preset and algorithm before the seed)",
    )
    parser.set_defaults(run=_train)


def add_training(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", help=f"{', '.join(_TASKS)}, or a Gymnasium id")
    parser.add_argument("--steps", type=positive_int, help="default: as for the shipped policy")
    parser.add_argument(
        "--set",
        type=_assignment,
        action="extend",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="a setting from docs/learners.md",
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="a robot.yaml")
    add_json(parser)


def env_id_of(task: str) -> str:
    if task in _TASKS:
        return f"armada/{task.title().replace('-', '')}-v0"
    if not re.search(r"-v\d+$", task):
        raise ConfigError(
            f"There is no task {task!r}. Use {', '.join(_TASKS)}, or a Gymnasium id with its "
            "version, such as Pendulum-v1."
        )
    return task


def default_folder(task: str, *parts: object) -> Path:
    name = re.split("[:/]", task)[-1]
    return Path("runs") / "-".join(str(part) for part in (name, *parts) if part is not None)


def _assignment(text: str) -> tuple[str, str]:
    key, _, value = text.partition("=")
    if not (key and value):
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE, such as batch=256")
    return key, value


def _train(args: argparse.Namespace) -> Report:
    require_extra("learn")
    from armada_learn.learners.run import Run, carry_out
    from armada_learn.run_folder import CHECKPOINT_FILE

    env_id = env_id_of(args.task)
    is_ppo = args.task in _PPO_STEPS and args.algo in (None, "ppo")
    folder = args.out or default_folder(
        args.task, args.preset, None if is_ppo else args.algo, args.seed
    )
    holds_policy = any((folder / name).exists() for name in (MANIFEST_FILE, MODEL_FILE))
    if holds_policy and not (folder / CHECKPOINT_FILE).exists():
        raise ConfigError(
            f"{folder} holds a policy that training would replace. Give another --out."
        )
    if is_ppo:
        return _train_ppo(args, folder)
    if args.preset == "tutorial" and args.task.startswith("cup"):
        env_id = env_id.replace("-v0", "Tutorial-v0")
    elif args.preset:
        raise ConfigError("The preset paper is for push and bump with ppo, and tutorial for cups.")
    run = Run(env_id, folder, args.algo, args.steps, args.seed, dict(args.set), args.config)
    result: dict[str, Any] = carry_out(run)
    figures = ", ".join(f"{name} {value:.4g}" for name, value in result["score"].items())
    return Report(
        {"policy": str(folder)} | result,
        f"Wrote {folder}. Means of {result['episodes']} held-out simulated episodes: {figures}.",
    )


def _train_ppo(args: argparse.Namespace, folder: Path) -> Report:
    from armada_learn.export import export
    from armada_learn.faces import batched_cube_env
    from armada_learn.ppo import Trainer

    if args.set:
        raise ConfigError("ppo has no settings. Leave out --set, or give another --algo.")
    config = args.config or robot_config_path("sim")
    env = batched_cube_env(args.task, _PPO_ENVIRONMENTS, config, args.preset, True, args.seed)
    trainer = Trainer(env, folder, args.seed)
    trainer.train(args.steps or _PPO_STEPS[args.task])
    export(trainer, folder)
    return Report(
        {"policy": str(folder), "steps": trainer.ppo.num_timesteps},
        f"Wrote {folder}. Score it with `armada policy eval {folder}`.",
    )
