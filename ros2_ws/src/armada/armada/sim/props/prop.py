"""What the cup, the water and the puck share: the held item moves them, and they push back."""

from abc import ABC, abstractmethod

import numpy as np

from armada.arrays import Flags, Floats

_MAX_M_S2 = 50.0  # More is an arm that was put somewhere else.


class Prop(ABC):
    """Nothing happens of its own accord while `age_s` is below 0."""

    def __init__(self, count: int, step_s: float) -> None:
        self.step_s, self.age_s = step_s, np.zeros(count)
        self.goal = np.zeros((count, 4))  # For scoring alone.
        self.point_m, self.up, self.velocity_m_s, self.acceleration_m_s2 = np.zeros((4, count, 3))

    def restock(
        self, rows: Flags, rng: np.random.Generator, point_m: Floats, up: Floats, wait_s: float = 0
    ) -> None:
        """Draw a new episode for the chosen rows, whose items stand still as given."""
        self.point_m[rows], self.up[rows], self.age_s[rows] = point_m, up, -wait_s
        self.velocity_m_s[rows] = self.acceleration_m_s2[rows] = 0
        self._rng = rng
        self._draw(rows, len(point_m))

    def step(self, point_m: Floats, up: Floats, grip_n: Floats) -> Floats:
        """Returns the force on the item, in the base frame."""
        velocity_m_s = (point_m - self.point_m) / self.step_s
        change_m_s2 = (velocity_m_s - self.velocity_m_s) / self.step_s
        self.acceleration_m_s2 = change_m_s2.clip(-_MAX_M_S2, _MAX_M_S2)
        self.point_m, self.up, self.velocity_m_s = point_m.copy(), up.copy(), velocity_m_s
        self.age_s += self.step_s
        return self._advance(grip_n)

    @abstractmethod
    def outcome(self) -> dict[str, Floats | Flags]:
        """The truth so far, with `success` among it."""

    @abstractmethod
    def _draw(self, rows: Flags, count: int) -> None: ...

    @abstractmethod
    def _advance(self, grip_n: Floats) -> Floats: ...
