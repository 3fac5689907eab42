"""`armada log report`, `label` and `export`."""

import json
import os
from html.parser import HTMLParser
from pathlib import Path

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest

from armada.control.health import Fault
from armada.control.process.channels import Channels
from armada.control.process.flight import FlightRecorder
from armada.paths import config_dir
from armada.recording.bag import TYPES
from armada.robot.config import load_config
from live_stack import wait_until

MARKUP = 'lift <script>alert("é")</script> & $x^$'
CAMERA = "cameras/front/image/compressed"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


def message(kind, **fields):
    return TYPES.types[kind.replace("/", "/msg/")](**fields)


def header():
    stamp = message("builtin_interfaces/Time", sec=0, nanosec=0)
    return message("std_msgs/Header", stamp=stamp, frame_id="")


def image(grey):
    _, jpeg = cv2.imencode(".jpg", np.full((48, 64), grey, np.uint8))
    return message("sensor_msgs/CompressedImage", header=header(), format="jpeg", data=jpeg)


def cube_at(x_m):
    pose = message(
        "geometry_msgs/Pose",
        position=message("geometry_msgs/Point", x=x_m, y=0, z=0.55),
        orientation=message("geometry_msgs/Quaternion", x=0, y=0, z=0, w=1),
    )
    return message(
        "geometry_msgs/PoseWithCovarianceStamped",
        header=header(),
        pose=message("geometry_msgs/PoseWithCovariance", pose=pose, covariance=np.zeros(36)),
    )


@pytest.fixture
def lunged(studio):
    """Half a second of a step so large that the gate must limit it."""
    studio.stack.enable()
    goal_rad = studio.stack.servo.status["position_rad"] + [0, 0, 0, -1, 0, 0]
    studio.run(0.51, lambda _: studio.send_joints(goal_rad))
    return studio


def test_report_shows_each_section_and_keeps_users_text_as_text(lunged, tmp_path, armada):
    folder = tmp_path / "<b>episode"
    lunged.save(folder, task=MARKUP, messages=[("cube/pose", 0.1, cube_at(0.3))])
    assert armada("log", "label", folder, "failure") == (0, {"success": False, "task": MARKUP})
    status, figures = armada("log", "report", folder)
    page = Page(figures["page"])
    assert status == 0 and figures["ticks"] == 102 and figures["intervention_ticks"] > 50
    wanted = {"Tracking", "Torques", "Timing", "Interventions", "Cube", "torque_beyond_gravity"}
    assert wanted | {MARKUP, "failure"} <= set(page.texts)
    assert page.tags.count("svg") >= 7
    assert not {"script", "b"} & set(page.tags)


def test_report_reads_what_the_flight_recorder_saves(lunged, tmp_path, armada, monkeypatch):
    monkeypatch.setenv("ARMADA_RUNTIME_DIR", str(tmp_path / "run"))
    lunged.stack.servo.supervisor.trip(Fault("overheated", "A motor is <b>hot</b>."))
    lunged.run(0.05)
    channels = Channels("sim", lunged.config)
    recorder = FlightRecorder(lunged.config, channels, tmp_path, known_fault=False)
    for status in lunged.statuses:
        channels.publish(status)
        recorder.watch(status)
    recorder.flush(status)
    (path,) = wait_until(lambda: list(tmp_path.glob("*.npz")))
    status, figures = armada("log", "report", path)
    assert (status, figures["ticks"]) == (0, 112)
    assert "overheated: A motor is <b>hot</b>." in Page(path.with_suffix(".html")).texts

    os.truncate(path, path.stat().st_size // 2)
    assert "not a whole flight recording" in armada("log", "report", path)[1]["error"]


def test_episode_keeps_a_configuration_that_loads_and_the_calibration(lunged, tmp_path):
    config_dir("sim").mkdir(parents=True)
    (config_dir("sim") / "zero.yaml").write_text("format_version: 1\noffsets_rad: {}\n")
    folder = lunged.save(tmp_path / "episode").folder / "config"
    saved = load_config(folder / "robot.yaml")
    assert (saved.arms, saved.limits) == (lunged.config.arms, lunged.config.limits)
    assert saved.urdf.parent == folder
    assert saved.urdf.read_bytes() == lunged.config.urdf.read_bytes()
    assert "offsets_rad" in (folder / "calibration/zero.yaml").read_text()


def test_export_lines_up_states_actions_images_and_labels(lunged, tmp_path, armada):
    seen = [(CAMERA, 0.0, image(0)), (CAMERA, 0.25, image(200))]
    seen += [("cube/pose", 0.05, cube_at(0.25)), ("cube/pose", 0.35, cube_at(0.5))]
    lunged.save(tmp_path / "demos/1", "lift", success=True, messages=seen)
    lunged.save(tmp_path / "demos/2", MARKUP, success=False, messages=seen)
    status, result = armada("log", "export", tmp_path / "demos", "--fps", 10)
    assert (status, result["episodes"], result["frames"]) == (0, 2, 10)

    root = tmp_path / "demos-lerobot"
    info = json.loads((root / "meta/info.json").read_text())
    stats = json.loads((root / "meta/stats.json").read_text())
    frames = pq.read_table(root / "data", partitioning=None).to_pydict()
    assert set(frames) == set(info["features"]) == set(stats)
    assert info["features"]["action"]["names"] == list(lunged.names)
    assert frames["index"] == list(range(10))
    assert frames["next.success"] == [False] * 4 + [True] + [False] * 5
    tasks = pq.read_table(root / "meta/tasks.parquet")["task"].to_pylist()
    assert [tasks[index] for index in frames["task_index"]] == ["lift"] * 5 + [MARKUP] * 5

    state, action = np.array(frames["observation.state"]), np.array(frames["action"])
    assert state[:5] == pytest.approx(np.array(lunged.statuses)["position_rad"][:100:20], abs=0.01)
    assert (action[:, 3] < state[:, 3] - 0.01).all()
    assert [pose[0] for pose in frames["observation.environment_state"][:5]] == [0.25] * 4 + [0.5]
    jpegs = [np.frombuffer(cell["bytes"], np.uint8) for cell in frames["observation.images.front"]]
    images = np.array([cv2.imdecode(jpeg, cv2.IMREAD_UNCHANGED) for jpeg in jpegs[:5]])
    assert images.mean(axis=(1, 2, 3)) == pytest.approx([0, 0, 0, 200, 200], abs=1)
    assert info["features"]["observation.images.front"]["shape"] == [*images[0].shape]

    assert "never overwritten" in armada("log", "export", tmp_path / "demos")[1]["error"]
    only = armada("log", "export", tmp_path / "demos", "--successes", "--out", tmp_path / "best")
    assert only[1]["episodes"] == 1


def test_export_refuses_a_rate_above_the_servos(tmp_path, armada):
    assert "up to 400" in armada("log", "export", tmp_path, "--fps", 401)[1]["error"]


def test_failed_export_leaves_nothing(lunged, tmp_path, armada):
    lunged.save(tmp_path / "demos/1")
    lunged.restart()
    lunged.run(0.1)
    lunged.save(tmp_path / "demos/2")
    assert "demos/2" in armada("log", "export", tmp_path / "demos")[1]["error"]
    assert [path.name for path in tmp_path.iterdir()] == ["demos"]


@pytest.mark.parametrize("action", ["report", "export"])
def test_unusable_folders_get_a_message(lunged, tmp_path, armada, action):
    folder = tmp_path / "episode"
    assert "`armada record`" in armada("log", action, folder)[1]["error"]
    lunged.save(folder)
    (folder / "episode.mcap").write_text("not a bag")
    assert "damaged" in armada("log", action, folder)[1]["error"]
    info = folder / "episode.yaml"
    info.write_text(info.read_text().replace("format_version: 1", "format_version: 2"))
    assert "format_version is 2" in armada("log", action, folder)[1]["error"]
