"""Rewards for carrying the cup. Each takes the cup after a step, and returns which episodes end."""

from typing import NamedTuple

import numpy as np

from armada.arrays import Flags, Floats
from armada.sim.props.cup import Cup
from armada.tasks.held import CUP_DEADLINE_S

_SUCCESS, _FAILURE = 5.0, -10.0
_DUE_S = CUP_DEADLINE_S - 0.015  # Through the whole stack the cup arrives a little later.


class Stride(NamedTuple):
    """What happened in the course of one of the policy's steps."""

    action: Floats
    previous_action: Floats
    rise_share: Floats  # Of the freeboard, at its highest.
    turn_rad_s: Floats
    haste: Floats  # The mean square of the arm joints' accelerations, in (10 rad/s²)².
    is_last: Flags


def corrected(cup: Cup, stride: Stride) -> tuple[Floats, Flags]:
    """The path brings the cup to its goal, so progress needs no pay. Leaning is not punished."""
    change = stride.action - stride.previous_action
    costs = stride.rise_share**2 + 2 * stride.rise_share**6
    costs += 0.1 * np.vecdot(change, change) + 0.02 * np.vecdot(stride.action, stride.action)
    # Training has no gate, which would brake for these, and its braking spills.
    costs += 0.1 * np.vecdot(cup.jerk_m_s3, cup.jerk_m_s3) / 30**2 + 0.5 * stride.haste
    is_due = cup.age_s > _DUE_S - 0.1
    costs += is_due * (20 * cup.distance_m + 3 * np.linalg.norm(cup.velocity_m_s, axis=1) ** 2)
    has_failed = cup.is_lost | (np.minimum(cup.arrived_s, cup.age_s) > _DUE_S)
    # Each step survived pays, so that an early spill is never the cheap way out.
    rewards = np.where(has_failed, _FAILURE, np.exp(-costs) + _SUCCESS * stride.is_last)
    return rewards, has_failed | stride.is_last


def tutorial(cup: Cup, stride: Stride) -> tuple[Floats, Flags]:
    """The terms of the web tutorial "The Cup-of-Water Problem". They do not see the water."""
    tilt_deg, distance_m = np.degrees(np.arccos(cup.up[:, 2].clip(-1, 1))), cup.distance_m
    speed_m_s = np.linalg.norm(cup.velocity_m_s, axis=1)
    rewards = np.where(tilt_deg <= 30, -5 * (tilt_deg / 15) ** 2, -20)
    rewards -= 2 * np.tanh(3 * stride.turn_rad_s)
    rewards -= 0.1 * np.tanh(np.linalg.norm(cup.smooth_m_s2, axis=1))
    rewards += 2 * (1 - np.tanh(3 * distance_m))
    rewards += np.where(distance_m > 0.1, 0.5 * np.minimum(speed_m_s / 0.3, 1), -speed_m_s)
    rewards += 20 * ((distance_m < 0.05) & (tilt_deg < 15))
    rewards -= 0.01 * np.vecdot(stride.action, stride.action)
    return np.where(cup.is_dropped, -50, rewards), cup.is_dropped | stride.is_last


PRESETS = {"corrected": corrected, "tutorial": tutorial}
