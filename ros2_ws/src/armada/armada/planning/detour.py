"""Routes for a caller that can wait, and so wants the least time in all and not in each tick."""

import numpy as np

from armada.arrays import Floats
from armada.planning.probe import Probe
from armada.planning.route import SIGHT_M, Path, Planning, RoutePlanner
from armada.planning.surroundings import SWEEP, swept_rad
from armada.robot.config import RobotConfig, Side

_CHECK_RAD = 0.06
_SAMPLES = 10_000  # A few hundred find the way round a support.
_SPREAD_RAD = np.array([1, 1, 1, 1, 0.6, 0.6])
_SHORTCUTS, _WHOLE_SHORTCUTS = 160, 20


class _Tree:
    def __init__(self, root_rad: Floats) -> None:
        self.poses_rad, self._parents = [root_rad], [0]
        self._swept_rad = np.empty((_SAMPLES + 1, len(root_rad)))
        self._swept_rad[0] = SWEEP * root_rad

    def nearest(self, aim_rad: Floats) -> int:
        away_rad = self._swept_rad[: len(self.poses_rad)] - SWEEP * aim_rad
        return int(np.einsum("ij,ij->i", away_rad, away_rad).argmin())

    def add(self, pose_rad: Floats, parent: int) -> None:
        self._swept_rad[len(self.poses_rad)] = SWEEP * pose_rad
        self.poses_rad.append(pose_rad)
        self._parents.append(parent)

    def to_root(self) -> Path:
        """From the newest pose."""
        nodes = [len(self.poses_rad) - 1]
        while nodes[-1]:
            nodes.append(self._parents[nodes[-1]])
        return [self.poses_rad[node] for node in nodes]


class DetourPlanner(RoutePlanner):
    """Where sliding along the direct way fails, RRT-Connect on bare collision tests takes over."""

    def __init__(self, config: RobotConfig, side: Side) -> None:
        self._probe = Probe(config, side, SIGHT_M)
        super().__init__(config, self._probe.model)

    def _cross(
        self, start_rad: Floats, goal_rad: Floats, samples: int = 2
    ) -> Planning[Path | None]:
        # The first two samples are the direct way from each end.
        if direct := (yield from super()._cross(start_rad, goal_rad, samples)):
            return direct
        self._probe.place(self._all_rad)
        self._probe.require(self._needed_m)
        rng = np.random.default_rng(0)
        if (corners_rad := self._search(start_rad, goal_rad, rng)) is None:
            return None
        return list(self._tightened(_spaced(corners_rad), rng))

    def _search(
        self, start_rad: Floats, goal_rad: Floats, rng: np.random.Generator
    ) -> Floats | None:
        leaving, arriving = trees = _Tree(start_rad), _Tree(goal_rad)
        for _ in range(_SAMPLES):
            # The smaller tree is the one that is hemmed in.
            growing, other = sorted(trees, key=lambda tree: len(tree.poses_rad))
            # In any direction from a recent pose, as the way out of a pocket may lead backwards.
            recent_rad = growing.poses_rad[int(len(growing.poses_rad) * rng.random() ** 0.3)]
            aim_rad = recent_rad + _SPREAD_RAD * rng.standard_normal(len(recent_rad))
            aim_rad = np.minimum(np.maximum(aim_rad, self._low_rad), self._high_rad)
            if self._extend(growing, aim_rad) and self._extend(other, growing.poses_rad[-1]) == 1:
                return np.array(leaving.to_root()[::-1] + arriving.to_root()[1:])
        return None

    def _extend(self, tree: _Tree, aim_rad: Floats) -> float:
        """Returns the share of the way that it got."""
        parent = tree.nearest(aim_rad)
        line_rad = _line(tree.poses_rad[parent], aim_rad)
        if count := self._probe.free_count(line_rad):
            tree.add(line_rad[count - 1], parent)
        return count / len(line_rad)

    def _tightened(self, path_rad: Floats, rng: np.random.Generator) -> Floats:
        """Straighten stretches of it: wholly at first, and then partly and in some joints."""
        for attempt in range(_SHORTCUTS):
            shares = rng.uniform(-0.125, 1.125, 2).clip(0, 1)  # Often from an end.
            first, last = sorted(round(share * (len(path_rad) - 1)) for share in shares)
            stretch_rad = path_rad[first : last + 1]
            along = np.arange(len(stretch_rad))[:, None] / max(last - first, 1)
            slack_rad = stretch_rad[0] + along * (stretch_rad[-1] - stretch_rad[0]) - stretch_rad
            if attempt > _WHOLE_SHORTCUTS:
                slack_rad *= (rng.random(len(SWEEP)) < 0.6) * rng.uniform(0.3, 1)
            if (
                swept_rad(stretch_rad + slack_rad).sum()
                < swept_rad(stretch_rad).sum() - _CHECK_RAD / 2
            ):
                taut_rad = _spaced(stretch_rad + slack_rad)
                # In no order, so that an obstacle is met early.
                if self._probe.free_count(rng.permutation(taut_rad[1:-1])) == len(taut_rad) - 2:
                    path_rad = np.vstack([path_rad[:first], taut_rad, path_rad[last + 1 :]])
        return path_rad


def _line(start_rad: Floats, end_rad: Floats) -> Floats:
    """The poses to check after `start_rad`."""
    move_rad = end_rad - start_rad
    swept = SWEEP * move_rad
    count = int((swept @ swept) ** 0.5 / _CHECK_RAD) + 1
    return start_rad + np.arange(1, count + 1)[:, None] * (move_rad / count)


def _spaced(path_rad: Floats) -> Floats:
    along_rad = np.append(0, swept_rad(path_rad).cumsum())
    even_rad = np.linspace(0, along_rad[-1], int(along_rad[-1] / _CHECK_RAD) + 2)
    return np.column_stack([np.interp(even_rad, along_rad, joint) for joint in path_rad.T])
