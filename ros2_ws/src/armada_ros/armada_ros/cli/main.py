"""The `armada` command. Only the chosen command's module is imported."""

import argparse
import json
import os
import sys

from armada.calibration.hints import with_hardware
from armada.errors import ArmadaError
from armada_ros.cli.commands import add_commands
from armada_ros.stack import stack_environment

# Command: (module in this package, summary).
COMMANDS = {
    "demo": ("demo", "run the whole stack in simulation, pushing a cube to a goal"),
    "setup": ("setup", "find the robot's devices, and write its robot.yaml"),
    "doctor": ("doctor", "check the robot and this computer, without moving anything"),
    "first-motion": ("first_motion", "check each joint's wiring, by hand and then under power"),
    "up": ("up", "start the robot's nodes"),
    "status": ("status", "show the running robot's state"),
    "monitor": ("monitor", "show a live table of the joints"),
    "enable": ("request", "power the motors and hold the present pose"),
    "stop": ("request", "stop and hold, until `recover`"),
    "recover": ("request", "clear a fault or a stop"),
    "float": ("request", "let the arms be guided by hand"),
    "park": ("request", "move slowly to the rest pose and switch the motors off"),
    "plan": ("plan", "plan a motion that chooses its own timing, and plot or execute it"),
    "record": ("record", "record an episode of the running robot"),
    "replay": ("replay", "move to an episode's start and play it"),
    "log": ("log", "plot, label or export recordings"),
    "teleop": ("teleop", "drive an arm by keyboard, gamepad, dashboard or the other arm"),
    "calibrate": ("calibrate", "measure this robot"),
    "policy": ("policy", "import, check, run or evaluate a policy"),
    "train": ("train", "train a policy"),
    "compare": ("compare", "train several algorithms at one budget, and tabulate their scores"),
    "can": ("can", "decode recorded CAN frames"),
    "tags": ("tags", "print or detect AprilTags"),
    "sim": ("sim", "inject a fault into the simulation, or place things in it"),
}


def main() -> None:
    os.environ.update(stack_environment())
    parser = argparse.ArgumentParser(prog="armada", description="Control the ARMADA robot.")
    add_commands(parser, "command", COMMANDS)
    args = argparse.Namespace(json="--json" in sys.argv)
    try:
        args = parser.parse_args()
        report = args.run(args)
    except ArmadaError as error:
        message = with_hardware(str(error), getattr(args, "hardware", "sim"))
        if getattr(args, "json", False):
            print(json.dumps({"error": message}))
        sys.exit(f"error: {message}")
    except KeyboardInterrupt:
        sys.exit(130)
    if text := json.dumps(report.data) if getattr(args, "json", False) else report.text:
        print(text)
    sys.exit(0 if report.ok else 1)
