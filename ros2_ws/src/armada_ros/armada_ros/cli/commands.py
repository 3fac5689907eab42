"""Sub-commands whose modules are imported only once chosen, since most take a second to load."""

import argparse
import importlib
from collections.abc import Mapping
from typing import Any

from armada.extras import require_extra

_IMPORTING_ROS = ("demo", "record", "replay", "policy_run")


class _Command(argparse.ArgumentParser):
    module = ""  # Empty for a parser that a command's own module has added.

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self.module in _IMPORTING_ROS:
            require_extra("ros")
        if self.module:
            importlib.import_module(f"armada_ros.cli.{self.module}").configure(self)
        return super().parse_known_args(args, namespace)


def add_commands(
    parser: argparse.ArgumentParser, dest: str, commands: Mapping[str, tuple[str, str]]
) -> None:
    """`commands` gives each one's module in this package, and its summary."""
    choices = parser.add_subparsers(
        dest=dest, required=True, metavar=dest.upper(), parser_class=_Command
    )
    for name, (module, summary) in commands.items():
        choices.add_parser(name, help=summary, description=summary).module = module
