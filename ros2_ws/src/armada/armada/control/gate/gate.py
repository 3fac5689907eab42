"""From an impedance request to motor setpoints that are safe to apply, and to repeat for ever.

The request becomes a torque beyond gravity. That torque is changed as little as the bounds on
torque and on the coming velocity need. It is then sent as the stretch of the motor's own spring,
so a motor that never hears from the host again moves that far and stops.
"""

from dataclasses import dataclass

import daqp
import numpy as np
from scipy.linalg.lapack import dposv

from armada.arrays import Flags, Floats
from armada.control.commands import DAMPING, EFFORT, POSITION, STIFFNESS, VELOCITY
from armada.control.gate.barriers import Barriers, Bounds
from armada.control.gate.gains import GainLimiter
from armada.control.gate.rules import Rule
from armada.control.impedance import Request, axes_of
from armada.robot.config import ProfileConfig, RobotConfig
from armada.robot.model import ArmModel

# The rest of the profile's torque is left for the motor's own reaction within a tick.
TORQUE_SHARE = 0.75
_HOTTEST_SHARE = 0.5
# Translation [N/m, N s/m], then rotation [N m/rad, N m s/rad].
_MAX_CARTESIAN_GAINS = np.repeat([[1000.0, 10.0], [60.0, 0.5]], 3, axis=1)
_EITHER_WAY = np.array([[-1.0], [1.0]])
_WINDOW_RULES = np.array(
    [Rule.TORQUE_RATE, Rule.TORQUE_BEYOND_GRAVITY, Rule.TORQUE_BEYOND_GRAVITY, Rule.TOTAL_TORQUE]
)
# A joint that has lost its spring has its damping doubled, slowly enough to cause no jolt.
_DOUBLING_S = 0.05
_SOFT = 8  # DAQP's mark for a bound that gives way when torque cannot meet it.


@dataclass(frozen=True, slots=True)
class Feedback:
    position_rad: Floats
    velocity_rad_s: Floats
    external_nm: Floats
    temperature_c: Floats
    fresh: Flags  # Whether the reading is from the latest exchange.
    trusted: Flags  # Whether a spring may act on the joint's position.


class Gate:
    """After `limit`, `asked_nm`, `allowed_nm` (both beyond gravity) and `rules` say what it did.

    `aim_rad` is where the motors' springs were last aimed.
    """

    def __init__(
        self, config: RobotConfig, profile: ProfileConfig, model: ArmModel, on_board_gains: Flags
    ) -> None:
        self._limits = limits = config.limits
        arms, period_s = len(config.arms), 1 / config.servo_hz
        # From a measurement to the middle of the period in which the answer to it acts.
        self._delay_s = 1.5 * period_s
        self._model = model
        self._barriers = Barriers(config, profile, model)
        self._gains = GainLimiter(arms, period_s, self._delay_s)
        hold, most = config.hold_gains, limits.max_gains
        self._max_gains = np.tile([most.stiffness, most.damping], arms)
        self._max_cartesian_gains = np.tile(_MAX_CARTESIAN_GAINS, arms)
        hold_gains = np.tile([hold.stiffness, hold.damping], arms)
        self._hold_stiffness = hold_gains[0]
        self._motor_stiffness, self._motor_damping = hold_gains * on_board_gains
        self._by_current = ~on_board_gains
        # The motor's damper is cancelled with a late velocity, and the difference acts as inertia.
        self._added_mass = np.diag(self._motor_damping * self._delay_s)
        beyond_gravity_nm = TORQUE_SHARE * np.tile(profile.torque_beyond_gravity_nm, arms)
        self._beyond_gravity_nm = _EITHER_WAY * beyond_gravity_nm
        self._total_nm = _EITHER_WAY * np.tile(limits.torque_nm, arms) / limits.torque_scale_margin
        self._step_nm = _EITHER_WAY * np.tile(limits.torque_rate_nm_s, arms) * period_s
        self._doubling, self._doubling_step = np.zeros(6 * arms), period_s / _DOUBLING_S
        self.aim_rad = model.rest_rad
        self._identity = np.eye(6 * arms)
        self.asked_nm = self.allowed_nm = np.zeros(6 * arms)
        self.rules = 0

    def limit(self, request: Request, feedback: Feedback) -> Floats:
        """One row of setpoints for each motor. The model must be up to date."""
        model, velocity = self._model, feedback.velocity_rad_s
        position_rad = feedback.position_rad + velocity * self._delay_s
        mobility = dposv(model.mass + self._added_mass, self._identity)[1]
        bounds = self._barriers.bounds(feedback.position_rad, velocity, request.slow)
        damper_nm = -self._motor_damping * velocity
        self.asked_nm = self._impedance_torque(request, position_rad, velocity, mobility)
        window_nm = self._torque_window(feedback, position_rad, damper_nm)
        torque_nm = self.asked_nm
        if bounds.overrun.any():
            # Leaning on something can lever a weak joint through its bounds, so the leaning stops.
            self.rules |= Rule.YIELD.value
            torque_nm = torque_nm + bounds.overrun.repeat(6) * (damper_nm - torque_nm)
        torque_nm = np.maximum(torque_nm, window_nm[0])
        torque_nm = np.minimum(torque_nm, window_nm[1])
        unmet_nm = request.effort_share * model.gravity_nm - model.bias_nm
        effect, most = self._constraints(
            bounds, mobility, unmet_nm, feedback.external_nm, damper_nm
        )
        if (broken := effect @ torque_nm > most).any():
            rules = np.concatenate([bounds.rules, bounds.rules[: len(bounds.reach)]])
            self.rules |= int(np.bitwise_or.reduce(rules[broken]))
            torque_nm = _nearest_safe(torque_nm, window_nm, mobility, effect, most, damper_nm)
        self.allowed_nm = torque_nm
        self.aim_rad = position_rad + (torque_nm - damper_nm) / self._hold_stiffness

        setpoints = np.zeros((5, len(velocity)))
        setpoints[POSITION] = self.aim_rad
        setpoints[STIFFNESS] = self._motor_stiffness * feedback.trusted
        setpoints[DAMPING] = self._motor_damping * (1 + self._doubling * ~feedback.trusted)
        self._doubling = np.minimum(self._doubling + self._doubling_step, 1) * ~feedback.trusted
        setpoints[EFFORT] = model.gravity_nm + self.allowed_nm * self._by_current
        setpoints[STIFFNESS:] *= request.effort_share
        return setpoints.T

    def _impedance_torque(
        self, request: Request, position_rad: Floats, velocity: Floats, mobility: Floats
    ) -> Floats:
        axes, error = axes_of(request, self._model, position_rad)
        rate = axes @ velocity
        error -= request.cartesian * rate * self._delay_s  # Joint errors already look ahead.
        gains, self.rules = self._gains.limit(
            request.impedance[STIFFNESS:EFFORT],
            np.where(request.cartesian, self._max_cartesian_gains, self._max_gains),
            axes @ mobility @ axes.T,
            error,
            rate,
            request.restarted,
        )
        lag = request.impedance[VELOCITY] - rate
        return (gains[0] * error + gains[1] * lag + request.impedance[EFFORT]) @ axes

    def _torque_window(self, feedback: Feedback, position_rad: Floats, damper_nm: Floats) -> Floats:
        """The least and the most torque beyond gravity. Later bounds overrule earlier ones."""
        limits = self._limits
        span_nm = self._beyond_gravity_nm
        if (feedback.temperature_c > limits.derate_from_c).any():
            known_c = np.nan_to_num(feedback.temperature_c)
            heat = np.interp(known_c, (limits.derate_from_c, limits.max_temperature_c), (0, 1))
            span_nm = span_nm * (1 - _HOTTEST_SHARE * heat)
        bounds_nm = np.array(
            [
                self.allowed_nm + self._step_nm,
                span_nm,
                damper_nm + span_nm,  # What is left if the joint is stopped dead.
                self._total_nm - self._model.gravity_nm,
            ]
        )
        window_nm = bounds_nm[0]
        for index in (1, 2, 3):
            window_nm = np.maximum(window_nm, bounds_nm[index, 0])
            window_nm = np.minimum(window_nm, bounds_nm[index, 1])
        exceeded = (_EITHER_WAY * (self.asked_nm - bounds_nm) > 0).any(axis=(1, 2))
        self.rules |= int(np.bitwise_or.reduce(_WINDOW_RULES[exceeded]))
        if (unheard := feedback.trusted & ~feedback.fresh).any():
            # With a reading missing, nothing is known to be safer than the arm's last springs.
            kept = unheard.reshape(-1, 6).any(axis=1).repeat(6) & ~self._by_current
            last_nm = self._hold_stiffness * (self.aim_rad - position_rad) + damper_nm
            window_nm = np.where(kept, last_nm.clip(*window_nm), window_nm)
        if not feedback.trusted.all():
            self.rules |= Rule.NO_SPRING.value
            return np.where(feedback.trusted, window_nm, damper_nm)
        return window_nm

    def _constraints(
        self,
        bounds: Bounds,
        mobility: Floats,
        unmet_nm: Floats,
        external_nm: Floats,
        damper_nm: Floats,
    ) -> tuple[Floats, Floats]:
        """`effect @ torque <= most` bounds the acceleration, and then where the springs aim.

        The latter is where a lost bus would leave the arm.
        """
        boundaries = len(bounds.reach)
        accelerating = bounds.rows @ mobility
        most = bounds.acceleration - accelerating @ external_nm
        most[boundaries:] = np.minimum(most[boundaries:], bounds.unloaded_acceleration)
        most -= accelerating @ unmet_nm
        aiming = bounds.rows[:boundaries] / self._hold_stiffness
        most_aim = bounds.reach + aiming @ damper_nm
        return np.concatenate([accelerating, aiming]), np.concatenate([most, most_aim])


def _nearest_safe(
    torque_nm: Floats,
    window_nm: Floats,
    mobility: Floats,
    effect: Floats,
    most: Floats,
    damper_nm: Floats,
) -> Floats:
    """Nearest by kinetic energy, so that a barrier acts as a frictionless wall would."""
    kinds = np.full(len(torque_nm) + len(most), _SOFT, np.intc)
    kinds[: len(torque_nm)] = 0
    solution_nm, _, outcome, _ = daqp.solve(
        mobility,
        -mobility @ torque_nm,
        effect,
        np.concatenate([window_nm[1], most]),
        np.concatenate([window_nm[0], np.full(len(most), -1e30)]),
        kinds,
        rho_soft=1e-4,
    )
    safe_nm = solution_nm if outcome > 0 else damper_nm
    safe_nm = np.maximum(safe_nm, window_nm[0])
    return np.minimum(safe_nm, window_nm[1])
