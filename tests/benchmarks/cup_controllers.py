"""The five cup controllers on identical episodes through the whole simulated stack.

With --tune, it first searches the three plain controllers' parameters and rewrites their folders.
"""

import argparse
import functools
import json
import os
import pickle
from pathlib import Path

import numpy as np
from scipy.optimize import NonlinearConstraint, minimize
from scipy.special import expit

from armada.documents import save_document
from armada.evaluation.station_episodes import StationEvaluator, summarise
from armada.parallel import map_jobs
from armada.policy.action import CarrySpec
from armada.policy.folder import MANIFEST_FILE, Policy
from armada.policy.manifest import Manifest
from armada.robot.config import load_config
from armada.tasks.held import CUP_DEADLINE_S
from armada_learn.cup_env import CupEnv
from armada_learn.held_contracts import cup_contract

POLICIES = Path(__file__).parents[2] / "policies"
# Each parameter's first guess, least and most. Stiffnesses are searched as powers of ten.
SHARED = {
    "duration_s": (1.1, 1.0, 1.2),
    "x": (2, 1, 2.6),
    "y": (2, 1, 2.6),
    "z": (2, 1, 2.6),
    "ratio": (1, 0.3, 1.5),
    "wrist": (4, 0.5, 5),
}
PLAIN = {
    "cup-fixed": SHARED,
    "cup-shaped": SHARED | {"shaping_hz": (3.7, 3, 5)},
    "cup-leaning": SHARED | {"lean": (0.9, 0.4, 1.3)},
}
LEARNED = ("cup-variable", "cup")
TRIALS, TUNING_EPISODES = 80, 192
LATEST_S = CUP_DEADLINE_S - 0.01  # Through the whole stack the cup arrives a tick later.


def contract_of(name, values):
    given = dict(zip(PLAIN[name], np.round(values, 3).tolist(), strict=True))
    stiffness = [round(10 ** given.pop(axis)) for axis in "xyz"]
    ratio, wrist = given.pop("ratio"), given.pop("wrist")
    return cup_contract(
        CarrySpec(stiffness_n_m=stiffness, damping_ratio=[ratio] * 3, **given), wrist
    )


@functools.cache
def trial(name, values):
    """On one set of training episodes: the smoothed share that overflow, and a late arrival."""
    # Under this preset a spill does not end an episode.
    env = CupEnv(contract_of(name, values), TUNING_EPISODES, preset="tutorial")
    env.reset(seed=0)
    for _ in range(round(env.task.episode_s * env.contract.rate_hz) - 1):
        env.step(np.zeros(env.action_space.shape))
    times_s = env.prop.outcome()["travel_time_s"]
    return expit((env.prop.peak_rise_share - 1) / 0.07).mean(), times_s.mean() + 2.5 * times_s.std()


def tune(name):
    first, least, most = np.array(list(PLAIN[name].values())).T

    def values(shares):
        return tuple(least + shares * (most - least))

    best = minimize(
        lambda shares: trial(name, values(shares))[0],
        (first - least) / (most - least),
        method="COBYQA",
        bounds=[(0, 1)] * len(first),
        constraints=NonlinearConstraint(lambda s: trial(name, values(s))[1], 0, LATEST_S),
        options={"maxfev": TRIALS, "initial_tr_radius": 0.2},
    )
    manifest = Manifest(**dict(contract_of(name, values(best.x))), format_version=1)
    save_document(POLICIES / name / MANIFEST_FILE, manifest)
    return f"{name}: risk {best.fun:.3f} after {best.nfev} trials"


@functools.cache
def evaluator_and_policies(names):
    policies = [Policy(POLICIES / name) for name in names]
    evaluator = StationEvaluator(policies[0], load_config(), "contact")
    return evaluator, [evaluator.runner_of(policy) for policy in policies]


def episodes(names, seed):
    """All share the way to the start pose, which is most of an episode's cost, by forking there."""
    evaluator, runners = evaluator_and_policies(names)
    evaluator.approach(seed)
    results = []
    for runner in runners:
        reader, writer = os.pipe()
        if not (child := os.fork()):
            try:
                evaluator.runner = runner
                os.write(writer, pickle.dumps(evaluator.play(seed)))
            finally:
                os._exit(0)
        os.close(writer)
        with os.fdopen(reader, "rb") as pipe:
            results.append(pickle.load(pipe))
        os.waitpid(child, 0)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*PLAIN, *LEARNED])
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.tune:
        print(*map_jobs(tune, [name for name in args.names if name in PLAIN]), sep="\n")
    seeds = range(args.seed, args.seed + args.episodes)
    results = map_jobs(functools.partial(episodes, tuple(args.names)), seeds)
    for name, own in zip(args.names, zip(*results, strict=True), strict=False):
        print(name, json.dumps(summarise(own)))


if __name__ == "__main__":
    main()
