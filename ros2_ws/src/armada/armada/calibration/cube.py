"""`armada calibrate cube`: the user turns the cube before the cameras. The arms stay off."""

import math
from collections import Counter
from collections.abc import Sequence

from armada.calibration.cube_fit import LEAST_VIEWS, fit_cube
from armada.calibration.report import Fit
from armada.calibration.robot import Robot
from armada.calibration.snapshots import Snapshot, take_snapshot
from armada.calibration.vision_results import CubeCalibration, load_placement
from armada.errors import ConfigError
from armada.perception.layout import Tag
from armada.perception.placement import nominal_placement
from armada.perception.sheets import group_by_plane

_TURNS = 3
_LEAST_PLACINGS = 12
_MAX_EXTRA_PLACINGS = 8


def calibrate_cube(robot: Robot) -> Fit:
    config, store = robot.config, robot.store
    if not config.cameras:
        raise ConfigError("There is no camera to measure with. Add one to robot.yaml's cameras.")
    layout = nominal_placement(config).cube_tags
    cameras = load_placement(store, config).base_from_camera if "cameras" in store.names() else {}
    saved = store.load("cube", CubeCalibration)
    return fit_cube(layout, collect(robot, layout), cameras, saved)


def collect(robot: Robot, layout: Sequence[Tag]) -> list[Snapshot]:
    """Each face up in turn, and then whichever tags have been seen too seldom."""
    faces = group_by_plane(layout)
    turns = max(_TURNS, math.ceil(_LEAST_PLACINGS / len(faces)))
    snapshots: list[Snapshot] = []
    with robot.cameras() as cameras:

        def look(text: str, tag_id: int) -> None:
            robot.ask(f"{text}, and take your hand away.", "place_cube", tag_up=tag_id)
            snapshots.append(take_snapshot(cameras, robot.clock, robot.idle))

        for face in faces:
            for turn in range(turns):
                text = f"Stand the cube where the cameras see it, with tag {face[0].id} on top"
                look("Turn it by a third of a turn" if turn else text, face[0].id)
                robot.progress("Placings", len(snapshots), turns * len(faces))
        for _ in range(_MAX_EXTRA_PLACINGS):
            views = Counter(tag for one in snapshots for tags in one.values() for tag in tags)
            rarest = min(layout, key=lambda tag: views[tag.id]).id
            if views[rarest] >= LEAST_VIEWS:
                break
            look(f"Stand the cube nearer the cameras, with tag {rarest} on top", rarest)
    return snapshots
