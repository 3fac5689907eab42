"""Finds tag36h11 tags with pyapriltags, working round the library's faults.

pupil-apriltags would not do: its older C library leaks memory for small round blobs.
"""

import ctypes
import functools
import threading
from dataclasses import dataclass

import cv2
import numpy as np
import pyapriltags
from pyapriltags.apriltags import _ApriltagDetector

from armada.arrays import Floats
from armada.drivers.camera import Image

_MIN_SIDE_PX = 16  # The library crashes on tiny images.
_MAX_CORRECTED_BITS = 1
_MIN_DECISION_MARGIN = 8.0
# Grey levels. At the library's 5, sensor noise counts as edges and takes most of the time.
_MIN_CONTRAST = 20
# Several times the scatter of a corner, since the corners of one view err together.
_CORNER_NOISE_PX = 0.3
_NARROW_PX = 28
_one_at_a_time = threading.Lock()  # Two threads in one detector crash it.


@dataclass(frozen=True, slots=True)
class Detection:
    id: int
    corners_px: Floats  # (4, 2): bottom left, bottom right, top right, top left of the upright tag.

    @property
    def noise_px(self) -> float:
        """In a narrow tag the library mistakes inner edges for the outline, and errors soar."""
        corners = self.corners_px.astype(np.float32)
        length_px = max(cv2.norm(corners[0], corners[1]), cv2.norm(corners[1], corners[2]))
        return _CORNER_NOISE_PX * max(1.0, _NARROW_PX * length_px / cv2.contourArea(corners)) ** 2


class _Settings(ctypes.Structure):
    """The start of `apriltag_detector` in apriltag.h. The binding stops short of its `qtp`."""

    _fields_ = (
        *_ApriltagDetector._fields_,
        ("min_cluster_pixels", ctypes.c_int),
        ("max_nmaxima", ctypes.c_int),
        ("critical_rad", ctypes.c_float),
        ("cos_critical_rad", ctypes.c_float),
        ("max_line_fit_mse", ctypes.c_float),
        ("min_white_black_diff", ctypes.c_int),
    )


class _Detector(pyapriltags.Detector):
    def __init__(self) -> None:
        super().__init__(families="tag36h11")
        assert self.tag_detector_ptr is not None
        self.settings = _Settings.from_address(ctypes.addressof(self.tag_detector_ptr.contents))
        self.settings.min_white_black_diff = _MIN_CONTRAST
        self.settings.decode_sharpening = 0.25  # The binding rounds its own default down to 0.


_detector = functools.cache(_Detector)


def detect_tags(
    image: Image, origin_px: tuple[int, int] = (0, 0), decimate: int = 1
) -> list[Detection]:
    """The tags in `image`, which may be a crop whose first pixel is at `origin_px` (x, y).

    With `decimate`, outlines are sought at that fraction of the resolution: quicker, but it misses
    small tags. Corners are always refined at full resolution.
    """
    if min(image.shape) < _MIN_SIDE_PX * decimate:
        return []
    with _one_at_a_time:
        _detector().settings.quad_decimate = decimate
        found = _detector().detect(image)
    return [
        # The library counts from the first pixel's outer corner.
        Detection(tag.tag_id, tag.corners + origin_px - 0.5)
        for tag in found
        if tag.hamming <= _MAX_CORRECTED_BITS and tag.decision_margin >= _MIN_DECISION_MARGIN
    ]


def detect_between(
    image: Image, points_px: Floats, margin_px: float, decimate: int = 1
) -> list[Detection]:
    """The tags in the box round `points_px`."""
    left, top = np.maximum(points_px.min(axis=0) - margin_px, 0).astype(int)
    right, bottom = np.maximum(points_px.max(axis=0) + margin_px, 0).astype(int)
    return detect_tags(image[top:bottom, left:right], (left, top), decimate)
