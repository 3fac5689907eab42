"""The shipped policy through cameras, tracker, gate and CAN frames."""

import numpy as np
import pytest

from armada.errors import RefusedError
from armada.evaluation.episodes import Evaluator
from armada.geometry import pose_error
from armada.policy.folder import Policy, find_policy
from armada.policy.runner import Phase
from armada.robot.config import load_config
from armada.tasks.cube import CUBE_TASKS, on_table

CONFIG = load_config()


@pytest.fixture
def evaluator():
    return Evaluator(Policy(find_policy("push")), CONFIG, "contact")


def test_goals_begin_at_least_six_centimetres_away():
    starts, goals = CUBE_TASKS["push"].draw_episodes(CONFIG.table, np.random.default_rng(0), 500)
    assert pose_error(starts, goals)[0].min() >= 0.06


def test_a_goal_off_the_trained_patch_is_refused():
    with pytest.raises(RefusedError, match=r"goal is at \(0.45, 0.10"):
        CUBE_TASKS["push"].check_goal(
            CONFIG.table, on_table(CONFIG.table, np.array([0.45, 0.1, 0]))
        )


def test_the_shipped_policy_succeeds_and_a_seed_repeats(evaluator):
    episodes = [evaluator.run(seed) for seed in (5000, 5001, 5002, 5000)]
    assert all(episode.success for episode in episodes)
    assert episodes[0] == episodes[-1]


@pytest.mark.parametrize("fault", ["frozen-camera", "late-camera"])
def test_the_arm_holds_within_200_ms_of_a_camera_fault(evaluator, fault):
    stack, injected_s, commanded_s = evaluator.stack, [], []

    def watch():
        now_s = stack.clock.now_s()
        if evaluator.runner.steps == 4 and not injected_s:
            injected_s.append(now_s)
            stack.hardware.inject(fault, duration_s=60)
        # The policy's gains are softer than the hold's.
        if stack.servo.status["request"][2, 0] < CONFIG.hold_gains.stiffness[0]:
            commanded_s.append(now_s)
        if injected_s and now_s > injected_s[0] + 1 and evaluator.runner.phase == Phase.ACTING:
            assert np.abs(stack.hardware.world.velocity_rad_s).max() < 0.05
            evaluator.runner.abandon(evaluator.runner.reason)

    stack.hardware.world.on_step = watch
    assert "not in view" in evaluator.run(5000).reason
    assert 0 < commanded_s[-1] - injected_s[0] <= 0.2
