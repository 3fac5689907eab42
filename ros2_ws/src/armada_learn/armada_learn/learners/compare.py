"""Several algorithms and seeds at one budget, wherever the runs take place."""

import json
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from armada.errors import ConfigError
from armada.parallel import map_jobs
from armada_learn.learners.run import SCORE_FILE, Run, carry_out, resolve, write_result
from armada_learn.run_folder import make_folder

Result = Mapping[str, Any]


def results_of(runs: Sequence[Run], ray_address: str | None = None) -> list[Result]:
    """Finished runs are read from their folders, and unfinished ones resume."""
    known = [_finished(run) for run in runs]
    # A cluster's workers have another working directory.
    missing = [
        replace(run, folder=run.folder.resolve(), config=run.config and run.config.resolve())
        for run, result in zip(runs, known, strict=True)
        if not result
    ]
    fresh = []
    for run, result in zip(missing, map_jobs(carry_out, missing, ray_address), strict=True):
        make_folder(run.folder)  # A cluster need not share this disk.
        write_result(run.folder, result)
        fresh.append(result)
    return [result or fresh.pop(0) for result in known]


def summary(results: Sequence[Result]) -> dict[str, dict[str, dict[str, Any]]]:
    """For each algorithm and figure: each seed's value, their mean and their sample deviation."""
    values: dict[str, dict[str, list[float]]] = {}
    for result in results:
        figures = result["score"] | {"core_minutes": result["core_minutes"]}
        for name, value in figures.items():
            values.setdefault(result["algo"], {}).setdefault(name, []).append(value)
    return {
        algo: {
            name: {
                "mean": statistics.fmean(seeds),
                "deviation": statistics.stdev(seeds) if len(seeds) > 1 else None,
                "seeds": seeds,
            }
            for name, seeds in figures.items()
        }
        for algo, figures in values.items()
    }


def _finished(run: Run) -> Result | None:
    algo, steps, settings = resolve(run)
    wanted = {"task": run.env_id, "algo": algo, "seed": run.seed, "settings": settings.model_dump()}
    try:
        result = json.loads((run.folder / SCORE_FILE).read_text())
        found, excess = {key: result[key] for key in wanted}, result["steps"] - steps
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if found != wanted or excess >= settings.num_envs:
        raise ConfigError(
            f"{run.folder} holds a run with another task, other settings or more steps, which "
            "would spoil the comparison. Give another --out."
        )
    return result if excess >= 0 else None
