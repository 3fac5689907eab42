"""Cameras in the base frame, from tags on the tools and on the table.

The arms are the ruler, and they are not perfect. So the fit also finds each joint's zero error,
backlash and sag, where each tag was stuck, and how large the tags were printed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from armada.arrays import Flags, Floats
from armada.calibration.bundle import CHANGE, FREE, Adjustment, Link, adjust, block_diagonal, medoid
from armada.calibration.report import CalibrationError, Fit, held_out, require_spread
from armada.calibration.snapshots import Snapshot
from armada.calibration.vision_results import CameraCalibration, size_warning
from armada.geometry import pose_from
from armada.perception.layout import Pose, Tag
from armada.perception.placement import TOOL_TAG_IDS, TOOL_TAG_SIZE_M, nominal_placement
from armada.plots import Plot
from armada.robot.config import RobotConfig, Side
from armada.robot.model import ArmModel

_LIMIT_M = 0.002
_LEAST_TABLE_TAGS = 2
_TABLE_TAG_SLACK_M = 0.1
_LEAST_SIGHTINGS = 12
_LEAST_SPREAD_M = 0.02
_TABLE_HEIGHT_SLACK_M = 0.003
_NOTABLE_ZERO_RAD = np.radians(0.7)
# Standard deviations, before any tag is seen.
_ZERO_RAD = np.radians(0.5)
_HALF_BACKLASH_RAD = np.radians(0.15)
_SAG_RAD = np.radians(0.15)  # At the joint's torque limit.
_UNEXPLAINED_RAD = np.radians(0.02)  # Of each joint at each pose.
_ADRIFT_RAD = np.radians(0.05)  # More, for a joint that no torque presses against a flank.
_SCALE = 0.05
_SWELL_PX = 0.3
_PRESSING_SHARE = 0.02  # Of the joint's torque limit.


@dataclass(frozen=True, slots=True)
class ToolSample:
    side: Side
    position_rad: Floats  # Of all joints, as measured.
    torque_nm: Floats
    snapshot: Snapshot


def rough_cameras(config: RobotConfig, table: Snapshot) -> dict[str, Floats]:
    """`base_from_camera` to a few centimetres, from the table tags, whichever way they point."""
    nominal, poses = nominal_placement(config).table_tags, {}
    for name, seen in table.items():
        tags = [tag for tag in nominal if tag.id in seen]
        if len(tags) < _LEAST_TABLE_TAGS:
            missing = ", ".join(str(tag.id) for tag in nominal if tag.id not in seen)
            raise CalibrationError(
                f"The camera {name} sees {len(tags)} table tags and needs {_LEAST_TABLE_TAGS}. It "
                f"misses {missing}. Aim it at the table, and check the light and the exposure."
            )
        in_base_m = np.array([tag.position_m for tag in tags])
        found = np.array([seen[tag.id].camera_from_tag(tag.size_m) for tag in tags])
        in_camera_m, down = found[:, :3, 3], np.median(found[:, :3, 2], axis=0)
        turn, miss_m = Rotation.align_vectors(
            [*in_base_m - in_base_m.mean(axis=0), [0, 0, -1]],
            [*in_camera_m - in_camera_m.mean(axis=0), down / np.linalg.norm(down)],
        )[:2]
        eye_m = in_base_m.mean(axis=0) - turn.apply(in_camera_m.mean(axis=0))
        if miss_m > _TABLE_TAG_SLACK_M:
            raise CalibrationError(
                f"The camera {name} sees the table tags out of order or far from their places. "
                "Stick each where its label says, with x away from the robot and y to its left."
            )
        poses[name] = pose_from(eye_m, turn.as_quat())
    return poses


def fit_cameras(
    config: RobotConfig,
    table: Snapshot,
    samples: Sequence[ToolSample],
    saved: CameraCalibration | None = None,
) -> Fit:
    rig = _Rig(config, table, samples)
    rig.check_spread()
    unseen = np.append(held_out(len(samples)), False)[rig.sample_of_link]
    trial, final = rig.solve(~unseen), rig.solve(np.ones_like(unseen))
    previous_m = None
    if saved is not None and saved.cameras.keys() >= table.keys():
        fixed = {name: pose.matrix for name, pose in saved.cameras.items()}
        previous_m = float(rig.solve(~unseen, fixed).errors_m[unseen].mean())
    scales = dict(zip(rig.sizes_m, 1 + final.changes[rig.tag_rows, 6], strict=True))
    # One camera alone misjudges a tag's distance, and another would take that for a bump.
    shared = rig.table_ids.intersection(*table.values())
    kept = shared if len(shared) >= _LEAST_TABLE_TAGS else rig.table_ids
    table_tags = [
        Tag.at(tag_id, scales[tag_id] * rig.sizes_m[tag_id], pose)
        for tag_id, pose in zip(rig.sizes_m, final.poses[rig.tag_rows], strict=True)
        if tag_id in kept
    ]
    result = CameraCalibration(
        format_version=1,
        held_out_error=float(trial.errors_m[unseen].mean()),
        base_frame=config.base_frame,
        cameras={name: Pose.of(pose) for name, pose in zip(table, final.poses, strict=False)},
        table_tags=tuple(table_tags),
    )
    first_ids = {"table": min(rig.table_ids), "tool": max(rig.sizes_m.keys() - rig.table_ids)}
    zero_rad = rig.zero_errors_rad(final)
    top_m = float(np.median([tag.position_m[2] for tag in table_tags]))
    return Fit(
        "cameras",
        result,
        "m",
        _LIMIT_M,
        "Check that no tag or camera is loose, and run `armada calibrate zero`.",
        previous_m,
        figures={
            "cameras": {name: pose.model_dump() for name, pose in result.cameras.items()},
            "poses": len(samples),
            "tag_scale": {what: float(scales[tag_id]) for what, tag_id in first_ids.items()},
            "table_top_m": top_m,
            "zero_error_deg": {name: float(np.degrees(one)) for name, one in zero_rad.items()},
        },
        plots=_plots(rig, trial, unseen, result),
        notes=[
            *(n for w, i in first_ids.items() for n in size_warning(w, scales[i], rig.sizes_m[i])),
            *_notes(config, top_m, zero_rad),
        ],
    )


class _Rig:
    """The bundle's poses are the cameras, the tags, the tool at each sample, and the table."""

    def __init__(self, config: RobotConfig, table: Snapshot, samples: Sequence[ToolSample]) -> None:
        self._config, self._samples = config, samples
        self.cameras = rough_cameras(config, table)
        table_sizes_m = {tag.id: tag.size_m for tag in nominal_placement(config).table_tags}
        carried = [
            (one.snapshot, dict.fromkeys(TOOL_TAG_IDS[one.side], TOOL_TAG_SIZE_M))
            for one in samples
        ]
        sightings = [
            (camera, sample, tag_id, sizes_m[tag_id], seen)
            for sample, (snapshot, sizes_m) in enumerate([*carried, (table, table_sizes_m)])
            for camera, name in enumerate(table)
            for tag_id, seen in snapshot[name].items()
            if tag_id in sizes_m
        ]
        self.sizes_m = {tag_id: size_m for _, _, tag_id, size_m, _ in sightings}
        self.table_ids = self.sizes_m.keys() & table_sizes_m.keys()
        self.tag_rows = rows = slice(len(table), len(table) + len(self.sizes_m))
        tag_row = {tag_id: row for row, tag_id in enumerate(self.sizes_m, rows.start)}
        self.links = [
            Link(camera, rows.stop + sample, tag_row[tag_id], size_m, seen)
            for camera, sample, tag_id, size_m, seen in sightings
        ]
        self.sample_of_link = np.array([link.carrier - rows.stop for link in self.links])
        self.carriers, self._jacobians = self._tools()

    def tool_links(self, camera: int) -> Flags:
        by_camera = np.array([link.camera == camera for link in self.links])
        return by_camera & (self.sample_of_link < len(self._samples))

    def check_spread(self) -> None:
        fix = "Aim it so that it sees the space above the table, and stick a tag on both sides."
        for camera, name in enumerate(self.cameras):
            places_m = self.carriers[self.sample_of_link[self.tool_links(camera)], :3, 3]
            if len(places_m) < _LEAST_SIGHTINGS:
                raise CalibrationError(
                    f"The camera {name} saw a tool's tag {len(places_m)} times, and "
                    f"{_LEAST_SIGHTINGS} are needed. {fix}"
                )
            require_spread(places_m, _LEAST_SPREAD_M, f"tool poses that {name} saw", "m", fix)

    def zero_errors_rad(self, adjustment: Adjustment) -> dict[str, float]:
        """What to add to each joint's reading."""
        return dict(zip(self._config.joint_names, _ZERO_RAD * adjustment.unknowns, strict=False))

    def solve(self, used: Flags, fixed: Mapping[str, Floats] | None = None) -> Adjustment:
        """With `fixed` cameras, only the rest is fitted."""
        cameras = [(fixed or self.cameras)[name] for name in self.cameras]
        guesses: list[list[Floats]] = [[] for _ in self.sizes_m]
        for link, sample in zip(self.links, self.sample_of_link, strict=True):
            base_from_tag = cameras[link.camera] @ link.seen.camera_from_tag(link.size_m)
            guesses[link.tag - len(cameras)].append(
                np.linalg.solve(self.carriers[sample], base_from_tag)
            )
        tags = [medoid(poses, TOOL_TAG_SIZE_M) for poses in guesses]
        poses = np.array([*cameras, *tags, *self.carriers])
        return adjust(poses, self._basis(cameras_move=fixed is None), self.links, used)

    def _tools(self) -> tuple[Floats, Floats]:
        """Each carrier's pose, and how it changes with each joint. The table comes last."""
        model, count = ArmModel(self._config), len(self._samples) + 1
        poses = np.tile(np.eye(4), (count, 1, 1))
        jacobians = np.zeros((count, CHANGE, len(model.rest_rad)))
        for row, sample in enumerate(self._samples):
            model.update(sample.position_rad, np.zeros_like(sample.position_rad))
            tool = self._config.arm_index(sample.side)
            poses[row], jacobians[row, :6] = model.base_from_tool[tool], model.tool_jacobian[tool]
        return poses, jacobians

    def _basis(self, cameras_move: bool) -> sparse.csr_array:
        config, jacobians = self._config, self._jacobians
        torques_nm = [*(sample.torque_nm for sample in self._samples), np.zeros(len(config.joints))]
        load = (torques_nm / np.tile(config.limits.torque_nm, len(config.arms)))[:, None]
        flank = np.tanh(load / _PRESSING_SHARE)
        per_joint = [_ZERO_RAD, _HALF_BACKLASH_RAD * flank, _SAG_RAD * load]
        lasting = np.concatenate([jacobians * one for one in per_joint], axis=2)
        passing = jacobians * np.hypot(_UNEXPLAINED_RAD, _ADRIFT_RAD * (1 - flank**2))
        camera = np.diag([*[float(cameras_move)] * 6, _SWELL_PX])
        # The table's tags come off one sheet, and the tools' off another.
        sheets = np.zeros((len(self.sizes_m), CHANGE, 2))
        sheets[:, 6] = _SCALE * np.eye(2)[[int(id_ in self.table_ids) for id_ in self.sizes_m]]
        return sparse.block_array(
            [
                [None, None, block_diagonal([camera] * len(self.cameras)), None, None],
                [None, None, None, block_diagonal([FREE] * len(sheets)), np.concatenate(sheets)],
                [
                    np.concatenate(lasting),
                    block_diagonal([one[:, one.any(axis=0)] for one in passing]),
                    *[None] * 3,
                ],
            ],
            format="csr",
        )


def _notes(config: RobotConfig, top_m: float, zero_rad: Mapping[str, float]) -> list[str]:
    notes = [
        f"{name} reads {-np.degrees(error_rad):+.1f} degrees off. Run `armada calibrate zero`."
        for name, error_rad in zero_rad.items()
        if abs(error_rad) > _NOTABLE_ZERO_RAD
    ]
    if abs(top_m - config.table.top_m) > _TABLE_HEIGHT_SLACK_M:
        notes.append(
            f"The table's top is at {top_m:.4f} m, but robot.yaml has {config.table.top_m:.4f} m. "
            "Correct `table` there: the safety gate goes by it."
        )
    if len(config.arms) == 1:
        notes.append("With one arm, any error in its shoulder yaw's zero turns the cameras too.")
    return [*notes, "Take the tags off the tools. Leave those on the table."]


def _plots(rig: _Rig, trial: Adjustment, unseen: Flags, result: CameraCalibration) -> list[Plot]:
    errors, places = {}, {}
    for camera, name in enumerate(rig.cameras):
        links = rig.tool_links(camera)
        places[f"tool, seen by {name}"] = rig.carriers[rig.sample_of_link[links], :2, 3].T
        for kind, shown in (("fitted", links & ~unseen), ("held out", links & unseen)):
            errors[f"{name}, {kind}"] = rig.sample_of_link[shown], 1e3 * trial.errors_m[shown]
    places["cameras"] = np.transpose([pose.position_m[:2] for pose in result.cameras.values()])
    places["table tags"] = np.transpose([tag.position_m[:2] for tag in result.table_tags])
    from_above = {label: (x_m, y_m) for label, (x_m, y_m) in places.items()}
    return [
        Plot("Tool tags: seen against predicted", "pose", "miss [mm]", points=errors),
        Plot("From above", "x [m]", "y [m]", points=from_above),
    ]
