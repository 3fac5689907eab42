"""`armada replay`: move to an episode's start, and play it."""

import argparse
from pathlib import Path

import numpy as np

from armada.recording.actions import actions_of
from armada.recording.episode import Episode
from armada_ros.cli.common import Report, add_hardware, add_json
from armada_ros.client.robot import connect_locally
from armada_ros.launcher import say
from armada_ros.replay import Replay


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="made by `armada record`")
    add_hardware(parser)
    add_json(parser)
    parser.set_defaults(run=_replay)


def _replay(args: argparse.Namespace) -> Report:
    episode = Episode(args.folder)
    actions = actions_of(episode)
    with connect_locally(args.hardware, "replay") as robot:
        replay = Replay(robot, episode.info, actions)
        say("Moving to the start. Ctrl-C holds.")
        replay.go_to_start()
        until = f", until its state became {actions.ended_by}" if actions.ended_by else ""
        say(f"Playing {actions.duration_s:.1f} s{until}.")
        errors_rad = replay.play()
    data = {
        "duration_s": actions.duration_s,
        "rms_error_rad": float(np.sqrt(np.square(errors_rad).mean())),
        "max_error_rad": float(errors_rad.max()),
    }
    return Report(
        data, f"Played it. No joint was more than {errors_rad.max():.3f} rad from the recording."
    )
