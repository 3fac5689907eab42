"""`armada policy stage`: write a robot.yaml whose table is laid out for a policy."""

import argparse
from pathlib import Path

from armada.policy.folder import Policy, find_policy
from armada_ros.cli.common import (
    Report,
    add_json,
    add_policy,
    add_robot,
    config_of,
    save_new_config,
)


def configure(parser: argparse.ArgumentParser) -> None:
    add_policy(parser)
    parser.add_argument("file", type=Path, metavar="FILE", help="the new robot.yaml")
    add_robot(parser)
    add_json(parser)
    parser.set_defaults(run=_stage)


def _stage(args: argparse.Namespace) -> Report:
    policy, config = Policy(find_policy(args.policy)), config_of(args)
    policy.side_in(config)
    # The gate must go on knowing where the table really is.
    staged = policy.task.staged(config).model_copy(update={"table": config.table})
    policy.task.check_scene(staged)
    save_new_config(args.file, staged)
    changed = [key for key, value in staged if value != getattr(config, key)]
    return Report(
        {"config": str(args.file), "changed": changed},
        f"Wrote {args.file}, with {' and '.join(changed) or 'nothing'} changed. Start the robot "
        f"with --profile {policy.manifest.profile} and that --config. A real one's scene must "
        "first match it.",
    )
