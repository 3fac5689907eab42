"""`armada plan`, and the files that it reads."""

import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armada.errors import ConfigError
from armada.planning.waypoint_file import read_waypoints
from armada.robot.config import load_config
from armada_ros.cli.main import main

NAMES = load_config().arms["left"].joint_names
START, VIA, GOAL = "0,-0.6,-0.6,-0.1,0.9,-0.8", "-0.1,-0.6,-0.6,0,1,-0.7", "-0.6,-0.4,-0.6,0.1,1,0"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("plan") / "waypoints.csv"


@pytest.fixture
def plan(monkeypatch, capsys, tmp_path):
    def run(*words):
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
        monkeypatch.setattr(sys, "argv", ["armada", "plan", "--json", *map(str, words)])
        with pytest.raises(SystemExit):
            main()
        return json.loads(capsys.readouterr().out)

    return run


def read(path, text):
    path.write_bytes(text.encode())
    return read_waypoints(path, NAMES)


def test_a_file_gives_the_same_plan_as_options(plan, path, tmp_path):
    typed = plan("--start", START, "--via", VIA, "--goal", GOAL, "--time-cost", 20)
    near_s, far_s = typed["segment_durations_s"]
    assert near_s < far_s and near_s + far_s == pytest.approx(typed["duration_s"])
    path.write_text(f"{VIA}\n{GOAL}\n")
    page = tmp_path / "plan.html"
    assert plan("--start", START, "--waypoints", path, "--time-cost", 20, "--plot", page) == typed
    assert page.read_text().count("<svg") == 2


def test_a_speed_beyond_the_profile_is_reported_as_lowered(plan, monkeypatch, capsys):
    assert plan("--start", START, "--goal", VIA, "--speed", 0.05)["speed_m_s"] == 0.05
    monkeypatch.setattr(sys, "argv", ["armada", "plan", "--goal", START, "--speed", "9"])
    with pytest.raises(SystemExit):
        main()
    assert "lowers --speed to 0.175 m/s" in capsys.readouterr().out


def test_too_large_a_file_or_too_long_a_path_is_refused(plan, path):
    path.write_text(f"{GOAL}\n" * 50_000)
    assert "over 1000000 bytes" in plan("--waypoints", path)["error"]
    path.write_text("0,-0.6,-0.6,-0.1,0.9,-1.5\n-1,-0.6,-0.6,-0.1,-1,1.5\n" * 50)
    assert "longer than 150 rad" in plan("--waypoints", path)["error"]


def test_the_findings_are_drawn(plan, tmp_path):
    assert "via_cost" in plan("--findings", tmp_path / "findings.png")
    assert (tmp_path / "findings.png").read_bytes().startswith(b"\x89PNG")
    assert "Cannot write" in plan("--findings", tmp_path / "absent" / "findings.png")["error"]


@given(
    rows=st.lists(st.lists(st.floats(-6, 6), min_size=6, max_size=6), min_size=1, max_size=4),
    order=st.permutations(range(6)),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " ."]),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    top=st.sampled_from(["", "\ufeff", "My path\n", "# Tuesday\n", "# "]),
)
def test_joint_angles_survive_any_way_of_saving_them(path, rows, order, marks, newline, top):
    table = [[NAMES[at] for at in order]]
    table += [[repr(row[at]).replace(".", marks[1]) for at in order] for row in rows]
    assert np.array_equal(read(path, top + newline.join(map(marks[0].join, table))), rows)


def test_tool_poses_are_read_beside_remarks(path):
    (pose,) = read(path, 'Name,X (m),Y (m),Z (m),qw,qx,qy,qz\n"up, left",0.3,0.2,0.7,1,0,0,0\n')
    assert [*pose.position_m, *pose.quat_xyzw] == [0.3, 0.2, 0.7, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("", "no waypoints"),
        ("0,0,0,0,0,0\n0,0,0,0,0\n", "line 2: this has 5 cells"),
        ("0,0,0,0,0,0,0\n", "7 cells"),
        ("0,0,0,0,0,0\n0,0,,0,0,0\n", "line 2: '' is not a number"),
        ("0,0,0,0,0,0\n#DIV/0!,0,0,0,0,0\n", "'#DIV/0!' is not a number"),
        ("name,x,y,z\na,0.3,0,0.7\nTotal,0.3,0,0.7\n", "line 3: this is a total"),
        ("0,45,0,0,0,0\n", "Give radians"),
        ("x,y,z,roll,pitch,yaw\n0,0,0,0,0,0\n", "'roll' is unknown"),
        ("x (mm),y,z\n300,0,0\n", "is unknown"),
        ("x,y,z,qx\n0,0,0,0\n", "missing"),
        (",".join(NAMES).replace("left", "right") + "\n0,0,0,0,0,0\n", "this arm's joints"),
    ],
)
def test_a_doubtful_file_is_refused(path, text, hint):
    with pytest.raises(ConfigError, match=hint):
        read(path, text)
