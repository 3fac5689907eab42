"""The first sloshing mode of water in an upright cylinder (Abramson, NASA SP-106).

Arrays have one row for each cup. The model is linear, and holds for slopes up to about 0.3.
"""

import numpy as np

from armada.arrays import Flags, Floats

GRAVITY_M_S2 = 9.81
FELT_AT_REST_M_S2 = np.array([0, 0, GRAVITY_M_S2])
_ROOT = 1.8412  # The first zero of the slope of the Bessel function J1.
_FIRST_MODE_SHARE = 2 / (_ROOT**2 - 1)  # Of the rise at the wall. The rest is taken as static.
_VISCOSITY_M2_S = 1e-6


def frequency_rad_s(radius_m: Floats | float, depth_m: Floats | float) -> Floats | float:
    return np.sqrt(GRAVITY_M_S2 * _ROOT / radius_m * np.tanh(_ROOT * depth_m / radius_m))


def moving_share(radius_m: Floats | float, depth_m: Floats | float) -> Floats | float:
    """Of the water's mass."""
    return _FIRST_MODE_SHARE * radius_m * np.tanh(_ROOT * depth_m / radius_m) / (_ROOT * depth_m)


def damping_ratio(radius_m: Floats | float, depth_m: Floats | float) -> Floats | float:
    """Of clean water in a smooth cup."""
    ratio = depth_m / radius_m
    floor = 0.318 / np.sinh(_ROOT * ratio) * (1 + (1 - ratio) / np.cosh(_ROOT * ratio))
    return 0.79 * np.sqrt(_VISCOSITY_M2_S / np.sqrt(GRAVITY_M_S2 * radius_m**3)) * (1 + floor)


def felt_m_s2(acceleration_m_s2: Floats, up: Floats) -> Floats:
    """What an accelerometer reads in the cup. Its frame tilts with it, but never yaws."""
    felt = acceleration_m_s2 + FELT_AT_REST_M_S2
    along = np.vecdot(felt, up)
    felt[:, :2] -= up[:, :2] * ((along + felt[:, 2]) / np.maximum(1 + up[:, 2], 0.01))[:, None]
    felt[:, 2] = along
    return felt


class Slosh:
    """`slope` is the surface's, along x and y of the cup."""

    def __init__(self, count: int, frequency_rad_s: float = 1.0, damping: float = 0.0) -> None:
        self.frequency_rad_s = np.full((count, 1), frequency_rad_s)
        self.damping = np.full((count, 1), damping)
        self.slope, self.slope_rate, self.resting_slope = np.zeros((3, count, 2))

    def settle(self, rows: Flags, up: Floats) -> None:
        self.slope[rows] = self.resting_slope[rows] = _at_rest(felt_m_s2(np.zeros_like(up), up))[0]
        self.slope_rate[rows] = 0

    def step(self, felt_m_s2: Floats, step_s: float) -> None:
        self.resting_slope, weight = _at_rest(felt_m_s2)
        spring = self.frequency_rad_s * weight * (self.resting_slope - self.slope)
        self.slope_rate += (spring - 2 * self.damping * self.slope_rate) * (
            self.frequency_rad_s * step_s
        )
        self.slope += self.slope_rate * step_s

    @property
    def wall_slope(self) -> Floats:
        """Times the radius, the water's rise at the wall."""
        return _FIRST_MODE_SHARE * self.slope + (1 - _FIRST_MODE_SHARE) * self.resting_slope


def _at_rest(felt_m_s2: Floats) -> tuple[Floats, Floats]:
    """The slope, and the weight in g. The floor keeps a falling cup's equations finite."""
    down_m_s2 = np.maximum(felt_m_s2[:, 2:], 0.1 * GRAVITY_M_S2)
    return -felt_m_s2[:, :2] / down_m_s2, down_m_s2 / GRAVITY_M_S2
