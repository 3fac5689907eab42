"""The flight recorder: every fault saves the ticks before it, and a moment after."""

import os
import sys
import time
from pathlib import Path

import numpy as np

from armada.control.gate.rules import Rule
from armada.control.process.channels import Channels
from armada.control.state import State
from armada.control.status import text_of
from armada.ipc.shared import Record
from armada.robot.config import RobotConfig

FORMAT_VERSION = 1
_AFTERMATH_S = 0.4


class FlightRecorder:
    """`known_fault` is one that an earlier process has already recorded."""

    def __init__(
        self, config: RobotConfig, channels: Channels, folder: Path, known_fault: bool
    ) -> None:
        self._config, self._channels, self._folder = config, channels, folder
        self._in_fault = known_fault
        self._pending: Record | None = None

    def watch(self, status: Record) -> None:
        in_fault = text_of(status["state"]) == State.FAULT
        if in_fault and not self._in_fault:
            self.flush(status)
            self._pending = status.copy()
        self._in_fault = in_fault
        if self._pending is not None:
            age_s = status["measured_at_s"] - self._pending["measured_at_s"]
            if age_s > _AFTERMATH_S:
                self.flush(status)

    def flush(self, status: Record) -> None:
        """A forked child does the writing, so the loop never waits for the disk."""
        fault, self._pending = self._pending, None
        if fault is not None and os.fork() == 0:
            try:
                os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # The buses' locks among them.
                self._save(fault, self._channels.history(0, int(status["tick"])))
            except OSError as error:
                print(f"error: the flight recording was not saved: {error}", file=sys.stderr)
            finally:
                os._exit(0)

    def _save(self, fault: Record, ticks: np.ndarray) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{text_of(fault['fault'])}-{fault['tick']}"
        draft = self._folder / f"{name}.draft"
        with draft.open("wb") as file:
            np.savez_compressed(
                file,
                allow_pickle=False,
                format_version=FORMAT_VERSION,
                joint_names=self._config.joint_names,
                rule_names=[str(rule.name).lower() for rule in Rule],
                fault_tick=fault["tick"],
                **{field: ticks[field] for field in ticks.dtype.names or ()},
            )
        print(
            f"Saved the flight recording {draft.replace(draft.with_suffix('.npz'))}",
            file=sys.stderr,
        )
