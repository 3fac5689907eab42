"""AICO-T's published findings, worked out afresh on a planar arm with two 0.3 m links."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from armada.arrays import Floats
from armada.planning.problem import Estimate, Problem, Quadratic
from armada.planning.timing import optimise

START_RAD, GOAL_RAD = np.array([0.2, 1.0]), np.array([1.0, 1.6])
_LINK_M, _STEPS = 0.3, 20
_TIME_COSTS = (450.0, 1800.0, 7200.0)
_DISTANCES_RAD = np.linspace(0.2, 2.0, 7)
_FIXED_S = {"short": 0.3, "nominal": 1.0, "long": 3.0}
# A target that is worth only so much effort, so that a hurried arm falls short of it.
_SOFT_PRECISION = 1e6
_VIA_SHARES = np.linspace(0.15, 0.85, 8)
_VIA_ASIDE_RAD = np.array([-0.06, 0.08])

Curves = dict[str, list[float]]


def tip(position_rad: Floats) -> tuple[Floats, Floats]:
    """The tip's position [m], and its Jacobian in the state."""
    angles_rad = position_rad[:2].cumsum()
    links_m = _LINK_M * np.array([np.cos(angles_rad), np.sin(angles_rad)])
    turned_m = np.array([-links_m[1], links_m[0]]) @ np.tri(2)
    return links_m.sum(axis=1), np.hstack([turned_m, np.zeros((2, 2))])


def reach(
    poses_rad: Sequence[Floats],
    durations_s: ArrayLike = (1.0,),
    *,
    time_cost: float = 1800.0,
    precision: float = 1e8,
    stops: bool = True,
) -> Estimate:
    """A first guess at taking the tip to where each pose has it, in equally many steps each."""
    marks = _STEPS * np.arange(len(poses_rad) + 1)
    targets_m = [tip(pose_rad)[0] for pose_rad in poses_rad]

    def costs(states: Floats) -> tuple[Quadratic, Quadratic]:
        fixed = Quadratic(states)
        for mark, target_m in zip(marks[1:].tolist(), targets_m, strict=True):
            tip_m, jacobian = tip(states[mark])
            fixed.add(mark, tip_m - target_m, jacobian, precision)
        fixed.add(-1, states[-1, 2:], np.eye(2, 4, 2), 1e7 * stops)
        return fixed, Quadratic(states)

    segments = np.size(durations_s)
    problem = Problem((int(marks[-1]) // segments,) * segments, costs, 100.0, time_cost, 1e-6)
    path_rad = [
        np.interp(np.arange(marks[-1] + 1), marks, joint)
        for joint in np.transpose([START_RAD, *poses_rad])
    ]
    return Estimate.along(problem, np.transpose(path_rad), durations_s)


def findings() -> dict[str, Curves]:
    """Each finding's first curve is what the others are plotted against."""
    goals_rad = [START_RAD + distance * (GOAL_RAD - START_RAD) for distance in _DISTANCES_RAD]
    durations = {"distance [rad]": _DISTANCES_RAD.tolist()}
    misses, costs = dict(durations), dict(durations)
    for time_cost in _TIME_COSTS:
        solved = [optimise(reach([goal], time_cost=time_cost)).estimate for goal in goals_rad]
        durations[f"time cost {time_cost:g}"] = [each.durations_s.sum() for each in solved]
    for name, duration_s in {"optimised": 1.0, **_FIXED_S}.items():
        guesses = [reach([goal], [duration_s], precision=_SOFT_PRECISION) for goal in goals_rad]
        solved = [optimise(guess, retime=name == "optimised").estimate for guess in guesses]
        label = f"{name}, {duration_s:g} s" if name in _FIXED_S else name
        costs[label] = [each.cost for each in solved]
        misses[label] = [
            1000 * float(np.linalg.norm(tip(each.states[-1])[0] - tip(goal)[0]))
            for each, goal in zip(solved, goals_rad, strict=True)
        ]
    return {"duration_s": durations, "miss_mm": misses, "cost": costs} | _via_findings()


def _via_findings() -> dict[str, Curves]:
    rows, speeds = [], []
    for share in _VIA_SHARES:
        via_rad = START_RAD + share * (GOAL_RAD - START_RAD) + _VIA_ASIDE_RAD
        joint = optimise(reach([via_rad, GOAL_RAD], [0.5, 0.5])).estimate
        halved = optimise(reach([via_rad, GOAL_RAD])).estimate
        first = optimise(reach([via_rad], stops=False)).estimate
        onward = reach([GOAL_RAD])
        onward.states[0] = first.states[-1]
        second = optimise(Estimate(onward.problem, onward.states, onward.durations_s)).estimate
        legs_rad = np.linalg.norm([via_rad - START_RAD, GOAL_RAD - via_rad], axis=1)
        shares = legs_rad[0] / legs_rad.sum(), joint.durations_s[0] / joint.durations_s.sum()
        rows.append((*shares, joint.cost, halved.cost, first.cost + second.cost))
        speeds.append((joint.states[:, 2:], np.vstack([first.states[:-1], second.states])[:, 2:]))
    distance, time, together, at_half, in_turn = np.transpose(rows).tolist()
    against = {"share of the distance before the via-point": distance}
    smooth, rough = np.linalg.norm(speeds[-1], axis=2).tolist()
    return {
        "via_time_share": against | {"optimised": time, "via at half time": [0.5] * len(time)},
        "via_cost": against
        | {"optimised": together, "via at half time": at_half, "sequential": in_turn},
        "speed_rad_s": {"step": [*range(len(smooth))], "optimised": smooth, "sequential": rough},
    }


def draw(found: dict[str, Curves], path: Path) -> None:
    from matplotlib.figure import Figure  # Slow to import.

    titles = {
        "duration_s": "Duration [s]",
        "miss_mm": "Miss of a soft target [mm]",
        "cost": "Cost with a soft target",
        "via_time_share": "Share of the time before the via-point",
        "via_cost": "Cost through a via-point",
        "speed_rad_s": "Joint speed, via-point at step 20 [rad/s]",
    }
    figure = Figure(figsize=(11, 6), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(2, 3).flat, titles.items(), strict=True):
        (x_label, x), *curves = found[key].items()
        for label, y in curves:
            axes.plot(x, y, label=label)
        scale = "log" if key in ("miss_mm", "cost") else "linear"
        axes.set(title=title, xlabel=x_label, yscale=scale)
        axes.legend(fontsize="small", frameon=False)
    figure.savefig(path, dpi=80)
