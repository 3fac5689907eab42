"""The simulated robot in the caller's own thread: seeded, repeatable, faster than real time."""

import errno
import io
from collections.abc import Sequence
from typing import Any

import can
import serial

from armada.clock import Link
from armada.robot.config import RobotConfig
from armada.sim.firmware import ERROR_FLAG, EXTENDED_FLAG
from armada.sim.injection import inject
from armada.sim.rig import Rig, RigOptions
from armada.sim.wire import Sighting
from armada.sim.world import STEP_S, World

_ID_MASK = 0x1FFF_FFFF
_NEVER_S = float("inf")
# Frames that fall due together must not be told apart by rounding.
_ROUNDING_S = 1e-9


class SimulatedHardware:
    """Time passes only inside `clock`. `options` are the fields of `RigOptions`."""

    def __init__(self, config: RobotConfig, seed: int = 0, **options: Any) -> None:
        self._config = config
        self._options = RigOptions(**options)
        self.world = World(config)
        self.clock = LockstepClock(self)
        self.gripper_port = MemorySerial(self, config.gripper_port.baud)
        self.reset(seed)

    def reset(self, seed: int) -> None:
        """A new episode at time 0: torque off, at rest, with no faults and new errors."""
        self.rig = Rig(self._config, self.world, seed, self._options)
        self.gripper_port.open()

    @property
    def frames(self) -> list[Sighting]:
        """With `record_frames`, every frame that has crossed a bus in this episode."""
        return self.rig.frames

    def open_buses(self) -> dict[str, can.BusABC]:
        """A new socket on each bus that has motors. Earlier ones stay open."""
        return {name: MemoryBus(self, name) for name in self.rig.wires}

    def inject(
        self,
        name: str,
        joint: str | None = None,
        duration_s: float | None = None,
        amount: float | None = None,
    ) -> None:
        inject(self.rig, name, joint, duration_s, amount)


class LockstepClock:
    def __init__(self, hardware: SimulatedHardware) -> None:
        self._hardware = hardware

    def now_s(self) -> float:
        return self._hardware.rig.now_s

    def sleep_until(self, deadline_s: float) -> None:
        self._hardware.rig.advance_to(deadline_s)

    def wait_readable[LinkT: Link](self, links: Sequence[LinkT], deadline_s: float) -> list[LinkT]:
        rig = self._hardware.rig
        simulated: Sequence[Any] = links
        while True:
            due_s = [link.next_input_s() for link in simulated]
            first_s = min(due_s, default=_NEVER_S)
            if first_s <= rig.now_s + _ROUNDING_S or rig.now_s >= deadline_s:
                now_s = rig.now_s + _ROUNDING_S
                return [link for link, at_s in zip(links, due_s, strict=True) if at_s <= now_s]
            # A motor may speak unasked, or a backlog be released, in the meantime.
            rig.advance_to(min(first_s, deadline_s, rig.now_s + STEP_S))


class MemoryBus(can.BusABC):
    """Behaves as a SocketCAN socket does, and hears the frames of other sockets on the host."""

    def __init__(self, hardware: SimulatedHardware, channel: str) -> None:
        super().__init__(channel)
        self.channel_info = channel
        self._hardware = hardware
        self._join()

    def __del__(self) -> None:
        """It holds nothing of the system's, so python-can's warning about leaks is misplaced."""

    def next_input_s(self) -> float:
        if self._rig is not self._hardware.rig:
            self._join()
        return self._inbox[0][0] if self._inbox else _NEVER_S

    def send(self, msg: can.Message, timeout: float | None = None) -> None:
        if self._is_shutdown:
            raise can.CanOperationError("The bus has been shut down", errno.EBADF)
        if self._rig is not self._hardware.rig:
            self._join()
        wire, now_s, data = self._wire, self._rig.now_s, bytes(msg.data)
        can_id = msg.arbitration_id | EXTENDED_FLAG * msg.is_extended_id
        if len(wire.inboxes) > 1:
            for inbox in wire.inboxes.values():
                if inbox is not self._inbox:
                    inbox.append((now_s, can_id, data, False))
        if not wire.send(can_id, data, now_s):
            raise can.CanOperationError("No buffer space available", errno.ENOBUFS)

    def recv(self, timeout: float | None = None) -> can.Message | None:
        if timeout != 0:
            clock = self._hardware.clock
            clock.wait_readable([self], _NEVER_S if timeout is None else clock.now_s() + timeout)
        if self.next_input_s() > self._rig.now_s + _ROUNDING_S:
            return None
        due_s, can_id, data, is_rx = self._inbox.popleft()
        return can.Message(
            due_s,
            can_id & _ID_MASK,
            can_id >= EXTENDED_FLAG,
            is_error_frame=can_id & ERROR_FLAG != 0,
            data=data,
            is_rx=is_rx,
        )

    def shutdown(self) -> None:
        super().shutdown()
        self._wire.inboxes.pop(self, None)

    def _join(self) -> None:
        """Also after a reset, which replaces the devices."""
        self._rig = self._hardware.rig
        self._wire = self._rig.wires[self.channel_info]
        self._inbox = self._wire.listen(self)


class MemorySerial:
    """The part of pyserial's `Serial` that dynamixel-sdk uses.

    Servos answer at once: the grippers have a loop of their own, which never holds up the arms.
    """

    def __init__(self, hardware: SimulatedHardware, baudrate: int) -> None:
        self.baudrate = baudrate
        self._hardware = hardware
        self._input = b""

    def open(self) -> None:
        self.reset_input_buffer()

    def close(self) -> None:
        self._input = b""

    def fileno(self) -> int:
        raise io.UnsupportedOperation("Wait for a simulated port with the simulator's clock.")

    def next_input_s(self) -> float:
        return 0.0 if self._input else _NEVER_S

    def reset_input_buffer(self) -> None:
        self._check_plug()
        self._input = b""

    def write(self, data: bytes | Sequence[int]) -> int:
        self._check_plug()
        rig = self._hardware.rig
        self._input += rig.line.exchange(bytes(data), self.baudrate, rig.now_s)
        return len(data)

    def read(self, size: int = 1) -> bytes:
        self._check_plug()
        data, self._input = self._input[:size], self._input[size:]
        return data

    def _check_plug(self) -> None:
        if self._hardware.rig.line.unplugged:
            raise serial.SerialException("The device is disconnected")
