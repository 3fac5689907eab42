import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from armada.errors import ConfigError
from armada.parallel import map_jobs
from namespaces import run_isolated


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
    with TemporaryDirectory() as folder:  # Short, as Ray's sockets need.
        printed = run_isolated(Path(__file__).with_name("on_ray.py"), folder)
    local, cluster, error = json.loads(printed.splitlines()[-1])
    assert local == cluster
    assert local[0] != local[1]
    assert error == "Not this."
