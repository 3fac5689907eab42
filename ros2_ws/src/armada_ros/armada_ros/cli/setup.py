"""`armada setup`: find a robot's devices, and write its robot.yaml and their stable names."""

import argparse
from typing import get_args

from armada.robot.config import Side, Tool
from armada.setup.discover import NETWORK_FILE, RULES_FILE, discover, write_files
from armada_ros.cli.common import Report
from armada_ros.cli.guided import add_fault, add_guided, open_robot


def configure(parser: argparse.ArgumentParser) -> None:
    add_guided(parser)
    add_fault(parser)
    parser.add_argument(
        "--tools",
        nargs=2,
        choices=get_args(Tool),
        metavar=("LEFT", "RIGHT"),
        help="paddle or gripper, for each arm (default: as in robot.yaml)",
    )
    parser.set_defaults(run=_setup)


def _setup(args: argparse.Namespace) -> Report:
    tools = dict(zip(get_args(Side), args.tools, strict=True)) if args.tools else {}
    robot = open_robot(args, tools=tools)
    found, folder = discover(robot), robot.store.folder
    paths = write_files(found, folder)
    advice = f"""Install the names, plug the adapters in again, and check the result:
  sudo cp {folder / RULES_FILE} /etc/udev/rules.d/
  sudo cp {folder / NETWORK_FILE} /etc/systemd/network/
  sudo udevadm control --reload
  sudo systemctl enable --now systemd-networkd && sudo networkctl reload
  armada doctor --hardware real"""
    if args.hardware == "sim":
        advice = "These describe a simulated robot. Do not install them."
    lines = [*found.notes, *(f"Wrote {path}" for path in paths), advice]
    joints = {j.name: {"bus": j.bus, "id": j.id, "sign": j.sign} for j in found.config.joints}
    adapters = {name: adapter._asdict() for name, adapter in found.adapters.items()}
    data = {"files": list(map(str, paths)), "joints": joints, "adapters": adapters}
    return Report(data, "\n".join(lines))
