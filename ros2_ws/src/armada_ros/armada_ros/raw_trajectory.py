"""A JointTrajectory read from its CDR bytes.

rclpy would build two objects and four arrays for each point, and meanwhile the arm node could
neither publish joint states nor pass on the other arm's commands.
"""

from typing import Any, NamedTuple

import numpy as np
from builtin_interfaces.msg import Time
from std_msgs.msg import Header

from armada.errors import RefusedError

_LITTLE_ENDIAN = b"\0\1"
_MALFORMED = "The message is not a JointTrajectory in little-endian CDR. Check its sender."


class RawTrajectory(NamedTuple):
    """The arrays have a row for each point."""

    header: Header
    joint_names: list[str]
    times_s: Any
    positions: Any
    velocities: Any


def read_trajectory(data: bytes, most_points: int) -> RawTrajectory:
    """Any points beyond `most_points` are left unread."""
    if not data.startswith(_LITTLE_ENDIAN):
        raise RefusedError(_MALFORMED)
    try:
        return _read(memoryview(data)[4 : len(data) // 4 * 4], most_points)
    except (IndexError, ValueError):
        raise RefusedError(_MALFORMED) from None


def _read(body: memoryview, most_points: int) -> RawTrajectory:
    """Places are counted in 32-bit words. A double starts at an even one."""
    words, signed = body.cast("I"), np.frombuffer(body, "<i4")

    def text(at: int) -> tuple[str, int]:
        characters = body[4 * at + 4 :][: words[at]]
        return str(characters[:-1], "utf-8"), at + 1 + (words[at] + 3) // 4

    frame_id, at = text(2)
    header = Header(stamp=Time(sec=int(signed[0]), nanosec=words[1]), frame_id=frame_id)
    names, name_count, at = [], words[at], at + 1
    for _ in range(name_count):
        name, at = text(at)
        names.append(name)
    found, point_count, at = [], min(words[at], most_points), at + 1
    for _ in range(point_count):
        for _field in ("positions", "velocities", "accelerations", "effort"):
            found.append(at)
            at += 1 + (words[at] and 2 * words[at] + 1 - at % 2)
        found.append(at)
        at += 2
    places = np.array(found, int).reshape(-1, 5)
    times_s = signed[places[:, 4]] + 1e-9 * signed.view("<u4")[places[:, 4] + 1]
    doubles = np.frombuffer(body, "<f8", len(body) // 8)

    def rows(counts_at: np.ndarray) -> np.ndarray:
        if (counts := signed[counts_at]).size and np.ptp(counts):
            raise RefusedError("Give every point as many positions and velocities as the first.")
        return doubles[counts_at[:, None] // 2 + 1 + np.arange(counts.max(initial=0))]

    return RawTrajectory(header, names, times_s, rows(places[:, 0]), rows(places[:, 1]))
