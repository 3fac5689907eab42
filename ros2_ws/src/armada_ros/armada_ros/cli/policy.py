"""`armada policy`: import, check, run or score a policy."""

import argparse

from armada_ros.cli.commands import add_commands

_ACTIONS = {
    "import": ("policy_import", "make a policy folder from a trainer's export"),
    "check": ("policy_check", "test a policy folder, and try it briefly in simulation"),
    "stage": ("policy_stage", "write a robot.yaml that is laid out for a policy"),
    "run": ("policy_run", "run a policy on a running robot"),
    "start": ("policy_request", "start an episode of the running policy"),
    "stop": ("policy_request", "end its episode, and leave the arm holding and free"),
    "switch": ("policy_request", "replace the running policy"),
    "eval": ("policy_eval", "score seeded episodes through the simulated stack"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_commands(parser, "action", _ACTIONS)
