"""Simulated cameras: free-running, each with its own phase, and late by a varying time."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from armada.arrays import Floats
from armada.clock import Clock
from armada.drivers.camera import Frame, typical_intrinsics
from armada.perception.placement import Placement, nominal_placement
from armada.robot.config import CameraConfig, RobotConfig
from armada.sim.lockstep import SimulatedHardware
from armada.sim.render import Optics, Renderer, Scene, Sensor
from armada.sim.truth import Truth

LATENCY_S = (0.015, 0.050)


class _Exposure(NamedTuple):
    qpos: Floats
    travel_m: Floats
    captured_at_s: float
    number: int
    readable_at_s: float


class SimulatedCamera:
    """A `Camera`. Only the frames that someone reads are drawn."""

    def __init__(
        self,
        name: str,
        config: CameraConfig,
        scene: Scene,
        base_from_camera: Floats,
        now_s: float,
        rng: np.random.Generator,
    ) -> None:
        self.name = name
        self.intrinsics = typical_intrinsics(config)
        self._rng, noise_rng = rng.spawn(2)
        self._scene, self._sensor = scene, Sensor(self.intrinsics, Optics(), noise_rng)
        self.move_to(base_from_camera)
        self._exposure_s = config.exposure_s
        self._before: tuple[float, Floats] | None = None
        self._period_s = 1 / config.fps
        self._first_at_s = now_s + self._rng.uniform(0, self._period_s)
        self._next_number = 0
        self._in_transit: deque[_Exposure] = deque()
        self._arrived: _Exposure | None = None

    def move_to(self, base_from_camera: Floats) -> None:
        self._renderer = Renderer(self._scene, self.intrinsics, base_from_camera, self._sensor)

    @property
    def next_event_s(self) -> float:
        """When `advance` next has something to do."""
        arrival_s = self._in_transit[0].readable_at_s if self._in_transit else np.inf
        return min(self._exposure_due_s, arrival_s)

    @property
    def has_frame(self) -> bool:
        return self._arrived is not None

    @property
    def _exposure_due_s(self) -> float:
        return self._first_at_s + self._next_number * self._period_s

    def advance(self, now_s: float, look: Callable[[], Truth | None]) -> None:
        if now_s >= self._exposure_due_s:
            number = max(self._next_number, int((now_s - self._first_at_s) / self._period_s))
            self._next_number = number + 1
            if (truth := look()) is not None and not truth.camera_frozen:
                readable_at_s = now_s + self._rng.uniform(*LATENCY_S) + truth.camera_delay_s
                self._in_transit.append(
                    _Exposure(
                        truth.qpos.copy(),
                        self._travel_m(truth),
                        truth.time_s,
                        number,
                        readable_at_s,
                    )
                )
        while self._in_transit and self._in_transit[0].readable_at_s <= now_s:
            self._arrived = self._in_transit.popleft()

    def read(self) -> Frame | None:
        exposure, self._arrived = self._arrived, None
        if exposure is None:
            return None
        image = self._renderer.render(exposure.qpos, exposure.travel_m)
        return Frame(image, exposure.captured_at_s, exposure.number)

    def close(self) -> None:
        """There is nothing to release."""

    def _travel_m(self, truth: Truth) -> Floats:
        """How far the cube moves in one exposure, at its speed since the last."""
        now = truth.time_s, truth.base_from_cube[:3, 3].copy()
        (then_s, then_m), self._before = self._before or now, now
        return (now[1] - then_m) * self._exposure_s / max(now[0] - then_s, self._exposure_s)


class CameraRig:
    """All of a robot's cameras, watching the simulation that `look` reads.

    Without `placement`, cameras and tags are exactly where robot.yaml and the layouts say.
    """

    def __init__(
        self,
        config: RobotConfig,
        clock: Clock,
        look: Callable[[], Truth | None],
        seed: int,
        placement: Placement | None = None,
    ) -> None:
        self._clock, self._look = clock, look
        placed = placement or nominal_placement(config)
        scene, rng = Scene(config, placed), np.random.default_rng(seed)
        self.cameras = [
            SimulatedCamera(name, camera, scene, placed.base_from_camera[name], clock.now_s(), rng)
            for name, camera in config.cameras.items()
        ]

    def advance(self) -> None:
        """Expose the frames that are due, and make readable those whose latency has passed."""
        for camera in self.cameras:
            camera.advance(self._clock.now_s(), self._look)


class LockstepCameras(CameraRig):
    def __init__(self, config: RobotConfig, hardware: SimulatedHardware, seed: int) -> None:
        super().__init__(config, hardware.clock, hardware.world.truth, seed)
