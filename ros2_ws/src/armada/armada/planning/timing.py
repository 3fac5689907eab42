"""Temporal optimisation: AICO-T's EM, and Newton's method for the same fixed point.

Given the beliefs, a step of duration t has the expected cost
spread / (2 t) + n log(t) / 2 + t rate / 2. EM takes its minimum, and crawls, since little position
noise ties t to its old value. But its slope is also the slope of the whole objective, so a
root-finder can use it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dsyev
from scipy.special import exprel

from armada.arrays import Floats
from armada.planning.chain import Banded, Beliefs
from armada.planning.problem import Estimate

TOLERANCE = 3e-4
_MIN_STEP_S = 0.002
MAX_PASSES = 60
_LEAST_HASTE = 0.1
_MAX_SHIFT_RAD, _MAX_LOG_STRETCH = 0.5, 0.7
_STEP_SHARES = 0.35 ** np.arange(5)
# A step along a curved task first leaves it, so a cost need only beat one of the last few.
_MEMORY = 3
_LEAST_DAMPING = 0.5  # In steps' worth of time for each rad^2.


class Solution(NamedTuple):
    estimate: Estimate
    passes: int  # E-steps


class _Retiming(NamedTuple):
    stretch: Floats  # Of the log durations.
    carried: Floats  # How the mean follows.
    blur: float  # The change in the objective that the covariances give, and the cost lacks.
    gain: float  # What it promises to save.


def em_passes(estimate: Estimate) -> Iterator[Estimate]:
    """Plain EM, without end. It is the reference for `optimise`."""
    problem, n = estimate.problem, estimate.states.shape[1]
    while True:
        beliefs = Banded(estimate.chain()).beliefs
        spread, rate = (
            _by_segment(estimate, c) / problem.steps for c in _moments(estimate, beliefs)
        )
        step_s = np.maximum(2 * spread / (n + np.sqrt(n * n + 4 * spread * rate)), _MIN_STEP_S)
        shift = beliefs.mean * _reach(beliefs.mean[:, : estimate.joints], _MAX_SHIFT_RAD)
        estimate = Estimate(problem, estimate.states + shift, step_s * problem.steps)
        yield estimate


def slopes(estimate: Estimate, beliefs: Beliefs) -> Floats:
    """Of the objective, in the logarithm of each segment's duration."""
    spread, rate = _moments(estimate, beliefs)
    step_s = estimate.step_s
    return _by_segment(estimate, estimate.joints + (step_s * rate - spread / step_s) / 2)


def optimise(
    estimate: Estimate,
    *,
    retime: bool = True,
    tolerance: float = TOLERANCE,
    most_passes: int = MAX_PASSES,
) -> Solution:
    """Improve the trajectory, and with `retime` the durations. Without it, this is plain AICO.

    The last pass is one that promises to save less than `tolerance` of the cost.
    """
    best, recent, joints = estimate, [estimate.cost], estimate.joints
    damping, last_rad = 0.0, np.zeros(estimate.states.size // 2)
    for passes in range(1, most_passes + 1):  # noqa: B007
        posterior = Banded(estimate.chain(damping))
        if retime:
            step = _newton_step(estimate, posterior, tolerance)
        else:
            step = _Retiming(0 * estimate.durations_s, 0 * posterior.mean, 0.0, 0.0)
        reach = _reach((posterior.mean + step.carried)[:, :joints], _MAX_SHIFT_RAD)
        for share in _STEP_SHARES:
            # The stretch is worked out for the mean, so far from that it must shrink faster.
            timing = reach * share**2
            shift = reach * share * posterior.mean + timing * step.carried
            trial = _moved(estimate, shift, timing * step.stretch)
            if trial.cost + timing * step.blur <= max(recent[-_MEMORY:]):
                break
        else:
            break
        recent = [cost - timing * step.blur for cost in recent] + [trial.cost]
        # Linearising loses a task's curvature, and then steps overshoot and turn back.
        moved_rad = shift[:, :joints].ravel()
        if share < 1 or moved_rad @ last_rad < -(last_rad @ last_rad) / 2:
            least = _LEAST_DAMPING * trial.problem.time_cost * trial.step_s.mean()
            damping = max(3 * damping, least)
        else:
            damping /= 2
        estimate, last_rad = trial, moved_rad
        if trial.cost <= min(recent) * (1 + tolerance):
            best = trial
        if posterior.gain + step.gain < tolerance * trial.cost:
            break
    return Solution(best, passes)


def _moments(estimate: Estimate, beliefs: Beliefs) -> tuple[Floats, Floats]:
    """The `spread` and `rate` of each step."""
    shift, covariance, cross, _ = beliefs
    states, running = estimate.states + shift, estimate.running
    variance = covariance.diagonal(axis1=1, axis2=2)
    step_variance = variance[1:] + variance[:-1] - 2 * cross.diagonal(axis1=1, axis2=2)
    spread = (np.square(np.diff(states, axis=0)) + step_variance) @ (1 / estimate.noise_rate)
    coasting = (np.square(states) + variance) @ estimate.flow.T @ (1 / estimate.noise_rate)
    expected = _running_at(estimate, shift)[0] + (running.hessian * covariance).sum(axis=(1, 2)) / 2
    return spread, (coasting + 2 * (expected + estimate.problem.time_cost))[:-1]


def _running_at(estimate: Estimate, shift: Floats) -> tuple[Floats, Floats]:
    running = estimate.running
    gradient = running.gradient + np.matvec(running.hessian, shift)
    return running.value + np.vecdot(running.gradient + gradient, shift) / 2, gradient


def _newton_step(estimate: Estimate, posterior: Banded, tolerance: float) -> _Retiming:
    """The curvature is that of the mean's cost, with the trajectory following the durations."""
    problem, step_s, shift = estimate.problem, estimate.step_s, posterior.mean
    states = estimate.states + shift
    running, running_gradient = _running_at(estimate, shift)
    # A step's effort is (moved - coasted)^2 / 2: the first falls with time, and the second grows.
    moved, coasting = states[1:] - states[:-1], states[:-1] @ estimate.flow.T
    pull = moved / (step_s[:, None] * estimate.noise_rate)
    drag = coasting * (step_s[:, None] / estimate.noise_rate)
    terms = (
        np.vecdot(moved, pull) / 2,
        np.vecdot(coasting, drag) / 2,
        step_s * (running[:-1] + problem.time_cost),
    )
    falling, growing, waiting = _by_segment(estimate, np.array(terms))
    slope = waiting + growing - falling

    # How the gradient in each state changes with each log duration.
    steps, segments = np.arange(len(step_s)), problem.segment_of_step
    coupling = np.zeros((len(problem.steps), *states.shape))
    coupling[segments, steps] = (
        pull + drag @ estimate.flow + step_s[:, None] * running_gradient[:-1]
    )
    coupling[segments, steps + 1] -= pull
    following = posterior.whiten(coupling)
    curvature = np.diag(waiting + growing + falling) - following @ following.T

    blur = np.zeros(len(slope))
    # The covariances add about two per joint to a slope, which a sharp posterior never notices.
    if (2 * estimate.joints / waiting.min()) ** 2 > tolerance:
        blur = slopes(estimate, posterior.beliefs) - slope
    slope += blur

    # Haste is what pushes for more time, over what waiting costs. Its logarithm is nearly linear
    # in the log durations, so seeking the root of that goes much further in a step.
    haste = max(1 - slope.sum() / (waiting + blur).sum(), _LEAST_HASTE)
    room = np.log(_MIN_STEP_S / step_s[problem.first_steps])
    scale = ((slope < 0) | (room < -1e-6)) / np.sqrt(waiting + np.abs(blur))
    sizes, axes, _ = dsyev(curvature * scale * scale[:, None])
    # Far from the optimum the curvature can be negative.
    sizes = np.maximum(np.abs(1 + (sizes - 1) / haste), 1) * exprel(np.log(haste))
    stretch = -scale * (axes @ (scale * slope @ axes / sizes))
    stretch = np.maximum(stretch, room)
    gain = abs(slope @ stretch) / 2
    stretch *= _reach(stretch, _MAX_LOG_STRETCH)
    carried = posterior.shift(-stretch @ following)
    carried[:-1, estimate.joints :] += stretch[segments, None] * states[:-1, estimate.joints :]
    return _Retiming(stretch, carried, blur @ stretch, gain)


def _moved(estimate: Estimate, shift: Floats, stretch: Floats) -> Estimate:
    """Velocities shift in canonical time, where they match the positions at any duration."""
    states = estimate.states + shift
    slower = np.exp(stretch)
    states[:-1, estimate.joints :] /= slower[estimate.problem.segment_of_step, None]
    states[0] = estimate.states[0]
    return Estimate(estimate.problem, states, estimate.durations_s * slower)


def _reach(change: Floats, most: float) -> float:
    return most / max(float(np.abs(change).max()), most)


def _by_segment(estimate: Estimate, per_step: Floats) -> Floats:
    return np.add.reduceat(per_step, estimate.problem.first_steps, axis=-1)
