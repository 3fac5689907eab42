"""Commands as users send them, judged by what the simulated arm does."""

import contextlib
import copy
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armada.control.commands import is_well_formed
from armada.errors import RefusedError
from lockstep_rig import RAISED_RAD, Rig

ELBOW = 3


@pytest.fixture
def rig():
    return Rig().raised()


@pytest.fixture(scope="module")
def enabled():
    rig = Rig()
    rig.enable()
    return rig


def insist(rig, values, **more):
    def send():
        with contextlib.suppress(RefusedError):
            rig.send(values, **more)

    return send


def test_one_joint_moves_and_the_rest_stay(rig):
    rig.run_for(1.5, lambda: rig.send({"left_elbow": -0.4}))
    wanted_rad = RAISED_RAD.copy()
    wanted_rad[ELBOW] = -0.4
    assert rig.world.position_rad == pytest.approx(wanted_rad, abs=0.025)


def test_commanded_stiffness_sets_how_far_a_torque_deflects_a_joint(rig):
    deflections_rad = []
    for stiffness in (10, 30):
        values = {"left_elbow": RAISED_RAD[ELBOW], "left_elbow/stiffness": stiffness}
        rig.run_for(1.5, insist(rig, values, efforts_nm=[-1.5]))
        deflections_rad.append(RAISED_RAD[ELBOW] - rig.world.position_rad[ELBOW])
    assert deflections_rad == pytest.approx([1.5 / 10, 1.5 / 30], abs=0.02)


def test_arm_holds_when_commands_stop(rig):
    rig.run_for(0.3, lambda: rig.send({"left_elbow": -0.7}))
    rig.run_for(0.3)
    held_rad = rig.world.position_rad
    rig.run_for(2)
    assert held_rad[ELBOW] > -0.5
    assert rig.world.position_rad == pytest.approx(held_rad, abs=0.01)


def test_tool_goes_to_a_commanded_pose(rig):
    target = rig.servo.status["base_from_tool"][0].copy()
    target[:3, 3] += [-0.04, -0.03, 0.05]
    rig.run_for(2, lambda: rig.desk.pose("left", "", rig.clock.now_s(), rig.clock.now_s(), target))
    tool = rig.world.data.body("left_tool")
    assert tool.xpos == pytest.approx(target[:3, 3], abs=0.005)
    assert tool.xmat == pytest.approx(target[:3, :3].ravel(), abs=0.1)


def test_trajectory_keeps_time_and_an_empty_one_cancels_it(rig):
    rig.follow([2.0], [[-0.5]], names=["left_elbow"])
    rig.run_for(1)
    assert rig.world.position_rad[ELBOW] == pytest.approx(-0.3, abs=0.02)
    rig.follow([], [])
    rig.run_for(1)
    assert rig.world.position_rad[ELBOW] == pytest.approx(-0.3, abs=0.03)


def test_a_trajectory_too_fast_for_the_profile_still_arrives(rig):
    rig.follow([0.1], [[-0.6]], names=["left_elbow"])
    rig.run_for(2)
    assert rig.world.position_rad[ELBOW] == pytest.approx(-0.6, abs=0.02)


def test_second_sender_is_told_who_holds_the_arm_until_that_one_stops(rig):
    rig.send({"left_elbow": -0.1}, sender="teleop")
    with pytest.raises(RefusedError, match="held by 'teleop'"):
        rig.send({"left_elbow": -0.3}, sender="policy")
    rig.run_for(0.2)
    rig.run_for(1, lambda: rig.send({"left_elbow": -0.3}, sender="policy"))
    assert rig.world.position_rad[ELBOW] == pytest.approx(-0.3, abs=0.02)


def test_commands_that_ran_through_a_stop_stay_barred_until_enable(rig):
    stream = insist(rig, {"left_elbow": -0.6})
    rig.run_for(0.1, stream)
    rig.supervisor.stop()
    rig.run_for(0.5, stream)
    stopped_rad = rig.world.position_rad
    rig.supervisor.recover()
    rig.run_for(1, stream)
    assert rig.world.position_rad == pytest.approx(stopped_rad, abs=0.01)
    rig.supervisor.enable()
    rig.run_for(1.5, stream)
    assert rig.world.position_rad[ELBOW] == pytest.approx(-0.6, abs=0.02)


def test_stop_ends_a_trajectory_for_good(rig):
    rig.follow([2.0], [[-0.6]], names=["left_elbow"])
    rig.run_for(0.4)
    rig.supervisor.stop()
    rig.tick()
    rig.supervisor.recover()
    rig.run_for(2)
    assert rig.world.position_rad[ELBOW] > -0.25


def test_commands_before_enable_are_dropped():
    rig = Rig()
    with pytest.raises(RefusedError, match=r"disabled.*Call enable"):
        rig.send({"left_elbow": -0.6})
    rig.enable()
    rig.run_for(0.5)
    assert rig.world.position_rad[ELBOW] == pytest.approx(0.02, abs=0.02)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"left_elbow": 0.1, "left_wrist_yaw": math.nan}, "left_wrist_yaw must be finite"),
        ({"left_elbow": -30}, "Give radians"),
        ({"left_elbow": 0.1, "left_elbow/damping": -1}, "negative"),
        ({"left_elbow": 0.1, "right_elbow": 0.1}, "'right_elbow' is not a joint of the left arm"),
        ({"left_elbow/gain": 1}, "/stiffness or /damping"),
        ({}, "0 names"),
    ],
)
def test_a_malformed_command_is_refused_whole(enabled, values, message):
    before = enabled.desk.commands.tobytes()
    with pytest.raises(RefusedError, match=message):
        enabled.send(values)
    assert enabled.desk.commands.tobytes() == before


def test_a_stale_stamp_is_refused(enabled):
    now_s = enabled.clock.now_s()
    with pytest.raises(RefusedError, match=r"1\.00 s old"):
        enabled.desk.joints("left", "", now_s - 1, now_s, ["left_elbow"], [0.0])


NAMES = st.lists(
    st.sampled_from(["left_elbow", "left_wrist_yaw", "left_elbow/stiffness", ""]), max_size=3
)
NUMBERS = st.lists(st.floats() | st.floats(0, 2), max_size=3)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(NAMES, NUMBERS, NUMBERS, NUMBERS)
def test_any_joint_command_is_refused_or_well_formed(
    enabled, names, positions, velocities, efforts
):
    desk, now_s = copy.deepcopy(enabled.desk), enabled.clock.now_s()
    with contextlib.suppress(RefusedError):
        desk.joints("left", "test", now_s, now_s, names, positions, velocities, efforts)
    assert is_well_formed(desk.commands["impedance"])


POINTS = st.lists(st.tuples(st.integers(-2, 10**10), NUMBERS, NUMBERS), max_size=3)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(NAMES, POINTS)
def test_any_trajectory_is_refused_or_finite(enabled, names, points):
    desk, now_s = copy.deepcopy(enabled.desk), enabled.clock.now_s()
    times_ns, positions, velocities = ([point[part] for point in points] for part in range(3))
    with contextlib.suppress(RefusedError):
        desk.trajectory(
            "left", "test", now_s, names, np.divide(times_ns, 1e9), positions, velocities
        )
    desk.update(enabled.servo.status, now_s + 0.01)
    assert np.isfinite(desk.commands["impedance"]).all()


def test_only_its_senders_silence_cancels_a_trajectory(rig):
    rig.desk.trajectory("left", "policy", rig.clock.now_s(), ["left_elbow"], [3], [[-0.6]], [()])
    rig.desk.cancel_trajectory("left", "other")
    rig.run_for(1.5)
    rig.desk.cancel_trajectory("left", "policy")
    rig.run_for(2)
    halfway_rad = (RAISED_RAD[ELBOW] - 0.6) / 2
    assert rig.world.position_rad[ELBOW] == pytest.approx(halfway_rad, abs=0.04)
