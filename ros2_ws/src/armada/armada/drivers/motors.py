"""Every arm motor, as one device that trades setpoints for feedback once a tick."""

from collections.abc import Mapping

import can
import numpy as np

from armada.arrays import Flags, Floats
from armada.clock import Clock
from armada.drivers import firmware
from armada.drivers.adapters import LinkClosedError, UnixSocketBus
from armada.drivers.ak import AkDrive
from armada.drivers.drive import Drive, Feedback
from armada.drivers.rmd import RmdDrive
from armada.errors import RefusedError
from armada.robot.config import RobotConfig

# A motor that owes a reply is only probed: every fourth tick at 200 Hz. Otherwise late replies
# would pass for answers to later requests, and an adapter would gather a backlog of setpoints.
_PROBE_PERIOD_S = 0.0175
# Bounds the time that a babbling node can take from a tick.
_MAX_FRAMES_PER_READ = 128
# The grace is well short of the silence at which the standby takes over.
_SIMULATOR_GRACE_S, _SIMULATOR_POLL_S = 0.015, 0.001

_LISTEN_S = 0.1
_SLOWEST_AK_FEEDBACK_S = 1.1
_IDENTIFY_ATTEMPTS = 10
_IDENTIFY_TIMEOUT_S = 0.05
_SETTLE_S = 0.005


class Motors:
    """Arrays follow `config.joints` and are updated in place.

    Values are real SI units, with the joint's sign and without its zero offset. Temperature and
    supply are NaN where unknown. `missed` counts exchanges since the last valid reply.
    """

    def __init__(self, config: RobotConfig, buses: Mapping[str, can.BusABC], clock: Clock) -> None:
        feedback = Feedback(len(config.joints))
        self.position_rad = feedback.position_rad
        self.velocity_rad_s = feedback.velocity_rad_s
        self.torque_nm = feedback.torque_nm
        self.temperature_c = feedback.temperature_c
        self.supply_v = feedback.supply_v
        self.error_code = feedback.error_code
        self.replied_at_s = feedback.replied_at_s
        self.missed = np.zeros(len(config.joints), np.int64)
        motors = [config.motors[joint.motor] for joint in config.joints]
        self.on_board_gains = np.array([motor.protocol != "rmd-current" for motor in motors])
        self.link_closed = False
        self._clock = clock
        self._bus_names: dict[Drive, str] = {}
        self._drives: dict[Drive, can.BusABC] = {}
        self._routes: dict[can.BusABC, dict[int, Drive]] = {}
        self._simulated: list[UnixSocketBus] = []
        self._waiting = 0
        for index, (joint, motor) in enumerate(zip(config.joints, motors, strict=True)):
            kind = AkDrive if motor.protocol == "ak-mit" else RmdDrive
            self._bus_names[kind(joint, motor, feedback, index)] = joint.bus
        if buses:
            self.connect(buses)

    def connect(self, buses: Mapping[str, can.BusABC]) -> None:
        """For a process that was built with no buses, because another still held them."""
        for drive, name in self._bus_names.items():
            self._drives[drive] = bus = buses[name]
            self._routes.setdefault(bus, {}).update(dict.fromkeys(drive.reply_ids, drive))
        self._simulated = [bus for bus in self._routes if isinstance(bus, UnixSocketBus)]

    def exchange(self, setpoints: Floats, powered: Flags, deadline_s: float) -> None:
        """Write to every motor, then collect replies until all are in or `deadline_s`.

        A row of `setpoints` is position, velocity, stiffness, damping and feed-forward torque.
        An AK70-10 gets its setpoint from the third exchange after `powered` rises. A motor that
        restarts stays off until `powered` has been false. Bus trouble only raises `missed`.
        """
        if not np.isfinite(setpoints).all() and not np.isfinite(setpoints[powered]).all():
            raise RefusedError("A motor's setpoint is not finite. Nothing was sent.")
        clock = self._clock
        buses = list(self._routes)
        now_s = clock.now_s()
        # What is waiting already is late, and must not pass for this tick's replies.
        for bus in clock.wait_readable(buses, now_s):
            if not self._read(bus, now_s):
                buses.remove(bus)

        self._waiting = 0
        rows = zip(self._drives.items(), setpoints.tolist(), powered.tolist(), strict=True)
        for (drive, bus), setpoint, on in rows:
            if drive.missed < drive.misses_before_probing or now_s >= drive.next_probe_s:
                drive.next_probe_s = now_s + _PROBE_PERIOD_S
                drive.waiting = self._send(bus, drive.request(setpoint, on))
                self._waiting += drive.waiting

        self._collect(buses, deadline_s)
        # Unlike motors, the simulator shares this computer, and its slowness is no bus fault.
        is_behind = bool(self._simulated)
        while self._waiting and is_behind and clock.now_s() < deadline_s + _SIMULATOR_GRACE_S:
            is_behind = self._is_simulator_behind()
            self._collect(buses, clock.now_s() + _SIMULATOR_POLL_S * is_behind)

        for drive in self._drives:
            drive.missed = 0 if drive.answered else drive.missed + 1
            drive.waiting = drive.answered = drive.asked_again = False
        self.missed[:] = [drive.missed for drive in self._drives]

    def are_starved(self) -> bool:
        """Whether replies are missing only because the simulator is not getting to run."""
        return bool(self.missed.any()) and self._is_simulator_behind()

    def identify(self) -> None:
        """Check that each motor answers and is of the configured family, and fill the arrays.

        This switches the motors off. For ones that may be live, use `adopt` instead.
        """
        clock = self._clock
        aks: dict[Drive, can.BusABC] = {
            drive: bus for drive, bus in self._drives.items() if isinstance(drive, AkDrive)
        }
        firmware.refuse_extended_ak(aks, clock, _LISTEN_S)
        for drive, bus in self._drives.items():
            if isinstance(drive, RmdDrive):
                firmware.prepare_rmd(drive, bus, clock)
        setpoints = np.zeros((len(self._drives), 5))
        answers = np.zeros(len(self._drives), np.int64)
        for _ in range(_IDENTIFY_ATTEMPTS):
            deadline_s = clock.now_s() + _IDENTIFY_TIMEOUT_S
            self.exchange(setpoints, np.zeros(len(self._drives), bool), deadline_s)
            clock.sleep_until(clock.now_s() + _SETTLE_S)
            answers += self.missed == 0
            if answers.min() >= 2:  # The second exchange collects the status reads.
                return
        silent = list(self._drives)[answers.argmin()]
        if silent not in aks:
            raise firmware.silence(silent)
        firmware.refuse_extended_ak(aks, clock, _SLOWEST_AK_FEEDBACK_S)
        raise firmware.explain_silent_ak(silent, aks[silent], clock)

    def adopt(self) -> None:
        """Take every motor to be powered already. Sends nothing."""
        for drive in self._drives:
            drive.adopt()

    def describe_error(self, index: int) -> str:
        """What `error_code[index]` means, or "" for none."""
        code = int(self.error_code[index])
        return list(self._drives)[index].describe_error(code) if code else ""

    def _is_simulator_behind(self) -> bool:
        return any(bus.has_unread_frames() for bus in self._simulated)

    def _collect(self, buses: list[can.BusABC], deadline_s: float) -> None:
        """Looks at least once, so replies still count after the host has stalled past the time."""
        while self._waiting and (ready := self._clock.wait_readable(buses, deadline_s)):
            now_s = self._clock.now_s()
            for bus in ready:
                if not self._read(bus, now_s):
                    buses.remove(bus)
            if now_s >= deadline_s:
                break

    def _send(self, bus: can.BusABC, frame: can.Message) -> bool:
        try:
            bus.send(frame, timeout=0)
        except can.CanError as error:
            self.link_closed |= isinstance(error, LinkClosedError)
            return False
        return True

    def _read(self, bus: can.BusABC, now_s: float) -> bool:
        """False if the bus has failed: it would then be readable for ever."""
        routes = self._routes[bus]
        for _ in range(_MAX_FRAMES_PER_READ):
            try:
                frame = bus.recv(0)
            except can.CanError as error:
                self.link_closed |= isinstance(error, LinkClosedError)
                return False
            if frame is None:
                break
            # Frames from other programs on this host have `is_rx` false.
            if frame.is_extended_id or frame.is_error_frame or not (frame.is_rx and frame.data):
                continue
            # Some AK firmware replies on id 0, naming itself in the first byte.
            drive = routes.get(frame.arbitration_id or frame.data[0])
            if drive is None:
                continue
            waited = drive.waiting
            if not waited:
                drive.next_probe_s = now_s  # Even a late reply shows that it is back.
            follow_up = drive.receive(frame.arbitration_id, frame.data, now_s)
            self._waiting -= waited and not drive.waiting
            if follow_up is not None:
                self._send(bus, follow_up)
        return True
