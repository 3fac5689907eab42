"""The `armada` command in an install that has no extras."""

import json
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from armada.extras import EXTRAS
from armada_ros.cli.main import COMMANDS

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
ROS_MODULES = (
    "rclpy builtin_interfaces rcl_interfaces diagnostic_msgs geometry_msgs sensor_msgs std_msgs "
    "std_srvs trajectory_msgs"
)
HIDDEN = f"{ROS_MODULES} pyarrow ray stable_baselines3".split()
NEEDS = {
    "demo": "ros",
    "up": "ros",
    "teleop": "ros",
    "record episode": "ros",
    "replay episode": "ros",
    "plan --goal 0,0,0,0,0,0 --execute": "ros",
    "policy run push": "ros",
    "log export episode": "export",
    "train push": "learn",
    "compare puck --algos sac": "learn",
    "policy eval push --ray 127.0.0.1:6379": "ray",
}
# One process runs them all, since importing is most of the work.
PROGRAM = f"""
import contextlib, io, json, shlex, sys
sys.modules.update(dict.fromkeys({HIDDEN}))
from armada_ros.cli.main import main
results = {{}}
for line in sys.argv[1:]:
    sys.argv = ["armada", *shlex.split(line)]
    try:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            main()
    except SystemExit as ending:
        results[line] = ending.code, printed.getvalue()
assert "torch" not in sys.modules  # Hiding it as well would confuse SciPy.
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    lines = [*NEEDS, "demo --json", *(f"{name} --help" for name in COMMANDS)]
    command = [sys.executable, "-c", PROGRAM, *lines]
    return json.loads(subprocess.check_output(command, cwd=tmp_path_factory.mktemp("bare")))


@pytest.mark.parametrize(("line", "extra"), NEEDS.items())
def test_error_names_the_extra_and_installs_it_into_this_python(results, line, extra):
    cause, command = results[line][0].splitlines()
    assert f"`{extra}` extra" in cause
    requirements = PROJECT["optional-dependencies"][extra]
    assert shlex.split(command) == [sys.executable, "-m", "pip", "install", *requirements]


def test_error_is_also_json(results):
    assert "`ros` extra" in json.loads(results["demo --json"][1])["error"]


def test_other_commands_load_without_extras(results):
    failing = {name for name in COMMANDS if results[f"{name} --help"][0]}
    assert failing == {"demo", "record", "replay"}


def test_every_extra_has_its_error():
    assert {*EXTRAS, "dev"} == set(PROJECT["optional-dependencies"])
