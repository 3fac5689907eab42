"""The simulated servo loop's p99 period error: alone, then with the dashboard and the recorder.

Run it on an otherwise idle machine. It fails if any window misses the target.
"""

import contextlib
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.table.endurance_rows import cpu_s
from dashboard_client import DashboardClient
from live_stack import ARMADA, LiveStack, wait_until

WINDOW_S = 5  # `armada status` reports on the last five seconds.
WINDOWS = 4
TARGET_MS = {"real-time": 0.2, "normal": 2.5}


def measure(stack, label):
    """Prints one line, and says whether the target was met."""
    first = stack.json("status")
    dashboard = first["processes"]["dashboard"]
    started_s, used_s, errors_ms = time.monotonic(), cpu_s(dashboard), []
    for _ in range(WINDOWS):
        time.sleep(WINDOW_S)
        status = stack.json("status")
        assert status["state"] == "enabled", status["detail"]
        errors_ms.append(status["period_error_p99_ms"])
    share = (cpu_s(dashboard) - used_s) / (time.monotonic() - started_s)
    priority = "real-time" if status["real_time"] else "normal"
    print(
        f"{label}: p99 period error {statistics.median(errors_ms):.3f} ms in the median window, "
        f"{max(errors_ms):.3f} ms in the worst (target {TARGET_MS[priority]} ms at {priority} "
        f"priority); {status['late_ticks'] - first['late_ticks']} ticks missed; "
        f"the dashboard used {share:.1%} of a core"
    )
    return max(errors_ms) <= TARGET_MS[priority]


@contextlib.contextmanager
def watching(stack):
    """Takes every view, as an open page does."""
    done = threading.Event()
    with DashboardClient(stack.dashboard_address()) as client:
        client.look_until(lambda view: "picture/front" in view)

        def look():
            while not done.is_set():
                client.look()

        thread = threading.Thread(target=look)
        thread.start()
        try:
            yield
            assert thread.is_alive(), "The dashboard stopped answering."
        finally:
            done.set()
            thread.join()


def main():
    with LiveStack() as stack:
        stack.up(dashboard=True).json("enable")
        alone = measure(stack, "Alone")
        episode = stack.folder / "episode"
        recorder = subprocess.Popen([*ARMADA, "record", episode, "--images"])
        with watching(stack):
            wait_until(episode.exists)
            loaded = measure(stack, "With dashboard and recorder")
        assert recorder.poll() is None, "The recorder ended early."
        recorder.terminate()
        recorder.wait()
    sys.exit(0 if alone and loaded else "The loop missed its target.")


if __name__ == "__main__":
    main()
