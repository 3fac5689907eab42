"""The real processes, used as the README says."""

import os
import re
import select
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from armada.errors import RefusedError
from armada.ipc.roles import ask_servo, running_roles
from armada.robot.config import SHIPPED_CONFIG
from armada_ros.client.link import Link
from live_stack import LiveStack, wait_until

EXAMPLE = Path(__file__).parents[2] / "examples" / "plain_rclpy.py"


@pytest.fixture
def stack():
    with LiveStack() as stack:
        yield stack


def edited_config(stack, old, new):
    path = stack.folder / "robot.yaml"
    path.write_text(SHIPPED_CONFIG.read_text().replace(old, new))
    return path


def test_demo_pushes_the_cube_and_leaves_nothing_running(stack):
    result = stack.json("demo", "--seed", 3)
    assert result["success"]
    assert result["cube_error_m"] < 0.01
    assert stack.processes() == []


def test_a_plain_rclpy_script_drives_the_robot(stack):
    stack.up()
    status = stack.json("status")
    assert (status["state"], status["fault"]) == ("disabled", None)
    assert set(status["processes"].values()) < set(stack.processes())
    assert {"servo", "standby", "arm", "sim", "tracker"} <= set(status["processes"])

    # With Fast DDS's shared memory, a node that was paused is sometimes deaf long afterwards.
    assert "/dev/shm/fastrtps" not in Path(f"/proc/{status['processes']['arm']}/maps").read_text()

    script = subprocess.run([sys.executable, EXAMPLE], capture_output=True, text=True)
    assert script.returncode == 0, script.stderr
    cube_m = map(float, re.search(r"cube is at \((.*)\)", script.stdout)[1].split(","))
    assert list(cube_m) == pytest.approx([0.3, 0.1, 0.5515], abs=0.005)

    assert "already running" in stack.run("up").stderr
    assert "asks for the profile contact" in stack.run("policy", "run", "push").stderr
    assert stack.json("stop")["state"] == "stopped"
    assert "call recover" in stack.run("enable").stderr
    assert stack.json("recover")["state"] == "enabled"
    assert stack.json("float")["state"] == "floating"
    assert stack.json("park")["state"] == "disabled"


def test_an_enable_that_a_park_overtakes_is_refused(stack):
    stack.up("--arms", "left", "--no-cameras")
    with closing(Link("sim", "user")) as link, ThreadPoolExecutor() as pool:
        enabling = pool.submit(link.call, "enable")
        wait_until(lambda: ask_servo("sim", "status")["state"] != "disabled")
        arm = running_roles("sim")["arm"]
        os.kill(arm, signal.SIGSTOP)  # So that it cannot answer before the park.
        is_in_time = ask_servo("sim", "status")["state"] == "enabling"
        ask_servo("sim", "park")
        os.kill(arm, signal.SIGCONT)
        if not is_in_time:
            pytest.skip("This computer stalled until the arm was enabled.")
        with pytest.raises(RefusedError, match=r"parking|disabled"):
            enabling.result()


def test_the_stop_button_stops_and_bars_recovery_until_released(stack):
    wire, port = os.openpty()
    closed, ended = threading.Event(), threading.Event()

    def join_tx_to_rx():
        while not ended.is_set():
            if (
                select.select([wire], [], [], 0.1)[0]
                and (sent := os.read(wire, 99))
                and closed.is_set()
            ):
                os.write(wire, sent)

    closed.set()
    threading.Thread(target=join_tx_to_rx, daemon=True).start()
    config = edited_config(stack, "servo_hz:", f"stop_button: {os.ttyname(port)}\nservo_hz:")
    stack.up("--arms", "left", "--no-cameras", "--config", str(config))
    assert stack.json("enable")["state"] == "enabled"
    closed.clear()
    wait_until(lambda: stack.json("status")["fault"] == "stop-button")
    assert "Release it" in stack.run("recover").stderr
    closed.set()
    wait_until(lambda: stack.run("recover").returncode == 0)
    ended.set()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["up", "--hardware", "real", "--no-cameras", "--config"],
            "needs the CAN interface absent_arm.*Plug in",
        ),
        (["up", "--profile", "fast", "--config"], "no profile 'fast'. Use cautious"),
        (["policy", "eval", "nowhere", "--config"], "no policy folder nowhere"),
    ],
)
def test_something_missing_is_named_and_leaves_no_process(stack, arguments, message):
    result = stack.run(*arguments, edited_config(stack, "channel: can_", "channel: absent_"))
    assert result.returncode == 1
    assert re.search(message, result.stderr)
    assert "Traceback" not in result.stderr
    wait_until(lambda: not stack.processes(), timeout_s=5)
