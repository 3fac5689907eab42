"""One HTML page of plots, for an episode or a flight recording."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from armada.arrays import Floats
from armada.control.commands import POSITION
from armada.control.state import State
from armada.plots import Plot, plot_html, table_html, text_html, write_page
from armada.recording.episode import LABELS, Episode
from armada.recording.ticks import Flight, Ticks
from armada.robot.config import JOINTS_PER_ARM

_MAX_BUCKETS = 600
_MAX_EVENTS = 200


def report_episode(episode: Episode, page: Path) -> dict[str, Any]:
    """Returns the figures at the top of the page."""
    info, ticks = episode.info, episode.ticks
    facts = {
        "task": info.task,
        "label": next(name for name, success in LABELS.items() if success is info.success),
        "started": info.started,
        "hardware": info.hardware,
        "profile": info.profile,
    }
    facts |= _figures(ticks)
    parts = [
        _facts_html(facts),
        *_sections(ticks, info.joint_names, info.rules),
        text_html("Events", "h2"),
        table_html(islice(_events(episode), _MAX_EVENTS), ("time [s]", "source", "message")),
    ]
    if cube := [
        (time_s, (at := message.pose.pose.position).x, at.y, at.z)
        for time_s, message in episode.messages("cube/pose")
    ]:
        times_s, *axes_m = np.array(cube).T
        points = {name: _thinned(times_s, axis) for name, axis in zip("xyz", axes_m, strict=True)}
        parts += [text_html("Cube", "h2"), plot_html(Plot("Position", "s", "m", points=points))]
    write_page(page, f"Episode {episode.folder.resolve().name}", parts)
    return facts


def report_flight(flight: Flight, page: Path) -> dict[str, Any]:
    facts = {"fault": flight.fault} | _figures(flight.ticks)
    parts = [
        _facts_html(facts),
        text_html("The fault struck at time 0."),
        *_sections(flight.ticks, flight.joint_names, flight.rule_names),
    ]
    write_page(page, "Flight recording", parts)
    return facts


def _figures(ticks: Ticks) -> dict[str, Any]:
    periods_ms = 1e3 * np.diff(ticks.measured_at_s) if len(ticks.tick) > 1 else np.zeros(1)
    return {
        "duration_s": float(np.ptp(ticks.measured_at_s)),
        "ticks": len(ticks.tick),
        "lost_ticks": ticks.lost,
        "reading_jitter_p99_ms": float(
            np.percentile(np.abs(periods_ms - np.median(periods_ms)), 99)
        ),
        "longest_gap_ms": float(periods_ms.max()),
        "intervention_ticks": int(np.count_nonzero(ticks.rules)),
    }


def _facts_html(facts: dict[str, Any]) -> str:
    return table_html((name.replace("_", " "), value) for name, value in facts.items())


def _sections(ticks: Ticks, joint_names: Sequence[str], rule_names: Sequence[str]) -> list[str]:
    def plot(title: str, unit: str, names: Sequence[str], values: Floats) -> list[str]:
        lines = {
            name: _thinned(ticks.measured_at_s, column)
            for name, column in zip(names, values.T, strict=True)
        }
        return [plot_html(Plot(title, "s", unit, lines))] if np.isfinite(values).any() else []

    tracking, torques, interventions, timing = [], [], [], []
    for arm in range(len(joint_names) // JOINTS_PER_ARM):
        own = slice(arm * JOINTS_PER_ARM, (arm + 1) * JOINTS_PER_ARM)
        names, (joint_error_rad, tool_error_m) = joint_names[own], _errors(ticks, arm, own)
        taken_nm = (ticks.asked_nm - ticks.allowed_nm)[:, own].round(6)
        tracking += plot("Joint position", "rad", names, ticks.position_rad[:, own])
        tracking += plot("Joint target less position", "rad", names, joint_error_rad)
        tracking += plot("Pose target less tool position", "mm", "xyz", 1e3 * tool_error_m)
        torques += plot("Measured torque", "N m", names, ticks.torque_nm[:, own])
        torques += plot(f"Contact force beyond {names[-1]}", "N", "xyz", ticks.wrench[:, arm, :3])
        torques += plot("Motor temperature", "°C", names, ticks.temperature_c[:, own])
        interventions += plot("Torque asked less torque allowed", "N m", names, taken_nm)
    periods_s = np.diff(ticks.measured_at_s, prepend=np.nan)
    delays_ms = 1e3 * np.column_stack([periods_s, ticks.feedback_age_s])
    timing += plot("Servo loop", "ms", ("between readings", "oldest motor reply"), delays_ms)

    rules = [
        (name, len(acted_s), float(acted_s[0]), float(acted_s[-1]))
        for bit, name in enumerate(rule_names)
        if len(acted_s := ticks.measured_at_s[ticks.rules.astype(int) >> bit & 1 == 1])
    ]
    changes = np.flatnonzero(np.append(True, ticks.state[1:] != ticks.state[:-1]))
    return [
        table_html(
            ((float(ticks.measured_at_s[row]), ticks.state[row]) for row in changes),
            ("from [s]", "state"),
        ),
        text_html("Tracking", "h2"),
        *tracking,
        text_html("Torques", "h2"),
        *torques,
        text_html("Timing", "h2"),
        *timing,
        text_html("Interventions", "h2"),
        table_html(rules, ("gate rule", "ticks", "first [s]", "last [s]"))
        if rules
        else text_html("The gate changed no command."),
        *interventions,
    ]


def _errors(ticks: Ticks, arm: int, own: slice) -> tuple[Floats, Floats]:
    """Of the joints [rad] and of the tool [m]. Each is NaN while it has no target."""
    target = ticks.request[:, POSITION, own]
    joint_error_rad = target - ticks.position_rad[:, own]
    tool_error_m = target[:, :3] - ticks.tool_pose[:, arm, :3]
    is_pose = ticks.cartesian[:, own].any(axis=1)
    is_on = ticks.state != State.DISABLED
    return (
        np.where((is_on & ~is_pose)[:, None], joint_error_rad, np.nan),
        np.where((is_on & is_pose)[:, None], tool_error_m, np.nan),
    )


def _thinned(times_s: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Keeps the extremes of each stretch, so that a long page is small and hides no spike."""
    width = math.ceil(len(values) / _MAX_BUCKETS)
    buckets = np.pad(values, (0, -len(values) % width), "edge").reshape(-1, width)
    lowest = np.where(np.isnan(buckets), np.inf, buckets).argmin(axis=1)
    highest = np.where(np.isnan(buckets), -np.inf, buckets).argmax(axis=1)
    rows = np.unique([lowest, highest] + width * np.arange(len(buckets))).clip(0, len(values) - 1)
    return times_s[rows], values[rows]


def _events(episode: Episode) -> Iterator[tuple[float, str, str]]:
    """Each change in what a node reports, and each command that was refused."""
    prefix, said = episode.info.namespace + "/", dict[str, str]()
    for time_s, message in episode.messages("/diagnostics"):
        for status in message.status:
            if not status.name.startswith(prefix):
                continue
            texts = {status.name.removeprefix(prefix): status.message}
            for pair in status.values:
                if pair.key == "last_refusal":
                    texts["refused"] = pair.value
                    said.setdefault("refused", pair.value)  # The first is from before the start.
            for source, text in texts.items():
                if said.get(source) != text:
                    said[source] = text
                    yield time_s, source, text
