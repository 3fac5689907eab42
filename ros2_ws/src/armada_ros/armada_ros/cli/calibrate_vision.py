"""`armada calibrate cameras` and `armada calibrate cube`."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from armada.calibration.cameras import calibrate_cameras
from armada.calibration.cube import calibrate_cube
from armada.calibration.report import Fit, conclude
from armada.calibration.robot import Robot
from armada_ros.cli.common import Report, config_of
from armada_ros.cli.guided import add_guided, open_robot


def configure(actions: Any) -> None:
    for name, procedure, summary in (
        ("cameras", calibrate_cameras, "find the cameras from tags on the tools and the table"),
        ("cube", calibrate_cube, "measure the cube's tags as they were really stuck on"),
    ):
        parser = actions.add_parser(name, help=summary, description=summary)
        add_guided(parser)
        parser.set_defaults(run=partial(_run, name, procedure))


def _run(name: str, procedure: Callable[[Robot], Fit], args: argparse.Namespace) -> Report:
    if args.hardware == "real":
        real = open_robot(args)
        return Report(*conclude(real.store, procedure(real)))
    from armada.evaluation.vision import VisionRobot

    robot = VisionRobot(config_of(args), args.seed, name)
    fit = procedure(robot)
    true = robot.true_errors(fit.result)
    note = (
        f"Against the simulator's truth, the worst is off by {1e3 * true['true_error_m']:.2f} mm "
        f"and {true['true_error_deg']:.3f} degrees."
    )
    fit = replace(fit, figures={**fit.figures, **true}, notes=[*fit.notes, note])
    return Report(*conclude(robot.store, fit))
