import numpy as np
import pytest

from armada.skills.carry import minimum_jerk
from armada.slosh import Slosh, damping_ratio, felt_m_s2, frequency_rad_s, moving_share

RADIUS_M, STEP_S, UP = 0.04, 0.001, np.array([[0.0, 0, 1]])


def peak_rise_mm(accelerations_m_s2, lean=0.0):
    slosh, rises = Slosh(1, frequency_rad_s(RADIUS_M, 0.08), 0.005), []
    for along_x in accelerations_m_s2:
        up = UP + np.array([lean * along_x / 9.81, 0, 0])
        slosh.step(felt_m_s2(np.array([[along_x, 0, 0]]), up / np.linalg.norm(up)), STEP_S)
        rises.append(np.linalg.norm(slosh.wall_slope))
    return 1e3 * RADIUS_M * max(rises)


def move_m_s2(duration_s):
    return 0.3 * minimum_jerk(np.arange(0, duration_s + 0.5, STEP_S), duration_s)[:, 1]


@pytest.mark.parametrize(
    ("radius_m", "depth_m", "hz", "damping"),
    [(0.03, 0.06, 3.903, 0.0063), (0.04, 0.08, 3.38, 0.0051)],
)
def test_first_mode_of_two_cups(radius_m, depth_m, hz, damping):
    assert frequency_rad_s(radius_m, depth_m) / (2 * np.pi) == pytest.approx(hz, abs=1e-3)
    assert damping_ratio(radius_m, depth_m) == pytest.approx(damping, abs=5e-5)
    assert moving_share(radius_m, depth_m) == pytest.approx(0.227, abs=5e-4)


def test_a_steady_tilt_raises_the_water_by_its_tangent():
    slosh, up = Slosh(1, 20.0, 0.7), np.array([[0.6 * np.sin(0.2), 0.8 * np.sin(0.2), np.cos(0.2)]])
    for _ in range(400):
        slosh.step(felt_m_s2(np.zeros((1, 3)), up), 0.005)
    assert slosh.wall_slope[0] == pytest.approx(np.tan(0.2) * np.array([0.6, 0.8]))


def test_a_step_in_acceleration_overshoots():
    assert peak_rise_mm(np.ones(500)) == pytest.approx(7.44, abs=0.01)


@pytest.mark.parametrize(("duration_s", "rise_mm"), [(0.75, 20.1), (1.0, 10.4), (1.5, 3.9)])
def test_quicker_moves_slosh_more(duration_s, rise_mm):
    assert peak_rise_mm(move_m_s2(duration_s)) == pytest.approx(rise_mm, abs=0.06)


def test_a_cup_that_leans_into_its_acceleration_does_not_slosh():
    assert peak_rise_mm(move_m_s2(0.75), lean=1.0) < 1e-6
