from collections import Counter
from contextlib import ExitStack, closing

import numpy as np
import pytest

from armada.drivers.shared_camera import SharedCamera, SharedCameraWriter
from armada.sim.feed import CameraFeed
from staged_cameras import TICK_S, Stage, on_table


@pytest.fixture
def watch(tmp_path):
    def watch(busy_s, seconds=1.0):
        """A reader needs `busy_s` for each frame. Gives what it got, and the frames drawn."""
        stage, got, free_at_s = Stage(lambda _: on_table(0.3, 0.1)), [], 0.0
        readers, writers = (
            [
                files.enter_context(closing(end(tmp_path, camera.name, camera.intrinsics)))
                for camera in stage.cameras
            ]
            for end in (SharedCamera, SharedCameraWriter)
        )
        feed, drawn = CameraFeed(stage.cameras, writers, stage), []
        for writer in writers:
            writer.write = lambda frame, write=writer.write: (drawn.append(frame), write(frame))
        for _ in range(round(seconds / TICK_S)):
            stage.tick()
            feed.draw_next()
            for reader in readers:
                if stage.time_s >= free_at_s and (frame := reader.read()):
                    got.append((reader.name, stage.time_s - frame.captured_at_s))
                    free_at_s = stage.time_s + busy_s
        return Counter(name for name, _ in got), [age_s for _, age_s in got], len(drawn)

    with ExitStack() as files:
        yield watch


def test_a_quick_reader_gets_nearly_every_frame(watch):
    counts, _, _ = watch(busy_s=0.003)
    assert len(counts) == 2
    assert min(counts.values()) >= 25


def test_a_slow_reader_gets_fresh_frames_of_each_camera_and_no_others_are_drawn(watch):
    counts, ages_s, drawn = watch(busy_s=0.06)
    assert len(counts) == 2
    assert min(counts.values()) >= 6
    assert drawn == len(ages_s)
    assert max(ages_s) < 0.05 + 1 / 30 + TICK_S


def test_a_reader_that_never_comes_back_does_not_stop_the_cameras(watch):
    _, ages_s, drawn = watch(busy_s=np.inf)
    assert len(ages_s) == 1
    assert drawn >= 9
