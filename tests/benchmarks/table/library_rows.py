"""The rows that need no running robot. Most have a fuller benchmark of their own."""

import importlib.util
import os
import tempfile
from collections import defaultdict
from unittest.mock import patch

import cv2
import numpy as np

from benchmarks import planner, policy_step, training_env, vision
from benchmarks.table.row import Row, lower_by, under
from lockstep_rig import Rig
from planned_poses import free_poses_rad
from posed_robot import PosedRobot


def bus_rows(share):
    """In simulated time, so only the wires and the motors' documented delays count."""
    rig = Rig(arms="both")
    rig.enable()
    clock, motors, status = rig.clock, rig.servo._motors, rig.servo.status

    def one_by_one():
        for (drive, bus), setpoint in zip(motors._drives.items(), status["setpoints"], strict=True):
            bus.send(drive.request(setpoint.tolist(), True))
            assert bus.recv(0.1)

    def together():
        motors.exchange(status["setpoints"], status["powered"], clock.now_s() + 0.1)

    spent_ms = {together: [], one_by_one: []}
    for cycle, own_ms in [*spent_ms.items()] * 50:
        clock.sleep_until(clock.now_s() + 0.005)
        for bus in motors._routes:
            while bus.recv(0):
                pass
        began_s = clock.now_s()
        cycle()
        own_ms.append(1e3 * (clock.now_s() - began_s))
    yield lower_by(4, "Bus cycle", *(float(np.median(ms)) for ms in spent_ms.values()), "ms")


def tracking_rows(share):
    cv2.setNumThreads(1)
    log = defaultdict(list)
    libraries = vision.detectors()
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, XDG_CONFIG_HOME=folder):
        vision.track(
            PosedRobot(vision.CONFIG, 0, ""), max(round(1000 * share), 200), libraries, log
        )
    cpu_ms = (1e3 * float(np.mean(log[key])) for key in ("tracker_s", "library_s"))
    yield lower_by(5, "Tracking's CPU time, against whole frames", *cpu_ms, "ms")


def policy_rows(share):
    bare_us, whole_us = (float(np.median(us)) for us in policy_step.measure().values())
    name = "Policy step, against bare onnxruntime"
    yield Row(name, whole_us, bare_us, "us", "within 2x", whole_us <= 2 * bare_us)


def planner_rows(share):
    count = max(round(40 * share), 8)
    problems = [free_poses_rad(planner.CONFIG, 100 + index, 4) for index in range(count)]
    cpu_s = planner.whole_plans(problems)
    yield under(0.3, "Plan with two via-points, median", float(np.median(cpu_s)), "s")
    yield under(0.3, "Plan with two via-points, slowest", float(np.max(cpu_s)), "s")
    if importlib.util.find_spec("crocoddyl"):
        medians_ms = planner.against_crocoddyl(problems, by_tool=False)
        yield lower_by(2, "Timing optimisation, against Crocoddyl", *medians_ms, "ms")
    else:
        print("Crocoddyl is not installed, so its row is left out. See docs/planning.md.")


def environment_rows(share):
    ours, bare = training_env.measure(max(round(training_env.STEPS * share), 20))[:2]
    name = "Training environment, against bare rollout"
    yield Row(name, ours, bare, "steps/s", "60 % or more", ours >= 0.6 * bare)
