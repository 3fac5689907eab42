"""`make bench`: each figure beside its baseline, on simulated hardware. Writes bench.json.

It takes about an hour on an otherwise idle machine, and needs SCHED_FIFO permission and `cc`.
"""

import argparse
import json
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
os.environ["OMP_NUM_THREADS"] = "1"

from benchmarks.table import endurance_rows, latency_rows, library_rows, period_rows
from benchmarks.table.row import Row

GROUPS = {
    "period": period_rows.period_rows,
    "endurance": endurance_rows.endurance_rows,
    "bus": library_rows.bus_rows,
    "latency": latency_rows.latency_rows,
    "tracking": library_rows.tracking_rows,
    "policy": library_rows.policy_rows,
    "planner": library_rows.planner_rows,
    "environment": library_rows.environment_rows,
}


def rows_of(group, share):
    """A slow machine can fault the simulated robot, which must not cost the other rows."""
    try:
        yield from GROUPS[group](share)
    except AssertionError as error:
        yield Row(f"The rest of {group}: {error}", None, None, "", "runs to its end", False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--share", type=float, default=1.0, help="of the usual durations")
    parser.add_argument("--out", type=Path, default=Path("bench.json"))
    args, rows = parser.parse_args(), []
    for group in args.only:
        print(f"Measuring {group}...", flush=True)
        for row in rows_of(group, args.share):
            rows.append(row)
            args.out.write_text(json.dumps([row._asdict() for row in rows], indent=2) + "\n")
    print("\n| Simulated | Ours | Baseline | Unit | Target | Met |\n|---|---|---|---|---|---|")
    for name, ours, baseline, unit, target, is_met in rows:
        figures = (
            "" if value is None else f"{float(f'{value:.3g}'):g}" for value in (ours, baseline)
        )
        print(f"| {' | '.join([name, *figures, unit, target, 'yes' if is_met else 'NO'])} |")


if __name__ == "__main__":
    main()
