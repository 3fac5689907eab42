"""The simulated robot in real time, without ROS.

Run as `python -m armada.sim.server CONFIG_PATH ARMS SEED`, by `start_child`.
"""

import cmath
import fcntl
import math
import os
import select
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from armada.calibration.store import Store
from armada.errors import DeviceError, RefusedError
from armada.geometry import pose_from
from armada.ipc.children import become_real_time, exit_with_message, parent_is_gone
from armada.ipc.requests import Message, RequestServer
from armada.ipc.roles import sim_socket
from armada.paths import runtime_dir
from armada.robot.config import Box, RobotConfig, load_config
from armada.robot.scene import CUBE_SIZE_M, surfaces
from armada.sim.endpoints import CanEndpoint, Handlers, SerialEndpoint
from armada.sim.hidden import hidden_options
from armada.sim.injection import inject
from armada.sim.props.station import RESTOCK_WAIT_S
from armada.sim.rig import Rig, RigOptions
from armada.sim.truth import TruthWriter, truth_path
from armada.sim.world import BLOCK_SIZE_M, World

_PRIORITY = 45
_LONGEST_SLEEP_S = 0.025  # Frames wake it sooner. This keeps the truth fresh enough for cameras.
_TRUTH_PERIOD_S = 0.004
_LONGEST_CATCH_UP_S = 1.0
_ORPHAN_CHECK_PERIOD_S = 0.05
_MOTIONLESS_RAD, _MOTIONLESS_S = 0.005, 1.5
_FARTHEST_CUBE_M = 10.0


class Server:
    def __init__(self, config: RobotConfig, seed: int, files: ExitStack) -> None:
        folder = runtime_dir("sim")
        self._world = World(config)
        # The sockets and the scheduler take about as long as an adapter would.
        options, store = RigOptions(delays_replies=False), Store.in_force("sim")
        if store.sim_robot is not None:
            options = replace(options, **hidden_options(config, store.sim_robot, store.names()))
        self._rig = Rig(config, self._world, seed, options)
        self._handlers: Handlers = {}
        self._buses = [
            files.enter_context(
                closing(CanEndpoint(folder / f"can-{name}.sock", self._rig, wire, self._handlers))
            )
            for name, wire in self._rig.wires.items()
        ]
        self._serial = SerialEndpoint(folder / "gripper", self._rig, self._handlers)
        files.callback(self._serial.close)
        self._truth = TruthWriter()
        files.callback(truth_path().unlink, missing_ok=True)
        requests = files.enter_context(closing(RequestServer(sim_socket())))
        self._handlers[requests] = lambda: requests.answer_one(self._answer)
        self._start_s = time.monotonic()
        self._moved_s = self._checked_s = 0.0
        self._moved_to_rad = self._world.position_rad
        self._publish()

    def run(self) -> None:
        rig, sleep_s = self._rig, 0.0
        while self._is_needed():
            ready = select.select(list(self._handlers), [], [], sleep_s)[0]
            self._catch_up()
            for link in ready:
                self._handlers[link]()
            due_s = [at_s for bus in self._buses if (at_s := bus.send_due()) is not None]
            sleep_s = min([_LONGEST_SLEEP_S, *(at_s - rig.now_s for at_s in due_s)])
            self._serial.follow_plug()
            if self._world.time_s > self._published_s + _TRUTH_PERIOD_S:
                self._publish()

    def _catch_up(self) -> None:
        """After a very long stall, time is skipped: working it all off would stall the machine."""
        now_s = time.monotonic()
        self._start_s = max(self._start_s, now_s - self._rig.now_s - _LONGEST_CATCH_UP_S)
        self._rig.advance_to(now_s - self._start_s)

    def _publish(self) -> None:
        self._published_s = self._world.time_s
        time_s = self._start_s + min(self._world.time_s, self._rig.now_s)
        self._truth.write(replace(self._world.truth(), time_s=time_s))

    def _is_needed(self) -> bool:
        """With its parent gone, it stays only for a servo process that is still parking."""
        now_s = self._rig.now_s
        if now_s < self._checked_s + _ORPHAN_CHECK_PERIOD_S:
            return True
        self._checked_s = now_s
        position_rad, is_orphan = self._world.position_rad, parent_is_gone()
        if not is_orphan or np.abs(position_rad - self._moved_to_rad).max() > _MOTIONLESS_RAD:
            self._moved_s, self._moved_to_rad = now_s, position_rad
        has_clients = any(bus.clients for bus in self._buses)
        return not is_orphan or (has_clients and now_s - self._moved_s < _MOTIONLESS_S)

    def _answer(self, request: Message) -> Message:
        match request["op"]:
            case "ping":
                return {"pid": os.getpid()}
            case "fault":
                details = (request.get(key) for key in ("joint", "duration_s", "amount"))
                duration_s = inject(self._rig, request["name"], *details)
                self._publish()
                lasts_s = duration_s if math.isfinite(duration_s) else None
                return {"name": request["name"], "duration_s": lasts_s}
            case "rest":
                return self._lay_limp_arms_at_rest()
            case "restock" | "outcome":
                return self._tend_station(request)
            case "place_cube" | "place_block":
                quat_xyzw = request.get("quat_xyzw", (0, 0, 0, 1))
                position_m = [float(x) for x in request["position_m"]]
                return self._place(request["op"].removeprefix("place_"), position_m, quat_xyzw)
        raise RefusedError(
            f"There is no op {request['op']!r}. Use ping, fault, rest, restock, outcome, "
            "place_cube or place_block."
        )

    def _tend_station(self, request: Message) -> Message:
        if not (station := self._world.station):
            raise RefusedError("The robot has no station. `armada policy stage` lays one out.")
        if request["op"] == "restock":
            station.restock(self._rig.rng, RESTOCK_WAIT_S)
            station.prop.goal[:] = request.get("goal", 0)
        return station.outcome()

    def _lay_limp_arms_at_rest(self) -> Message:
        config, position_rad, laid = self._rig.config, self._world.position_rad, []
        for side, arm in config.arms.items():
            if not any(self._rig.motors[name].shaft.energised for name in arm.joint_names[:4]):
                position_rad[config.arm_slice(side)] = arm.rest_rad
                laid.append(side)
        if not laid:
            raise RefusedError("The arms' motors are on. Use `armada park`.")
        self._world.place_arms(position_rad)
        self._publish()
        return {"arms": laid}

    def _place(self, thing: str, position_m: list[float], quat_xyzw: list[float]) -> Message:
        """Without a height, the cube or block stands on the table."""
        table, world = self._rig.config.table, self._world
        size_m, place = {
            "cube": (CUBE_SIZE_M, world.place_cube),
            "block": (BLOCK_SIZE_M, world.place_block),
        }[thing]
        if len(position_m) == 2:
            if not _holds(table, position_m):
                raise RefusedError(
                    f"The point {position_m} is off the table, which is {table.size_m[0]} by "
                    f"{table.size_m[1]} m about {list(table.centre_m[:2])}. Choose one on it."
                )
            under = [
                box
                for box in surfaces(self._rig.config).values()
                if _holds(box, position_m, size_m / 2)
            ]
            position_m.append(max(box.top_m for box in under) + size_m / 2)
        is_near = len(position_m) == 3 and np.linalg.norm(position_m) < _FARTHEST_CUBE_M
        if not (is_near and abs(np.linalg.norm(quat_xyzw) - 1) < 0.01):
            raise RefusedError(
                f"The {thing} cannot be placed there. Give a position within "
                f"{_FARTHEST_CUBE_M:g} m and a quaternion of length 1."
            )
        place(pose_from(position_m, quat_xyzw))
        self._publish()
        return {"position_m": position_m, "quat_xyzw": quat_xyzw}


def _holds(box: Box, x_y_m: list[float], overhang_m: float = 0.0) -> bool:
    offset_m = (complex(*x_y_m) - complex(*box.centre_m[:2])) * cmath.rect(1, -box.yaw_rad)
    beyond_m = np.abs([offset_m.real, offset_m.imag]) - np.divide(box.size_m[:2], 2)
    return bool(beyond_m.max() <= overhang_m)


@contextmanager
def _sole_use_of(folder: Path) -> Iterator[None]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / "sim.lock"
    with path.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DeviceError(
                f"A simulator is already running in {folder}. Stop it, or give this one another "
                "ROS_DOMAIN_ID."
            ) from None
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def main() -> None:
    config_path, arms, seed = sys.argv[1:]
    for stop in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit())
    with _sole_use_of(runtime_dir("sim")), ExitStack() as files:
        server = Server(load_config(Path(config_path), arms), int(seed), files)
        become_real_time(_PRIORITY)
        server.run()


if __name__ == "__main__":
    exit_with_message(main)
