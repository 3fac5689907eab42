from pathlib import Path

import pytest

from armada_ros import robot_clock
from namespaces import run_isolated

SCRIPT = Path(__file__).with_name("two_hosts.py")


def test_by_default_a_second_host_can_neither_read_nor_command():
    run_isolated(SCRIPT, "closed")


def test_tracker_and_policy_work_from_a_named_host_with_a_wrong_clock_until_the_link_is_cut():
    run_isolated(SCRIPT, "opened")


@pytest.mark.parametrize("robot_ahead_s", [-30, 0.1, 30])
def test_a_slow_link_makes_stamps_old_and_never_fresh(monkeypatch, robot_ahead_s):
    clock, now_s = robot_clock.RobotClock(), 100.0
    monkeypatch.setattr(robot_clock.time, "monotonic", lambda: now_s)
    monkeypatch.setattr(robot_clock.time, "monotonic_ns", lambda: round(now_s * 1e9))
    behind_s = []
    for delay_s in [0.02, 0.001, 0.3] + [0.4] * 6:
        now_s += 1
        clock.hear(round((now_s + robot_ahead_s - delay_s) * 1e9))
        behind_s.append(now_s + robot_ahead_s - clock.now_ns() / 1e9)
    assert behind_s == pytest.approx([0.02] + [0.001] * 6 + [0.3, 0.4])
