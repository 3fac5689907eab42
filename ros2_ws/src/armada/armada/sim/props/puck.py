"""A puck that slides down the tilted rink, and bounces off its rails and the mallet."""

import numpy as np

from armada.arrays import Flags, Floats
from armada.robot.stations import (
    MALLET_RADIUS_M,
    PUCK_HEIGHT_M,
    PUCK_RADIUS_M,
    RINK,
    rink_height_m,
)
from armada.sim.props.prop import Prop
from armada.slosh import GRAVITY_M_S2
from armada.tasks.held import PUCK_TOLERANCE_M

TOUCHING_M = PUCK_RADIUS_M + MALLET_RADIUS_M
# Each is drawn evenly between its bounds.
START_M = (0.32, -0.05), (0.41, -0.01)
SLOPE_SHARE, DRAG_PER_S = (0.8, 1.2), (0.15, 0.35)
RAIL_BOUNCE, MALLET_BOUNCE = (0.75, 0.9), (0.6, 0.8)
_MASS_KG = 0.04
_CENTRE_M = np.array(RINK.centre_m[:2])
_REACH_M = np.array(RINK.size_m[:2]) / 2 - PUCK_RADIUS_M


class Puck(Prop):
    """Positions are x and y in the base frame. The puck is let go when `age_s` reaches 0."""

    def __init__(self, count: int, step_s: float) -> None:
        super().__init__(count, step_s)
        self.puck_m, self.puck_m_s, self.sliding_m_s2 = np.zeros((3, count, 2))
        self.drag_per_s, self.rail_bounce, self.mallet_bounce = np.zeros((3, count, 1))
        self._nearest_m, self._was_struck = np.zeros(count), np.zeros(count, bool)

    def outcome(self) -> dict[str, Floats | Flags]:
        return {
            "success": self._nearest_m <= PUCK_TOLERANCE_M,
            "nearest_m": self._nearest_m.copy(),
            "struck": self._was_struck.copy(),
        }

    def _draw(self, rows: Flags, count: int) -> None:
        rng, spans = self._rng, (SLOPE_SHARE, DRAG_PER_S, RAIL_BOUNCE, MALLET_BOUNCE)
        share, self.drag_per_s[rows], self.rail_bounce[rows], self.mallet_bounce[rows] = (
            rng.uniform(*span, (count, 1)) for span in spans
        )
        self.sliding_m_s2[rows, 1:] = -GRAVITY_M_S2 * np.sin(RINK.roll_rad) * share
        self.puck_m[rows], self.puck_m_s[rows] = rng.uniform(*START_M, (count, 2)), 0
        self._nearest_m[rows], self._was_struck[rows] = 1, False

    def _advance(self, grip_n: Floats) -> Floats:
        free_s = self.step_s * (self.age_s[:, None] > 0)
        self.puck_m_s += (self.sliding_m_s2 - self.drag_per_s * self.puck_m_s) * free_s
        self.puck_m += self.puck_m_s * free_s
        force_n = np.zeros_like(self.point_m)
        is_low = self.point_m[:, 2] < rink_height_m(self.point_m[:, 1]) + PUCK_HEIGHT_M
        offset_m = self.puck_m - self.point_m[:, :2]
        if (touched := is_low & (np.hypot(*offset_m.T) < TOUCHING_M) & (self.age_s > 0)).any():
            force_n[touched, :2] = (
                -_MASS_KG * self._strike(touched, offset_m[touched]) / self.step_s
            )
        from_centre_m = self.puck_m - _CENTRE_M
        hits = (np.abs(from_centre_m) > _REACH_M) & (from_centre_m * self.puck_m_s > 0)
        self.puck_m_s *= np.where(hits, -self.rail_bounce, 1)
        self.puck_m = _CENTRE_M + from_centre_m.clip(-_REACH_M, _REACH_M)
        self._nearest_m = np.minimum(self._nearest_m, np.hypot(*(self.puck_m - self.goal[:, :2]).T))
        return force_n

    def _strike(self, rows: Flags, offset_m: Floats) -> Floats:
        """Returns the change in velocity. The normal is taken at the moment of first touch."""
        relative_m_s = self.puck_m_s[rows] - self.velocity_m_s[rows, :2]
        distance_m = np.hypot(*offset_m.T)[:, None] + 1e-9
        closing_m_s = -np.vecdot(relative_m_s, offset_m)[:, None] / distance_m
        since_s = np.minimum((TOUCHING_M - distance_m) / np.maximum(closing_m_s, 1e-9), self.step_s)
        normal = offset_m - relative_m_s * since_s
        normal /= np.hypot(*normal.T)[:, None] + 1e-9
        closing_m_s = np.maximum(-np.vecdot(relative_m_s, normal), 0)[:, None]
        change_m_s = (1 + self.mallet_bounce[rows]) * closing_m_s * normal
        self.puck_m_s[rows] += change_m_s
        self.puck_m[rows] += offset_m * (TOUCHING_M / distance_m - 1)
        self._was_struck |= rows
        return change_m_s
