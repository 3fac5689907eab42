"""`armada policy`: import, check, run or score a policy."""

import argparse

from armada_ros.cli import policy_check, policy_eval, policy_import, policy_run, policy_stage

_ACTIONS = {
    "import": (policy_import.configure, "make a policy folder from a trainer's export"),
    "check": (policy_check.configure, "test a policy folder, and try it briefly in simulation"),
    "stage": (policy_stage.configure, "write a robot.yaml that is laid out for a policy"),
    "run": (policy_run.configure, "run a policy on a running robot"),
    "start": (policy_run.configure_start, "start an episode of the running policy"),
    "stop": (policy_run.configure_stop, "end its episode, and leave the arm holding and free"),
    "switch": (policy_run.configure_switch, "replace the running policy"),
    "eval": (policy_eval.configure, "score seeded episodes through the simulated stack"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    for name, (configure_action, summary) in _ACTIONS.items():
        configure_action(actions.add_parser(name, help=summary, description=summary))
