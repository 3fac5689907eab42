from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from armada.documents import load_document
from armada.geometry import pose_from
from armada.policy.action import ActionMap
from armada.policy.folder import Policy, find_policy
from armada.policy.manifest import PAPER_PRESET, Contract
from armada.policy.observation import TERMS, ObservationSpec, Observer, Senses, Term

PAPER = load_document(PAPER_PRESET, Contract)


def random_senses(count):
    rng = np.random.default_rng(0)
    poses = [
        pose_from(rng.uniform(0.2, 0.6, (count, 3)), rng.normal(size=(count, 4))) for _ in range(3)
    ]
    return Senses(*rng.normal(size=(2, count, 6)), *poses, rng.uniform(-1, 1, (count, 18)))


def test_the_papers_observation_is_expressible():
    cube = pose_from([0.25, 0, 0.5515])
    tool = pose_from([0.2203, 0.3539, 0.5977], [-0.2283, -0.7307, 0.5541, -0.3271])
    senses = Senses(np.zeros(6), np.full(6, 3.0), tool, cube, cube, np.linspace(-1, 1, 18))
    observation = PAPER.observer()(senses)
    pixels = (observation[12:28].reshape(8, 2) + 1) * [160, 120]
    assert len(observation) == 69
    assert observation[6:12] == pytest.approx([0.3] * 4 + [0.2] * 2)
    assert pixels[[0, 7]].ravel() == pytest.approx([142.39, 108.02, 175.87, 153.48], abs=0.02)
    assert observation[44:51] == pytest.approx(
        [0.2203, 0.3539, 0.1954, 0.2283, 0.7307, -0.5541, 0.3271], abs=1e-4
    )
    assert observation[51:] == pytest.approx(senses.previous_action)


def test_the_papers_zero_action_holds_at_middle_gains():
    targets = ActionMap(PAPER.action)(np.zeros(18), np.array(PAPER.start_rad))
    assert targets.position_rad == pytest.approx(PAPER.start_rad)
    assert (targets.stiffness[1], targets.damping[1]) == pytest.approx((1.8, 0.03))


@pytest.mark.parametrize("contract", [PAPER, Policy(find_policy("push")).manifest])
def test_a_batch_gives_what_each_robot_alone_would(contract):
    senses, observe = random_senses(4), contract.observer()
    singly = [observe(Senses(*parts)) for parts in zip(*astuple(senses)[:-1], strict=True)]
    assert observe(senses) == pytest.approx(np.array(singly))


def test_goal_turn_is_the_sine_of_the_rotation_to_the_goal():
    senses = random_senses(5)
    goal, cube = (
        Rotation.from_matrix(pose[:, :3, :3])
        for pose in (senses.base_from_goal, senses.base_from_cube)
    )
    turn = goal * cube.inv()
    expected = turn.as_rotvec() * np.sinc(turn.magnitude() / np.pi)[:, None]
    assert TERMS["goal_turn"](senses) == pytest.approx(expected)


@pytest.mark.parametrize("half_turn", [None, (1, 0, 0, 0), (1, -1, 0, 0), (0, 1, -1, 0)])
def test_a_poses_quaternion_is_scipys(half_turn):
    senses = random_senses(200)
    if half_turn:
        senses = replace(senses, base_from_tool=pose_from([0, 0, 0], half_turn))
    ours = TERMS["tool_pose"](senses)[..., 3:]
    theirs = Rotation.from_matrix(senses.base_from_tool[..., :3, :3]).as_quat(canonical=True)
    assert ours * np.sign(np.vecdot(ours, theirs))[..., None] == pytest.approx(theirs, abs=1e-8)
    assert ours[..., 3].min() > -1e-6


def test_a_term_is_offset_then_clipped_then_scaled():
    term = Term(name="joint_velocity", offset=0.2, clip=(-1, 0.5), scale=(2, -2, 1, 1, 1, 0.1))
    senses = random_senses(50)
    observed = Observer(ObservationSpec(terms=(term,)), np.zeros(6), 18)(senses)
    assert observed == pytest.approx((senses.velocity_rad_s - 0.2).clip(-1, 0.5) * term.scale)
