"""Time is passed in, so the same code runs in real time or in lockstep with the simulator."""

import select
import time
from collections.abc import Sequence
from typing import Protocol


class Link(Protocol):
    def fileno(self) -> int: ...


class Clock(Protocol):
    def now_s(self) -> float: ...

    def sleep_until(self, deadline_s: float) -> None: ...

    def wait_readable[LinkT: Link](self, links: Sequence[LinkT], deadline_s: float) -> list[LinkT]:
        """The links with input waiting, as soon as there are any; empty at the deadline."""
        ...


class SystemClock:
    """CLOCK_MONOTONIC, which every process on the machine shares."""

    def now_s(self) -> float:
        return time.monotonic()

    def sleep_until(self, deadline_s: float) -> None:
        time.sleep(max(0.0, deadline_s - time.monotonic()))

    def wait_readable[LinkT: Link](self, links: Sequence[LinkT], deadline_s: float) -> list[LinkT]:
        return select.select(links, [], [], max(0.0, deadline_s - time.monotonic()))[0]
