"""The launch files under the upstream `ros2 launch`, with probes in place of the executables."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from armada.paths import DATA_DIR
from armada.robot.config import SHIPPED_CONFIG, load_config

# Not `launch`: the repository's folder of that name can be imported where ROS's is absent.
pytest.importorskip("launch_ros", reason="needs ROS 2's launch_ros")

LAUNCH_DIR = Path(__file__).parents[2] / "launch"
PROBE = Path(__file__).with_name("probe.py")
PATIENCE_S = 60


class Launcher:
    """An ament prefix of probes, and one `ros2 launch` that finds nothing else."""

    def __init__(self, prefix):
        self.prefix = prefix
        self.log = prefix / "output.txt"
        self.process = None
        self.install("armada_ros", "sim", "arm", "tracker", "policy", "teleop", "dashboard")

    def install(self, package, *executables):
        index = self.prefix / "share/ament_index/resource_index/packages"
        programs = self.prefix / "lib" / package
        index.mkdir(parents=True, exist_ok=True)
        programs.mkdir(parents=True)
        (index / package).touch()
        for name in executables:
            (programs / name).write_text(f"#!{sys.executable}\n{PROBE.read_text()}")
            (programs / name).chmod(0o755)

    def start(self, name, *arguments):
        environment = os.environ | {
            "AMENT_PREFIX_PATH": str(self.prefix),
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
            "ROS_LOG_DIR": str(self.prefix / "log"),
            "XDG_CONFIG_HOME": str(self.prefix / "config"),
            "PYTHONUNBUFFERED": "1",
        }
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["ros2", "launch", "--noninteractive", LAUNCH_DIR / name, *arguments],
                cwd=self.prefix,
                env=environment,
                stdout=log,
                stderr=log,
            )

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert self.process.poll() is None or condition(), self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.02)

    def records(self, name, count=1):
        self.wait_until(lambda: len(list(self.prefix.glob(f"{name}.*.json"))) == count)
        return [json.loads(path.read_text()) for path in self.prefix.glob(f"{name}.*.json")]

    def record(self, name):
        return self.records(name)[0]

    def start_robot(self, dashboard="dashboard:=false"):
        self.start("bringup.launch.py", dashboard)
        return {name: self.record(name) for name in ("sim", "arm", "tracker")}

    def started(self):
        return {path.name.split(".")[0] for path in self.prefix.glob("*.json")}

    def interrupted(self):
        return {path.stem for path in self.prefix.glob("*.interrupted")}

    def exit_code(self):
        return self.process.wait(PATIENCE_S)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.exit_code()


@pytest.fixture
def launcher(tmp_path):
    launcher = Launcher(tmp_path)
    yield launcher
    launcher.interrupt()


def after(flag, record):
    return record["argv"][record["argv"].index(flag) + 1]


def test_default_is_a_simulation_that_other_hosts_cannot_reach(launcher):
    records = launcher.start_robot()
    for record in records.values():
        assert "__ns:=/armada_sim" in record["argv"]
        assert record["parameters"]["hardware"] == "sim"
        assert record["discovery"] == "SYSTEM_DEFAULT" and record["profiles"].endswith(
            "loopback.xml"
        )
    assert records["arm"]["parameters"]["profile"] == "cautious"
    assert records["sim"]["parameters"]["seed"] == 0
    assert launcher.interrupt() == 0
    assert launcher.interrupted() == set(records)
    assert "ERROR" not in launcher.log.read_text()


def test_arguments_reach_the_arm_and_a_misspelt_one_is_pointed_out(launcher):
    config = launcher.prefix / "my robot.yaml"
    config.write_text(SHIPPED_CONFIG.read_text())
    arguments = ["hardware:=real", "arms:=left", "profile:=contact", "cameras:=false", "rvis:=true"]
    launcher.start("bringup.launch.py", f"config:={config.name}", "dashboard:=false", *arguments)
    arm = launcher.record("arm")
    launcher.interrupt()
    assert launcher.started() == {"arm"}
    assert "__ns:=/armada" in arm["argv"]
    assert arm["parameters"] == {
        "hardware": "real",
        "arms": "left",
        "profile": "contact",
        "config": str(config),
    }
    assert "Did you mean rviz?" in launcher.log.read_text()


@pytest.mark.parametrize(
    ("name", "ending", "exit_code"), [("arm", signal.SIGKILL, 1), ("sim", signal.SIGINT, 0)]
)
def test_launch_ends_with_the_arm_or_the_simulator(launcher, name, ending, exit_code):
    records = launcher.start_robot()
    os.kill(records[name]["pid"], ending)
    assert launcher.exit_code() == exit_code
    assert launcher.interrupted() >= set(records) - {name}


def test_arm_outlives_the_tracker(launcher):
    os.kill(launcher.start_robot()["tracker"]["pid"], signal.SIGKILL)
    launcher.wait_until(lambda: "cube/pose is silent" in launcher.log.read_text())
    with pytest.raises(subprocess.TimeoutExpired):
        launcher.process.wait(0.5)
    assert not launcher.interrupted()


def test_dashboard_starts_by_default_and_the_arm_outlives_it(launcher):
    launcher.start_robot("dashboard_port:=9000")
    dashboard = launcher.record("dashboard")
    assert dashboard["parameters"]["port"] == 9000
    os.kill(dashboard["pid"], signal.SIGKILL)
    launcher.wait_until(lambda: "runs on without it" in launcher.log.read_text())
    with pytest.raises(subprocess.TimeoutExpired):
        launcher.process.wait(0.5)
    assert not launcher.interrupted()


def test_transforms_and_rviz_start_where_installed(launcher):
    launcher.install("robot_state_publisher", "robot_state_publisher")
    launcher.install("tf2_ros", "static_transform_publisher")
    launcher.install("rviz2", "rviz2")
    launcher.start("bringup.launch.py", "arms:=right", "rviz:=true")
    urdf = launcher.record("robot_state_publisher")["parameters"]["robot_description"]
    assert 'name="right_elbow"' in urdf
    assert 'name="left_elbow"' not in urdf
    cameras = load_config().cameras
    for record in launcher.records("static_transform_publisher", len(cameras)):
        camera = cameras[after("--child-frame-id", record).removesuffix("_optical_frame")]
        assert after("--frame-id", record) == "base_link"
        assert float(after("--z", record)) == camera.position_m[2]
        assert abs(float(after("--qw", record))) == pytest.approx(abs(camera.quat_xyzw[3]), 1e-4)
    assert Path(after("--display-config", launcher.record("rviz2"))).is_file()


def test_policy_starts_alone_and_its_failure_fails_the_launch(launcher):
    launcher.start("policy.launch.py", "policy:=push")
    policy = launcher.record("policy")
    assert Path(policy["parameters"]["policy"]).samefile(DATA_DIR / "policies" / "push")
    os.kill(policy["pid"], signal.SIGKILL)
    assert launcher.exit_code() == 1
    assert launcher.started() == {"policy"}


def test_shadow_reaches_the_policy_beside_a_similar_name_of_the_users_own(launcher):
    launcher.start("policy.launch.py", "policy:=push", "shadow:=true", "shadows:=false")
    assert launcher.record("policy")["parameters"]["shadow"] is True


def test_teleop_starts_alone_and_ends_on_ctrl_c(launcher):
    launcher.start("teleop.launch.py", "input:=leader", "dead_man:=gamepad")
    parameters = launcher.record("teleop")["parameters"]
    assert (parameters["input"], parameters["dead_man"]) == ("leader", "gamepad")
    assert launcher.interrupt() == 0
    assert launcher.interrupted() == {"teleop"}


@pytest.mark.parametrize(
    ("name", "argument", "hint"),
    [
        ("bringup", "hardware:=robot", "real"),
        ("bringup", "profile:=fast", "cautious"),
        ("bringup", "seed:=-1", "whole number"),
        ("bringup", "dashboard_port:=70000", "65535"),
        ("bringup", "config:=absent.yaml", "absent.yaml"),
        ("bringup", "rviz:=true", "ros-jazzy-rviz2"),
        ("bringup", "arm:=left", "Did you mean arms?"),
        ("policy", "policy:=juggle", "juggle"),
        ("policy", "policy:=push shadw:=true", "Did you mean shadow?"),
        ("teleop", "input:=mouse", "gamepad"),
    ],
)
def test_bad_argument_is_explained_before_anything_starts(launcher, name, argument, hint):
    launcher.start(f"{name}.launch.py", *argument.split())
    assert launcher.exit_code() == 1
    output = launcher.log.read_text()
    assert hint in output
    assert "Traceback" not in output
    assert "process started" not in output
