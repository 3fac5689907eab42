"""Trains and scores with and without a one-node Ray cluster. Only for a fresh network namespace."""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

from armada.errors import ConfigError
from armada.evaluation.episodes import evaluate
from armada.ipc.children import SINGLE_THREADED
from armada.parallel import map_jobs
from armada.policy.folder import find_policy
from armada.robot.config import load_config
from armada_learn.learners.compare import results_of
from armada_learn.learners.run import Run

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
ADDRESS = "127.0.0.1:6379"

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    sys.exit("Ray listens on every interface, so this runs only where there is loopback alone.")
with socket.socket() as control:
    fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
folder = Path(sys.argv[1])
# With the last, Ray takes the loopback address and looks for no route to the outside.
os.environ.update(SINGLE_THREADED, HOME=str(folder), RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
settings = {"num_envs": 2, "random_steps": 100, "width": 16, "batch": 16, "eval_episodes": 2}


def refuse(message):
    raise ConfigError(message)


def scores(name, address):
    runs = [
        Run("Pendulum-v1", folder / f"{name}{seed}", "sac", 600, seed, settings) for seed in (0, 1)
    ]
    carry = find_policy("cup-fixed"), load_config(arms="right"), "contact", range(1)
    return [result["score"] for result in results_of(runs, address)] + [*evaluate(*carry, address)]


local = scores("local", None)
head = "start --head --port=6379 --node-ip-address=127.0.0.1 --num-cpus=1 --include-dashboard=false"
options = f"--disable-usage-stats --object-store-memory=80000000 --temp-dir={folder}"
ray = Path(sys.executable).with_name("ray")
subprocess.run([ray, "get-auth-token", "--generate"], check=True, stdout=subprocess.DEVNULL)
subprocess.run([ray, *head.split(), *options.split()], check=True, stdout=sys.stderr)
cluster = scores("ray", ADDRESS)
try:
    list(map_jobs(refuse, ["Not this."], ADDRESS))
except ConfigError as error:
    print(json.dumps([local, cluster, str(error)]))
