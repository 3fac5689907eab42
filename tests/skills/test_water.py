import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armada.robot.config import Box
from armada.sim.props.water import Water
from armada.vessels import Cylinder, Hemisphere

BOWL, BUCKET = Hemisphere(0.04, 0.04), Cylinder(0.035, 0.04)
TANK = Box(centre_m=(0, 0, 0.1), size_m=(0.2, 0.3, 0.2))  # 0.06 m², with its floor at 0.
ONE = np.ones(1, bool)


def up_at(tilt_deg):
    return np.array([[np.sin(np.radians(tilt_deg)), 0, np.cos(np.radians(tilt_deg))]])


def scoop(amount, height_m=0.3, tilt_deg=0, vessel=BOWL, step_s=0.005):
    water = Water(1, step_s, vessel, TANK)
    water.restock(ONE, np.random.default_rng(0), np.array([[0, 0, height_m]]), up_at(tilt_deg))
    water.fill(ONE, 0.1, amount)
    water.discharge[:], water.wave_m[:] = 0.6, 0
    return water


def hold(water, seconds, acceleration_m_s2=0.0):
    water.felt_m_s2[:, 0] = acceleration_m_s2
    for _ in range(round(seconds / water.step_s)):
        velocity_m_s = water.velocity_m_s + np.array([acceleration_m_s2 * water.step_s, 0, 0])
        force_n = water.step(water.point_m + velocity_m_s * water.step_s, water.up, None)
    return water.amount[0], force_n[0]


def test_the_bowl_holds_134_ml():
    assert BOWL.capacity_m3 == pytest.approx(134.0e-6, abs=5e-8)


@pytest.mark.parametrize(("tilt_deg", "kept"), [(5, 0.870), (10, 0.742), (15, 0.620), (30, 0.3125)])
def test_a_tilted_bowl_drains_to_what_it_can_hold(tilt_deg, kept):
    water = scoop(1, tilt_deg=tilt_deg, step_s=0.05)
    water.discharge[:] = 600  # The tail is slow, and does not change where it ends.
    assert hold(water, 5)[0] == pytest.approx(kept, abs=1e-3)


@pytest.mark.parametrize("tilt_deg", [0, 10, 40, 60])
def test_the_buckets_volume_matches_a_count_of_points(tilt_deg):
    x, y, z = np.random.default_rng(0).uniform([-1, -1, -1], [1, 1, 0], (200_000, 3)).T
    cosine, sine, inside = *up_at(tilt_deg)[0, ::-2], x * x + y * y < 1
    level_m = np.array([-0.035 * sine])
    counted = np.mean((0.035 * x * sine + 0.04 * z * cosine < level_m)[inside])
    volume_m3 = BUCKET.volume_m3(np.array([cosine]), level_m)
    assert volume_m3 / BUCKET.capacity_m3 == pytest.approx(counted, abs=4e-3)
    assert BUCKET.level_m(np.array([cosine]), volume_m3) == pytest.approx(level_m, abs=1e-6)
    if tilt_deg < 29:  # While its base is covered.
        assert counted == pytest.approx(1 - 0.035 / 0.04 * sine / cosine, abs=4e-3)


def test_draining_has_a_slow_tail_whatever_the_step():
    coarse, fine = scoop(1, tilt_deg=15), scoop(1, tilt_deg=15, step_s=0.001)
    amounts = [hold(coarse, seconds)[0] for seconds in (0.25, 0.75, 2)]
    assert amounts == pytest.approx([0.851, 0.726, 0.663], abs=2e-3)
    assert hold(fine, 1)[0] == pytest.approx(amounts[1], abs=1e-3)


def test_acceleration_spills_as_tilt_does_unless_the_scoop_leans():
    sideways_m_s2 = 9.81 * np.tan(np.radians(15))
    level = scoop(1)
    assert hold(level, 3, sideways_m_s2)[0] == pytest.approx(0.662, abs=2e-3)
    assert level.lost_m3[0] > 0.1 * BOWL.capacity_m3  # It has left the tank behind.
    assert hold(scoop(1, tilt_deg=15), 3, sideways_m_s2)[0] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("under_m", "filled"), [(0.002, 0.07), (0.005, 0.27), (0.01, 0.73)])
def test_a_dipped_bowl_fills_by_the_weir_law(under_m, filled):
    surface_m = 0.1 + BOWL.capacity_m3 / 0.06
    water = scoop(0, surface_m - under_m)
    water.surface_m[:] = surface_m
    assert hold(water, 0.25)[0] == pytest.approx(filled, abs=0.01)


def test_a_dry_rim_takes_no_water_but_is_buoyed_up_and_felt_by_the_scale():
    water = scoop(0, 0.105)
    amount, force_n = hold(water, 0.5)
    assert amount == 0 and 1.1 < force_n[2] < 9.81 * 0.134
    assert water.scale_kg[0] == pytest.approx(force_n[2] / 9.81, abs=0.001)


def test_an_upturned_scoop_is_empty():
    assert hold(scoop(1, tilt_deg=120), 0.01)[0] == 0


def test_the_scale_is_late_and_noisy():
    water = scoop(1, tilt_deg=120)
    hold(water, 0.1)
    assert water.scale_kg[0] == pytest.approx(-0.134, abs=0.001)
    hold(water, 0.3)
    assert 0 < abs(water.scale_kg[0]) < 0.001


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([BOWL, BUCKET]))
def test_any_motion_conserves_the_water(seed, vessel):
    rng, water = np.random.default_rng(seed), scoop(0.5, 0.11, vessel=vessel)
    water.wave_m[:], total_m3 = 0.005, water.scoop_m3 + water.tank_m3
    rates, phases = rng.uniform(2, 12, 4), rng.uniform(0, 7, 4)
    for time_s in np.arange(0, 1, 0.005):
        *swing, tilt = np.sin(rates * time_s + phases)
        water.step(np.array([swing]) * [0.15, 0.2, 0.04] + [0, 0, 0.11], up_at(100 * tilt), None)
        assert 0 <= water.amount[0] <= 1 + 1e-12
    assert water.scoop_m3 + water.tank_m3 + water.lost_m3 == pytest.approx(total_m3, abs=1e-16)
