"""The arguments that say which robot is meant. The other launch files include this one."""

from dataclasses import fields
from difflib import get_close_matches
from typing import get_args

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.logging import get_logger

from armada.errors import ConfigError
from armada.paths import Hardware
from armada.robot.config import Side
from armada_ros.stack import StackOptions

OTHER_ARGUMENTS = {"rviz", "policy", "shadow", "input", "dead_man"}
# Left at their defaults, these would move more than the user meant, or within other limits.
RESTRAINING_ARGUMENTS = {"shadow", "arms", "config"}


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            OpaqueFunction(function=check_spelling),
            DeclareLaunchArgument(
                "hardware",
                default_value=StackOptions.hardware,
                choices=get_args(Hardware),
                description="Simulated devices, or real motors and cameras.",
            ),
            DeclareLaunchArgument(
                "arms",
                default_value=StackOptions.arms,
                choices=[*get_args(Side), "both"],
                description="Which arms to drive.",
            ),
            DeclareLaunchArgument(
                "config",
                default_value="",
                description="A robot.yaml. By default your own, or else the shipped one.",
            ),
        ]
    )


def check_spelling(context: LaunchContext) -> None:
    """Launch accepts any name in silence. A strange one may also be an including file's own."""
    given = context.launch_configurations.keys()
    known = {field.name for field in fields(StackOptions)} | OTHER_ARGUMENTS
    for name in given - known:
        for meant in get_close_matches(name, known, n=1, cutoff=0.75):
            if meant in RESTRAINING_ARGUMENTS - given:
                raise ConfigError(
                    f"There is no argument {name}. Did you mean {meant}? If {name} belongs to "
                    f"your own launch file, give {meant} as well."
                )
            get_logger("armada").warning(f"Ignoring the argument {name}. Did you mean {meant}?")
