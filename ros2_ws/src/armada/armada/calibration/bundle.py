"""Bundle adjustment: cameras see tags, and each tag is fixed to a carrier such as a tool.

Every camera, carrier and tag has a pose, and a change of it has seven numbers: a shift and a turn
in its parent's frame, then one more. For a tag that is its relative size. For a camera it is how
many pixels too far out it sees a tag's edges, which blur and exposure decide.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.spatial.transform import Rotation

from armada.arrays import Flags, Floats
from armada.calibration.snapshots import SeenTag
from armada.perception.layout import UNIT_CORNERS

CHANGE = 7
FREE = np.eye(CHANGE, 6)  # The basis of a pose that may go anywhere.
_MAX_ITERATIONS = 40
_SETTLED = 2e-5  # [m, rad]
_OUTLIER_RATIO = 3.0


class Link(NamedTuple):
    """One sighting, with the indices of its three poses."""

    camera: int
    carrier: int
    tag: int
    size_m: float
    seen: SeenTag


@dataclass(frozen=True, slots=True)
class Adjustment:
    poses: Floats
    changes: Floats  # (poses, CHANGE)
    unknowns: Floats
    errors_px: Floats  # For each link, the root-mean-square miss of its corners.
    errors_m: Floats  # The same miss at the tag's distance.


def adjust(
    poses: Floats, basis: sparse.csr_array, links: Sequence[Link], used: Flags
) -> Adjustment:
    """Fit the `used` links. `basis` maps unknowns, each standard normal at first, to changes."""
    seen = _Sightings(links)
    unknowns = np.zeros(basis.shape[1])
    for _ in range(_MAX_ITERATIONS):
        misses_px, jacobian, _ = seen.compare(poses, (basis @ unknowns).reshape(-1, CHANGE))
        errors = _rms(misses_px) / seen.noise_px
        # The scale follows the median down, so a rough start does not make outliers of all.
        robust = 1 / (1 + (errors / (_OUTLIER_RATIO * np.median(errors[used]))) ** 2)
        weights = (used * robust / seen.noise_px**2).repeat(8)
        rows = jacobian @ basis
        information = (rows.T @ (rows * weights[:, None])).toarray() + np.eye(len(unknowns))
        gradient = rows.T @ (weights * misses_px.ravel()) - unknowns
        step = linalg.cho_solve(linalg.cho_factor(information), gradient)
        unknowns += step
        if np.abs((basis @ step).reshape(-1, CHANGE)[:, :6]).max() < _SETTLED:
            break
    changes = (basis @ unknowns).reshape(-1, CHANGE)
    misses_px, _, depths_m = seen.compare(poses, changes)
    errors_px = _rms(misses_px)
    errors_m = errors_px * np.abs(depths_m) / seen.focal_px
    return Adjustment(_changed(poses, changes), changes, unknowns, errors_px, errors_m)


def block_diagonal(blocks: Sequence[Floats]) -> sparse.csr_array:
    return sparse.block_diag([sparse.coo_array(block) for block in blocks], "csr")


def medoid(poses: Sequence[Floats], lever_m: float) -> Floats:
    """The pose nearest the others, so that a few flipped ones do no harm."""
    rows = (np.array(poses)[:, :3] * [lever_m, lever_m, lever_m, 1]).reshape(len(poses), -1)
    return poses[int(np.linalg.norm(rows[:, None] - rows, axis=2).sum(axis=1).argmin())]


class _Sightings:
    def __init__(self, links: Sequence[Link]) -> None:
        self._indices = np.array([link[:3] for link in links])
        self._corners_m = np.array([link.size_m * UNIT_CORNERS for link in links])
        self._rays = np.array([link.seen.rays for link in links])
        self.focal_px = np.array([link.seen.focal_px for link in links])
        self.noise_px = np.array([link.seen.noise_px for link in links])
        edges = np.roll(self._rays, -1, axis=1) - self._rays
        normals = edges[..., ::-1] * [-1, 1] / np.linalg.norm(edges, axis=2, keepdims=True)
        before = np.roll(normals, 1, axis=1)
        # How each corner moves when both of its edges move out by one pixel.
        self._swell = (normals + before) / (1 + (normals * before).sum(axis=2, keepdims=True))

    def compare(self, poses: Floats, changes: Floats) -> tuple[Floats, sparse.csr_array, Floats]:
        """Seen less expected corners [px], the latter's Jacobian, and each tag's depth."""
        camera, carrier, tag = _changed(poses, changes)[self._indices.T]
        swell_px, _, growth = changes[self._indices.T, 6, None, None]
        spokes_m = self._corners_m @ tag[:, :3, :3].mT
        levers_m = ((1 + growth) * spokes_m + tag[:, None, :3, 3]) @ carrier[:, :3, :3].mT
        sights_m = levers_m + (carrier - camera)[:, None, :3, 3]
        points_m = sights_m @ camera[:, :3, :3]
        rays, focal_px = points_m[..., :2] / points_m[..., 2:], self.focal_px[:, None, None]
        axes = camera[:, None, :3, :3].mT
        per_shift = axes[:, :, :2] - rays[..., None] * axes[:, :, 2:]
        per_shift *= (focal_px / points_m[..., 2:])[..., None]
        per_tag_shift = per_shift @ carrier[:, None, :3, :3]
        columns = [
            *(-per_shift, np.cross(per_shift, sights_m[:, :, None]), self._swell[..., None]),
            *(per_shift, np.cross(levers_m[:, :, None], per_shift), 0 * rays[..., None]),
            per_tag_shift,
            np.cross(((1 + growth) * spokes_m)[:, :, None], per_tag_shift),
            per_tag_shift @ spokes_m[..., None],
        ]
        places = (CHANGE * self._indices[..., None] + np.arange(CHANGE)).repeat(8, axis=0).ravel()
        starts = np.arange(0, len(places) + 1, 3 * CHANGE)
        jacobian = sparse.csr_array(
            (np.concatenate(columns, axis=3).ravel(), places, starts), (rays.size, changes.size)
        )
        misses_px = focal_px * (self._rays - rays) - swell_px * self._swell
        return misses_px, jacobian, points_m[..., 2].mean(axis=1)


def _changed(poses: Floats, changes: Floats) -> Floats:
    result = poses.copy()
    result[:, :3, :3] = Rotation.from_rotvec(changes[:, 3:6]).as_matrix() @ poses[:, :3, :3]
    result[:, :3, 3] += changes[:, :3]
    return result


def _rms(misses_px: Floats) -> Floats:
    return np.sqrt((misses_px**2).sum(axis=(1, 2)) / 4)
