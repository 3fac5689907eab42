import gymnasium
import numpy as np
import pytest

from armada.errors import ConfigError
from armada.robot.config import load_config
from armada.robot.model import ArmModel
from armada.robot.stations import ITEM
from armada.sim.props.puck import TOUCHING_M, Puck
from armada.skills.steering import ItemChain
from armada.tasks.held import HELD_TASKS


def play(name, choose, count=16, **options):
    """Each row's first episode: its last figures, and its return."""
    env = gymnasium.make_vec(f"armada_learn:armada/{name}-v0", count, **options)
    (seen, _), is_running, step = env.reset(seed=0), np.ones(count, bool), 0
    ending = {"return": np.zeros(count)}
    while is_running.any():
        actions = np.broadcast_to(choose(env, seen, step), env.action_space.shape)
        seen, rewards, terminated, truncated, info = env.step(actions)
        ending["return"] += rewards * is_running
        ended = is_running & (terminated | truncated)
        for key, values in info.get("final_info", {}).items():
            ending.setdefault(key, np.zeros_like(values))[ended] = values[ended]
        is_running, step = is_running & ~ended, step + 1
    return ending


@pytest.mark.parametrize("task", HELD_TASKS)
def test_the_items_chain_agrees_with_mujoco_and_with_finite_differences(task):
    config = HELD_TASKS[task].staged(load_config(arms="right"))
    chain, model = ItemChain(config), ArmModel(config)
    position_rad = np.random.default_rng(0).uniform(-1, 1, 6)
    point_m, up, jacobian = chain.locate(position_rad + 1e-7 * np.eye(7, 6, -1))
    model.locate(position_rad)
    item_m = model.base_from_tool[0] @ [*model.mujoco.body(ITEM).pos, 1]
    assert point_m[0] == pytest.approx(item_m[:3])
    moved = np.hstack([point_m, up])
    assert jacobian[0] == pytest.approx((moved[1:] - moved[0]).T / 1e-7, abs=1e-5)


def test_spilling_on_purpose_earns_less_than_doing_nothing():
    calm = play("Cup", lambda *_: 0)
    wild = play("Cup", lambda env, seen, step: (-1) ** (step // 3))
    assert wild["overflowed"].all() and calm["is_success"].mean() > 0.6
    assert wild["return"].max() < np.median(calm["return"]) and wild["return"].mean() < 0


def test_a_weak_grip_drops_the_cup_and_the_skills_does_not(monkeypatch):
    assert not play("Cup", lambda *_: 0)["dropped"].any()
    monkeypatch.setattr("armada.skills.carry._GRIP_MARGIN", 0.25)
    assert play("Cup", lambda *_: 0)["dropped"].all()


def test_the_tutorials_reward_pays_for_arriving_even_with_the_water_spilt():
    wild = play(
        "CupVariable", lambda env, seen, step: (step < 12) * (-1) ** (step // 3), preset="tutorial"
    )
    assert wild["overflowed"].mean() > 0.5 and wild["return"].min() > 100
    with pytest.raises(ConfigError, match="corrected or tutorial"):
        play("Cup", None, preset="other")


def towards(seen, point_m, tilt_rad):
    up_y = seen["observation"][:, 4]
    error = np.column_stack([point_m - seen["measured_goal"][:, :3], tilt_rad - np.arcsin(up_y)])
    return error * [50, 30, 20, 3]


def test_going_straight_to_the_goal_scoops_nothing():
    ending = play("Scoop", lambda env, seen, step: towards(seen, seen["desired_goal"][:, :3], 0))
    assert ending["position_error_m"].max() < 0.01 and not ending["amount"].any()


def test_dipping_lifting_and_tilting_by_script_comes_within_5_percent():
    def script(env, seen, step):
        goal = seen["desired_goal"]
        if step < 18:
            return towards(seen, np.array([0.41, -0.1, 0.55]), 0)
        sines = np.linspace(0.6, 0, 50)
        kept = (1 - sines) ** 2 * (2 + sines) / 2
        tilt_rad = np.arcsin(np.interp(goal[:, 3] - 0.04, kept, sines))
        return towards(seen, goal[:, :3], tilt_rad * (step > 24))

    assert play("Scoop", script)["amount_error"].mean() < 0.05


def test_the_scoops_reward_is_the_amount_error_at_the_goal_and_minus_one_elsewhere():
    reward = gymnasium.make_vec("armada_learn:armada/Scoop-v0", 1).compute_reward
    goal = np.array([0.4, -0.1, 0.7, 0.6])
    achieved = goal + np.array([[0, 0, 0, 0], [0.02, 0, 0.02, -0.25], [0, 0.031, 0, 0]])
    assert reward(achieved, goal, {}) == pytest.approx([0, -0.25, -1])


def test_random_strokes_touch_the_puck_but_seldom_score():
    rng = np.random.default_rng(0)
    ending = play("Puck", lambda env, *_: rng.uniform(-1, 1, env.action_space.shape), 300)
    assert ending["struck"].mean() > 0.2 and ending["is_success"].mean() < 0.1


@pytest.mark.parametrize("step_s", [0.005, 0.01])
def test_a_glancing_stroke_sends_the_puck_along_the_line_of_centres(step_s):
    puck, up, mallet_m = Puck(1, step_s), np.array([[0, 0, 1.0]]), np.array([[0.36, -0.2, 0.53]])
    puck.restock(np.ones(1, bool), np.random.default_rng(0), mallet_m, up)
    puck.puck_m[:], puck.sliding_m_s2[:] = (0.36 + TOUCHING_M / 2, -0.1), 0
    while not puck.outcome()["struck"][0]:
        force_n = puck.step(puck.point_m + np.array([0, 0.5 * step_s, 0]), up, None)
    normal = np.array([0.5, np.sqrt(0.75)])
    expected_m_s = (1 + puck.mallet_bounce[0]) * 0.5 * normal[1] * normal
    assert puck.puck_m_s[0] == pytest.approx(expected_m_s, abs=0.005)
    assert force_n[0, :2] @ normal < 0
