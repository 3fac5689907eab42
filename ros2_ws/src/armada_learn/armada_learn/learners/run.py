"""One run from its description to its results: train, export, and score on held-out episodes."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from armada.arrays import Floats
from armada.errors import ConfigError
from armada_learn.learners.contrastive import Contrastive
from armada_learn.learners.environment import Environment, finite_means
from armada_learn.learners.export import export_actor
from armada_learn.learners.representation import write_representation
from armada_learn.learners.settings import ALGORITHMS, Settings
from armada_learn.learners.trainer import FORMAT_VERSION, Trainer

SCORE_FILE = "score.json"
_HELD_OUT_SEED, _SCORED_AT_ONCE = 2**31, 25
_STEPS = 300_000
_LONGEST_SCORED_EPISODE = 10_000


@dataclass(frozen=True)
class Run:
    """Where `algo` or `steps` is None, the environment's default serves."""

    env_id: str
    folder: Path
    algo: str | None = None
    steps: int | None = None
    seed: int = 0
    overrides: Mapping[str, Any] = field(default_factory=dict)
    config: Path | None = None


def resolve(run: Run) -> tuple[str, int, Settings]:
    """The algorithm, the number of steps and the settings."""
    env = Environment(run.env_id, 1, run.seed, True, run.config)
    defaults = dict(env.offered("training_defaults") or {})
    algo, steps = defaults.pop("algo", None), defaults.pop("steps", _STEPS)
    algo = run.algo or algo or ("sac-her" if env.has_goals else "sac")
    if algo not in ALGORITHMS:
        raise ConfigError(f"{algo!r} cannot train {run.env_id}. Use {', '.join(ALGORITHMS)}.")
    try:
        return algo, run.steps or steps, Settings(**defaults | dict(run.overrides))
    except ValidationError as error:
        problem = error.errors()[0]
        name = problem["loc"][0]
        raise ConfigError(
            f"There is no setting {name}. Use {', '.join(Settings.model_fields)}."
            if problem["type"] == "extra_forbidden"
            else f"The setting {name} is {problem['input']!r}. {problem['msg']}."
        ) from None


def carry_out(run: Run) -> dict[str, Any]:
    """Returns what it writes to `SCORE_FILE`."""
    algo, steps, settings = resolve(run)
    env = Environment(run.env_id, settings.num_envs, run.seed, True, run.config)
    trainer = Trainer(env, algo, settings, run.seed, run.folder)
    trainer.train(steps)
    learner = trainer.learner
    export_actor(learner.actor, env, run.folder)
    if isinstance(learner, Contrastive) and trainer.contacts and trainer.replay.count:
        write_representation(run.folder / "representation.html", learner, trainer.replay)
    policy = partial(learner.actor.act, explore=False)
    result = {
        "format_version": FORMAT_VERSION,
        "task": run.env_id,
        "algo": algo,
        "seed": run.seed,
        "steps": trainer.steps,
        "core_minutes": round(trainer.cpu_s / 60, 2),
        "episodes": settings.eval_episodes,
        "score": score(policy, run.env_id, settings.eval_episodes, run.config),
        "settings": settings.model_dump(),
    }
    write_result(run.folder, result)
    return result


def write_result(folder: Path, result: Mapping[str, Any]) -> None:
    (folder / SCORE_FILE).write_text(json.dumps(result, indent=2) + "\n")


def score(
    policy: Callable[[Floats], Floats], env_id: str, episodes: int, config: Path | None = None
) -> dict[str, float]:
    """Mean final figures. Only each row's first episode counts, so short ones are not favoured."""
    env = Environment(env_id, min(episodes, _SCORED_AT_ONCE), _HELD_OUT_SEED, False, config)
    endings = defaultdict[str, list[float]](list)
    for first in range(0, episodes, env.num_envs):
        states, returns = env.reset(_HELD_OUT_SEED + first), np.zeros(env.num_envs)
        is_running = first + np.arange(env.num_envs) < episodes
        for age in range(1, _LONGEST_SCORED_EPISODE + 1):
            step = env.step(policy(states))
            states, returns = step.states, returns + step.rewards
            if (ended := is_running & (step.done | (age == _LONGEST_SCORED_EPISODE))).any():
                for name, values in ({"return": returns} | step.info).items():
                    endings[name].extend(values[ended].tolist())
            if not (is_running := is_running & ~ended).any():
                break
    return finite_means(endings)
