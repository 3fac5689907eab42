"""A nearly full cup, which is knocked on its way.

It is fixed to the hand, and counts as dropped once the jaws squeeze less than friction needs.
"""

import numpy as np

from armada.arrays import Flags, Floats
from armada.robot.stations import STATIONS
from armada.sim.props.prop import Prop
from armada.skills.carry import grip_force_n
from armada.slosh import (
    FELT_AT_REST_M_S2,
    GRAVITY_M_S2,
    Slosh,
    felt_m_s2,
    frequency_rad_s,
    moving_share,
)
from armada.tasks.held import CUP_ARRIVAL_M_S, CUP_DEADLINE_S, CUP_TOLERANCE_M
from armada.vessels import WATER_KG_M3

# Each is drawn evenly between its bounds.
RADIUS_M, DEPTH_M, FREEBOARD_M = (0.030, 0.036), (0.05, 0.06), (0.009, 0.011)
SLOSH_DAMPING, FRICTION = (0.005, 0.03), (0.4, 1.0)
PUSHES, PUSH_N, PUSH_S, PUSH_AT_S = 2, (0.3, 0.7), 0.1, (0.1, CUP_DEADLINE_S)
_EMPTY_KG = 0.02
_JERK_LAG_S = 0.02  # Friction makes single steps' accelerations jump.


class Cup(Prop):
    def __init__(self, count: int, step_s: float) -> None:
        super().__init__(count, step_s)
        self.slosh = Slosh(count)
        self.radius_m, self.freeboard_m, self.friction = np.ones((3, count))
        self.mass_kg, self._moving_kg = np.zeros((2, count, 1))
        self.rise_share, self.peak_rise_share, self.peak_tilt_rad = np.zeros((3, count))
        self.arrived_s, self._squared_jerks = np.zeros((2, count))
        self.is_dropped = np.zeros(count, bool)
        self.push_at_s, self._pushes_n = np.zeros((count, PUSHES)), np.zeros((count, PUSHES, 3))
        self.smooth_m_s2, self.jerk_m_s3, self.push_n = np.zeros((3, count, 3))

    @property
    def is_lost(self) -> Flags:
        return (self.peak_rise_share > 1) | self.is_dropped

    @property
    def distance_m(self) -> Floats:
        return np.linalg.norm(self.goal[:, :3] - self.point_m, axis=1)

    def outcome(self) -> dict[str, Floats | Flags]:
        is_late = (self.arrived_s > CUP_DEADLINE_S) | (self.distance_m > CUP_TOLERANCE_M)
        return {
            "success": ~(self.is_lost | is_late),
            "overflowed": self.peak_rise_share > 1,
            "dropped": self.is_dropped.copy(),
            "late": is_late,
            "peak_rise_mm": 1e3 * self.peak_rise_share * self.freeboard_m,
            "peak_tilt_deg": np.degrees(self.peak_tilt_rad),
            "travel_time_s": np.minimum(self.arrived_s, self.age_s),
            "jerk_m_s3": np.sqrt(self._squared_jerks / np.maximum(self.age_s, self.step_s)),
        }

    def _draw(self, rows: Flags, count: int) -> None:
        rng, spans = self._rng, (RADIUS_M, DEPTH_M, FREEBOARD_M, SLOSH_DAMPING, FRICTION)
        radius_m, depth_m, self.freeboard_m[rows], self.slosh.damping[rows, 0], friction = (
            rng.uniform(*span, count) for span in spans
        )
        water_kg = WATER_KG_M3 * np.pi * radius_m**2 * depth_m
        self.radius_m[rows], self.friction[rows] = radius_m, friction
        self.mass_kg[rows, 0] = _EMPTY_KG + water_kg
        self._moving_kg[rows, 0] = water_kg * moving_share(radius_m, depth_m)
        self.slosh.frequency_rad_s[rows, 0] = frequency_rad_s(radius_m, depth_m)
        self.slosh.settle(rows, self.up[rows])
        turn = np.exp(2j * np.pi * rng.random((count, PUSHES)))
        pushes_n = rng.uniform(*PUSH_N, turn.shape) * turn
        self._pushes_n[rows, :, :2] = np.stack([pushes_n.real, pushes_n.imag], axis=2)
        self.push_at_s[rows] = rng.uniform(*PUSH_AT_S, turn.shape)
        self.rise_share[rows] = self.peak_rise_share[rows] = self.peak_tilt_rad[rows] = 0
        self.smooth_m_s2[rows] = self.push_n[rows] = self._squared_jerks[rows] = 0
        self.arrived_s[rows], self.is_dropped[rows] = np.inf, False

    def _advance(self, grip_n: Floats) -> Floats:
        slosh, felt = self.slosh, felt_m_s2(self.acceleration_m_s2, self.up)
        slosh.step(felt, self.step_s)
        self._score(grip_n)
        since_s = self.age_s[:, None] - self.push_at_s
        self.push_n = np.vecmat(((since_s > 0) & (since_s <= PUSH_S)) * 1.0, self._pushes_n)
        # The arm's model has a rigid cup of the usual mass, so only the difference is applied.
        extra_kg = self.mass_kg - STATIONS["cup"].item.mass_kg
        force_n = self.push_n - extra_kg * (self.acceleration_m_s2 + FELT_AT_REST_M_S2)
        swing = slosh.slope + 2 * slosh.damping * slosh.slope_rate / slosh.frequency_rad_s
        is_upright = self.up[:, 2:] > 0.8  # Past that the water is gone, and the model is void.
        force_n[:, :2] += self._moving_kg * is_upright * (felt[:, :2] + GRAVITY_M_S2 * swing)
        return force_n

    def _score(self, grip_n: Floats) -> None:
        self.rise_share = self.radius_m * np.hypot(*self.slosh.wall_slope.T) / self.freeboard_m
        self.jerk_m_s3 = (self.acceleration_m_s2 - self.smooth_m_s2) / _JERK_LAG_S
        self.smooth_m_s2 += self.jerk_m_s3 * self.step_s
        counts = self.age_s > 0
        self.peak_rise_share = np.maximum(self.peak_rise_share, self.rise_share * counts)
        tilt_rad = np.arccos(self.up[:, 2].clip(-1, 1))
        self.peak_tilt_rad = np.maximum(self.peak_tilt_rad, tilt_rad * counts)
        self._squared_jerks += np.vecdot(self.jerk_m_s3, self.jerk_m_s3) * self.step_s * counts
        felt = felt_m_s2(self.smooth_m_s2, self.up)
        self.is_dropped |= counts & (grip_n < grip_force_n(self.mass_kg[:, 0], self.friction, felt))
        is_slow = np.vecdot(self.velocity_m_s, self.velocity_m_s) < CUP_ARRIVAL_M_S**2
        arrives = is_slow & (self.distance_m < CUP_TOLERANCE_M)
        self.arrived_s = np.minimum(self.arrived_s, np.where(arrives, self.age_s, np.inf))
