"""What the page is given to draw."""

import cv2
import numpy as np
import pytest

from armada.geometry import pose_from
from armada.perception.layout import tag_cells
from armada.robot.config import load_config
from armada.robot.model import ArmModel
from armada.tasks.held import HELD_TASKS
from armada_ros.dashboard.pictures import picture_of
from armada_ros.dashboard.scene import Scene


@pytest.mark.parametrize("arms", ["both", "left", "right"])
def test_tools_are_drawn_where_the_controller_has_them(arms):
    config = load_config(arms=arms)
    model, scene = ArmModel(config), Scene(config)
    position_rad = np.random.default_rng(0).uniform(model.lowest_rad, model.highest_rad)
    model.locate(position_rad)
    placed = scene.place({j.name: q for j, q in zip(config.joints, position_rad, strict=True)})
    drawn = [pose_from(pose[:3], pose[3:]) for pose in placed["tools"].values()]
    assert np.array(drawn) == pytest.approx(model.base_from_tool, abs=1e-4)
    assert len(placed["shapes"]) == len(scene.description["shapes"])


def test_both_fingers_move_as_the_gripper_opens():
    scene = Scene(load_config())
    closed, opened = (np.array(scene.place({"right_gripper": m})["shapes"]) for m in (0, 0.06))
    shifts_m = (opened - closed)[:, :3]
    assert np.sort(np.linalg.norm(shifts_m, axis=1))[-3:] == pytest.approx(
        [0, 0.03, 0.03], abs=1e-4
    )
    assert shifts_m.sum(axis=0) == pytest.approx(0, abs=1e-4)


def test_the_rinks_puck_is_drawn_with_its_tags_on_top():
    assert Scene(load_config()).description["puck_m"] is None
    description = Scene(HELD_TASKS["puck"].staged(load_config())).description
    (radius_m, height_m), ink_m = description["puck_m"], np.array(description["cube_ink"])
    assert ink_m[..., 2] == pytest.approx(height_m / 2, abs=0.001)
    assert np.linalg.norm(ink_m[..., :2], axis=-1).max() < radius_m


def test_a_tag_is_outlined_where_it_is():
    image = np.full((720, 1280), 255, np.uint8)
    image[200:280, 900:980] = np.kron(tag_cells(7), np.ones((10, 10), np.uint8))
    (tag,) = picture_of(cv2.imencode(".jpg", image)[1].tobytes())["tags"]
    assert tag["id"] == 7
    corners_px = [[900, 280], [980, 280], [980, 200], [900, 200]]
    assert np.array(tag["corners_px"]) == pytest.approx(np.array(corners_px), abs=1)


@pytest.mark.parametrize("data", [b"", b"no image"])
def test_a_broken_image_is_left_out(data):
    assert picture_of(data) is None
