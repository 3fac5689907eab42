"""The real-time process, through its sockets. Waits are for events, with generous limits."""

import argparse
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress

import numpy as np
import pytest
import serial

from armada.clock import SystemClock
from armada.drivers.buses import close_buses, open_buses
from armada.drivers.motors import Motors
from armada.errors import RefusedError
from armada.ipc.children import start_child
from armada.ipc.requests import NotRunningError, ask
from armada.paths import runtime_dir
from armada.robot.config import SHIPPED_CONFIG
from armada.sim.truth import TruthReader
from armada_ros.cli import sim
from bare_host import CONFIG, LIMP, REST_RAD

ARGUMENTS = ("armada.sim.server", str(SHIPPED_CONFIG), "both", "0")
CAN_FRAME = struct.Struct("=IB3x8s")
PING = bytes.fromhex("FF FF FD 00 01 03 00 01 19 4E")
PATIENCE_S = 30


def eventually(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline_s:
        with suppress(NotRunningError):
            if result := condition():
                return result
        time.sleep(0.02)
    pytest.fail("It did not happen.")


def request(**message):
    return ask(runtime_dir("sim") / "sim.sock", message, PATIENCE_S)


def connect(bus):
    client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    client.settimeout(PATIENCE_S)
    client.connect(str(runtime_dir("sim") / f"can-{bus}.sock"))
    return client


def run_command(*words):
    parser = argparse.ArgumentParser()
    sim.configure(parser)
    args = parser.parse_args(words)
    return args.run(args)


@contextmanager
def running_server():
    # pytest's own folders can be too long for a socket's path.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARMADA_RUNTIME_DIR", folder)
        assert TruthReader(CONFIG).read() is None
        with start_child(*ARGUMENTS) as process:
            try:
                assert eventually(lambda: request(op="ping")) == {"pid": process.pid}
                yield process
            finally:
                process.kill()


@pytest.fixture(scope="module")
def server():
    with running_server() as process:
        yield process


def test_a_simulator_that_is_late_is_not_taken_for_silent_motors(server):
    class WakingClock(SystemClock):
        def wait_readable(self, links, deadline_s):
            ready = super().wait_readable(links, deadline_s)
            if deadline_s == self.wake_at_s and not ready:
                server.send_signal(signal.SIGCONT)
            return ready

    def have_all_replied():
        server.send_signal(signal.SIGSTOP)
        os.waitpid(server.pid, os.WUNTRACED)
        clock.wake_at_s = clock.now_s() + 0.005
        motors.exchange(np.zeros((12, 5)), np.zeros(12, bool), clock.wake_at_s)
        server.send_signal(signal.SIGCONT)
        return not motors.missed.any()

    clock, buses = WakingClock(), open_buses(CONFIG, "sim")
    motors = Motors(CONFIG, buses, clock)
    try:
        eventually(have_all_replied)
    finally:
        close_buses(buses)


def test_every_client_hears_each_reply_and_rubbish_is_ignored(server):
    with connect("can_arm") as first, connect("can_arm") as second:
        second.send(b"rubbish")
        second.send(CAN_FRAME.pack(7, 200, LIMP[:3])[:15])
        second.send(CAN_FRAME.pack(7, 8, LIMP))
        reply = second.recv(64)
        assert first.recv(64) == reply
        _, length, data = CAN_FRAME.unpack(reply)
        assert (length, data[0]) == (8, 7)


def test_truth_follows_the_monotonic_clock(server):
    reader, now_s = TruthReader(CONFIG), time.monotonic()
    eventually(lambda: reader.read().time_s > now_s)
    truth = reader.read()
    assert truth.time_s <= time.monotonic()
    assert truth.position_rad == pytest.approx(REST_RAD, abs=0.01)
    assert truth.qpos[-7:-4] == pytest.approx(truth.base_from_cube[:3, 3])


def test_gripper_answers_on_its_pty_and_returns_after_unplugging(server):
    path = runtime_dir("sim") / "gripper"
    with serial.Serial(str(path), 1_000_000, timeout=PATIENCE_S) as port:
        port.write(PING)
        assert port.read(14)[7] == 0x55
        run_command("fault", "gripper-unplug")
        eventually(lambda: not path.is_symlink())
        with pytest.raises(serial.SerialException):
            port.write(PING)
    run_command("fault", "gripper-unplug", "--seconds", "0.01")
    eventually(path.exists)
    with serial.Serial(str(path), 1_000_000, timeout=PATIENCE_S) as port:
        port.write(PING)
        assert port.read(14)[7] == 0x55


def test_commands_move_the_cube_and_inject_faults(server):
    run_command("cube", "0.25", "-0.1", "1.5708")
    report = run_command("fault", "late-camera", "--amount", "0.2", "--seconds", "100")
    assert report.data == {"name": "late-camera", "duration_s": 100}
    truth = TruthReader(CONFIG).read()
    assert truth.camera_delay_s == 0.2
    assert truth.base_from_cube[:3, 3] == pytest.approx([0.25, -0.1, 0.5515], abs=0.001)
    assert truth.base_from_cube[:3, 0] == pytest.approx([0, 1, 0], abs=0.001)


@pytest.mark.parametrize(
    "message",
    [
        {"op": "dance"},
        {"op": "fault"},
        {"op": "fault", "name": "shove", "duration_s": "long"},
        {"op": "fault", "name": "shove", "joint": ["left_elbow"]},
        {"op": "place_cube", "position_m": [2, 0]},
        {"op": "place_cube", "position_m": [0.3, 0, float("nan")]},
        {"op": "place_cube", "position_m": [0.3, 0, 1], "quat_xyzw": [0, 0, 0, 0]},
        {"op": "place_cube", "position_m": [0.3, 0, 1], "quat_xyzw": [1]},
    ],
)
def test_bad_requests_are_refused_and_harmless(server, message):
    with pytest.raises(RefusedError):
        request(**message)
    assert request(op="ping") == {"pid": server.pid}


def test_a_second_server_is_refused(server):
    second = subprocess.run([sys.executable, "-m", *ARGUMENTS], capture_output=True, input=b"")
    assert second.returncode == 1
    assert b"already running" in second.stderr
    assert request(op="ping") == {"pid": server.pid}


def test_an_orphan_serves_its_client_until_the_arms_are_still_and_cleans_up():
    with running_server() as process, connect("can_arm") as client:
        client.send(CAN_FRAME.pack(7, 8, LIMP))
        assert client.recv(64)  # Only now is it sure to count as a client.
        process.stdin.close()
        client.send(CAN_FRAME.pack(7, 8, LIMP))
        assert client.recv(64)
        assert process.wait(PATIENCE_S) == 0
        assert list(runtime_dir("sim").iterdir()) == []
