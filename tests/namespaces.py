"""Runs a test's script where no real network can be reached."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from armada_ros.stack import DDS_PROFILES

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


def run_isolated(script, *arguments, timeout_s=300):
    if subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("This user may not make network namespaces.")
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])
    }
    # A test that called the command's `main` left this, and it would shut every host in.
    environment.pop(DDS_PROFILES, None)
    result = subprocess.run(
        [*ISOLATED, sys.executable, script, *map(str, arguments)],
        env=environment,
        capture_output=True,
        text=True,
        timeout=timeout_s,
    )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout
