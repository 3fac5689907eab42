"""The learners' sampling and gradients, against closed forms and autograd."""

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs the learn extra: make setup-learn")

import torch

from armada_learn.learners import goats
from armada_learn.learners.actor import Actor
from armada_learn.learners.contrastive import (
    Contacts,
    Contrastive,
    energies,
    info_nce,
    info_nce_gradients,
)
from armada_learn.learners.environment import Environment
from armada_learn.learners.features import Features
from armada_learn.learners.mlp import DEVICE, Mlp
from armada_learn.learners.replay import Replay, Transitions
from armada_learn.learners.sac import hindsight_batch, n_step_batch
from armada_learn.learners.settings import GoalFactor, Settings
from learn import tiny_tasks  # noqa: F401

DISTANCES_M = np.array([0.5, 0.3, 0.1, 0.1, 0.4])
POSITION = GoalFactor(slice(0, 1), [-1.0], [-0.8], [0.2], [0.8])
AMOUNT = GoalFactor(slice(1, 2), 1.0, 1.0, 0.6, 0.8)


@pytest.fixture
def rng():
    torch.manual_seed(0)
    return np.random.default_rng(0)


@pytest.fixture
def env():
    return Environment("armada/TinyReach-v0", 4, 0, True)


def replay_of(env, rng, paths, weights=None, capacity=2000, terminates=False):
    """Each path lists the goals that an episode achieves, from its first state to its last."""
    layout = env.layout
    replay = Replay(layout, capacity, 1, 0.9, rng)
    for path in paths:
        states = np.zeros((len(path), 1, layout.size))
        states[:, 0, layout.achieved], states[:, 0, layout.desired] = path, -5
        for age in range(len(path) - 1):
            done, weight = age == len(path) - 2, 1 if weights is None else weights[age]
            rest = [-1], [done and terminates], [0], [weight]
            step = Transitions(states[age], np.zeros((1, 2)), states[age + 1], *rest)
            replay.add(step, np.array([done]))
    return replay


def numbered(lengths):
    return [[(number, age) for age in range(size + 1)] for number, size in enumerate(lengths)]


def reference(mlp, inputs, layer_norm):
    layers = [[each.clone().requires_grad_() for each in layer] for layer in mlp.layers]
    value = inputs
    for weight, bias in layers[:-1]:
        value = value @ weight.mT + bias
        value = (torch.layer_norm(value, value.shape[2:]) if layer_norm else value).relu()
    return value @ layers[-1][0].mT + layers[-1][1], [each for layer in layers for each in layer]


def flat(tensors):
    return torch.cat([each.detach().ravel() for each in tensors])


@pytest.mark.parametrize("layer_norm", [False, True])
def test_the_backward_pass_and_adam_match_torchs(rng, layer_norm):
    mlp = Mlp([5, 16, 16, 3], 2, layer_norm, torch.float32)
    inputs = torch.randn(32, 5, device=DEVICE, requires_grad=True)
    outputs, parameters = reference(mlp, inputs, layer_norm)
    (outputs.square().sum() / 2).backward()
    own = mlp(inputs.detach())
    torch.testing.assert_close(own, outputs)
    torch.testing.assert_close(mlp.input_gradient(own), inputs.grad)
    mlp.descend(own, 0.01)
    torch.testing.assert_close(mlp.state_dict()["adam"][0], flat(0.1 * p.grad for p in parameters))
    torch.optim.Adam(parameters, 0.01).step()
    torch.testing.assert_close(mlp.weights, flat(parameters), rtol=0, atol=1e-4)


def test_bfloat16_gradients_point_the_same_way(rng):
    exact, rough = (Mlp([5, 32, 32, 1], 2, True, each) for each in (torch.float32, torch.bfloat16))
    rough.follow(exact, 1)
    inputs = torch.randn(64, 5, device=DEVICE)
    for mlp in (exact, rough):
        mlp.descend(mlp(inputs) - inputs[:, :1], 0.01)
    gradients = [mlp.state_dict()["adam"][0] for mlp in (exact, rough)]
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99


def test_the_actors_density_and_gradient_match_torchs(env, rng):
    features = Features(env.layout, 10)
    actor = Actor(features, 2, Settings(bfloat16=False, initial_temperature=0.3))
    seen = torch.randn(64, features.actor_size, device=DEVICE)
    outputs, parameters = reference(actor.network, seen, False)
    actions, log_density = actor.sample(seen)
    mean, spread = outputs[0, :, :2], (3 * (outputs[0, :, 2:] + 0.55).tanh() - 2).exp()
    drawn = mean + spread * ((actions.atanh() - mean) / spread).detach()
    density = torch.distributions.Normal(mean, spread).log_prob(drawn)
    density = (density - (1 - drawn.tanh() ** 2).log()).sum(1)
    torch.testing.assert_close(log_density, density, rtol=0, atol=1e-3)
    (0.3 * density - (drawn.tanh() ** 3).sum(1)).mean().backward()
    actor.improve(3 * actions**2, 0.01)
    expected = flat(0.1 * each.grad for each in parameters)
    torch.testing.assert_close(actor.state_dict()["adam"][0], expected)
    assert actor.temperature < 0.3  # An untrained actor has entropy to spare.


@pytest.mark.parametrize("energy", ["distance", "dot"])
def test_the_contrastive_gradients_match_autograd(rng, energy):
    anchors, goals = (torch.randn(16, 4, requires_grad=True) for _ in range(2))
    logits = anchors @ goals.T if energy == "dot" else -torch.cdist(anchors, goals)
    loss = torch.nn.functional.cross_entropy(logits, torch.arange(16))
    (loss + 0.1 * logits.logsumexp(1).square().mean()).backward()
    with torch.no_grad():
        settings, own = (
            Settings(energy=energy, logsumexp_penalty=0.1),
            energies(anchors, goals, energy),
        )
        gradients = info_nce_gradients(anchors, goals, own, settings)
    assert info_nce(own) == pytest.approx(loss.item(), abs=1e-4)
    torch.testing.assert_close(gradients, (anchors.grad, goals.grad))


def test_equal_logits_cost_the_logarithm_of_the_batch():
    assert info_nce(torch.full((128, 128), 3.0)) == pytest.approx(np.log(128))


def test_the_actor_sees_neither_the_true_goal_nor_the_truth(env, rng):
    actor = Actor(Features(env.layout, 10), 2, Settings())
    altered = env.states.copy()
    altered[:, env.layout.achieved.start :] += 1
    assert np.array_equal(actor.act(env.states, False), actor.act(altered, False))
    altered[:, env.layout.measured] += 1
    assert not np.allclose(actor.act(env.states, False), actor.act(altered, False))


@pytest.mark.parametrize("terminates", [False, True])
def test_n_step_returns_stop_at_the_episodes_end(env, rng, terminates):
    replay = replay_of(env, rng, numbered([5, 5, 5]), terminates=terminates)
    batch = n_step_batch(replay, 200, Settings(n_step=3, discount=0.9))
    start, end = (each[:, env.layout.achieved] for each in (batch.states, batch.reached))
    steps = np.minimum(3, 5 - start[:, 1])
    assert np.array_equal(end - start, np.column_stack([0 * steps, steps]))
    assert batch.returns == pytest.approx(-(1 - 0.9**steps) / 0.1, abs=1e-5)
    assert batch.carried == pytest.approx(0.9**steps * ~(terminates & (end[:, 1] == 5)))


def test_relabelling_takes_a_later_goal_of_the_same_episode_and_its_reward(env, rng):
    replay = replay_of(env, rng, numbered(rng.integers(1, 30, 20)), capacity=100)
    batch = hindsight_batch(replay, 5000, Settings(), env, rng)
    goals, achieved = batch.states[:, env.layout.desired], batch.reached[:, env.layout.achieved]
    is_relabelled, is_next = goals[:, 0] >= 0, (goals == achieved).all(1)
    assert is_relabelled.mean() == pytest.approx(0.8, abs=0.02)
    assert np.array_equal(goals, batch.reached[:, env.layout.desired])
    assert np.array_equal(goals[is_relabelled, 0], achieved[is_relabelled, 0])
    assert (goals[is_relabelled, 1] >= achieved[is_relabelled, 1]).all()
    assert is_next.any()
    assert np.array_equal(batch.returns, is_next - 1.0)


def test_failing_early_is_no_way_out_of_the_penalties(env, rng):
    replay = replay_of(env, rng, numbered([1]), terminates=True)
    batch = hindsight_batch(replay, 10, Settings(relabel_share=0, discount=0.9), env, rng)
    assert batch.returns == pytest.approx(-10, abs=1e-4)
    assert not batch.carried.any()


@pytest.mark.parametrize("progress", [0, 0.3, 1])
def test_interpolated_goals_are_uniform_on_the_interpolated_box(rng, progress):
    goals = goats.interpolated(POSITION, rng.uniform(0.2, 0.8, (20_000, 1)), progress, rng)
    low, high = -1 + 1.2 * progress, -0.8 + 1.6 * progress
    assert np.quantile(goals, np.linspace(0, 1, 5)) == pytest.approx(
        np.linspace(low, high, 5), abs=0.01
    )


def test_discrete_amounts_slide_or_mix(rng):
    desired = rng.choice([0.6, 0.7, 0.8], (5000, 1))
    assert goats.interpolated(AMOUNT, desired, 0.5, rng) == pytest.approx(0.5 + desired / 2)
    mixture = goats.mixed(AMOUNT, desired, 0.3, rng)
    assert ((mixture == 1) | (mixture == desired)).all()
    assert (mixture == desired).mean() == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize(
    ("sampling", "low", "high"),
    [
        ("adaptive", (-1, 1), (-0.8, 1)),
        ("partial", (-1, 0.6), (-0.8, 0.8)),
        ("universal", (-1, 0.6), (0.8, 1)),
    ],
)
def test_each_sampling_begins_with_its_own_goals(env, rng, sampling, low, high):
    env.batch.goal_factors = {"position": POSITION, "amount": AMOUNT}
    curriculum = goats.GoalCurriculum(env, sampling, Settings(), rng)
    goals = curriculum.draw(rng.uniform((0.2, 0.6), (0.8, 0.8), (5000, 2)))
    assert [*goals.min(0), *goals.max(0)] == pytest.approx([*low, *high], abs=0.01)


def test_the_curriculum_advances_with_mastery_or_else_with_time(env, rng):
    curriculum = goats.GoalCurriculum(env, "adaptive", Settings(), rng)
    goals = np.zeros((50, 2))
    for hits, run_share, progress in [(29, 0, 0), (30, 0, 0.1), (0, 0.3, 0.5), (50, 0.9, 1)]:
        curriculum.record(goals + (np.arange(50) >= hits)[:, None], goals, run_share)
        assert curriculum.progress == pytest.approx(progress)


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({}, [0.0269, 0.0890, 0.4540, 0.4086, 0.0214]),
        ({"sigma": 1e3}, 0.9 ** np.arange(5) / 4.0951),
        ({"sigma": 1, "weight_floor": 1e3}, 0.9 ** np.arange(5) / 4.0951),
    ],
)
def test_positives_follow_the_weighted_geometric_law(env, rng, options, shares):
    settings = Settings(**{"touching_m": 0.1, "threshold": 1, "sigma": 1} | options)
    replay = replay_of(env, rng, numbered([5, 5]), Contacts(env, settings).weights(DISTANCES_M))
    drawn = replay.draw_weighted(np.zeros(200_000, int))
    assert np.bincount(drawn) / len(drawn) == pytest.approx(shares, abs=0.004)


def test_unweighted_positives_follow_the_truncated_geometric_law(env, rng):
    drawn = replay_of(env, rng, numbered([5, 5])).draw_geometric(np.zeros(200_000, int))
    assert np.bincount(drawn) / len(drawn) == pytest.approx(0.9 ** np.arange(5) / 4.0951, abs=0.004)


def test_positives_come_after_their_anchors_in_the_same_episode(env, rng):
    paths = numbered(rng.integers(1, 30, 20))
    replay = replay_of(env, rng, paths, rng.uniform(0.05, 1, 30), capacity=100)
    anchors = replay.draw_within(replay.draw(5000))
    positives = replay[replay.draw_weighted(anchors)].reached
    ahead = (positives - replay[anchors].states)[:, env.layout.achieved]
    assert not ahead[:, 0].any()
    assert ahead[:, 1].min() == 1


def test_crtr_draws_several_anchors_from_each_episode(env, rng):
    replay = replay_of(env, rng, numbered([20] * 50))
    learner = Contrastive(env, Features(env.layout, 10), replay, Settings(batch=32), 8, rng)
    anchors = replay[learner.draw_anchors(3)].states[:, env.layout.achieved].reshape(12, 8, 2)
    assert not np.ptp(anchors[..., 0], axis=1).any()
    assert np.ptp(anchors[..., 1], axis=1).all()


def test_the_critic_learns_the_occupancy_ratio_of_a_chain(env, rng):
    """Every episode walks along the same six cells, so the ratio is known exactly."""
    cells, layout = np.column_stack([np.cos(np.arange(6)), np.sin(np.arange(6))]), env.layout
    replay, features = replay_of(env, rng, [cells]), Features(layout, 10)
    settings = Settings(
        width=32, embedding=8, energy="dot", actor_every=10**6, critic_rate=5e-3, bfloat16=False
    )
    learner = Contrastive(env, features, replay, settings, 1, rng)
    for rate_share in np.geomspace(1, 0.02, 8):
        learner.update(100, rate_share)
    steps = replay[np.arange(5)]
    steps.states[:, layout.desired] = cells[1:]
    logits = energies(*learner.embed(steps.states, steps.actions), "dot")
    occupancy = np.triu(0.9 ** (np.arange(5) - np.arange(5)[:, None]))
    occupancy /= occupancy.sum(1, keepdims=True)
    ratio = occupancy / occupancy.mean(0)
    assert logits.softmax(1).cpu().numpy() == pytest.approx(ratio / ratio.sum(1)[:, None], abs=0.03)
