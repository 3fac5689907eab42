"""Simulated cameras' frames, drawn for other processes no faster than those use them."""

import math
from collections import deque
from collections.abc import Sequence

from armada.clock import Clock
from armada.drivers.shared_camera import SharedCameraWriter
from armada.sim.cameras import SimulatedCamera

_RETRY_S = 0.002
_PATIENCE_S = 0.1  # A reader may want only one frame, or have died.


class CameraFeed:
    """A real camera's unread frames cost no CPU time. Drawn ones would starve a late reader."""

    def __init__(
        self,
        cameras: Sequence[SimulatedCamera],
        writers: Sequence[SharedCameraWriter],
        clock: Clock,
    ) -> None:
        self._clock, self._drawn_at_s = clock, -math.inf
        self._turns = deque(zip(cameras, writers, strict=True))  # The last was drawn last.

    def draw_next(self) -> float:
        """Draw at most one frame. Returns when to call again, unless a new frame comes first."""
        waiting = [turn for turn in self._turns if turn[0].has_frame and turn[1].has_reader()]
        if not waiting:
            return math.inf
        now_s = self._clock.now_s()
        if now_s < self._drawn_at_s + _PATIENCE_S and self._turns[-1][1].is_frame_in_use():
            return now_s + _RETRY_S
        camera, writer = turn = waiting[0]
        if (frame := camera.read()) is not None:
            writer.write(frame)
        self._turns.remove(turn)
        self._turns.append(turn)
        self._drawn_at_s = self._clock.now_s()
        return self._drawn_at_s + _RETRY_S if waiting[1:] else math.inf
