"""Trajectories as the middleware serialises them, and as the arm node reads them."""

import contextlib

import numpy as np
import pytest
from builtin_interfaces.msg import Duration, Time
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import serialize_message
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from armada.control.desk import MAX_TRAJECTORY_POINTS, CommandDesk
from armada.control.status import status_dtype
from armada.errors import RefusedError
from armada.robot.config import load_config
from armada_ros.raw_trajectory import read_trajectory

NAMES = st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=9)
TIMES = {"sec": st.integers(-(2**31), 2**31 - 1), "nanosec": st.integers(0, 2**32 - 1)}


def values(least, most):
    return st.lists(st.floats(allow_nan=False), min_size=least, max_size=most)


@st.composite
def trajectories(draw):
    positions, velocities = draw(st.integers(0, 3)), draw(st.integers(0, 3))
    point = st.builds(
        JointTrajectoryPoint,
        positions=values(positions, positions),
        velocities=values(velocities, velocities),
        accelerations=values(0, 2),
        effort=values(0, 2),
        time_from_start=st.builds(Duration, **TIMES),
    )
    return JointTrajectory(
        header=Header(stamp=draw(st.builds(Time, **TIMES)), frame_id=draw(NAMES)),
        joint_names=draw(st.lists(NAMES, max_size=3)),
        points=draw(st.lists(point, max_size=4)),
    )


@given(trajectories())
def test_what_is_read_is_what_was_sent(sent):
    header, names, times_s, positions, velocities = read_trajectory(serialize_message(sent), 9)
    assert (header, names) == (sent.header, sent.joint_names)
    spans = [point.time_from_start for point in sent.points]
    assert times_s == pytest.approx([span.sec + span.nanosec / 1e9 for span in spans], abs=1e-6)
    assert positions.tolist() == [list(point.positions) for point in sent.points]
    assert velocities.tolist() == [list(point.velocities) for point in sent.points]


@given(trajectories(), st.integers(0, 200), st.binary(max_size=8), st.booleans())
def test_damage_can_only_cause_a_refusal(sent, at, noise, is_cut):
    data = serialize_message(sent)
    with contextlib.suppress(RefusedError):
        read = read_trajectory(data[:at] + noise + (b"" if is_cut else data[at + len(noise) :]), 9)
        assert len(read.times_s) == len(read.positions) == len(read.velocities)


def test_points_of_different_lengths_are_refused():
    points = [JointTrajectoryPoint(positions=[0.0] * count) for count in (1, 2)]
    with pytest.raises(RefusedError, match="as many"):
        read_trajectory(serialize_message(JointTrajectory(points=points)), 9)


def test_too_many_points_are_refused_without_being_read():
    points = [JointTrajectoryPoint(positions=[0.0])] * (MAX_TRAJECTORY_POINTS + 9)
    data = serialize_message(JointTrajectory(joint_names=["left_elbow"], points=points))
    _, *trajectory = read_trajectory(data[:-99], MAX_TRAJECTORY_POINTS + 1)
    desk = CommandDesk(load_config(arms="left"), np.zeros((), status_dtype(1)))
    with pytest.raises(RefusedError, match="in parts"):
        desk.trajectory("left", "test", 0.0, *trajectory)
