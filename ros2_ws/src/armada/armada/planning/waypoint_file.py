"""Waypoints from a CSV file: joint angles, or tool poses, one to a row."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from armada.documents import read_small_file
from armada.errors import ConfigError, RefusedError
from armada.planning.waypoints import ToolPose, Waypoint, checked
from armada.robot.config import JOINTS_PER_ARM

_TOOL_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
_REMARKS = re.compile(r"|id|index|no|step|waypoint|name|label|description|(note|comment|remark)s?")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
# A spreadsheet's errors, such as #DIV/0!, begin as comments do.
_COMMENT = re.compile(r"^ *(#(?![A-Z/0]+[!?]|N/A) *|```)")

Rows = list[tuple[int, list[str]]]  # Each with its line's number.


def read_waypoints(path: Path, joint_names: Sequence[str]) -> list[Waypoint]:
    """Without a header, a row holds the six joint angles in order."""
    known = {name.lower(): index for index, name in enumerate(joint_names)}
    known |= {name.partition("_")[2]: index for name, index in known.items() if "_" in name}
    known |= {f"q{index + 1}": index for index in range(JOINTS_PER_ARM)}
    known |= {name: JOINTS_PER_ARM + index for index, name in enumerate(_TOOL_COLUMNS)}
    try:
        text = read_small_file(path).decode("utf-8-sig").replace("\N{MINUS SIGN}", "-")
        lines = text.splitlines(keepends=True)
        tables = [_rows(lines, delimiter, known) for delimiter in "\t;,| "]
    except (UnicodeDecodeError, csv.Error):
        raise ConfigError(f"{path} is not CSV text. Save it as CSV, in UTF-8.") from None
    rows = max(tables, key=lambda rows: sum(_is_table_row(cells, known) for _, cells in rows))
    first = next((at for at, (_, cells) in enumerate(rows) if _is_table_row(cells, known)), 0)
    line, waypoints = 1, []
    try:
        columns, width = list(range(JOINTS_PER_ARM)), JOINTS_PER_ARM
        if rows and any(_name(cell) in known for cell in rows[first][1]):
            (line, header), *rows = rows[first:]
            columns, width = _columns(header, known, joint_names), len(header)
        for line, cells in rows:  # noqa: B007
            waypoints += checked([_waypoint(cells, columns, width)])
    except RefusedError as problem:
        raise ConfigError(f"{path}, line {line}: {problem}") from None
    if not waypoints:
        raise ConfigError(f"{path} has no waypoints. Give one on each row.")
    return waypoints


def _rows(lines: list[str], delimiter: str, known: dict[str, int]) -> Rows:
    """Without blank rows and comments. A header may be written as a comment, as NumPy does."""
    bare = (_COMMENT.sub("", line) for line in lines)
    reader, rows = csv.reader(bare, delimiter=delimiter, skipinitialspace=True), []
    for row in reader:
        cells = [cell.strip() for cell in row]
        is_comment = _COMMENT.match(lines[reader.line_num - 1])
        if any(cells) and (not is_comment or sum(_name(cell) in known for cell in cells) >= 3):
            rows.append((reader.line_num, cells))
    return rows


def _name(cell: str) -> str:
    """`Shoulder yaw (rad)` is `shoulder_yaw`. Other units stay, and so are refused."""
    return re.sub(r"_(rad|m)$", "", re.sub(r"\W+", "_", cell.lower()).strip("_"))


def _is_table_row(cells: list[str], known: dict[str, int]) -> bool:
    names = sum(_name(cell) in known for cell in cells)
    return names >= 2 or sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= 3


def _columns(header: list[str], known: dict[str, int], joint_names: Sequence[str]) -> list[int]:
    """Where each of a waypoint's values is, in order."""
    fix = f"Name the columns {', '.join(joint_names)}; or x, y, z, with or without qx, qy, qz, qw."
    for cell in header:
        if _name(cell) not in known and not _REMARKS.fullmatch(_name(cell)):
            raise RefusedError(f"the column {cell!r:.40} is unknown. {fix}")
    found = sorted(
        (known[_name(cell)], at) for at, cell in enumerate(header) if _name(cell) in known
    )
    values = list(range(JOINTS_PER_ARM + len(_TOOL_COLUMNS)))
    if [value for value, _ in found] not in (values[:6], values[6:9], values[6:]):
        raise RefusedError(f"a column is missing, repeated or of the other kind. {fix}")
    return [at for _, at in found]


def _waypoint(cells: list[str], columns: list[int], width: int) -> Waypoint:
    if any(cells[width:]) or len(cells) <= max(columns):
        raise RefusedError(
            f"this has {len(cells)} cells, where {width} are expected. Correct the row or the "
            "header, and write decimals with a point."
        )
    if _name(cells[0]) in ("total", "sum"):
        raise RefusedError("this is a total, and no waypoint. Remove it.")
    for at in columns:
        if not _NUMBER.fullmatch(cells[at]):
            raise RefusedError(
                f"{cells[at]!r:.40} is not a number. Give radians or metres, under a header that "
                "names this arm's joints or x, y, z."
            )
    values = np.array([float(cells[at].replace(",", ".")) for at in columns])
    if len(values) == JOINTS_PER_ARM:
        return values
    return ToolPose(values[:3], values[3:] if len(values) > 3 else None)
