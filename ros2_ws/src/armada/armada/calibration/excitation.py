"""Slow sweeps between well-spread poses, and the samples that they give."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d
from scipy.signal import savgol_filter

from armada.arrays import Floats
from armada.calibration.torque_model import Samples
from armada.control.commands import DAMPING, EFFORT, POSITION, STIFFNESS
from armada.robot.config import RobotConfig, Side
from armada.robot.model import ArmModel

_REACH_RAD = np.array([0.9, 1.0, 1.0, 1.0, 1.8, 1.6])
_LIMIT_MARGIN_RAD = 0.3
_CLEARANCE_M, _HEIGHT_M = 0.05, 0.2
_NEIGHBOUR_GAP_M = 0.015  # For the robot's own parts that are within the clearance even at rest.
# With masses and torque scale both at their worst, the cautious profile can still hold this.
_MAX_GRAVITY_NM = 2.8
_CANDIDATES = 600
_LEG_M = (0.15, 0.3)
_WINDOW_S = 0.15
_LONGEST_DELAY_TICKS = 8


def sweep_poses(config: RobotConfig, side: Side, count: int) -> list[Floats]:
    """Clear of everything and on the arm's own side. Each is near the last and unlike the rest."""
    model = ArmModel(config, _CLEARANCE_M)
    arm, tool = config.arm_slice(side), config.arm_index(side)
    low_rad = np.maximum(model.lowest_rad[arm] + _LIMIT_MARGIN_RAD, -_REACH_RAD)
    high_rad = np.minimum(model.highest_rad[arm] - _LIMIT_MARGIN_RAD, _REACH_RAD)
    low_m = np.add(config.limits.workspace_min_m, 2 * _CLEARANCE_M)
    high_m = np.subtract(config.limits.workspace_max_m, 2 * _CLEARANCE_M)
    low_m[2] = config.table.top_m + _HEIGHT_M
    last_m, all_rad = model.base_from_tool[tool, :3, 3].copy(), model.rest_rad.copy()
    at_rest = {tuple(pair) for pair in model.gaps().shapes if model.mujoco.geom_bodyid[pair].all()}
    poses_rad, tools_m = [], []
    for all_rad[arm] in np.random.default_rng(0).uniform(low_rad, high_rad, (_CANDIDATES, 6)):
        model.update(all_rad, np.zeros_like(all_rad))
        tool_m, gaps = model.base_from_tool[tool, :3, 3], model.gaps()
        own = gaps.jacobian[:, arm].any(axis=1)
        near = any(
            tuple(pair) not in at_rest or distance_m < _NEIGHBOUR_GAP_M
            for pair, distance_m in zip(gaps.shapes[own], gaps.distance_m[own], strict=True)
        )
        inside = (low_m < tool_m).all() and (tool_m < high_m).all() and tool_m[1] * last_m[1] > 0
        if inside and not near and np.abs(model.gravity_nm[arm]).max() < _MAX_GRAVITY_NM:
            poses_rad.append(all_rad[arm].copy())
            tools_m.append(tool_m.copy())
    chosen, novelty = [], np.full(len(poses_rad), 10.0)
    for _ in range(min(count, len(poses_rad))):
        leg_m = np.linalg.norm(np.array(tools_m) - last_m, axis=1)
        best = (novelty - 100 * np.abs(leg_m - leg_m.clip(*_LEG_M))).argmax()
        chosen.append(poses_rad[best])
        last_m, apart = tools_m[best], (np.array(poses_rad) - poses_rad[best]) / _REACH_RAD
        novelty = np.minimum(novelty, np.linalg.norm(apart, axis=1))
    return chosen


def samples_of(
    statuses: np.ndarray, config: RobotConfig, side: Side, loaded: bool, held_out: bool
) -> Samples:
    """Averages over short windows. Speeds come from angles, which are far less noisy.

    `config` is the one that the servo ran with: its torque scale is taken out again.
    """
    arm, period_s = config.arm_slice(side), 1 / config.servo_hz
    window = int(_WINDOW_S / period_s) | 1
    at_s = statuses["measured_at_s"]
    times_s = np.arange(at_s[0], at_s[-1], period_s)
    position, torque = (
        np.column_stack([np.interp(times_s, at_s, joint) for joint in statuses[name][:, arm].T])
        for name in ("position_rad", "torque_nm")
    )
    velocity, acceleration = (
        savgol_filter(position, window, 2, order, period_s, axis=0, mode="nearest")
        for order in (1, 2)
    )
    slowest, fastest = (
        bound(velocity, window, axis=0) for bound in (minimum_filter1d, maximum_filter1d)
    )
    scale = [j.measured.torque_scale if j.measured else 1 for j in config.arms[side].joints]
    kept = np.arange(window, len(times_s) - window, window // 2)
    return Samples(
        position[kept],
        velocity[kept],
        acceleration[kept],
        uniform_filter1d(torque, window, axis=0)[kept] / scale,
        np.maximum(slowest, -fastest)[kept] > 0.01,
        np.full(len(kept), loaded),
        np.full(len(kept), held_out),
    )


def delay_of(statuses: np.ndarray, config: RobotConfig, side: Side) -> float:
    """The age of the command that best explains the torque that the four large motors report."""
    large = np.arange(4) + config.arm_slice(side).start
    setpoints = statuses["setpoints"][:, large]
    motor_rad = (statuses["position_rad"] + statuses["offset_rad"])[:, large]
    pull_nm = setpoints[..., STIFFNESS] * setpoints[..., POSITION] + setpoints[..., EFFORT]
    shown_nm = (
        statuses["torque_nm"][:, large]
        + setpoints[..., STIFFNESS] * motor_rad
        + setpoints[..., DAMPING] * statuses["velocity_rad_s"][:, large]
    )
    ticks = statuses["tick"]
    ages = np.arange(0, _LONGEST_DELAY_TICKS, 0.1)
    misfits = [
        sum(
            np.abs(np.interp(ticks - age, ticks, pull) - shown).mean()
            for pull, shown in zip(pull_nm.T, shown_nm.T, strict=True)
        )
        for age in ages
    ]
    return float(ages[np.argmin(misfits)] / config.servo_hz)
