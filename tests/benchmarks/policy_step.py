"""A whole policy step against bare onnxruntime, on the paper's network, each paced at 20 Hz.

The step is forward kinematics, the 69 observed values, inference, the checks for finite values,
and the map to targets and gains. Exits with 1 if it costs more than twice the bare call.
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from armada.documents import load_document
from armada.geometry import pose_from
from armada.policy.actor import Actor, JointReading
from armada.policy.folder import MODEL_FILE, Policy
from armada.policy.graph import chain_model, normalising, save_policy
from armada.policy.manifest import PAPER_PRESET, Contract, Example
from armada.policy.network import Network, open_session
from armada.robot.config import load_config

STEPS, PERIOD_S = 200, 0.05


def write_paper_sized(folder):
    rng, operations = np.random.default_rng(0), normalising(np.full(69, 0.1), np.full(69, 0.5), 5)
    for shape in itertools.pairwise((69, 512, 256, 256, 128, 18)):
        operations += [("Gemm", [rng.normal(0, 0.05, shape), np.zeros(shape[1])]), ("Elu", [])]
    model = chain_model(operations[:-1], 69, 18)
    output = Network(model.SerializeToString(), {}, "model")(np.zeros(69))
    example = Example(input=np.zeros(69), output=output)
    save_policy(folder, load_document(PAPER_PRESET, Contract), model, [example])


def measure():
    config = load_config()
    with tempfile.TemporaryDirectory() as name:
        write_paper_sized(Path(name))
        actor = Actor(Policy(Path(name)), config)
        session = open_session((Path(name) / MODEL_FILE).read_bytes(), name)
    joints = JointReading(np.array([joint.rest_rad for joint in config.joints]), np.zeros(12), 0.0)
    cube, goal = pose_from([0.3, 0.15, 0.575]), pose_from([0.3, 0, 0.5515])
    inputs = {"observation": np.ones((1, 69), np.float32)}
    calls = {
        "bare onnxruntime": lambda: session.run(None, inputs),
        "whole step": lambda: actor.act(actor.sense(joints, cube, goal)),
    }
    spent_us = {name: [] for name in calls}
    # Short runs in turn, so that a drift in the machine's speed strikes both alike.
    for _, (name, call), _ in itertools.product(range(STEPS // 20), calls.items(), range(20)):
        time.sleep(PERIOD_S)
        started_ns = time.perf_counter_ns()
        call()
        spent_us[name].append((time.perf_counter_ns() - started_ns) / 1e3)
    return spent_us


def main():
    spent_us = measure()
    for name, times_us in spent_us.items():
        print(f"{name}: median {np.median(times_us):.0f} us, p99 {np.percentile(times_us, 99):.0f}")
    bare_us, whole_us = map(np.median, spent_us.values())
    print(f"ratio {whole_us / bare_us:.2f} (at most 2)")
    sys.exit(int(whole_us > 2 * bare_us))


if __name__ == "__main__":
    main()
