"""The arguments that say which robot is meant. The other launch files include this one."""

from dataclasses import fields
from difflib import get_close_matches
from typing import get_args

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.logging import get_logger

from armada.paths import Hardware
from armada.robot.config import Side
from armada_ros.stack import StackOptions

OTHER_ARGUMENTS = {"rviz", "policy", "shadow", "input", "dead_man"}


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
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
            OpaqueFunction(function=warn_of_misspellings),
        ]
    )


def warn_of_misspellings(context: LaunchContext) -> None:
    """Launch accepts any name in silence. Only a warning, as it may be an including file's own."""
    known = {field.name for field in fields(StackOptions)} | OTHER_ARGUMENTS
    for name in context.launch_configurations.keys() - known:
        for meant in get_close_matches(name, known, n=1, cutoff=0.75):
            get_logger("armada").warning(f"Ignoring the argument {name}. Did you mean {meant}?")
