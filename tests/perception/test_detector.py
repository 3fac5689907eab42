import ctypes
import gc

import cv2
import numpy as np
import pyapriltags
import pytest

from armada.perception.detector import _Settings, detect_tags
from armada.perception.layout import tag_cells


def upright(tag_id, cell_px=6):
    cells = np.pad(tag_cells(tag_id), 2, constant_values=255)
    return cv2.GaussianBlur(cells.repeat(cell_px, 0).repeat(cell_px, 1), (3, 3), 0.7)


@pytest.mark.parametrize("decimate", [1, 2])
def test_corners_run_from_bottom_left_in_pixel_centre_coordinates(decimate):
    (tag,) = detect_tags(upright(7), origin_px=(100, 200), decimate=decimate)
    near, far = 11.5, 59.5
    expected = np.add([[near, far], [far, far], [far, near], [near, near]], [100, 200])
    assert tag.id == 7
    assert tag.corners_px == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize("shape", [(0, 0), (3, 3), (4, 500), (500, 1)])
def test_tiny_images_do_not_crash_the_library(shape):
    assert detect_tags(np.zeros(shape, np.uint8)) == []


def test_our_view_of_the_library_settings_finds_its_defaults():
    detector = pyapriltags.Detector(families="tag16h5")
    settings = _Settings.from_buffer(bytearray(ctypes.string_at(detector.tag_detector_ptr, 64)))
    assert (settings.max_nmaxima, settings.max_line_fit_mse) == (10, 10.0)
    assert settings.min_white_black_diff == 5


def test_a_cluttered_image_leaks_no_memory():
    class HeapReport(ctypes.Structure):  # glibc's `struct mallinfo2`.
        _fields_ = (("sizes", ctypes.c_size_t * 10),)

    def heap_bytes_after(frames):
        for _ in range(frames):
            detect_tags(clutter)
        gc.collect()
        return ctypes.CFUNCTYPE(HeapReport)(("mallinfo2", ctypes.CDLL(None)))().sizes[7]

    clutter = np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8)
    clutter = clutter.repeat(6, 0).repeat(6, 1)
    before = heap_bytes_after(20)
    assert heap_bytes_after(100) - before < 50_000
