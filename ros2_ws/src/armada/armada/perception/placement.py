"""Where the cameras and tags are: as the shipped files say, or as calibration measured."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from armada.arrays import Floats
from armada.documents import load_document
from armada.errors import ConfigError
from armada.geometry import pose_from
from armada.paths import DATA_DIR
from armada.perception.layout import Tag, TagLayout
from armada.robot.config import RobotConfig, Side

TABLE_LAYOUT = DATA_DIR / "calibration" / "table.yaml"
PUCK_LAYOUT = DATA_DIR / "calibration" / "puck.yaml"
# For camera calibration, one tag goes on each flat side of each tool, either way round.
TOOL_TAG_IDS: dict[Side, tuple[int, int]] = {"left": (510, 511), "right": (512, 513)}
TOOL_TAG_SIZE_M = 0.04


@dataclass(frozen=True, slots=True)
class Placement:
    base_from_camera: Mapping[str, Floats]
    table_tags: tuple[Tag, ...]  # In the base frame.
    cube_tags: tuple[Tag, ...]  # In the cube's frame.

    def tracked_tags(self, config: RobotConfig) -> tuple[Tag, ...]:
        """At the rink, the puck takes the cube's place."""
        is_puck = config.station == "rink"
        return load_document(PUCK_LAYOUT, TagLayout).tags if is_puck else self.cube_tags


def nominal_placement(config: RobotConfig) -> Placement:
    table = config.table
    base_from_table = pose_from(
        [*table.centre_m[:2], table.top_m],
        [0, 0, np.sin(table.yaw_rad / 2), np.cos(table.yaw_rad / 2)],
    )
    table_tags = load_document(TABLE_LAYOUT, TagLayout).tags
    cube_tags = load_document(config.cube_layout, TagLayout).tags
    if shared := {tag.id for tag in table_tags} & {tag.id for tag in cube_tags}:
        raise ConfigError(
            f"{config.cube_layout} uses the id {min(shared)}, which is a table tag's. "
            "Choose ids below 500."
        )
    return Placement(
        {name: pose_from(one.position_m, one.quat_xyzw) for name, one in config.cameras.items()},
        tuple(Tag.at(t.id, t.size_m, base_from_table @ t.object_from_tag) for t in table_tags),
        cube_tags,
    )
