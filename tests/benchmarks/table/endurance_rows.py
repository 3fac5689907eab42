"""The whole stack over many minutes: missed ticks, the servo's CPU time, and memory."""

import contextlib
import time
from pathlib import Path

import numpy as np

from armada.control.process.channels import Channels
from armada.documents import save_document
from armada.ipc.roles import running_roles
from armada.robot.config import load_config
from benchmarks.table.company import busy_cores, start_c_loop, swaying_wrist
from benchmarks.table.row import under
from live_stack import LiveStack


def cpu_s(pid):
    stats = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) / 1e9 for path in stats)


def memory_mb(pids):
    """Proportional set size, which counts a shared library once."""
    lines = (Path(f"/proc/{pid}/smaps_rollup").read_text().partition("Pss:")[2] for pid in pids)
    return sum(int(line.split()[0]) for line in lines) * 1024 / 1e6


@contextlib.contextmanager
def running(servo_hz):
    config = load_config().model_copy(update={"servo_hz": servo_hz})
    with LiveStack() as stack:
        save_document(path := stack.folder / "robot.yaml", config)
        stack.up("--profile", "contact", "--config", str(path), dashboard=True).json("enable")
        with swaying_wrist():
            yield stack, Channels("sim", config).status
        status = stack.json("status")
        assert status["state"] == "enabled", status["detail"]


def watch_ticks(stack, statuses, servo_hz, minutes):
    """The percentages of ticks that we and the C loop missed, and our CPU time for each tick.

    Ours are counted against the clock. One of the C loop's is missed if it comes a period late.
    """
    servo = running_roles("sim")["servo"]
    bare = start_c_loop(stack.folder, servo_hz, 60 * minutes)
    first, first_cpu_s = statuses.read(), cpu_s(servo)
    time.sleep(60 * minutes)
    last, used_s = statuses.read(), cpu_s(servo) - first_cpu_s
    ticks = int(last["tick"] - first["tick"])
    due = round(float(last["measured_at_s"] - first["measured_at_s"]) * servo_hz)
    woke = np.loadtxt(bare.stdout) * servo_hz
    lateness = woke - np.arange(len(woke))
    bare_missed = float(np.mean(lateness > lateness.min() + 1))
    return 100 * (1 - ticks / due), 100 * bare_missed, 1e6 * used_s / ticks


def tick_rows(stack, statuses, servo_hz, share):
    name = f"Missed ticks at {servo_hz} Hz, against C, in "
    ours, bare, tick_us = watch_ticks(stack, statuses, servo_hz, 10 * share)
    yield under(0.1, f"{name}{10 * share:g} minutes", ours, "%", bare)
    if servo_hz == 200:
        yield under(500, "CPU time of a tick", tick_us, "us", 5000)
    with busy_cores():
        ours, bare, _ = watch_ticks(stack, statuses, servo_hz, 3 * share)
    yield under(0.1, f"{name}{3 * share:g} minutes with every core busy", ours, "%", bare)


def endurance_rows(share):
    with running(200) as (stack, statuses):
        pids = stack.processes()
        time.sleep(60 * share)
        first_mb, end_s = memory_mb(pids), time.monotonic() + 1800 * share
        yield from tick_rows(stack, statuses, 200, share)
        time.sleep(max(end_s - time.monotonic(), 0))
        last_mb = memory_mb(pids)
    growth = 100 * (last_mb / first_mb - 1)
    yield under(2, f"Memory's growth in {30 * share:g} minutes", growth, "%")
    yield under(1500, "Memory of the whole stack", last_mb, "MB")
    with running(400) as (stack, statuses):
        yield from tick_rows(stack, statuses, 400, share)
