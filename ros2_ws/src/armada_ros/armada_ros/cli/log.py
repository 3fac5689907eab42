"""`armada log`: plot, label or export what has been recorded."""

import argparse
import tempfile
from pathlib import Path

from armada.errors import ConfigError
from armada.extras import require_extra
from armada.recording.episode import INFO_FILE, LABELS, Episode, refuse_if_used
from armada.recording.report import report_episode, report_flight
from armada.recording.ticks import load_flight
from armada_ros.cli.common import Report, add_json, positive_int, writing

_MAX_FPS = 400
_OTHER_OUT = "Give another --out."


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    report = actions.add_parser("report", help="make an HTML page of plots")
    report.add_argument("path", type=Path, metavar="DIR", help="an episode, or a flight's .npz")
    report.add_argument(
        "--out", type=Path, metavar="FILE.html", help="default: in the episode, or beside the .npz"
    )
    report.set_defaults(run=_report)

    label = actions.add_parser("label", help="say whether an episode succeeded")
    label.add_argument("folder", type=Path, metavar="DIR")
    label.add_argument("label", choices=LABELS)
    label.add_argument("--task", metavar="TEXT", help="also change what it shows")
    label.set_defaults(run=_label)

    export = actions.add_parser("export", help="write a LeRobot dataset")
    export.add_argument("folder", type=Path, metavar="DIR", help="an episode, or a folder of them")
    export.add_argument("--out", type=Path, metavar="NEW_DIR", help="default: DIR-lerobot")
    export.add_argument("--fps", type=positive_int, default=30, help="default: %(default)s")
    export.add_argument("--successes", action="store_true", help="only those labelled success")
    export.set_defaults(run=_export)

    for action in (report, label, export):
        add_json(action)


def _report(args: argparse.Namespace) -> Report:
    is_flight = args.path.is_file() or args.path.suffix == ".npz"
    page = args.out or (args.path.with_suffix(".html") if is_flight else args.path / "report.html")
    if page.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"--out is {page}. Give a name that ends in .html.")
    with writing(page, _OTHER_OUT):
        if is_flight:
            figures = report_flight(load_flight(args.path), page)
        else:
            figures = report_episode(Episode(args.path), page)
    return Report({"page": str(page)} | figures, f"Wrote {page}.")


def _label(args: argparse.Namespace) -> Report:
    episode = Episode(args.folder)
    episode.label(LABELS[args.label], episode.info.task if args.task is None else args.task)
    data = {"success": episode.info.success, "task": episode.info.task}
    return Report(data, f"The label of {args.folder} is {args.label}.")


def _export(args: argparse.Namespace) -> Report:
    require_extra("export")
    from armada.recording.lerobot import export

    if args.fps > _MAX_FPS:
        raise ConfigError(
            f"--fps is {args.fps}, faster than the servo loop. Give up to {_MAX_FPS}."
        )
    folders = sorted(path.parent for path in args.folder.rglob(INFO_FILE)) or [args.folder]
    episodes = [Episode(folder) for folder in folders]
    episodes = [episode for episode in episodes if episode.info.success or not args.successes]
    if not episodes:
        raise ConfigError(
            f"No episode in {args.folder} is labelled success. Label one with `armada log label`."
        )
    out = (args.out or Path(f"{args.folder.resolve()}-lerobot")).resolve()
    refuse_if_used(out)
    with writing(out, _OTHER_OUT):
        out.parent.mkdir(parents=True, exist_ok=True)
        # A failure leaves no half-made dataset.
        with tempfile.TemporaryDirectory(prefix=".export-", dir=out.parent) as drafts:
            info = export(episodes, Path(drafts) / "dataset", args.fps)
            (Path(drafts) / "dataset").rename(out)
    frames, features = info["total_frames"], list(info["features"])
    observed = ", ".join(name for name in features if name.startswith("observation."))
    return Report(
        {"dataset": str(out), "episodes": len(episodes), "frames": frames, "features": features},
        f"Wrote {out}: {len(episodes)} of {len(folders)} episodes, {frames} frames, {observed}.",
    )
