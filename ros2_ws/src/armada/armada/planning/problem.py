"""A motion in canonical time: tasks sit at fixed steps, and the steps' durations are free.

A state is (position, velocity), and the control is the acceleration. The cost is

    sum(fixed) + sum(step_s * (running + effort * |acceleration|^2 / 2 + time_cost))
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike

from armada.arrays import Floats, Ints
from armada.planning.chain import Beliefs, Chain, Messages


class Quadratic:
    """A cost on each state, to second order about `states`."""

    def __init__(self, states: Floats) -> None:
        count, n = states.shape
        self.value, self.gradient = np.zeros(count), np.zeros((count, n))
        self.hessian = np.zeros((count, n, n))

    def add(self, at: int | slice, error: Floats, jacobian: Floats, precision: ArrayLike) -> None:
        """Add precision * error^2 / 2."""
        precision = np.asarray(precision, float)
        weighted = jacobian * precision[..., None]
        self.value[at] += np.vecdot(error * precision, error) / 2
        self.gradient[at] += np.vecmat(error, weighted)
        self.hessian[at] += weighted.mT @ jacobian

    def add_limit(
        self, excess: Floats, jacobian: Floats, precision: ArrayLike, band: float
    ) -> None:
        """Add a one-sided task to every state. Its curvature is felt `band` ahead of it, so that
        a step does not run into it blind.
        """
        nearness = np.exp(np.maximum(np.minimum(excess, 0) / band, -30))
        self.add(slice(None), np.maximum(excess, 0), jacobian, nearness * precision)


@dataclass(frozen=True)
class Problem:
    """`costs` gives the fixed and the running costs about a trajectory.

    The steps of a segment share one duration. `position_noise` [rad^2/s] is motion at no effort,
    so keep it far below duration^2 / (12 effort). Costs are log-probabilities, so keep
    time_cost * duration far above twice the number of joints.
    """

    steps: tuple[int, ...]
    costs: Callable[[Floats], tuple[Quadratic, Quadratic]]
    effort: float
    time_cost: float
    position_noise: float

    @cached_property
    def first_steps(self) -> Ints:
        return np.cumsum((0, *self.steps[:-1]))

    @cached_property
    def segment_of_step(self) -> Ints:
        return np.arange(len(self.steps)).repeat(self.steps)


class Estimate:
    """A trajectory and its segments' durations, with the problem linearised about them."""

    def __init__(self, problem: Problem, states: Floats, durations_s: Floats) -> None:
        self.problem, self.states, self.durations_s = problem, states, durations_s
        self.joints = states.shape[1] // 2
        self.step_s = (durations_s / problem.steps)[problem.segment_of_step]
        self.noise_rate = np.array((problem.position_noise, 1 / problem.effort)).repeat(self.joints)
        self.flow = _flow(self.joints)
        self.fixed, self.running = problem.costs(states)
        self._task_cost = self.fixed.value.sum() + self.step_s @ self.running.value[:-1]
        self._task_cost += problem.time_cost * durations_s.sum()
        # What each step adds to coasting.
        self._slips = states[1:] - states[:-1] - self.step_s[:, None] * (states[:-1] @ self.flow.T)
        effort = np.square(self._slips) @ (0.5 / self.noise_rate) @ (1 / self.step_s)
        self.cost = float(self._task_cost + effort)

    @classmethod
    def along(cls, problem: Problem, path_rad: Floats, durations_s: ArrayLike) -> "Estimate":
        """From rest, through one position for each state."""
        durations_s = np.asarray(durations_s, float)
        step_s = np.repeat(durations_s / problem.steps, problem.steps)
        states = np.hstack([path_rad, np.zeros_like(path_rad)])
        states[1] = states[0]  # An Euler step from rest goes nowhere.
        joints = path_rad.shape[1]
        states[:-1, joints:] = np.diff(states[:, :joints], axis=0) / step_s[:, None]
        return cls(problem, states, durations_s)

    @property
    def times_s(self) -> Floats:
        return np.append(0, self.step_s.cumsum())

    def chain(self, damping: float = 0.0) -> Chain:
        """Over the departure from `states`. `damping` is a precision that ties it to zero."""
        step_s, n = self.step_s[:, None], len(self.flow)
        transitions = np.eye(n) + step_s[self.problem.first_steps, None] * self.flow
        precision, information = self.fixed.hessian.copy(), -self.fixed.gradient
        precision[:-1] += step_s[..., None] * self.running.hessian[:-1]
        precision.reshape(-1, n * n)[:, : n * self.joints : n + 1] += damping  # On the positions.
        information[:-1] -= step_s * self.running.gradient[:-1]
        transition = transitions[self.problem.segment_of_step]
        return Chain(transition, -self._slips, step_s * self.noise_rate, precision, information)

    def objective(self, beliefs: Beliefs) -> float:
        """-log P(success | durations) + time_cost * duration, which EM lowers."""
        return float(self._task_cost - beliefs.log_evidence)

    def feedback_law(self) -> Callable[[int, Floats], Floats]:
        """The best acceleration [rad/s^2] in a step, from any state near the trajectory."""
        messages = Messages(self.chain())

        def acceleration(step: int, state: Floats) -> Floats:
            pull = messages.pull[step] - messages.stiffness[step] @ (state - self.states[step])
            return pull[self.joints :] / self.problem.effort

        return acceleration


@cache
def _flow(joints: int) -> Floats:
    """How a state changes while it coasts."""
    return np.eye(2 * joints, k=joints)
