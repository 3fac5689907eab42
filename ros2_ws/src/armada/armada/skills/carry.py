"""Carry a cup along a minimum-jerk line: plainly, shaped, leaning, or corrected by a policy."""

import numpy as np

from armada.arrays import Flags, Floats
from armada.policy.action import Range
from armada.policy.manifest import Contract
from armada.robot.config import RobotConfig
from armada.skills.skill import TICK_S, Measured, Skill
from armada.slosh import FELT_AT_REST_M_S2, GRAVITY_M_S2, Slosh, felt_m_s2, frequency_rad_s

# The controller is told no more of the cup than these.
_USUAL_SLOSH_RAD_S = float(frequency_rad_s(0.033, 0.055))
_HEAVIEST_KG, _LEAST_FRICTION, _GRIP_MARGIN = 0.27, 0.4, 1.5
# Overdamped on purpose: the estimate's phase drifts from a real cup's, so old slosh is forgotten.
_ESTIMATE_DAMPING = 0.04
_MOVED_KG = 1.0  # About what the Cartesian spring moves.
_MAX_DAMPING_N_S_M = 18.0  # Twice this oscillates, with commands 20 ms late.
# Corrections and the lean pass a critically damped filter, or each change would be a jolt.
_FILTER_RAD_S = np.array([12.0, 12, 12, 18, 18])
_LEAN_AHEAD_S = 0.11  # The filter's delay, and the arm's.


def minimum_jerk(time_s: Floats, duration_s: float) -> Floats:
    """The share of the way covered, and its second derivative, on a new last axis."""
    t = np.clip(time_s / duration_s, 0, 1)
    acceleration = 60 * t * (1 - t) * (1 - 2 * t) / duration_s**2
    return np.stack([t**3 * (10 - 15 * t + 6 * t * t), acceleration], axis=-1)


def grip_force_n(mass_kg: Floats | float, friction: Floats | float, felt_m_s2: Floats) -> Floats:
    """Each jaw's least squeeze. A tilted cup hangs partly by twist, which costs up to half more."""
    size_m_s2 = np.sqrt(np.vecdot(felt_m_s2, felt_m_s2))
    tilt_rad = np.arctan2(np.hypot(felt_m_s2[:, 0], felt_m_s2[:, 1]), felt_m_s2[:, 2])
    return mass_kg * size_m_s2 / (2 * friction) * (1 + 0.5 * tilt_rad / np.pi)


class Carry(Skill):
    def __init__(self, contract: Contract, config: RobotConfig, count: int) -> None:
        super().__init__(contract, config, count)
        assert contract.action.carry
        self.spec = contract.action.carry
        self._from_m, self._felt_m_s2 = np.zeros((2, count, 3))
        # An offset in x, y and z, and a tilt towards x and y.
        self._correction, self._correction_rate = np.zeros((2, count, 5))
        self._gain_action = np.zeros((count, 6))
        self._slosh = Slosh(count, _USUAL_SLOSH_RAD_S, _ESTIMATE_DAMPING)

    def start(self, rows: Flags, measured: Measured, goals: Floats) -> None:
        super().start(rows, measured, goals)
        self._from_m[rows], self._felt_m_s2[rows] = self.point_m[rows], FELT_AT_REST_M_S2
        self._correction[rows] = self._correction_rate[rows] = self._gain_action[rows] = 0
        self._correction[rows, 3:] = self.up[rows, :2]
        self._slosh.settle(rows, self.up[rows])

    def track(self, measured: Measured) -> None:
        before_m_s = self.velocity_m_s
        super().track(measured)
        felt = felt_m_s2((self.velocity_m_s - before_m_s) / TICK_S, self.up)
        self._felt_m_s2 += 0.3 * (felt - self._felt_m_s2)
        self._slosh.step(felt, TICK_S)

    def terms(self) -> dict[str, Floats]:
        point_m, acceleration_m_s2 = self._planned(self.clock_s)
        slosh = self._slosh
        return super().terms() | {
            "item_to_goal": self.goal[:, :3] - self.point_m,
            "item_to_plan": point_m - self.point_m,
            "planned_acceleration": np.hstack(
                [acceleration_m_s2, self._planned(self.clock_s + 0.1)[1]]
            ),
            "felt_acceleration": self._felt_m_s2,
            "slosh": np.hstack([slosh.wall_slope, slosh.slope_rate / _USUAL_SLOSH_RAD_S]),
            "correction": np.hstack([self._correction, self._correction_rate]),
        }

    def command(self, measured: Measured) -> Floats:
        planned_m_s2 = self._planned(self.clock_s + _LEAN_AHEAD_S)[1]
        self._follow_action(self.spec.lean * planned_m_s2[:, :2] / GRAVITY_M_S2)
        point_m = self._planned(self.clock_s + TICK_S)[0] + self._correction[:, :3]
        up = np.column_stack([self._correction[:, 3:], np.ones(len(point_m))])
        command = self.steering.command(point_m, up / np.sqrt(np.vecdot(up, up))[:, None])
        stiffness = _spanning(self.spec.stiffness_n_m, self._gain_action[:, :3])
        ratio = _spanning(self.spec.damping_ratio, self._gain_action[:, 3:])
        damping = np.minimum(2 * ratio * np.sqrt(stiffness * _MOVED_KG), _MAX_DAMPING_N_S_M)
        gains = np.stack([stiffness, damping], axis=1)
        self.steering.add_spring(command, gains, np.stack(measured[:2], axis=1))
        felt = np.stack([self._felt_m_s2, felt_m_s2(planned_m_s2, self.up)]).reshape(-1, 3)
        needed_n = grip_force_n(_HEAVIEST_KG, _LEAST_FRICTION, felt).reshape(2, -1).max(axis=0)
        self.grip_n = _GRIP_MARGIN * needed_n
        return command

    def _follow_action(self, lean: Floats) -> None:
        spec = self.spec
        wanted = np.zeros((len(self.action), 11))
        wanted[:, spec.outputs] = self.action
        error = wanted[:, :5] * np.repeat([spec.offset_m, spec.tilt_rad], [3, 2]) - self._correction
        error[:, 3:] += lean
        self._correction_rate += (_FILTER_RAD_S * error - 2 * self._correction_rate) * (
            _FILTER_RAD_S * TICK_S
        )
        self._correction += self._correction_rate * TICK_S
        self._gain_action += 0.4 * (wanted[:, 5:] - self._gain_action)

    def _planned(self, clock_s: Floats) -> tuple[Floats, Floats]:
        """Position and acceleration. Shaping sends half the move half a period of slosh later."""
        late_s = 0.5 / self.spec.shaping_hz if self.spec.shaping_hz else 0.0
        times_s = clock_s[:, None] - ((0, late_s) if late_s else 0)
        share, acceleration = minimum_jerk(times_s, self.spec.duration_s - late_s).mean(axis=1).T
        way_m = self.goal[:, :3] - self._from_m
        return self._from_m + share[:, None] * way_m, acceleration[:, None] * way_m


def _spanning(span: Range, action: Floats) -> Floats:
    """From `low` at -1 to `high` at 1, in equal ratios."""
    return span.low * np.divide(span.high, span.low) ** ((action + 1) / 2)
