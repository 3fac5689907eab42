"""An object's tags as they were really stuck on, from views of it in unknown poses."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import least_squares

from armada.arrays import Floats
from armada.calibration.bundle import CHANGE, FREE, Link, adjust, block_diagonal, medoid
from armada.calibration.report import CalibrationError, Fit, held_out
from armada.calibration.snapshots import SeenTag, Snapshot
from armada.calibration.vision_results import CubeCalibration, size_warning
from armada.geometry import pose_error
from armada.perception.layout import Tag
from armada.perception.solve import View, changed, solve_pose
from armada.plots import Plot

LEAST_VIEWS = 4
_LIMIT_PX = 0.5
_LEAST_SPREAD_RAD = 0.3  # Between the directions from which a tag was seen.
_MISPLACED_M = 0.015
_CAMERAS_AGREE_M = 0.003
# A face is where the layout says, but a tag may have been stuck anywhere on it.
_OFF_FACE_M = 0.0003
_ALONG_FACE_M = 0.003

Seen = Mapping[int, SeenTag]


def fit_cube(
    layout: Sequence[Tag],
    snapshots: Sequence[Snapshot],
    base_from_camera: Mapping[str, Floats],
    saved: CubeCalibration | None = None,
) -> Fit:
    """`base_from_camera` is empty unless the cameras are calibrated. They then give the scale."""
    ids = {tag.id for tag in layout}
    placings = [
        {name: own for name, tags in one.items() if len(own := _among(tags, ids)) > 1}
        for one in snapshots
    ]
    views = [view for placing in placings for view in placing.values()]
    _check_spread(layout, views)
    is_unseen = held_out(len(placings), every=5).repeat([len(placing) for placing in placings])
    unseen = [view for view, out in zip(views, is_unseen, strict=True) if out]
    trial = _bundle(layout, [view for view, out in zip(views, is_unseen, strict=True) if not out])
    shape = _bundle(layout, views)
    measured_scale = _scale_from_cameras(shape, placings, base_from_camera)
    tags, scale = _aligned(shape, layout, measured_scale)
    errors_px = {"measured": _errors_px(trial, unseen), "layout": _errors_px(layout, unseen)}
    previous_px = None
    if saved is not None and saved.layout == tuple(layout):
        previous_px = float(_errors_px(saved.tags, unseen).mean())
    shifts_m, turns_rad = pose_error(
        *(np.array([tag.object_from_tag for tag in group]) for group in (tags, layout))
    )
    misplaced = [
        tag.id for tag, m in zip(tags, _gaps_m(tags, layout), strict=True) if m > _MISPLACED_M
    ]
    notes = size_warning("cube's", scale, layout[0].size_m)
    if misplaced:
        notes.append(f"Tags {misplaced} are turned or elsewhere. They are tracked as they are.")
    if measured_scale is None:
        notes.append(
            "The scale comes from the layout, so the object must be as large as that says. With "
            "two cameras, run `armada calibrate cameras` first to have it measured."
        )
    numbers = [tag.id for tag in layout]
    return Fit(
        "cube",
        CubeCalibration(
            format_version=1,
            held_out_error=float(errors_px["measured"].mean()),
            tags=tuple(tags),
            layout=tuple(layout),
        ),
        "px",
        _LIMIT_PX,
        "Press the tags flat, light the cube well, and let go of it before each picture.",
        previous_px,
        figures={
            "views": len(views),
            "layout_error_px": float(errors_px["layout"].mean()),
            "tag_scale": scale,
            "largest_shift_m": float(shifts_m.max()),
            "largest_turn_deg": float(np.degrees(turns_rad.max())),
        },
        plots=[
            Plot(
                "Held-out sightings, best to worst",
                "sighting",
                "miss [px]",
                lines={name: (np.arange(len(px)), np.sort(px)) for name, px in errors_px.items()},
            ),
            Plot(
                "Each tag against the layout",
                "tag",
                "mm or degrees",
                points={
                    "shift": (numbers, 1e3 * shifts_m),
                    "turn": (numbers, np.degrees(turns_rad)),
                },
            ),
        ],
        notes=notes,
    )


def _among(tags: Seen, ids: set[int]) -> Seen:
    return {tag_id: seen for tag_id, seen in tags.items() if tag_id in ids}


def _check_spread(layout: Sequence[Tag], views: Sequence[Seen]) -> None:
    for tag in layout:
        poses = [view[tag.id].camera_from_tag(tag.size_m) for view in views if tag.id in view]
        if len(poses) < LEAST_VIEWS:
            raise CalibrationError(
                f"Tag {tag.id} was seen {len(poses)} times, and {LEAST_VIEWS} are needed. Check "
                "that it is on the cube once, clean, and with its white border."
            )
        sights = np.array([pose[:3, 3] @ pose[:3, :3] for pose in poses])
        sights /= np.linalg.norm(sights, axis=1, keepdims=True)
        if (sights @ sights.T).min() > np.cos(_LEAST_SPREAD_RAD):
            raise CalibrationError(
                f"Tag {tag.id} was seen from one direction only. Turn the cube between pictures."
            )


def _bundle(layout: Sequence[Tag], views: Sequence[Seen]) -> list[Tag]:
    """The tags relative to each other, taking their printed size on trust."""
    guess = _chained(layout, views)
    tag_row = {tag.id: row for row, tag in enumerate(guess, 1)}
    links = [
        Link(0, row, tag_row[tag_id], guess[tag_row[tag_id] - 1].size_m, seen)
        for row, view in enumerate(views, 1 + len(guess))
        for tag_id, seen in view.items()
    ]
    carriers = [_locate(guess, view)[0] for view in views]
    poses = np.array([np.eye(4), *(tag.object_from_tag for tag in guess), *carriers])
    # The camera and the first tag stay put, or everything could drift together.
    blocks = [np.zeros((CHANGE, 0))] * 2 + [FREE] * (len(poses) - 2)
    basis = block_diagonal(blocks)
    found = adjust(poses, basis, links, np.ones(len(links), bool)).poses[1:]
    return [Tag.at(tag.id, tag.size_m, pose) for tag, pose in zip(guess, found, strict=False)]


def _chained(layout: Sequence[Tag], views: Sequence[Seen]) -> list[Tag]:
    """A first guess from tags seen together. It owes nothing to where the layout puts them."""
    sizes_m = {tag.id: tag.size_m for tag in layout}
    steps: dict[tuple[int, int], list[Floats]] = defaultdict(list)
    for view in views:
        poses = {id_: seen.camera_from_tag(sizes_m[id_]) for id_, seen in view.items()}
        for one, pose in poses.items():
            tag_from_camera = np.linalg.inv(pose)
            for other in poses:
                steps[one, other].append(tag_from_camera @ poses[other])
    placed = {layout[0].id: np.eye(4)}
    while len(placed) < len(layout):
        reach = {
            pair: len(s) for pair, s in steps.items() if pair[0] in placed and pair[1] not in placed
        }
        if not reach:
            raise CalibrationError(
                f"Tags {sorted(sizes_m.keys() - placed.keys())} were never seen together with the "
                "others. Stand the cube with a corner towards a camera."
            )
        one, other = max(reach, key=reach.__getitem__)
        placed[other] = placed[one] @ medoid(steps[one, other], sizes_m[other])
    return [Tag.at(tag.id, tag.size_m, placed[tag.id]) for tag in layout]


def _locate(tags: Sequence[Tag], seen: Seen) -> tuple[Floats, Floats]:
    """`camera_from_object`, and each tag's miss in pixels."""
    shown = [tag for tag in tags if tag.id in seen]
    view = View(
        np.eye(4),
        seen[shown[0].id].focal_px,
        np.array([tag.corners_m for tag in shown]),
        np.array([seen[tag.id].rays for tag in shown]),
        np.array([seen[tag.id].noise_px for tag in shown]),
    )
    guesses = [
        seen[t.id].camera_from_tag(t.size_m) @ np.linalg.inv(t.object_from_tag) for t in shown
    ]
    pose = solve_pose([view], min(guesses, key=lambda one: np.median(view.tag_errors_px(one))))[0]
    return pose, view.tag_errors_px(pose)


def _errors_px(tags: Sequence[Tag], views: Sequence[Seen]) -> Floats:
    return np.concatenate([_locate(tags, view)[1] for view in views])


def _scale_from_cameras(
    tags: Sequence[Tag],
    placings: Sequence[Mapping[str, Seen]],
    base_from_camera: Mapping[str, Floats],
) -> float | None:
    """The scale at which two cameras' lines of sight meet. None if they do not."""
    middle_m = [*np.mean([tag.position_m for tag in tags], axis=0), 0]
    seen_m, baselines_m = [], []
    for placing in placings if base_from_camera else ():
        sights_m = {}
        for name, view in placing.items():
            pose = _locate(tags, view)[0]
            sights_m[name] = base_from_camera[name][:3, :3] @ (pose @ middle_m + pose[:, 3])[:3]
        for one, other in combinations(placing, 2):
            seen_m.append(sights_m[one] - sights_m[other])
            baselines_m.append((base_from_camera[other] - base_from_camera[one])[:3, 3])
    if not seen_m:
        return None
    scale = float(np.median(np.vecdot(seen_m, baselines_m) / np.vecdot(seen_m, seen_m)))
    miss_m = np.median(np.linalg.norm(scale * np.array(seen_m) - baselines_m, axis=1))
    return scale if miss_m < _CAMERAS_AGREE_M else None


def _aligned(
    tags: Sequence[Tag], layout: Sequence[Tag], scale: float | None
) -> tuple[list[Tag], float]:
    """`tags` in the layout's frame, and their scale, which is fitted unless it is given."""
    corners_m, wanted_m = (np.array([t.corners_m for t in group]) for group in (tags, layout))
    axes = np.array([tag.object_from_tag[:3, :3] for tag in layout])

    def offsets_m(pose: Floats, size: float) -> Floats:
        return (size * corners_m @ pose[:3, :3].T + pose[:3, 3] - wanted_m) @ axes

    def in_place(pose: Floats) -> np.ndarray:
        return np.linalg.norm(offsets_m(pose, 1), axis=2).max(axis=1) < _MISPLACED_M

    pairs = zip(tags, layout, strict=True)
    starts = [own.object_from_tag @ np.linalg.inv(tag.object_from_tag) for tag, own in pairs]
    start = max(starts, key=lambda pose: in_place(pose).sum())
    weights = in_place(start)[:, None, None] / [_ALONG_FACE_M, _ALONG_FACE_M, _OFF_FACE_M]
    change = least_squares(
        lambda x: (offsets_m(changed(start, x[:6]), scale or 1 + x[6]) * weights).ravel(),
        np.zeros(7),
    ).x
    pose, size = changed(start, change[:6]), scale or float(1 + change[6])
    aligned = []
    for tag in tags:
        scaled = tag.object_from_tag
        scaled[:3, 3] *= size
        aligned.append(Tag.at(tag.id, size * tag.size_m, pose @ scaled))
    return aligned, size


def _gaps_m(tags: Sequence[Tag], layout: Sequence[Tag]) -> Floats:
    offsets_m = [tag.corners_m - own.corners_m for tag, own in zip(tags, layout, strict=True)]
    return np.linalg.norm(offsets_m, axis=2).max(axis=1)
