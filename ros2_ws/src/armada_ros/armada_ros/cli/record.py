"""`armada record`: save one episode of the running robot."""

import argparse
import math
import signal
import sys
from contextlib import closing, suppress
from pathlib import Path

from armada.recording.episode import LABELS, Episode, refuse_if_used
from armada_ros.cli.common import Report, add_hardware, add_json, number
from armada_ros.client.link import Link
from armada_ros.launcher import say
from armada_ros.recorder import Recorder
from armada_ros.signals import ENDING_SIGNALS, note_ending_signals


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new folder for the episode")
    parser.add_argument(
        "--seconds",
        type=number(float, "a number of seconds from 0.1 up", 0.1),
        default=math.inf,
        metavar="S",
        help="default: until Ctrl-C",
    )
    parser.add_argument("--task", default="", metavar="TEXT", help="what the episode shows")
    parser.add_argument("--label", choices=LABELS, help="default: ask after Ctrl-C, in a terminal")
    parser.add_argument("--images", action="store_true", help="record the cameras too")
    add_hardware(parser)
    add_json(parser)
    parser.set_defaults(run=_record)


def _record(args: argparse.Namespace) -> Report:
    refuse_if_used(args.folder)
    with closing(Link(args.hardware, "record")) as link:
        recorder = Recorder(link, args.hardware, args.folder, args.task, args.images)
        signals = note_ending_signals()
        say(f"Recording to {args.folder}. Ctrl-C ends.")
        summary = recorder.run(args.seconds, lambda: bool(signals))
    for ending in ENDING_SIGNALS:
        signal.signal(ending, signal.SIG_DFL)
    success = LABELS.get(args.label)
    if not args.label and signal.SIGINT in signals and sys.stdin.isatty() and not args.json:
        with suppress(EOFError):
            answer = input("\nDid it succeed? [y/n, or Enter for no label] ")
            success = {"y": True, "n": False}.get(answer.strip().lower()[:1])
    if problem := summary["problem"]:
        success = None  # The label was meant for the whole episode.
    elif success is not None:
        Episode(args.folder).label(success, args.task)
    text = (
        f"{problem} Saved {summary['duration_s']:.1f} s in {args.folder}; "
        f"{summary['dropped_joint_states']} joint states were dropped."
    )
    return Report(summary | {"success": success}, text.strip(), ok=not problem)
