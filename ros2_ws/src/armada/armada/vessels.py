"""How much water a round scoop holds below a level.

Levels are measured from the rim's centre, along the normal of the water's surface. The wall is
taken to carry on above the rim, so that water which has yet to run out has a level too.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from armada.arrays import Floats

WATER_KG_M3 = 1000.0
_STEEPEST_COSINE = 0.02


@dataclass(frozen=True)
class Vessel(ABC):
    radius_m: float
    depth_m: float

    @property
    def capacity_m3(self) -> float:
        return float(self.volume_m3(np.ones(1), np.zeros(1))[0])

    @property
    def capacity_kg(self) -> float:
        return WATER_KG_M3 * self.capacity_m3

    @abstractmethod
    def volume_m3(self, tilt_cosine: Floats, level_m: Floats) -> Floats: ...

    @abstractmethod
    def level_m(self, tilt_cosine: Floats, volume_m3: Floats) -> Floats: ...


class Hemisphere(Vessel):
    def volume_m3(self, tilt_cosine: Floats, level_m: Floats) -> Floats:
        depth_m = np.clip(level_m + self.radius_m, 0, 2 * self.radius_m)
        return np.pi * depth_m**2 * (self.radius_m - depth_m / 3)

    def level_m(self, tilt_cosine: Floats, volume_m3: Floats) -> Floats:
        share = np.clip(volume_m3 / (2 / 3 * np.pi * self.radius_m**3) - 1, -1, 1)
        return 2 * self.radius_m * np.sin(np.arcsin(share) / 3)


def _wedge(depth: Floats) -> Floats:
    """The volume over a unit disc, under a plane of slope 1 that is `depth` above its centre."""
    c = np.clip(depth, -1, 1)
    partly = c * (np.pi / 2 + np.arcsin(c)) + (2 + c * c) * np.sqrt(1 - c * c) / 3
    return partly + np.pi * np.maximum(depth - 1, 0)


_WEDGE_DEPTHS = np.append(np.linspace(-1, 1, 401), 1e9)
_WEDGES = _wedge(_WEDGE_DEPTHS)


class Cylinder(Vessel):
    def volume_m3(self, tilt_cosine: Floats, level_m: Floats) -> Floats:
        cosine, rise_m = self._across(tilt_cosine)
        return self.radius_m**2 * rise_m * _wedge((self.depth_m + level_m / cosine) / rise_m)

    def level_m(self, tilt_cosine: Floats, volume_m3: Floats) -> Floats:
        cosine, rise_m = self._across(tilt_cosine)
        depth = np.interp(volume_m3 / (self.radius_m**2 * rise_m), _WEDGES, _WEDGE_DEPTHS)
        return (depth * rise_m - self.depth_m) * cosine

    def _across(self, tilt_cosine: Floats) -> tuple[Floats, Floats]:
        """The cosine, kept from where the formulas divide by 0, and the rise over one radius."""
        cosine = np.clip(tilt_cosine, _STEEPEST_COSINE, 1 - 1e-12)
        return cosine, self.radius_m * np.sqrt(1 - cosine * cosine) / cosine
