"""The commands that people need in a hurry."""

import os
import subprocess
import sys

import pytest

from live_stack import ARMADA


@pytest.mark.parametrize("line", ["--help", "stop", "status", "policy stop"])
def test_they_load_neither_numpy_nor_ros(line, tmp_path):
    command = [sys.executable, "-X", "importtime", *ARMADA[1:], *line.split()]
    environment = os.environ | {"ARMADA_RUNTIME_DIR": str(tmp_path)}
    imports = subprocess.run(command, capture_output=True, text=True, env=environment).stderr
    assert "armada_ros.cli.main" in imports and "Traceback" not in imports
    assert not {"numpy", "rclpy"} & set(imports.split())
