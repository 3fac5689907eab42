"""Six-joint plans with two via-points: CPU time and accuracy, beside plain EM and Crocoddyl.

Crocoddyl is no dependency of armada; without it, that part is left out. It solves the same
discrete problem with its C++ models, warm-started, under L-BFGS on the log durations. Both sides
stop at the same relative tolerance, and neither has limits or obstacles there. The time to build
Crocoddyl's models for each new duration is not counted.
"""

import argparse
import contextlib
import importlib.util
import sys
import time
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
from scipy.optimize import minimize

from armada.errors import RefusedError
from armada.planning.planner import Planner
from armada.planning.problem import Estimate, Problem, Quadratic
from armada.planning.timing import TOLERANCE, em_passes, optimise
from armada.robot.config import load_config
from armada.robot.description import robot_urdf
from armada.robot.model import ArmModel
from armada.sim.hidden import hidden_options

sys.path.insert(0, str(Path(__file__).parents[1]))
from lockstep_rig import Rig
from planned_poses import execute, free_poses_rad

CONFIG = load_config()
MODEL = ArmModel(CONFIG)
DATA, TOOL = mujoco.MjData(MODEL.mujoco), MODEL.mujoco.body("left_tool").id
POSITION, VELOCITY = np.split(np.eye(12), 2)
STEPS, EFFORT, TIME_COST, PRECISION, GUESS_S = 20, 100.0, 1800.0, 1e7, 1.0
EQUAL, MOST_EM_PASSES = 1.001, 400


def timed(function, *args):
    began_s = time.process_time()
    result = function(*args)
    return result, time.process_time() - began_s


def with_left_at(arm_rad):
    return np.append(arm_rad, MODEL.rest_rad[6:])


def tool_at(arm_rad):
    """Its position, and the Jacobian of that in the state."""
    DATA.qpos[:6], jacobian = arm_rad, np.zeros((3, 12))
    mujoco.mj_kinematics(MODEL.mujoco, DATA)
    mujoco.mj_comPos(MODEL.mujoco, DATA)
    mujoco.mj_jacBody(MODEL.mujoco, DATA, jacobian, None, TOOL)
    return DATA.xpos[TOOL].copy(), jacobian


def first_guess(poses_rad, by_tool, position_noise):
    targets = [tool_at(pose)[0] if by_tool else pose for pose in poses_rad[1:]]

    def costs(states):
        fixed = Quadratic(states)
        for at, target in zip(range(STEPS, len(states), STEPS), targets, strict=True):
            value, jacobian = tool_at(states[at, :6]) if by_tool else (states[at, :6], POSITION)
            fixed.add(at, value - target, jacobian, PRECISION)
        fixed.add(-1, states[-1, 6:], VELOCITY, PRECISION)
        return fixed, Quadratic(states)

    problem = Problem((STEPS,) * len(targets), costs, EFFORT, TIME_COST, position_noise)
    legs = np.linspace(poses_rad[:-1], poses_rad[1:], STEPS, endpoint=False, axis=1)
    path_rad = np.vstack([*legs, poses_rad[-1]])
    return Estimate.along(problem, path_rad, [GUESS_S] * len(targets))


class Crocoddyl:
    def __init__(self, poses_rad, by_tool, guess):
        import crocoddyl

        self.crocoddyl, self.guess, self.building_s = crocoddyl, guess, 0.0
        self.by_tool, self.poses_rad = by_tool, poses_rad
        # Each waypoint is a node of its own that takes no time.
        self.tasks = [
            self.task(pose, at == len(poses_rad)) for at, pose in enumerate(poses_rad[1:], 2)
        ]
        doubled = np.arange(STEPS, len(guess.states) - 1, STEPS)
        self.xs, self.us = list(np.insert(guess.states, doubled, guess.states[doubled], 0)), []

    def task(self, pose_rad, is_last):
        crocoddyl = self.crocoddyl
        if not self.by_tool:
            weights = PRECISION * np.repeat([1.0, is_last], 6)
            linear = -weights * np.append(pose_rad, np.zeros(6))
            still = np.eye(12), np.zeros((12, 6)), np.diag(weights), np.eye(6), np.zeros((12, 6))
            return crocoddyl.ActionModelLQR(*still, np.zeros(12), linear, np.zeros(6))
        import pinocchio

        urdf = ElementTree.tostring(robot_urdf(load_config(arms="left")), encoding="unicode")
        state = crocoddyl.StateMultibody(arm := pinocchio.buildModelFromXML(urdf))
        instant_s = 1.0 if is_last else 1e-9  # A running node's cost is scaled by its duration.
        tool = crocoddyl.ResidualModelFrameTranslation(
            state, arm.getFrameId("left_tool"), tool_at(pose_rad)[0]
        )
        velocity = crocoddyl.ActivationModelWeightedQuad(np.repeat([0.0, is_last], 6))
        costs = crocoddyl.CostModelSum(state)
        for name, parts, weight in (
            ("tool", (tool,), PRECISION),
            ("rest", (velocity, crocoddyl.ResidualModelState(state)), PRECISION),
            ("unused", (crocoddyl.ResidualModelControl(state),), 1.0 - is_last),
        ):
            costs.addCost(name, crocoddyl.CostModelResidual(state, *parts), weight / instant_s)
        dynamics = crocoddyl.DifferentialActionModelFreeFwdDynamics(
            state, crocoddyl.ActuationModelFull(state), costs
        )
        return crocoddyl.IntegratedActionModelEuler(dynamics, instant_s)

    def build(self, durations_s):
        nodes = []
        for index, step_s in enumerate(durations_s / STEPS):
            moves = np.eye(12) + step_s * np.eye(12, k=6), step_s * np.eye(12, 6, -6)
            weights = np.zeros((12, 12)), step_s * EFFORT * np.eye(6), np.zeros((12, 6))
            nodes += [
                self.crocoddyl.ActionModelLQR(*moves, *weights, *map(np.zeros, (12, 12, 6)))
            ] * STEPS
            nodes.append(self.tasks[index])
        problem = self.crocoddyl.ShootingProblem(self.guess.states[0], nodes[:-1], nodes[-1])
        problem.nthreads = 1
        self.solver = self.crocoddyl.SolverDDP(problem)
        self.solver.th_stop = TOLERANCE * TIME_COST

    def cost(self, log_s, with_slopes):
        durations_s, began_s = np.exp(log_s), time.process_time()
        self.build(durations_s)
        self.building_s += time.process_time() - began_s
        # One iteration solves a linear problem.
        self.solver.solve(self.xs, self.us, 100 if self.by_tool else 1, False, 1e-9)
        self.xs, self.us = self.solver.xs, self.solver.us
        cost = self.solver.cost + TIME_COST * durations_s.sum()
        cost += 0 if self.by_tool else PRECISION * np.square(self.poses_rad[1:]).sum() / 2
        if not with_slopes:
            return cost / TIME_COST
        # At an optimum the costate follows from the controls, and the slope is the Hamiltonian.
        xs, us = np.array(self.xs), np.vstack([np.array(self.us), np.zeros(6)])
        xs, us = (a.reshape(len(log_s), STEPS + 1, -1)[:, :STEPS] for a in (xs, us))
        jerk = (us[:, -1] - us[:, 0]) / (durations_s[:, None] * (STEPS - 1) / STEPS)
        rate = np.vecdot(jerk[:, None], xs[..., 6:]) - np.vecdot(us, us) / 2
        slopes = durations_s * (TIME_COST + EFFORT * rate.mean(axis=1))
        return cost / TIME_COST, slopes / TIME_COST

    def search(self, with_slopes):
        """The cost reached."""
        start, options = np.log(self.guess.durations_s), {"eps": 1e-3, "ftol": TOLERANCE}
        found = minimize(self.cost, start, (with_slopes,), "L-BFGS-B", with_slopes, options=options)
        return found.fun * TIME_COST


def spread(values, unit=""):
    return f"median {np.median(values):.3g}{unit}, {min(values):.3g} to {max(values):.3g}"


def em_passes_needed(guess, cost):
    passes = enumerate(islice(em_passes(guess), MOST_EM_PASSES), 1)
    return next((count for count, each in passes if each.cost <= EQUAL * cost), MOST_EM_PASSES)


def whole_plans(problems):
    """Returns each plan's CPU time."""
    every_s = []
    for name in CONFIG.profiles:
        planner, rows = Planner(CONFIG, CONFIG.profile(name), "left"), []
        for start_rad, *waypoints in problems:
            with contextlib.suppress(RefusedError):
                plan, cpu_s = timed(planner.plan, with_left_at(start_rad), waypoints)
                rows.append((cpu_s, plan.passes))
        cpu_s, passes = np.transpose(rows)
        print(
            f"Whole plan, {name}: {spread(cpu_s, ' s')}; {(cpu_s < 0.3).sum()} of {len(problems)} "
            f"under 0.3 s, {len(problems) - len(rows)} refused; passes {spread(passes)}"
        )
        every_s += cpu_s.tolist()
    return every_s


def through_the_stack(problems, rough):
    """From the rest pose. `rough` robots have heavy friction, backlash and wrong zeros."""
    ends_mm, read_mm, vias_mm = [], [], []
    for seed, (name, poses_rad) in enumerate(zip([*CONFIG.profiles] * 4, problems, strict=False)):
        hidden = hidden_options(load_config(arms="left"), seed, ()) if rough else {}
        rig = Rig(name, seed=seed, **hidden)
        rig.enable()
        path_m = np.array([tool_at(pose)[0] for pose in execute(rig, name, list(poses_rad[1:]))])
        *vias_m, goal_m = (tool_at(pose)[0] for pose in poses_rad[1:])
        for errors_mm, end_rad in (
            (ends_mm, rig.world.position_rad),
            (read_mm, rig.servo.status["position_rad"]),
        ):
            errors_mm.append(1000 * np.linalg.norm(tool_at(end_rad)[0] - goal_m))
        vias_mm += [1000 * np.linalg.norm(path_m - via_m, axis=1).min() for via_m in vias_m]
    print(f"{len(ends_mm)} simulated runs{', rough' * rough}:")
    print(f"  from the goal {spread(ends_mm, ' mm')}; {np.less(ends_mm, 3).sum()} within 3 mm")
    print(f"  by the encoders {spread(read_mm, ' mm')}")
    print(f"  from the via-points {spread(vias_mm, ' mm')}")


def against_em(problems):
    guesses = [first_guess(poses_rad, False, 1e-6) for poses_rad in problems]
    solved = [optimise(guess) for guess in guesses]
    plain = [em_passes_needed(g, s.estimate.cost) for g, s in zip(guesses, solved, strict=True)]
    print(f"Passes: ours {spread([each.passes for each in solved])}")
    print(f"  plain EM, cut off at {MOST_EM_PASSES}: {spread(plain)}")


def against_crocoddyl(problems, by_tool):
    """Returns the median milliseconds: ours, and Crocoddyl's with analytic slopes."""
    ours_s, theirs = [], {"finite differences": [], "analytic slopes": []}
    for poses_rad in problems:
        guess = first_guess(poses_rad, by_tool, 1e-8)
        solution, cpu_s = timed(optimise, guess)
        ours_s.append(cpu_s)
        for with_slopes, rows in zip((False, True), theirs.values(), strict=True):
            baseline = Crocoddyl(poses_rad, by_tool, guess)
            cost, their_s = timed(baseline.search, with_slopes)
            their_s -= baseline.building_s
            rows.append((1000 * their_s, their_s / cpu_s, cost / solution.estimate.cost))
    print(
        f"{'Tool' if by_tool else 'Joint'} waypoints: ours {spread(1000 * np.array(ours_s), ' ms')}"
    )
    for name, rows in theirs.items():
        cpu_ms, ratios, costs = np.transpose(rows)
        print(
            f"  Crocoddyl, {name}: {spread(cpu_ms, ' ms')}; times ours: {spread(ratios)}; "
            f"cost above ours: {spread(100 * (costs - 1), ' %')}"
        )
    return 1000 * float(np.median(ours_s)), float(np.median(cpu_ms))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=40)
    parser.add_argument("--seed", type=int, default=100)
    args = parser.parse_args()
    problems = [free_poses_rad(CONFIG, args.seed + index, 4) for index in range(args.problems)]
    whole_plans(problems)
    for rough in (False, True):
        through_the_stack(problems, rough)
    against_em(problems)
    if importlib.util.find_spec("crocoddyl") is None:
        print("Crocoddyl is not installed. docs/planning.md says how to compare with it.")
        return
    for by_tool in (False, True):
        against_crocoddyl(problems, by_tool)


if __name__ == "__main__":
    main()
