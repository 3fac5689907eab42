import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from armada.errors import ConfigError
from armada.parallel import map_jobs

# The namespace has loopback alone, and every process in it ends with the first.
ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
]


def refuse_three(job):
    if job == 3:
        raise ConfigError("Three will not do.")
    return job**2, os.getpid()


def test_results_come_in_order_from_other_processes():
    squares, workers = zip(*map_jobs(refuse_three, range(40, 4, -1)), strict=True)
    assert list(squares) == [job**2 for job in range(40, 4, -1)]
    assert os.getpid() not in workers
    assert list(map_jobs(refuse_three, [])) == []


def test_a_jobs_error_reaches_the_caller():
    with pytest.raises(ConfigError, match="Three"):
        list(map_jobs(refuse_three, range(5)))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(ConfigError, match="`ray` extra"):
        list(map_jobs(abs, [1], "127.0.0.1:6379"))


def test_a_ray_cluster_gives_the_same_results_as_local_processes():
    if not all(map(find_spec, ("ray", "torch"))):
        pytest.skip("needs the learn and ray extras: make setup-learn")
    if subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make a network namespace")
    script = Path(__file__).with_name("on_ray.py")
    with TemporaryDirectory() as folder:  # Short, as Ray's sockets need.
        finished = subprocess.run(
            [*ISOLATED, sys.executable, script, folder],
            stdout=subprocess.PIPE,
            timeout=180,
            check=True,
        )
    local, cluster, error = json.loads(finished.stdout.splitlines()[-1])
    assert local == cluster
    assert local[0] != local[1]
    assert error == "Not this."
