import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from armada.documents import load_document
from armada.evaluation.episodes import Evaluator
from armada.policy.actor import Actor, JointReading
from armada.policy.folder import Policy, find_policy
from armada.policy.manifest import PAPER_PRESET, Contract
from armada.robot.config import load_config
from armada.tasks.cube import BUMP_HEIGHT_M, CUBE_TASKS, crosses_bump
from armada_learn.cube_reward import climb
from armada_learn.curriculum import Ladder
from armada_learn.faces import batched_cube_env

CONFIG = load_config()


def first_outcomes(env, act):
    observations, _ = env.reset(seed=1)
    outcomes = np.full(env.num_envs, np.nan)
    while np.isnan(outcomes).any():
        observations, *_, info = env.step(np.array([act(row) for row in observations]))
        if "final_info" in info:
            ended = info["_final_info"] & np.isnan(outcomes)
            outcomes[ended] = info["final_info"]["is_success"][ended]
    return outcomes


@pytest.mark.parametrize("task", ["push", "bump"])
def test_the_shipped_policy_succeeds_where_doing_nothing_fails(task):
    env = batched_cube_env(task, 12)
    assert first_outcomes(env, Policy(find_policy(task)).infer).mean() > 0.7
    assert not first_outcomes(env, lambda _: np.zeros(18)).any()


@pytest.mark.parametrize("task", ["push", "bump"])
def test_the_environment_and_the_stack_observe_one_state_alike(task):
    """The state is one from the middle of an episode through the whole stack."""
    evaluator, seen = Evaluator(Policy(find_policy(task)), CONFIG, "contact"), []
    act = Actor.act

    def spy(actor, senses):
        command = act(actor, senses)
        seen.append((senses, actor.observation.copy()))
        if len(seen) == 15:
            evaluator.runner.time_limit_s = 0
        return command

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Actor, "act", spy)
        evaluator.run(3)
    senses, wanted = seen[-1]
    env = batched_cube_env(task, 400)
    env.reset()
    joints = JointReading(senses.position_rad, senses.velocity_rad_s, 0)
    observations = env.place(joints, senses.base_from_cube, senses.base_from_goal)
    remembered = [label.startswith("previous_action") for label in env.contract.observer().labels]
    assert np.abs(senses.velocity_rad_s).max() > 0.2
    # The median takes out the environment's sensor noise.
    difference = np.median(observations, axis=0) - wanted
    assert np.abs(difference[np.logical_not(remembered)]).max() < 0.015


def test_a_quarter_of_bump_episodes_must_cross_and_half_start_on_it():
    starts, goals = CUBE_TASKS["bump"].draw_episodes(CONFIG.table, np.random.default_rng(0), 4000)
    assert crosses_bump(starts, goals).mean() == pytest.approx(0.25, abs=0.02)
    assert np.isclose(starts[:, 2, 3], 0.575).mean() == pytest.approx(0.5, abs=0.02)
    assert goals[:, 2, 3] == pytest.approx(0.5515)
    assert np.abs(goals[:, 1, 3] - 0.15).min() >= 0.124


def test_each_cube_rests_on_a_table_of_its_own_height():
    env = batched_cube_env("bump", 24)
    env.reset(seed=0)
    start = env.truth
    for _ in range(4):
        env.step(np.zeros((24, 18)))
    beside = np.abs(start.base_from_cube[:, 1, 3] - 0.15) > 0.1
    heights_m = env.truth.base_from_cube[beside, 2, 3]
    assert heights_m == pytest.approx(start.base_from_goal[beside, 2, 3], abs=0.0005)
    assert 0.01 < np.ptp(heights_m) < 0.02
    crossing = crosses_bump(start.base_from_cube, start.base_from_goal)
    assert climb(start, BUMP_HEIGHT_M) == pytest.approx(1.0 * ~crossing)


def test_the_gymnasium_faces():
    check_env(gymnasium.make("armada_learn:armada/Bump-v0").unwrapped, skip_render_check=True)
    batch = gymnasium.make_vec("armada_learn:armada/Bump-v0", 3, preset="paper")
    assert batch.contract == load_document(PAPER_PRESET, Contract)
    batch.reset(seed=0)
    assert batch.step(batch.action_space.sample())[0].shape == (3, 69)


def test_a_ladder_rises_only_on_mastery_and_ends():
    ladder = Ladder([3, 2], pass_rate=0.6)
    assert not ladder.record(np.arange(600) % 2 == 0)
    assert not ladder.record(np.ones(599, bool))
    assert ladder.record(np.ones(1, bool)) and ladder.value == 2
    assert not ladder.record(np.ones(600, bool)) and ladder.value == 2
