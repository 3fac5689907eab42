"""Scores `armada calibrate dynamics` against the simulator's truth, one arm for each seed.

python tests/benchmarks/dynamics_calibration.py [FIRST_SEED [COUNT]]
"""

import os
import sys
import tempfile

import mujoco
import numpy as np

from armada.calibration.apply import calibrated
from armada.calibration.dynamics import calibrate_dynamics
from armada.calibration.excitation import sweep_poses
from armada.evaluation.robot import SimulatedRobot
from armada.robot.config import load_config
from armada.robot.model import ArmModel
from armada.robot.scene import joint_addresses
from armada.sim.hidden import hidden_options

LOW_FRICTION_NM = 0.05


def true_scale(robot):
    return np.array([motor.shaft._torque_scale for motor in robot.hardware.rig.motors.values()])


def static_error_nm(robot, config):
    """RMS of the torque that `config`'s gravity compensation really gives, less what is needed."""
    believed, truth = ArmModel(config), robot.hardware.world.model
    data, (qpos, dofs) = mujoco.MjData(truth), joint_addresses(truth, config)
    data.qpos[:] = robot.hardware.world.data.qpos
    scale = [joint.measured.torque_scale if joint.measured else 1 for joint in config.joints]
    rng, errors_nm = np.random.default_rng(0), []
    for data.qpos[qpos] in rng.uniform(believed.lowest_rad, believed.highest_rad, (200, 6)):
        mujoco.mj_forward(truth, data)
        believed.update(data.qpos[qpos], np.zeros(6))
        errors_nm.append(believed.gravity_nm / scale * true_scale(robot) - data.qfrc_bias[dofs])
    return np.sqrt(np.mean(np.square(errors_nm)))


def drift_deg(config, seed):
    """The most that any joint turns in 10 s afloat, at a pose that no calibration visits."""
    (side,) = config.arms
    friction_nm = np.minimum(hidden_options(config, seed, ())["friction_nm"], LOW_FRICTION_NM)
    robot = SimulatedRobot(config, seed, friction_nm=friction_nm.tolist())
    with robot._servo():  # Parking would only cost time.
        robot.enable()
        robot.move_to(side, sweep_poses(config, side, 40)[20 + seed % 20])
        robot.wait(0.5)
        start_rad, most_rad = robot.hardware.world.position_rad, 0.0
        robot.float_arms()
        for _ in range(100):
            robot.wait(0.1)
            most_rad = max(most_rad, np.abs(robot.hardware.world.position_rad - start_rad).max())
    return np.degrees(most_rad)


def score(seed):
    config = load_config(arms=("left", "right")[seed % 2])
    robot = SimulatedRobot(config, seed, "dynamics")
    robot.say = lambda text: None
    fit = calibrate_dynamics(robot)
    assert not fit.objection, fit.objection
    robot.store.save(fit.name, fit.result)
    result = calibrated(config, robot.store)
    before_nm, after_nm = static_error_nm(robot, config), static_error_nm(robot, result)
    measured = [joint.measured for joint in result.joints]
    scale_error = np.abs([joint.torque_scale for joint in measured] / true_scale(robot) - 1)
    friction_nm = hidden_options(config, seed, ())["friction_nm"]
    friction_error_nm = np.abs(np.subtract([joint.friction_nm for joint in measured], friction_nm))
    return {
        "before_nm": before_nm,
        "after_nm": after_nm,
        "cut": before_nm / after_nm,
        "held_out_nm": fit.result.held_out_error,
        "held_out_cut": fit.figures["held_out_error_before"] / fit.result.held_out_error,
        "drift_deg": drift_deg(config, seed),
        "scale_yaw": scale_error[0],
        "scale_2_to_4": scale_error[1:4].max(),
        "scale_wrist": scale_error[4:].max(),
        "friction_nm": friction_error_nm[1:].max(),
        "delay_ms": 1e3 * next(iter(result.arms.values())).delay_s,
        "duration_s": robot.clock.now_s(),
    }


def main(first=1000, count=20):
    rows = []
    for seed in range(first, first + count):
        rows.append(score(seed))
        print(seed, *(f"{name} {value:.3g}" for name, value in rows[-1].items()), flush=True)
    for name in rows[0]:
        least, median, most = np.percentile([row[name] for row in rows], (0, 50, 100))
        print(f"{name:14} median {median:.3g}, from {least:.3g} to {most:.3g}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["XDG_CONFIG_HOME"]:
        main(*map(int, sys.argv[1:]))
