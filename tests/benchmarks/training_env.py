"""The bump policy's success in its environment, whose speed is set beside bare `mujoco.rollout`."""

import time

import numpy as np

from armada.policy.folder import Policy, find_policy
from armada_learn.faces import batched_cube_env

ROWS, STEPS = 1024, 200


def measure(steps):
    """Steps a core-second, ours and bare; each row's success; and which had to cross."""
    env, policy = batched_cube_env("bump", ROWS), Policy(find_policy("bump"))
    observations, _ = env.reset(seed=0)
    rollout, calls = env._arm._rollout, []
    bare = rollout.rollout
    rollout.rollout = lambda *arguments: calls.append(arguments) or bare(*arguments)
    ours_s = bare_s = 0.0
    outcomes, crossing = np.full(ROWS, np.nan), np.zeros(ROWS, bool)
    for _ in range(steps):
        actions = np.array([policy.infer(row) for row in observations])
        started_s = time.process_time()
        observations, *_, info = env.step(actions)
        between_s = time.process_time()
        bare(*calls.pop())
        ours_s, bare_s = ours_s + between_s - started_s, bare_s + time.process_time() - between_s
        if "final_info" in info:
            first = info["_final_info"] & np.isnan(outcomes)
            outcomes[first] = info["final_info"]["is_success"][first]
            crossing[first] = info["final_info"]["must_cross"][first]
    return ROWS * steps / ours_s, ROWS * steps / bare_s, outcomes, crossing


def main():
    ours, bare, outcomes, crossing = measure(STEPS)
    print(
        f"{outcomes.mean():.1%} of {ROWS} episodes succeeded, and {outcomes[crossing].mean():.1%} "
        f"of the {crossing.sum()} that had to cross."
    )
    print(
        f"{ours:.0f} steps a core-second, against {bare:.0f} for bare rollout: {ours / bare:.0%}."
    )


if __name__ == "__main__":
    main()
