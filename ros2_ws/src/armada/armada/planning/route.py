"""Slow, collision-free routes for one arm: lift clear, cross by RRT-Connect, and set down.

Planning is a generator that yields after every few checks, so a control loop can run it a
little each tick.
"""

from collections.abc import Generator

import numpy as np

from armada.arrays import Floats
from armada.planning.trajectory import Trajectory, time_path
from armada.robot.clearance import RESTING_GAP_M, clearances_m
from armada.robot.config import RobotConfig, Side
from armada.robot.model import ArmModel, Gaps
from armada.robot.scene import CUBE_SIZE_M, surface_ids

type Planning[T] = Generator[None, None, T]
Path = list[Floats]

# Routes pass over the table high enough to miss a cube that the controller knows nothing of.
HEIGHT_M = CUBE_SIZE_M + 0.02
_SPARE_M = 0.02
SIGHT_M = HEIGHT_M + _SPARE_M
_LIFT_STEP_M = 0.01
_STEP_RAD = 0.06
_CHECKS_PER_YIELD = 4
_MAX_SAMPLES = 200
_RAMP_S = 0.3


def finish[T](planning: Planning[T]) -> T:
    """Plan without pausing."""
    try:
        while True:
            next(planning)
    except StopIteration as done:
        return done.value


class RoutePlanner:
    def __init__(self, config: RobotConfig, model: ArmModel | None = None) -> None:
        self._config = config
        self._model = model = model or ArmModel(config, SIGHT_M)
        self._wanted_m = clearances_m(config, model, tool_may_touch_table=False) + _SPARE_M
        table = surface_ids(model.mujoco, config)
        self._wanted_m[table] = self._wanted_m[:, table] = HEIGHT_M
        self._checks = 0

    def plan(
        self, start_rad: Floats, side: Side, goal_rad: Floats, tool_speed_m_s: float
    ) -> Planning[Trajectory | None]:
        """A route from `start_rad` (all joints) to `goal_rad` (those of `side`), or None."""
        if (path_rad := (yield from self.path(start_rad, side, goal_rad))) is None:
            return None
        return (yield from self._timed(path_rad, tool_speed_m_s))

    def path(self, start_rad: Floats, side: Side, goal_rad: Floats) -> Planning[Floats | None]:
        """The same route, as closely spaced poses without times."""
        self._all_rad, self._arm = start_rad.copy(), self._config.arm_slice(side)
        self._tool = self._config.arm_index(side)
        margin_rad = self._config.limits.joint_margin_rad + _STEP_RAD / 2
        self._low_rad = self._model.lowest_rad[self._arm] + margin_rad
        self._high_rad = self._model.highest_rad[self._arm] - margin_rad
        if (yield from self._gaps(goal_rad)).distance_m.min(initial=0) < -RESTING_GAP_M:
            return None
        leaving = yield from self._lift(start_rad[self._arm].copy())
        arriving = yield from self._lift(goal_rad)
        # Where an end cannot get clear, the route may stay as close as that end is.
        self._needed_m = self._wanted_m - _SPARE_M / 2
        for end_rad in (leaving[-1], arriving[-1]):
            gaps = yield from self._gaps(end_rad)
            np.minimum.at(self._needed_m, tuple(gaps.shapes.T), gaps.distance_m - 0.002)
        crossing = yield from self._cross(leaving[-1], arriving[-1])
        return None if crossing is None else np.array(leaving + crossing + arriving[::-1])

    def _gaps(self, arm_rad: Floats) -> Planning[Gaps]:
        """Those that this arm can change."""
        self._checks += 1
        if self._checks % _CHECKS_PER_YIELD == 0:
            yield
        self._all_rad[self._arm] = arm_rad
        self._model.update(self._all_rad, np.zeros_like(self._all_rad))
        shapes, distance_m, jacobian = self._model.gaps()
        own = jacobian[:, self._arm].any(axis=1)
        return Gaps(shapes[own], distance_m[own], jacobian[own, self._arm])

    def _backed_away(self, arm_rad: Floats, gaps: Gaps, sideways_cost: float) -> Floats:
        lacking_m = self._wanted_m[tuple(gaps.shapes.T)] - gaps.distance_m
        rows, lacking_m = gaps.jacobian[lacking_m > 0], lacking_m[lacking_m > 0]
        sideways = self._model.tool_jacobian[self._tool, :2, self._arm]
        cost = rows.T @ rows + sideways_cost * sideways.T @ sideways + 0.003 * np.eye(len(arm_rad))
        step_rad = np.linalg.solve(cost, rows.T @ lacking_m.clip(0, _LIFT_STEP_M))
        return (arm_rad + step_rad).clip(self._low_rad, self._high_rad)

    def _lift(self, arm_rad: Floats) -> Planning[Path]:
        """Back away from whatever is near, with little sideways motion of the tool."""
        path = [arm_rad]
        for _ in range(30):
            gaps = yield from self._gaps(path[-1])
            if (gaps.distance_m > self._wanted_m[tuple(gaps.shapes.T)] - _SPARE_M / 4).all():
                break
            path.append(self._backed_away(path[-1], gaps, sideways_cost=0.3))
        return path

    def _slide(self, start_rad: Floats, aim_rad: Floats, most_steps: int = 200) -> Planning[Path]:
        """Head for `aim_rad`, sliding round what is near. Ends with that very array on arrival."""
        limits, path = self._config.limits, [start_rad]
        for _ in range(most_steps):
            left_rad = np.linalg.norm(aim_rad - path[-1])
            if left_rad <= _STEP_RAD:
                return [*path, aim_rad]
            next_rad = path[-1] + (aim_rad - path[-1]) * _STEP_RAD / left_rad
            for _ in range(3):
                gaps = yield from self._gaps(next_rad)
                if (gaps.distance_m >= self._needed_m[tuple(gaps.shapes.T)]).all():
                    break
                next_rad = self._backed_away(next_rad, gaps, sideways_cost=0)
            else:
                break
            tool_m = self._model.base_from_tool[self._tool, :3, 3]
            outside = (tool_m < limits.workspace_min_m) | (tool_m > limits.workspace_max_m)
            if outside.any() or np.linalg.norm(aim_rad - next_rad) > left_rad - _STEP_RAD / 20:
                break
            path.append(next_rad)
        return path

    def _cross(
        self, start_rad: Floats, goal_rad: Floats, samples: int = _MAX_SAMPLES
    ) -> Planning[Path | None]:
        rng = np.random.default_rng(0)
        # Each node of a tree is the whole path from its root.
        trees = [[[start_rad]], [[goal_rad]]]
        for sample in range(samples):
            growing, other = trees[sample % 2], trees[1 - sample % 2]
            if sample >= 2:  # Each end first tries the direct way.
                aim_rad = rng.uniform(self._low_rad, self._high_rad)
                aim_rad[4:] = rng.normal((start_rad + goal_rad)[4:] / 2, 0.4)  # No needless spins.
                yield from self._grow(growing, aim_rad.clip(self._low_rad, self._high_rad), 20)
            tip = growing[-1] if sample >= 2 else growing[0]
            meeting = yield from self._grow(other, tip[-1], 200)
            if meeting[-1] is tip[-1]:
                path = tip + meeting[::-1]
                path = path[::-1] if sample % 2 else path
                return (yield from self._shorten(path)) if sample >= 2 else path
        return None

    def _grow(self, tree: list[Path], aim_rad: Floats, most_steps: int) -> Planning[Path]:
        tips_rad = np.array([branch[-1] for branch in tree])
        branch = tree[np.square(tips_rad - aim_rad).sum(axis=1).argmin()]
        tree.append(branch[:-1] + (yield from self._slide(branch[-1], aim_rad, most_steps)))
        return tree[-1]

    def _shorten(self, path: Path) -> Planning[Path]:
        for shares in ((0, 0.6), (0.4, 1), (0.2, 0.8), (0, 0.4), (0.6, 1), (0.3, 0.7)):
            first, last = (round(share * (len(path) - 1)) for share in shares)
            shortcut = yield from self._slide(path[first], path[last], last - first)
            if shortcut[-1] is path[last]:
                path = path[:first] + shortcut + path[last + 1 :]
        return path

    def _timed(self, path_rad: Floats, tool_speed_m_s: float) -> Planning[Trajectory]:
        steps_rad, step_rad = np.diff(path_rad, axis=0), np.zeros_like(self._all_rad)
        # How far each joint may turn while the tool travels one metre.
        travel_m = (np.abs(steps_rad) / [4, 4, 4, 4, 10, 10]).max(axis=1)
        for index, step_rad[self._arm] in enumerate(steps_rad):
            yield from self._gaps((path_rad[index] + path_rad[index + 1]) / 2)
            swept_m = self._model.speed_rows(step_rad)[self._tool] @ step_rad
            travel_m[index] = max(travel_m[index], swept_m.max())
        return time_path(path_rad, travel_m / tool_speed_m_s, _RAMP_S)
