"""Motions of one arm that choose their own timing, within a profile's limits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from armada.arrays import Floats, Ints
from armada.errors import RefusedError
from armada.planning.costs import EFFORT, ArmCosts, Speeds, Upright, tool_error_m
from armada.planning.guess import Guess, Guesser
from armada.planning.limits import Limits
from armada.planning.problem import Estimate, Problem
from armada.planning.surroundings import CHECK_RAD, SLACK_M, SPARE_M, Surroundings, swept_rad
from armada.planning.timing import MAX_PASSES, optimise
from armada.planning.trajectory import Trajectory
from armada.planning.waypoints import ToolPose, Waypoint, checked, name_of, vector
from armada.robot.clearance import RESTING_GAP_M
from armada.robot.config import JOINTS_PER_ARM, ProfileConfig, RobotConfig, Side

# By default a joint takes about this long to reach its pace, with the tool this far from it.
_RAMP_S, _SHORTEST_RAMP_S, _REACH_M = 0.5, 0.2, 0.4
_MAX_MISS_M = 0.001
# A plan that fails its checks is made again with more passes, and then with more steps.
_FINENESSES_AND_PASSES = ((1, 8), (1, MAX_PASSES), (3, MAX_PASSES))
# Later passes save little time, but a short plan can afford them.
_AFFORDABLE_STEPS = 1000
# Inside the solver a segment's time costs this much, so that the posterior is sharp,
# and position noise covers this share of the way.
_SEGMENT_COST, _FREE_MOTION = 1e6, 1e-4


@dataclass(frozen=True)
class Plan:
    trajectory: Trajectory
    arrivals_s: Floats  # At each waypoint.
    time_cost: float  # As used: no more than the limits allow.
    stretch: float  # By which the optimum was slowed to keep within the limits.
    optimum: Estimate  # Before that. It gives the feedback law.
    passes: int


class Planner:
    """`start_rad` follows `config.joints`, and the other arm stays there as an obstacle.

    What cannot be planned raises `RefusedError`.
    """

    def __init__(self, config: RobotConfig, profile: ProfileConfig, side: Side) -> None:
        self._around = Surroundings(config, profile, side)
        self._limits, self._guesser = Limits(self._around), Guesser(self._around)

    def move(
        self,
        start_rad: Floats,
        goal_rad: Floats,
        speed_m_s: float,
        max_tilt_rad: float | None = None,
    ) -> Trajectory:
        """To the arm's `goal_rad`, passing over whatever may lie on the table."""
        return self.plan(
            start_rad, [goal_rad], speed_m_s=speed_m_s, max_tilt_rad=max_tilt_rad, over_objects=True
        ).trajectory

    def plan(
        self,
        start_rad: Floats,
        waypoints: Sequence[Waypoint],
        *,
        time_cost: float | None = None,
        speed_m_s: float = np.inf,
        max_tilt_rad: float | None = None,
        over_objects: bool = False,
    ) -> Plan:
        """From rest, through the waypoints without stopping, to rest at the last.

        `max_tilt_rad` bounds how far the tool tips from how it starts; it may turn about the
        vertical. With `over_objects` the arm rises clear of a cube between waypoints.
        """
        waypoints, around = checked(waypoints), self._around
        for name, value in (("time cost", time_cost), ("speed", speed_m_s), ("tilt", max_tilt_rad)):
            if value is not None and not value >= 0.001:
                raise RefusedError(f"The {name} is {value}. Give at least 0.001.")
        joints = len(around.position_rad)
        around.position_rad = vector("start_rad, of every arm,", start_rad, joints).copy()
        speeds = self._limits.speeds(speed_m_s)
        time_cost = self._time_cost(time_cost, speeds)
        poses_rad = self._guesser.poses_rad(waypoints)
        floor_m = self._floor_m(poses_rad, waypoints)
        up_in_tool = around.survey(poses_rad[:1]).base_from_tool[0, 2, :3]
        upright = None if max_tilt_rad is None else Upright(up_in_tool, max_tilt_rad)
        paths_rad = self._guesser.paths_rad(poses_rad, over_objects)

        for fineness, most_passes in _FINENESSES_AND_PASSES:
            guess = self._guesser.timed(paths_rad, speeds, time_cost, fineness)
            costs = self._costs(guess, waypoints, speeds, floor_m, upright, over_objects)
            most_passes = max(most_passes, _AFFORDABLE_STEPS // len(guess.path_rad))
            first = _first_estimate(guess, costs, time_cost)
            optimum, passes = optimise(first, most_passes=most_passes)
            spline, arrivals_s = _spline(optimum, guess.steps.cumsum())
            times_s = _check_times_s(spline)
            flaw = self._flaw(spline(times_s), floor_m, upright)
            if flaw := flaw or self._miss(spline(arrivals_s), waypoints):
                continue
            stretch, flaw = self._limits.stretch(spline, times_s, speeds.tool_m_s)
            if not flaw:
                slowed = Trajectory(
                    times_s * stretch, spline(times_s), spline(times_s, 1) / stretch
                )
                return Plan(slowed, arrivals_s * stretch, time_cost, stretch, optimum, passes)
        raise RefusedError(f"On the best path found, {flaw}. Add or move a waypoint.")

    def _time_cost(self, asked: float | None, speeds: Speeds) -> float:
        """An optimal motion sets off at sqrt(2 time_cost / EFFORT), so the limits cap it."""
        ramp_rad_s = 2 * speeds.tool_m_s / _REACH_M
        most_rad_s2 = min(ramp_rad_s / _SHORTEST_RAMP_S, self._limits.starting_rad_s2())
        default, most = EFFORT / 2 * np.square([ramp_rad_s / _RAMP_S, most_rad_s2])
        return float(min(default if asked is None else asked, most))

    def _floor_m(self, poses_rad: Floats, waypoints: Sequence[Waypoint]) -> Floats:
        """The least room to keep at each boundary. A start may lie inside a margin."""
        around = self._around
        room_m = around.room_by_boundary_m(around.survey(poses_rad))
        for index, own_m in enumerate(room_m):
            allowed_m = 2 * SLACK_M if index else around.config.limits.clearance_m + RESTING_GAP_M
            if own_m.min() < -allowed_m:
                name = name_of(index - 1, waypoints) if index else "the start"
                problem = around.describe(int(own_m.argmin()))
                raise RefusedError(f"At {name}, {problem}. Choose another pose.")
        return np.minimum(room_m.min(axis=0), SPARE_M / 2)

    def _costs(
        self,
        guess: Guess,
        waypoints: Sequence[Waypoint],
        speeds: Speeds,
        floor_m: Floats,
        upright: Upright | None,
        over_objects: bool,
    ) -> ArmCosts:
        """The guess is free, so asking for no more room than it has leaves a way through."""
        around = self._around
        seen = around.survey(guess.path_rad)
        room_m = around.room_by_boundary_m(seen)
        most_m = np.where(around.is_table & over_objects, around.over_objects_m, SPARE_M)
        is_low = room_m[:, around.is_table].min(axis=1) < around.over_objects_m - SPARE_M
        return ArmCosts(
            around,
            time_cost=_SEGMENT_COST / guess.durations_s.mean(),
            waypoints=dict(zip(guess.steps.cumsum().tolist(), waypoints, strict=True)),
            speeds=speeds,
            step_s=np.append((guess.durations_s / guess.steps).repeat(guess.steps), 0),
            wanted_m=room_m.clip(floor_m, most_m),
            is_low=is_low & over_objects,
            track_m=seen.base_from_tool[:, :3, 3],
            upright=upright,
        )

    def _flaw(self, path_rad: Floats, floor_m: Floats, upright: Upright | None) -> str:
        seen = self._around.survey(path_rad)
        lacking_m = np.minimum(floor_m / 3, floor_m - SLACK_M)[seen.boundary] - seen.room_m
        if lacking_m.max() > 0:
            return self._around.describe(int(seen.boundary.flat[lacking_m.argmax()]))
        if upright and (tilt_rad := upright.tilt_rad(seen.base_from_tool)) > upright.max_tilt_rad:
            return f"the tool tilts by {tilt_rad:.2f} rad"
        return ""

    def _miss(self, poses_rad: Floats, waypoints: Sequence[Waypoint]) -> str:
        for index, pose in enumerate(self._around.survey(poses_rad).base_from_tool):
            if isinstance(waypoint := waypoints[index], ToolPose):
                miss_m = np.linalg.norm(tool_error_m(pose, waypoint))
                if miss_m > _MAX_MISS_M:
                    return f"the tool misses {name_of(index, waypoints)} by {1000 * miss_m:.1f} mm"
        return ""


def _first_estimate(guess: Guess, costs: ArmCosts, time_cost: float) -> Estimate:
    pace_rad_s = max(swept_rad(guess.path_rad).sum(), CHECK_RAD) / guess.durations_s.sum()
    problem = Problem(
        tuple(guess.steps),
        costs,
        effort=EFFORT * costs.time_cost / time_cost,
        time_cost=costs.time_cost,
        position_noise=_FREE_MOTION * pace_rad_s**2 / costs.time_cost,
    )
    return Estimate.along(problem, guess.path_rad, guess.durations_s)


def _spline(optimum: Estimate, marks: Ints) -> tuple[CubicSpline, Floats]:
    """Euler steps run half a step late, so half a step moves from the start to the end."""
    times_s = optimum.times_s - optimum.step_s[0] / 2
    times_s[0], times_s[-1] = 0, times_s[-1] + optimum.step_s[-1] / 2
    knots = np.delete(np.arange(len(times_s)), 1)
    spline = CubicSpline(times_s[knots], optimum.states[knots, :JOINTS_PER_ARM], bc_type="clamped")
    return spline, times_s[marks]


def _check_times_s(spline: CubicSpline) -> Floats:
    """Every knot, and enough times between that no obstacle can hide there."""
    parts = np.maximum(np.ceil(swept_rad(spline(spline.x)) / CHECK_RAD), 2)
    return np.interp(np.arange(parts.sum() + 1), np.append(0, parts.cumsum()), spline.x)
