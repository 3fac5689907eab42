"""The robot's clock as another computer can know it, from the stamps of its joint states."""

import time
from collections import deque

_MEMORY_S = 5.0


class RobotClock:
    """Stamps are in the robot's time. Until `hear` is called, that is this computer's.

    The least delayed message of late is taken to have come at once. So the estimate is never
    ahead of the robot's clock, and a slow link makes what is sent look old, and never fresh.
    """

    def __init__(self) -> None:
        self._leads: deque[tuple[float, int]] = deque()  # The largest comes first.

    @property
    def has_heard(self) -> bool:
        return bool(self._leads)

    def hear(self, stamp_ns: int) -> None:
        now_s, lead_ns, leads = time.monotonic(), stamp_ns - time.monotonic_ns(), self._leads
        while leads and leads[-1][1] <= lead_ns:
            leads.pop()
        leads.append((now_s, lead_ns))
        while leads[0][0] < now_s - _MEMORY_S:
            leads.popleft()

    def now_ns(self) -> int:
        return time.monotonic_ns() + self._leads[0][1] if self._leads else time.time_ns()


ROBOT_CLOCK = RobotClock()
