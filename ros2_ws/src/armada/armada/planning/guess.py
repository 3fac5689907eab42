"""A free first guess for the optimiser, which would stick on an obstacle that a guess crossed."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline

from armada.arrays import Floats, Ints
from armada.errors import RefusedError
from armada.geometry import pose_from
from armada.planning.costs import EFFORT, Speeds, tool_error_m
from armada.planning.detour import DetourPlanner
from armada.planning.route import finish
from armada.planning.surroundings import CHECK_RAD, SLACK_M, SPARE_M, Surroundings, swept_rad
from armada.planning.waypoints import ToolPose, Waypoint, name_of
from armada.teleop.ik import ToolIk

_STEP_RAD = 0.1
_MIN_SEGMENT_STEPS, _MIN_STEPS, _MAX_STEPS = 5, 24, 1500
# A line must open a gap that it starts in, and not drag along a support.
_LEAVING_M_PER_RAD = 0.02
_REACHING_STEPS = 60
_PACE = 0.93
_SHORTEST_S = 0.1


class Guess(NamedTuple):
    path_rad: Floats  # One pose for each state.
    steps: Ints
    durations_s: Floats


class Guesser:
    def __init__(self, surroundings: Surroundings) -> None:
        self._around = surroundings

    def poses_rad(self, waypoints: Sequence[Waypoint]) -> Floats:
        """The start, and joint angles for each waypoint."""
        around = self._around
        poses_rad = [around.position_rad[around.arm]]
        for index, waypoint in enumerate(waypoints):
            if not isinstance(waypoint, ToolPose):
                poses_rad.append(waypoint)
            elif (pose_rad := self._reaching_rad(poses_rad[-1], waypoint)) is not None:
                poses_rad.append(pose_rad)
            else:
                turned = "" if waypoint.quat_xyzw is None else " in that orientation"
                raise RefusedError(
                    f"The {around.side} tool cannot reach {name_of(index, waypoints)}, at "
                    f"{np.asarray(waypoint.position_m).round(3).tolist()} m{turned}, within "
                    "the joint limits and clear of obstacles. Choose another pose."
                )
        return np.array(poses_rad)

    def paths_rad(self, poses_rad: Floats, over_objects: bool) -> list[Floats]:
        """From each pose to the next: the straight line if it is free, or else a route."""
        if swept_rad(poses_rad).sum() > _MAX_STEPS * _STEP_RAD:
            raise RefusedError(
                f"The path is longer than {_MAX_STEPS * _STEP_RAD:.0f} rad. Plan it in parts."
            )
        return [self._path_rad(start, end, over_objects) for start, end in pairwise(poses_rad)]

    def timed(
        self, paths_rad: list[Floats], speeds: Speeds, time_cost: float, fineness: int
    ) -> Guess:
        """At nearly full speed, with the ramps that an optimal motion along a line would have."""
        path_rad = np.vstack([paths_rad[0][:1], *(path[1:] for path in paths_rad)])
        moves_rad = np.diff(path_rad, axis=0)
        jacobian = self._around.survey(path_rad[:-1] + moves_rad / 2).tool_jacobian
        taken_s = speeds.paces(jacobian, moves_rad).max(axis=1) / _PACE + 1e-4
        reached_s = np.append(0, taken_s.cumsum())
        length_rad, cruise_s = np.linalg.norm(moves_rad, axis=1).sum(), reached_s[-1]
        unlimited_s = max((18 * EFFORT * length_rad**2 / time_cost) ** 0.25, _SHORTEST_S)
        ramp_s = min(unlimited_s**2 / (3 * cruise_s), unlimited_s / 2)
        clock_s = np.linspace(0, max(cruise_s + 2 * ramp_s / 3, unlimited_s), 100 * len(paths_rad))
        pace = 1 - np.square(1 - np.minimum(np.minimum(clock_s, clock_s[::-1]) / ramp_s, 1))
        progress_s = np.append(0, (pace[1:] + pace[:-1]).cumsum())
        progress_s *= cruise_s / progress_s[-1]

        steps = np.ceil([swept_rad(path).sum() / _STEP_RAD for path in paths_rad]).astype(int)
        steps = fineness * np.maximum(steps, max(_MIN_SEGMENT_STEPS, _MIN_STEPS // len(steps)))
        ends = np.cumsum([0, *(len(path) - 1 for path in paths_rad)])
        arrivals_s = np.interp(reached_s[ends], progress_s, clock_s)
        times_s = np.interp(np.arange(steps.sum() + 1), np.append(0, steps.cumsum()), arrivals_s)
        along = make_interp_spline(reached_s, path_rad, k=1)
        return Guess(along(np.interp(times_s, clock_s, progress_s)), steps, np.diff(arrivals_s))

    @cached_property
    def _ik(self) -> ToolIk:
        return ToolIk(self._around.config, self._around.profile, self._around.side)

    @cached_property
    def _routes(self) -> DetourPlanner:
        return DetourPlanner(self._around.config, self._around.side)

    def _reaching_rad(self, before_rad: Floats, wanted: ToolPose) -> Floats | None:
        start_rad = self._around.with_arm_at(before_rad)
        if wanted.quat_xyzw is not None:
            return self._ik.solve(start_rad, pose_from(wanted.position_m, wanted.quat_xyzw), False)
        # Keeping the orientation can fling the elbow about, so the least motion is tried first.
        pose_rad = before_rad
        for _ in range(_REACHING_STEPS):
            seen = self._around.survey(pose_rad[None])
            error_m = tool_error_m(seen.base_from_tool[0], wanted)
            lacking_m = SPARE_M - seen.room_m[0]
            if np.linalg.norm(error_m) < SLACK_M / 10 and lacking_m.max() < SPARE_M / 2:
                return pose_rad
            rows = np.vstack([seen.tool_jacobian[0, :3], seen.opening[0, lacking_m > 0]])
            wanted_m = np.append(-error_m, lacking_m[lacking_m > 0])
            step_rad = np.linalg.lstsq(rows, wanted_m, rcond=0.02)[0]
            pose_rad = pose_rad + step_rad / max(np.abs(step_rad).max() / CHECK_RAD, 1)
        goal = self._ik.base_from_tool(start_rad)
        goal[:3, 3] = wanted.position_m
        return self._ik.solve(start_rad, goal, may_turn=True)

    def _path_rad(self, start_rad: Floats, end_rad: Floats, over_objects: bool) -> Floats:
        around, length_rad = self._around, swept_rad(np.array([start_rad, end_rad]))[0]
        line_rad = np.linspace(start_rad, end_rad, int(length_rad / CHECK_RAD) + 2)
        room_m = around.room_by_boundary_m(around.survey(line_rad))
        gained_m = _LEAVING_M_PER_RAD * np.linspace(0, length_rad, len(line_rad))[:, None]
        needed_m = np.minimum(room_m[0] + gained_m, room_m[-1] + gained_m[::-1]).clip(max=SPARE_M)
        if over_objects and length_rad > CHECK_RAD:
            needed_m[:, around.is_table] = around.over_objects_m
        if (room_m > needed_m - SLACK_M).all():
            return line_rad
        search = self._routes.path(around.with_arm_at(start_rad), around.side, end_rad)
        if (path_rad := finish(search)) is None:
            raise RefusedError(
                f"No free route leads the {around.side} arm to {end_rad.round(2).tolist()} rad. "
                "Go by way of a pose in the open."
            )
        return path_rad
