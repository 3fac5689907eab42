"""`armada compare`: train several algorithms at one budget, and tabulate their final policies."""

import argparse
from pathlib import Path
from typing import Any

from armada.extras import require_extra
from armada_learn.learners.settings import ALGORITHMS
from armada_ros.cli.common import Report, positive_int
from armada_ros.cli.train import add_training, default_folder, env_id_of


def configure(parser: argparse.ArgumentParser) -> None:
    add_training(parser)
    parser.add_argument(
        "--algos", type=_algos, required=True, metavar="A,B", help=f"of {', '.join(ALGORITHMS)}"
    )
    parser.add_argument("--seeds", type=positive_int, default=3, help="how many (default: 3)")
    parser.add_argument("--ray", metavar="ADDRESS", help="a Ray cluster (default: local processes)")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="for the runs and the table; run again to resume (default: runs/TASK-compare)",
    )
    parser.set_defaults(run=_compare)


def _algos(text: str) -> list[str]:
    names = list(dict.fromkeys(text.replace(",", " ").split()))
    if not names or set(names) - set(ALGORITHMS):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of {', '.join(ALGORITHMS)}")
    return names


def _compare(args: argparse.Namespace) -> Report:
    require_extra("learn")
    from armada_learn.learners.compare import results_of, summary
    from armada_learn.learners.run import Run

    env_id, folder = env_id_of(args.task), args.out or default_folder(args.task, "compare")
    runs = [
        Run(env_id, folder / f"{algo}-{seed}", algo, args.steps, seed, dict(args.set), args.config)
        for seed in range(args.seeds)
        for algo in args.algos
    ]
    results = results_of(runs, args.ray)
    steps, episodes, rows = results[0]["steps"], results[0]["episodes"], summary(results)
    names = list(dict.fromkeys(name for row in rows.values() for name in row))
    lines = [["algo", *names], ["---"] * (1 + len(names))]
    lines += [[algo, *(_cell(row.get(name)) for name in names)] for algo, row in rows.items()]
    spread = (
        f"Mean ± standard deviation over {args.seeds} seeds." if args.seeds > 1 else "One seed."
    )
    text = (
        f"{args.task}, simulated: final policies after {steps:,} steps, on {episodes} held-out "
        f"episodes. {spread}\n\n"
    ) + "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    (folder / "table.md").write_text(text + "\n", encoding="utf-8")
    return Report({"task": args.task, "steps": steps, "episodes": episodes, "algos": rows}, text)


def _cell(figure: dict[str, Any] | None) -> str:
    if figure is None:
        return ""
    spread = "" if figure["deviation"] is None else f" ± {figure['deviation']:.2g}"
    return f"{figure['mean']:.3g}{spread}"
